#pragma once

#include <map>
#include <optional>

#include "host/memory_map.hpp"
#include "model/job.hpp"
#include "platform/host_root.hpp"
#include "platform/instruction_sampler.hpp"

namespace gpuscope {

/// Tells a thread that spins in the GPU's driver from one that works, which /proc cannot, by sampling where it is.
class DriverShare {
public:
    struct Subject {
        BusyThread* thread;
        const MemoryMap* map; ///< of its process
    };

    explicit DriverShare(const HostRoot& root);

    /// Sets `driver_percent` of those that were sampled since the last call, and chooses those to sample until the
    /// next.
    void update(std::vector<Subject> subjects, Instant time);

private:
    struct Thread {
        std::optional<InstructionSampler> sampler;
        bool has_context = false;
        Instant busy_since;
        Instant busy_at;
        Instant due_at;
    };

    void start(int tid, Thread& thread, Duration span);

    Reason refusal_ = Reason::none;
    std::map<int, Thread> threads_;
    std::optional<Instant> updated_at_;
};

} // namespace gpuscope
