#pragma once

#include "diagnosis/report.hpp"
#include "present/json/json_values.hpp"

namespace gpuscope::json {

/// The flame graphs and source files of the page; null without stacks. Its size is bounded, however many stacks there
/// are. web/src/lines/profile.ts has the types. They are not a contract.
Json profile_json(const Report& report);

} // namespace gpuscope::json
