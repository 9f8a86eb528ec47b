#pragma once

#include <string>

#include "diagnosis/report.hpp"

namespace gpuscope {

/// docs/json.md describes it. Its keys are a contract: add, never rename.
std::string report_json(const Report& report);
/// With what the page shows of it. `name` is that of the input.
std::string report_json_with_document(const Report& report, std::string_view name);
/// The part of it that describes the recording, which the exports have too.
std::string facts_json(const RecordingInfo& info);

} // namespace gpuscope
