#pragma once

#include <string>

#include "model/metric_table.hpp"
#include "model/reading.hpp"

namespace gpuscope {

/// The value with its unit, or "N/A".
std::string reading_text(Reading reading, Unit unit);
/// The same, with the reason for an unknown value: "N/A (MIG)".
std::string explained_text(Reading reading, Unit unit);

} // namespace gpuscope
