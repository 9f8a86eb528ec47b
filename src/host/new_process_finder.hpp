#pragma once

#include <optional>
#include <vector>

#include "base/time.hpp"
#include "platform/file.hpp"
#include "platform/host_root.hpp"

namespace gpuscope {

/// Finds the processes that are new on the machine. A listing of /proc takes up to milliseconds, and some thread or
/// process is nearly always new. But PIDs are given out in order, so mostly it is enough to try the latest.
class NewProcessFinder {
public:
    /// With `outer_pids`, the numbers in /proc are not those of our system calls, and only a listing can tell.
    NewProcessFinder(const HostRoot& root, bool outer_pids);

    /// The PIDs that no earlier call gave: at first all. Where that needs a listing, some calls give none.
    std::vector<int> take(Instant time);
    /// Its process has ended, so the next one with that PID is new.
    void forget(int pid) { std::erase(seen_, pid); }
    [[nodiscard]] bool has_looked() const { return listed_at_.has_value(); }

private:
    /// The last that was given out, or 0 if that is unknown.
    [[nodiscard]] int latest_pid() const;
    std::vector<int> list(Instant time);
    std::vector<int> try_up_to(int latest);

    std::string proc_;
    PolledFile loadavg_;
    bool outer_pids_;
    std::vector<int> seen_; ///< sorted
    std::optional<Instant> listed_at_;
    int latest_at_listing_ = 0;
    int latest_ = 0;  ///< at the last look
    int settled_ = 0; ///< at the look before. Those after it are tried again: a PID is given before its process exists.
};

} // namespace gpuscope
