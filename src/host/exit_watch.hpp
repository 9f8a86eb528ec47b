#pragma once

#include "host/proc_stat.hpp"

namespace gpuscope {

/// Tells when a process that is not our child ends, and how.
class ExitWatch {
public:
    enum class State : std::uint8_t {
        alive,
        exiting, ///< The kernel is freeing its memory and its GPU, which can take seconds.
        gone,
    };

    ExitWatch(const HostRoot& root, int pid);

    /// Becomes readable once the process is gone. It is -1 before Linux 5.3.
    [[nodiscard]] int fd() const { return pidfd_.get(); }
    State look();
    /// As `wait` gives it. Before Linux 6.15 it is known only if a look came before the parent had reaped the process.
    [[nodiscard]] std::optional<int> status() const { return status_; }

private:
    HostRoot root_;
    int pid_;
    std::uint64_t start_ticks_;
    Descriptor pidfd_;
    std::optional<int> status_;
};

} // namespace gpuscope
