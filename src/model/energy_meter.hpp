#pragma once

#include <optional>

#include "base/time.hpp"
#include "model/reading.hpp"
#include "model/series.hpp"

namespace gpuscope {

/// The energy between two readings of a card's counter. Unknown if it went backwards, or jumped further than any card
/// could make it.
Reading joules_between(const Point& earlier, const Point& later);

/// Energy since the first reading. The card's counter is exact but dear to read, and integrated
/// power is cheap but aliases, so power only bridges the time since the counter was last read.
class EnergyMeter {
public:
    /// `counter_joules` is `not_read` on a tick that skipped the counter.
    void add(Instant time, Reading power_watts, Reading counter_joules);

    /// Never negative, and never less than before.
    [[nodiscard]] Reading joules() const { return shown_; }
    /// Whether power had to stand in for a counter that is missing or went backwards.
    [[nodiscard]] bool estimated() const { return estimated_; }

private:
    std::optional<Instant> last_time_;
    Reading last_power_;
    Point last_counter_;
    double settled_joules_ = 0;
    double bridged_joules_ = 0;
    Reading shown_;
    bool estimated_ = false;
};

} // namespace gpuscope
