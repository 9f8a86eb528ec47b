#pragma once

// Which threads lead a job, and which only help them.

#include <set>

#include "diagnosis/lines/feeders.hpp"

namespace gpuscope::hangs {

/// What is known of the job's processes. Their keys have no start times.
struct Census {
    lines::GpuProcesses on_gpus;
    std::set<ProcessKey> sampled;                                        ///< those that gave stacks
    std::map<ProcessKey, Instant> listed_at;                             ///< last
    std::map<ProcessKey, std::vector<std::pair<Instant, Instant>>> busy; ///< when they used the CPU
};

/// A job has made progress if a leading thread has, or a helper that it waits for. A leader is the main thread of a
/// rank or of a process on a GPU. Where the job has neither, it is that of its first process.
class JobThreads {
public:
    JobThreads(const StackTable& table, const Census& census);

    [[nodiscard]] bool leads(std::uint32_t thread) const;
    /// The process of the leader that it works for: its own, or an ancestor. None for a launcher and its other
    /// children.
    [[nodiscard]] std::optional<ProcessKey> leader_of(std::uint32_t thread) const { return leader_of_[thread]; }
    [[nodiscard]] bool has_ranks() const { return has_ranks_; }

private:
    const StackTable& table_;
    std::vector<std::optional<ProcessKey>> leader_of_;
    bool has_ranks_ = false;
};

} // namespace gpuscope::hangs
