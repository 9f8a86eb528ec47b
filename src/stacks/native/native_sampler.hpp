#pragma once

#include <set>

#include "model/job.hpp"
#include "model/stacks.hpp"
#include "stacks/access.hpp"

namespace gpuscope::stacks::native {

/// Samples the busy threads of a job's processes that have no Python interpreter. Where the kernel does not allow
/// perf_event_open, it does nothing. It reads files, so it has a thread of its own, for which nothing waits.
class NativeSampler {
public:
    /// It takes a sample whose `thread` and `stack` are not set yet. The outermost frame comes first.
    using Take = std::function<void(const SampledThread&, std::span<const Frame>, const StackSample&)>;

    /// `take` is called on that thread, perhaps once more after this has been destroyed.
    NativeSampler(const Access& access, Take take);
    NativeSampler(const NativeSampler&) = delete;
    NativeSampler& operator=(const NativeSampler&) = delete;
    ~NativeSampler();

    /// Chooses the threads anew, by the job's latest readings and by which of its processes use a GPU.
    void follow(const JobSample& job, const std::set<int>& on_gpus);

private:
    class Follower;
    std::shared_ptr<Follower> follower_; ///< null if it does nothing
    std::optional<Instant> followed_at_;
};

} // namespace gpuscope::stacks::native
