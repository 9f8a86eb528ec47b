#pragma once

#include <algorithm>
#include <utility>

#include "base/time.hpp"

namespace gpuscope::stacks {

/// A clock for scheduling some work. It runs slow by as much as keeps that work within a share of a core.
class Pace {
public:
    explicit Pace(double most_stretch) : most_stretch_(most_stretch) {}

    [[nodiscard]] Duration clock() const { return clock_; }
    /// The share of a core that the work takes now.
    [[nodiscard]] double share() const { return demand_ / stretch_; }
    /// How long it will take to show that time.
    [[nodiscard]] Duration until(Duration time) const { return from_seconds(to_seconds(time - clock_) * stretch_); }

    void advance(Duration elapsed) {
        clock_ += from_seconds(to_seconds(elapsed) / stretch_);
        elapsed_ += elapsed;
    }

    /// Counts the CPU time of what was done since the last `advance`.
    void spend(Duration cost, double allowed_share) {
        // It forgets soon, so that a job's imports, which are costly to read, do not slow the sampling of its work.
        constexpr Duration memory = 500ms;
        const Duration elapsed = std::max<Duration>(std::exchange(elapsed_, {}), 1us);
        const double weight = to_seconds(elapsed) / to_seconds(elapsed + memory);
        demand_ += weight * ((to_seconds(cost) * stretch_ / to_seconds(elapsed)) - demand_);
        stretch_ = std::clamp(demand_ / allowed_share, 1.0, most_stretch_);
    }

private:
    double most_stretch_;
    Duration clock_{};
    Duration elapsed_{};
    double demand_ = 0; ///< the share of a core that the work would take at full speed
    double stretch_ = 1;
};

} // namespace gpuscope::stacks
