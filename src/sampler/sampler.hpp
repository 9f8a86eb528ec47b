#pragma once

#include <optional>

#include "host/machine.hpp"
#include "host/process_table.hpp"
#include "model/sample.hpp"
#include "platform/poll_set.hpp"
#include "sampler/cuda_probe.hpp"
#include "sampler/drivers.hpp"
#include "sampler/options.hpp"
#include "sampler/schedule.hpp"

namespace gpuscope {

/// Samples the GPUs and the host on a schedule. It is one part of its user's event loop:
///
///     PollSet poll;
///     sampler.watch(poll);
///     poll.wait();
///     if (sampler.advance(poll)) { use(sampler.sample()); }
///
/// A continuous one publishes on time with whatever has answered. Otherwise each sample waits
/// until every GPU has answered or is overdue.
class Sampler {
public:
    Sampler(const SamplerOptions& options, Demand demand, MapReaders maps = {});

    void watch(PollSet& poll) const;
    /// Does what is due. True when there is a new sample.
    bool advance(const PollSet& poll);
    [[nodiscard]] const Sample& sample() const { return sample_; }

    /// Starts the schedule anew, `delay` from now.
    void next_tick_after(Duration delay);
    void want_pcie(bool wanted) { demand_.pcie = wanted; }
    /// Has those GPUs read only now and then.
    void read_rarely(std::vector<int> gpus) { demand_.rarely_read = std::move(gpus); }
    /// Has the energy counters read at the first tick from `time` on.
    void want_energy(Instant time) { demand_.energy_since = time; }
    /// Has the GPUs' properties read afresh.
    void want_properties();
    /// Has the CUDA driver asked, once, as soon as that wakes no GPU.
    void want_cuda();
    /// Does both, and has the properties read again every few minutes.
    void keep_described();
    [[nodiscard]] bool asking_cuda() const { return cuda_.running(); }
    /// Whether an answer of the driver's is on its way.
    [[nodiscard]] bool waiting() const { return driver_.waiting(); }

    [[nodiscard]] std::int64_t ticks() const { return ticks_; }
    /// Those that were skipped, or came more than half an interval late.
    [[nodiscard]] std::int64_t late_ticks() const { return late_ticks_; }
    /// Of the helpers that run now.
    [[nodiscard]] Duration helper_cpu_time() const { return driver_.helper_cpu_time(); }

private:
    /// Brings a distant tick forward, for something that the user is waiting to see.
    void hurry();
    void publish(Instant time);

    SamplerOptions options_;
    Demand demand_;
    Schedule schedule_;
    std::int64_t ticks_ = 0;
    std::int64_t late_ticks_ = 0;
    Drivers driver_;
    CudaProbe cuda_;
    bool cuda_wanted_ = false;
    std::optional<Instant> described_at_;
    bool has_readings_ = false;
    MachineReader machine_;
    std::optional<Instant> machine_read_at_;
    ProcessTable processes_;
    std::optional<Instant> publish_by_; ///< set while there is news that has not been published
    Sample sample_;
};

/// The properties come with the second reading, and CUDA's answer when it likes.
bool is_described(const Sample& sample);

} // namespace gpuscope
