#pragma once

#include "diagnosis/diagnosis.hpp"
#include "present/json/json_values.hpp"

namespace gpuscope::json {

/// Where the processes of a stalled job are. It is null for any other finding, and without stacks.
Json hang_json(const Finding& finding);

} // namespace gpuscope::json
