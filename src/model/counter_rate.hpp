#pragma once

#include <optional>

#include "base/time.hpp"
#include "model/reading.hpp"

namespace gpuscope {

/// Turns readings of a counter into its growth a second.
class CounterRate {
public:
    CounterRate() = default;
    /// If there is a time at which the counter is known to have been zero, the first reading has a rate too.
    explicit CounterRate(std::optional<Instant> zero_at)
        : last_(zero_at ? Reading(0.0) : Reading()), time_(zero_at.value_or(Instant())) {}
    /// Unknown for the first reading, and for one after the counter was reset.
    Reading update(Instant time, Reading counter) {
        Reading rate = counter.known() ? Reading(Reason::not_read) : counter;
        if (counter.known() && last_.known() && time > time_ && counter.value() >= last_.value()) {
            rate = (counter.value() - last_.value()) / to_seconds(time - time_);
        }
        last_ = counter;
        time_ = time;
        return rate;
    }

private:
    Reading last_;
    Instant time_;
};

} // namespace gpuscope
