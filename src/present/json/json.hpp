#pragma once

// The JSON documents, which docs/reference/json.md describes. Their keys are a contract: add, never rename.

#include <optional>
#include <string>
#include <vector>

#include "health/doctor.hpp"
#include "model/device_variables.hpp"
#include "model/sample.hpp"
#include "model/visible_devices.hpp"

namespace gpuscope {

struct Bandwidth;

/// `holders` is none where /proc was not searched.
std::string snapshot_json(const Sample& sample, const std::optional<std::vector<DeviceHolder>>& holders);
std::string info_json(const Sample& sample, const VisibleDevices& selected, const DeviceVariables& variables);
std::string bandwidth_json(const Sample& sample, const Bandwidth& bandwidth);
std::string doctor_json(const std::vector<Check>& checks);
/// One line of `record --control`: a JSON object, all ASCII, with its line break.
std::string control_line(std::string_view event, std::initializer_list<std::pair<const char*, std::string_view>> texts);

} // namespace gpuscope
