#pragma once

#include <string>

#include "diagnosis/report.hpp"

namespace gpuscope {

/// docs/json.md describes it. Its keys are a contract: add, never rename.
std::string report_json(const Report& report);
/// The part of it that describes the recording, which the exports have too.
std::string facts_json(const RecordingInfo& info);

} // namespace gpuscope
