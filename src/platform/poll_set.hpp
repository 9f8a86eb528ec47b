#pragma once

#include <algorithm>
#include <vector>

#include <poll.h>

#include "base/time.hpp"

namespace gpuscope {

/// One sleep of an event loop: each part adds what it waits for, and then asks what happened.
class PollSet {
public:
    void watch(int fd) { fds_.push_back({.fd = fd, .events = POLLIN, .revents = 0}); }
    /// Waits only for its other end to close.
    void watch_hangup(int fd) { fds_.push_back({.fd = fd, .events = 0, .revents = 0}); }
    void wake_by(Instant deadline) { deadline_ = std::min(deadline_, deadline); }

    /// Sleeps until a descriptor has news or the earliest deadline passes.
    void wait();

    /// Whether reading would not block.
    [[nodiscard]] bool ready(int fd) const { return events(fd) != 0; }
    [[nodiscard]] bool hung_up(int fd) const { return (events(fd) & (POLLHUP | POLLERR | POLLNVAL)) != 0; }

private:
    [[nodiscard]] int events(int fd) const;

    std::vector<pollfd> fds_;
    Instant deadline_ = never;
};

} // namespace gpuscope
