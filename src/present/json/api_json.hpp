#pragma once

// The page's small documents, which docs/reference/api.md describes. Each is on one line, as a server-sent event must
// be.

#include <string>

#include "diagnosis/diagnosis.hpp"
#include "model/device_variables.hpp"
#include "model/excerpt.hpp"
#include "model/visible_devices.hpp"
#include "stats/series_table.hpp"

namespace gpuscope::api {

enum class Mode : std::uint8_t { live, recording, fleet, hosts };

/// One of the indented documents, without its white space.
std::string one_line(std::string_view document);

std::string meta_json(const Excerpt& excerpt, Mode mode, std::string_view name);
std::string sample_json(const Sample& sample, const RecordingInfo& info);
std::string properties_json(const Sample& sample, const VisibleDevices& selected, const DeviceVariables& variables);
/// The same, as far as a recording has them.
Result<std::string> properties_json(const Excerpt& excerpt);
/// Of the `window` that ends with `info`.
std::string window_json(const Diagnosis& diagnosis, const RecordingInfo& info, Duration window);
std::string growth_json(const RecordingInfo& info, int revision = 1);
std::string failure_json(const Failure& failure);
/// The excerpt gives the steps and events.
std::string series_json(const series::Table& table, const Excerpt& excerpt);

} // namespace gpuscope::api
