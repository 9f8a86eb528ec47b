#include "sampler/cadence.hpp"

#include <algorithm>
#include <cmath>

namespace gpuscope {
namespace {

// These readings are expensive. The costs are in bench/README.md.
constexpr Duration slow_period = 10s;
constexpr Duration replays_period = 60s;
constexpr Duration idle_pcie_period = 10s;
constexpr Duration loaded_pcie_period = 3s;
constexpr Duration recorded_pcie_period = 1s;
constexpr Duration process_period = 5s;
/// While a GPU stays idle, or stays full with one process, the shares cannot have changed.
constexpr Duration steady_process_period = 20s;
/// A load that has wavered is averaged for this long afterwards.
constexpr Duration unsteady_span = 5s;
constexpr double steady_margin_percent = 5;

constexpr Duration shortest_process_window = 2s;
/// A change in the GPU's utilisation that makes the processes' shares worth reading early.
constexpr double notable_change_percent = 50;

bool take_due(std::optional<Instant>& last, Instant tick, Duration period) {
    const bool due = !last || tick - *last >= period;
    last = due ? tick : last;
    return due;
}

} // namespace

gpu::ReadPlan Cadence::plan(Instant tick, const GpuSample& last, const Demand& demand) {
    if (last.status == GpuStatus::lost || last.status == GpuStatus::asleep) {
        *this = {}; // The readings from before are no longer valid.
    }
    const bool first = !last.read_at;
    const double utilization = last.readings["utilization_percent"].value_or(0);
    if (std::abs(utilization - std::exchange(previous_utilization_, utilization)) > steady_margin_percent ||
        (utilization > 0 && utilization < 100 - steady_margin_percent)) {
        unsteady_at_ = tick;
    }
    // A desktop keeps integrated graphics slightly busy all the time, which is not worth a closer look.
    const bool only_draws = last.device.integrated && std::ranges::none_of(last.processes, &Process::compute);
    const bool averages = demand.continuous && !first && !only_draws && tick - unsteady_at_ < unsteady_span;
    if (energy_at_ < demand.energy_since) {
        energy_at_.reset();
    }
    if (replays_at_ < demand.energy_since) {
        // The counters are wanted at a step's edge and at the end, and so is a fault that may have ended the job.
        replays_at_.reset();
        slow_at_.reset();
    }
    // Nothing allocates on a GPU that nobody uses.
    const bool in_use =
        !last.processes.empty() || last.processes_unknown != Reason::none || has_unattributed_memory(last);
    const Duration memory_period = std::clamp<Duration>(demand.interval / 4, 50ms, 200ms);
    return {
        .without_counters = demand.without_gpm,
        .extras = demand.extras,
        .slow = take_due(slow_at_, tick, slow_period),
        .replays = take_due(replays_at_, tick, replays_period),
        .energy = demand.energy && take_due(energy_at_, tick, demand.energy_period),
        // It blocks for 40 ms, which the first screen should not wait for.
        .pcie_spot_check =
            !first && (demand.pcie || (demand.continuous && take_pcie_due(tick, utilization > 0, demand.recording))),
        .errors = demand.xids,
        .backfill = demand.continuous && !demand.recording && first,
        .process_window = plan_process_window(tick, last, demand.recording),
        .utilization_span = averages ? demand.interval - 100ms : 0s,
        .memory_span = demand.recording && in_use && !only_draws ? demand.interval - (memory_period / 2) : 0s,
        .memory_period = memory_period,
    };
}

bool Cadence::take_pcie_due(Instant tick, bool loaded, bool recording) {
    if (recording && loaded && !loaded_at_pcie_) {
        pcie_at_.reset();
    }
    // Once more after the load has ended, or its traffic would be held as the idle GPU's.
    const Duration busy_period = recording ? recorded_pcie_period : loaded_pcie_period;
    const bool due = take_due(pcie_at_, tick, loaded || loaded_at_pcie_ ? busy_period : idle_pcie_period);
    loaded_at_pcie_ = due ? loaded : loaded_at_pcie_;
    return due;
}

Duration Cadence::plan_process_window(Instant tick, const GpuSample& last, bool recording) {
    const double utilization = last.readings["utilization_percent"].value_or(0);
    const Duration age = processes_at_ ? tick - *processes_at_ : Duration::max();
    const bool has_new_process = std::ranges::any_of(last.processes, [](const Process& process) {
        return process.readings["utilization_percent"].reason() == Reason::not_read;
    });
    const bool changed = std::abs(utilization - utilization_at_processes_) >= notable_change_percent;
    // On a GPU that is always full, only the shares show when a recorded job starts to work beside another process.
    const bool contested = recording && last.processes.size() > 1 && utilization > 0;
    const bool early =
        !processes_at_ || (has_new_process && age >= 1s) || ((changed || contested) && age >= shortest_process_window);
    // The last shares are a mean over a window, all of which must have been steady.
    const bool steady =
        unsteady_at_ + process_period <= processes_at_ && (utilization == 0 || last.processes.size() == 1);
    if (!early && age < (steady ? steady_process_period : process_period)) {
        return 0s;
    }
    processes_at_ = tick;
    utilization_at_processes_ = utilization;
    return early ? shortest_process_window : process_period;
}

} // namespace gpuscope
