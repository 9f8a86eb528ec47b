#pragma once

#include "diagnosis/report.hpp"

namespace gpuscope::causes {

/// Adds to `job-died` what the rest of a finished report knows: that memory had been growing, and where, or that the
/// trace ends as it does after a failed allocation.
Result<void> explain_death_by_memory_use(Recording& recording, Report& report);

} // namespace gpuscope::causes
