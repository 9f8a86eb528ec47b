#pragma once

// A profile has the time of every call and every kernel, so what the GPU did beside each stack need not be estimated.

#include "diagnosis/lines/blame.hpp"

namespace gpuscope::lines {

/// One for each process whose stacks were timed, by their places in the table's threads.
std::map<std::uint32_t, Feeder> timed_feeders(const StackTable& table, const GpuProcesses& on_gpus);

/// Turns the blame's calls of the kind `budget` into charges. Its lanes must be those of `timed_feeders`.
void charge_timed_calls(Blame& blame);

/// Divides the card's idle time among categories, as the stacks of the processes on it show.
void book_timed_blame(const Blame& blame, std::optional<std::size_t> card, Ledger& ledger);

} // namespace gpuscope::lines
