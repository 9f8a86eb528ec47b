#pragma once

// A profile has the time of every call and every kernel, so what the GPU did beside each stack need not be estimated.

#include "diagnosis/lines/blame.hpp"

namespace gpuscope::lines {

/// One for each process whose stacks were timed, by their places in the table's threads.
std::map<std::uint32_t, Feeder> timed_feeders(const StackTable& table, const GpuProcesses& on_gpus);

/// Turns the blame's calls of the kind `budget` into charges. Its lanes must be those of `timed_feeders`. Those that
/// lie before the middle of the work are `is_early`.
void charge_timed_calls(Blame& blame, Instant middle);

/// Whether most of it does.
inline bool lies_before(const CallSum& sum, Instant time) {
    return sum.from + ((sum.to - sum.from) / 2) < time;
}

/// Of something that happens in every iteration, at least this share falls in the second half of the work. A profile
/// often begins with a slow first iteration, and that has less.
inline constexpr double least_late_share = 0.15;
/// Whether the GPU's idle time may be only that of warming up.
bool may_be_warm_up(const Blame& blame);

/// Divides the card's idle time among categories, as the stacks of the processes on it show. With
/// `shares_process`, they drive other cards too.
void book_timed_blame(const Blame& blame, std::size_t card, bool shares_process, Ledger& ledger);

} // namespace gpuscope::lines
