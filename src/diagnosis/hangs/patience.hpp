#pragma once

// How long a pause may last before it is a stall. That depends on what the job waits for, and on its own rhythm.

#include "diagnosis/hangs/signs.hpp"
#include "diagnosis/ledger/stalls.hpp"

namespace gpuscope::hangs {

/// For what may rightly take minutes. PyTorch ends a collective after ten, and the answer should come before that.
inline constexpr Duration long_patience = 8min;

/// A pause that the job came out of is told only from this length.
inline constexpr Duration very_long_pause = 10min;

/// Gives the length from which the pause is a stall, or Duration::max(). It completes the stall, whose `from` may move
/// back to before the recording.
Duration judge_stall(const Pause& pause, const Setting& setting, Stall& stall);

} // namespace gpuscope::hangs
