#pragma once

#include "diagnosis/conclude.hpp"
#include "diagnosis/report.hpp"
#include "stats/scopes.hpp"

namespace gpuscope::iterations {

/// Gives the report and its steps the time of an iteration. Their ledgers must be complete. `spans` are the steps'.
Result<void> find(Recording& recording, const RunEvidence& run, std::span<const ScopeSpan> spans, Report& report);

} // namespace gpuscope::iterations
