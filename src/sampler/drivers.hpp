#pragma once

#include <list>

#include "sampler/driver_link.hpp"

namespace gpuscope {

/// The back ends that this machine needs, as one. Each starts once the one before has counted its GPUs, and numbers
/// its own after those. So NVIDIA's GPUs have the numbers that nvidia-smi gives them.
class Drivers {
public:
    explicit Drivers(const SamplerOptions& options);

    // These are DriverLink's, for all of them.
    void ask(Instant tick, const Demand& demand);
    void want_properties();
    void watch(PollSet& poll) const;
    bool advance(const PollSet& poll, Instant time, Reading host_memory_bytes);
    [[nodiscard]] bool waiting() const;
    [[nodiscard]] Duration helper_cpu_time() const;

    /// Writes the driver, the GPUs and the new events into `sample`.
    void publish(Sample& sample);

private:
    void start_those_in_turn();

    HostRoot root_;
    bool prefers_nvidia_;
    std::list<DriverLink> waiting_for_turn_;
    std::list<DriverLink> started_;
    Instant tick_;
    Demand demand_;
};

} // namespace gpuscope
