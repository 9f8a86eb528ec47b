#pragma once

#include <algorithm>
#include <optional>

#include "base/time.hpp"

namespace gpuscope {

/// Ticks at whole intervals from the first, however long each one's work takes.
class Schedule {
public:
    Schedule(Instant first, Duration interval) : next_(first), interval_(interval) {}

    [[nodiscard]] Instant next() const { return next_; }

    /// The scheduled time of the tick that is due, if one is. Missed ticks are skipped, not made up for.
    std::optional<Instant> take_due(Instant time) {
        if (time < next_) {
            return std::nullopt;
        }
        const Instant tick = next_ + ((time - next_) / interval_ * interval_);
        next_ = tick + interval_;
        return tick;
    }

private:
    Instant next_;
    Duration interval_;
};

/// Spaces out attempts at something that keeps failing: 1 s, 2 s, 4 s, and so on up to a minute.
class BackOff {
public:
    [[nodiscard]] bool allows(Instant time) const { return time >= next_; }

    [[nodiscard]] bool has_attempted() const { return next_ != Instant(); }

    void attempted(Instant time) {
        next_ = time + delay_;
        delay_ = std::min<Duration>(2 * delay_, 1min);
    }

    void succeeded() { delay_ = 1s; }

private:
    Instant next_;
    Duration delay_ = 1s;
};

} // namespace gpuscope
