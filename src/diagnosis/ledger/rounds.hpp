#pragma once

// All ranks leave a collective together, so the one that came last was in it for the least time. Where that rank
// changes, sums over a run hide it. This compares the ranks in short rounds: each marked step, or else each second.

#include "diagnosis/ledger/traced_time.hpp"

namespace gpuscope {

/// Sets LaneTime::waited and `wavering` in `times`, which are those of the span from `from` to `to`.
Result<void> read_waits_by_round(Recording& recording, Instant from, Instant to, TracedTime& times);

} // namespace gpuscope
