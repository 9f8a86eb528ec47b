#pragma once

#include <optional>

#include "diagnosis/setting.hpp"

namespace gpuscope::findings {

/// Imbalance as a team's marks and ends show it, which they do also where the GPUs' readings cannot: for tasks that
/// share a GPU, or whose cards have no SM counters.
std::optional<Finding> late_task(const Setting& setting, Instant from, Instant to);

} // namespace gpuscope::findings
