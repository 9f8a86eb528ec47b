#pragma once

#include "platform/instruction_sampler.hpp"
#include "stacks/memory.hpp"
#include "stacks/native/namer.hpp"
#include "stacks/native/native_sampler.hpp"
#include "stacks/native/unwinder.hpp"
#include "stacks/waits.hpp"

namespace gpuscope::stacks::native {

/// What the threads of one process share.
struct FollowedProcess {
    FollowedProcess(const Access& way_in, int pid);

    const Access& access;
    Memory memory;
    Caller caller;
    Unwinder unwinder;
};

/// Takes the samples of one native thread. While it runs, the kernel copies its stack at even steps of its CPU time.
/// While it waits, its stack holds still and is read from its memory.
class FollowedThread {
public:
    /// It is no round number, so as not to beat with the job's loop.
    static constexpr Duration period = 28'700us;

    FollowedThread(const HostRoot& root, SampledThread identity, InstructionSampler sampler);

    /// Gives the samples since the last look. It unwinds one of each `stride` stacks that the kernel has copied.
    void look(FollowedProcess& process, Namer& namer, int stride, const NativeSampler::Take& take);

private:
    /// /proc/PID/task/TID/schedstat
    struct Turns {
        Duration running{};
        Duration queued{};
        std::uint64_t count = 0;
    };

    [[nodiscard]] Turns read_turns() const;
    /// Returns whether the thread is off the CPU, and `wait_` and `frames_` say where.
    bool read_wait(FollowedProcess& process, Namer& namer);

    SampledThread identity_;
    InstructionSampler sampler_;
    PolledFile stat_file_;
    PolledFile turns_file_;
    Instant looked_at_;
    Turns turns_;
    int skipped_ = 0;
    Duration unseen_{}; ///< CPU time for which no stack came
    Duration queued_{};
    std::vector<Frame> frames_; ///< those of the last sample
    ThreadState wait_ = ThreadState::blocked;
    std::uint64_t turn_of_wait_ = 0;
};

} // namespace gpuscope::stacks::native
