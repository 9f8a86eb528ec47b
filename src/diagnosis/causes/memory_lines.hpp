#pragma once

#include "diagnosis/report.hpp"

namespace gpuscope::causes {

/// Gives the report's findings of `memory-growth` their lines. It reads the recording again only if there are any.
Result<void> locate_memory_growth(Recording& recording, Report& report);

} // namespace gpuscope::causes
