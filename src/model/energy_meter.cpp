#include "model/energy_meter.hpp"

#include <algorithm>

#include "model/metrics.hpp"

namespace gpuscope {

Reading joules_between(const Point& earlier, const Point& later) {
    if (!earlier.reading.known() || !later.reading.known()) {
        return Reason::not_read;
    }
    const double joules = later.reading.value() - earlier.reading.value();
    // The counter is not read at quite the time of its sample.
    const double most = GpuMetric("power_watts").info().max * to_seconds(later.time - earlier.time + 1s);
    return joules >= 0 && joules <= most ? Reading(joules) : Reason::implausible;
}

void EnergyMeter::add(Instant time, Reading power_watts, Reading counter_joules) {
    if (last_time_ && power_watts.known() && last_power_.known()) {
        bridged_joules_ += (power_watts.value() + last_power_.value()) / 2 * to_seconds(time - *last_time_);
    }
    if (counter_joules.known()) {
        const Reading counted = joules_between(last_counter_, {time, counter_joules});
        settled_joules_ += counted.value_or(bridged_joules_);
        estimated_ = estimated_ || (!counted.known() && bridged_joules_ > 0);
        bridged_joules_ = 0;
        last_counter_ = {time, counter_joules};
    } else if (!last_counter_.reading.known() && power_watts.known()) {
        estimated_ = true;
    }
    if (!power_watts.known() && !last_counter_.reading.known() && !shown_.known()) {
        shown_ = power_watts;
    } else if (last_time_) {
        shown_ = std::max(shown_.value_or(0), settled_joules_ + bridged_joules_);
    }
    last_time_ = time;
    last_power_ = power_watts;
}

} // namespace gpuscope
