#pragma once

// Draws up the ledgers of a run, a phase or a step from all that is known of it. No rule has run before this.

#include "diagnosis/ledger/balance.hpp"
#include "diagnosis/ledger/stalls.hpp"
#include "diagnosis/lines/blame.hpp"

namespace gpuscope {

/// The evidence of a run, a phase or a step.
struct Period {
    evidence::Evidence polled;
    double seconds = 0; ///< its length, with any gaps
    /// Of a step: the time that had readings. Those that it shares with its neighbours are not in `polled`.
    double read_seconds = 0;
    /// The stalls that it has a part of, with the seconds of that part.
    std::vector<std::pair<const Stall*, double>> stalls;
    const TraceSummary* trace = nullptr; ///< null if it was not traced
    bool has_own_trace = true;           ///< A phase has the sums of its whole run, which are too long to cut finely.
    TracedTime traced_time;              ///< empty unless every process on a GPU was traced, and little was lost
    lines::Blame blame;                  ///< empty if no stacks were sampled
};

struct GpuAccount {
    Ledger ledger;
    const TracedGpu* traced = nullptr; ///< what the ledger rests on; null if that is polling alone

    [[nodiscard]] bool is_traced() const { return traced != nullptr; }
};

struct Account {
    GpuAccount job;               ///< of the GPU that the job waits for; without a job, of an average GPU
    std::vector<GpuAccount> gpus; ///< as in Setting::cards
    std::vector<Imbalance> imbalances;
};

/// Every ledger adds up to the period's seconds.
Account draw_up_account(const Setting& setting, const Period& period);

} // namespace gpuscope
