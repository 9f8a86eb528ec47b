#pragma once

// What the stacks of a job's ranks say about who waits for whom.

#include "diagnosis/ledger/balance.hpp"
#include "diagnosis/lines/blame.hpp"

namespace gpuscope {

/// Some rank keeps the others waiting with what it does on the host. `ledger` is the job's.
std::optional<Imbalance> find_straggler(const lines::Blame& blame, const evidence::Evidence& polled,
                                        const Ledger& ledger);

/// The longest time in which a rank stood still for another's checkpoint, evaluation or the like.
double paused_seconds(const lines::Blame& blame, const Ledger& ledger);

/// To polling, a rank that waits for another one looks like a busy CPU or like small kernels. This books such time as
/// what the last rank was doing, and as an exchange of data where all ranks were in the collective.
void book_ranks(const lines::Blame& blame, const std::optional<Imbalance>& straggler, const evidence::Load& load,
                bool is_traced, Ledger& ledger);

} // namespace gpuscope
