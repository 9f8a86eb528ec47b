#pragma once

#include <optional>
#include <vector>

#include "gpu/protocol.hpp"
#include "model/sample.hpp"

namespace gpuscope {

/// What the sampler's user needs just now.
struct Demand {
    Reason without_gpm = Reason::none; ///< why GPM is to be left alone; `none` reads it
    bool continuous = false;           ///< a monitor, not a snapshot
    bool recording = false;            ///< continuous too, with a closer watch on memory and the host
    bool follows_job = false;          ///< whose processes are read by other means
    Duration interval{};
    bool extras = true; ///< the readings that a short table does not show
    bool energy = true;
    Duration energy_period = 60s; ///< Power bridges the time between two readings of the counter.
    Instant energy_since;         ///< the counter is read early unless it has been since
    bool xids = false;
    bool pcie = false;            ///< PCIe traffic at every tick, even where that is expensive
    std::vector<int> rarely_read; ///< GPUs that are read only now and then
};

/// Decides which of one GPU's expensive readings are due at a tick.
class Cadence {
public:
    /// `last` is what the GPU said before.
    gpu::ReadPlan plan(Instant tick, const GpuSample& last, const Demand& demand);

private:
    Duration plan_process_window(Instant tick, const GpuSample& last, bool recording);
    bool take_pcie_due(Instant tick, bool loaded, bool recording);

    std::optional<Instant> slow_at_;
    std::optional<Instant> replays_at_;
    std::optional<Instant> energy_at_;
    std::optional<Instant> pcie_at_;
    bool loaded_at_pcie_ = false;
    std::optional<Instant> processes_at_;
    double utilization_at_processes_ = 0;
    double previous_utilization_ = 0;
    Instant unsteady_at_; ///< when the GPU was last seen neither steadily idle nor steadily full
};

} // namespace gpuscope
