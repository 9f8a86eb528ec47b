#pragma once

#include <chrono>

namespace gpuscope {

using namespace std::chrono_literals;

using Duration = std::chrono::microseconds;

/// Time since boot, sleep included: it never steps, and a suspended laptop leaves a gap.
struct BootClock {
    using duration = Duration;
};

using Instant = std::chrono::time_point<BootClock, Duration>;

inline constexpr Instant never = Instant::max();

constexpr double to_seconds(Duration duration) {
    return std::chrono::duration<double>(duration).count();
}

constexpr Duration from_seconds(double seconds) {
    return std::chrono::round<Duration>(std::chrono::duration<double>(seconds));
}

/// Ties the monotonic clock to UTC. It is taken once, so a stepped wall clock reorders nothing.
struct Anchor {
    Instant instant;
    Duration unix_time{};

    [[nodiscard]] constexpr Duration to_unix(Instant time) const { return unix_time + (time - instant); }
};

} // namespace gpuscope
