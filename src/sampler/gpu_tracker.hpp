#pragma once

#include <vector>

#include "gpu/protocol.hpp"
#include "model/energy_meter.hpp"
#include "model/sample.hpp"
#include "sampler/cadence.hpp"

namespace gpuscope {

/// Follows one GPU through its results and silences, and derives what takes several readings.
class GpuTracker {
public:
    explicit GpuTracker(Device device) { gpu_.device = std::move(device); }

    [[nodiscard]] const GpuSample& sample() const { return gpu_; }
    /// The sample, and with it for the last time the driver's record from before we watched.
    GpuSample publish();

    /// Keeps the index.
    void identify(const Device& device);
    void want_properties() { properties_wanted_ = true; }
    gpu::ReadPlan plan(Instant tick, const Demand& demand);

    /// `wanted` is what the result answers.
    void accept(gpu::ReadResult result, const gpu::ReadPlan& wanted, Reading host_memory_bytes);
    void mark_lost(Instant time, Failure problem);
    void mark_stale(Instant time, Instant silent_since);
    /// Our helper has died, which says nothing about the GPU.
    void mark_unreached(Instant time);
    void mark_asleep(Instant time);

    std::vector<Event> take_events() { return std::exchange(events_, {}); }

private:
    void change_status(GpuStatus status, Instant time, bool is_fault = true);
    void derive_memory(bool is_shared, Reading host_memory_bytes);
    Reading lasting_gap(Reading used_bytes, Reading process_bytes);

    GpuSample gpu_;
    Cadence cadence_;
    EnergyMeter energy_;
    std::vector<double> recent_gaps_;
    bool properties_wanted_ = false;
    bool had_fault_ = false; ///< since it last answered
    std::vector<Event> events_;
};

} // namespace gpuscope
