#include <algorithm>

#include "diagnosis/proofs/proof.hpp"

namespace gpuscope::proofs {
namespace {

/// Null if it was not traced. Where several hosts have its PID, it is that of its rank, or on the finding's GPUs.
const TracedProcess* spinner(const TraceCase& at, const Finding& spin) {
    const auto is_named = [&](const TracedGpu& gpu) {
        return std::ranges::count(spin.gpus, gpu.uuid, &Device::uuid) > 0;
    };
    const TracedProcess* found = nullptr;
    for (const TracedProcess& process : at.trace.processes) {
        const double rank = process.rank.value_or(-1);
        if (figure(spin, "pid") == Reading(process.pid) && figure(spin, "rank").value_or(rank) == rank &&
            process.figures.has(TraceKind::budget) &&
            (found == nullptr ||
             std::ranges::any_of(process.gpus, is_named) > std::ranges::any_of(found->gpus, is_named))) {
            found = &process;
        }
    }
    return found;
}

} // namespace

void cpu_spin(const TraceCase& at, Findings& found) {
    Finding* const spin = polled(found, "cpu-spin");
    const TracedProcess* const process = spin != nullptr ? spinner(at, *spin) : nullptr;
    if (process == nullptr || process->figures.calls_unknown()) {
        return;
    }
    const TracedItem blocked = process->figures.sum(TraceKind::blocked);
    const double burnt = figure(*spin, "core_seconds").value_or(0);
    // The core-seconds are of all the threads that spin, and a process is blocked only once at a time.
    const bool explains = at.trace.figures.sum(TraceKind::blocked).totals.seconds >=
                              threshold::partly_spinning * std::min(burnt, at.seconds) &&
                          blocked.totals.seconds > 0 && !contains(at.setting.info.injected, "blocking-sync");
    if (explains) {
        spin->confidence = Confidence::confirmed;
        spin->title = "A CPU core spins while the GPU works";
        spin->evidence =
            sentences({formatted("Traced: {} waited for the GPU for {}, in {} synchronise calls. Its thread spun "
                                 "meanwhile, which burnt at least {:.1f} core-seconds.",
                                 process->label(), time_of(blocked), count_of(blocked), burnt),
                       "The CPU is not the bottleneck.", spin->severity == Severity::info ? "" : "Cores are scarce."});
    } else if (spin->confidence == Confidence::confirmed) { // Samples show it in the driver all the same.
        spin->evidence += formatted(" Traced: it was in synchronise calls for {}.", time_of(blocked));
        spin->advice =
            "The thread asks in a loop, or its launches wait for room in a full queue. Sleep between queries; "
            "or synchronise now and then, and record with `gpuscope run --blocking-sync`.";
    } else {
        refute(at, found, "cpu-spin");
        return;
    }
    spin->figures.push_back({"blocked_seconds", blocked.totals.seconds});
}

} // namespace gpuscope::proofs
