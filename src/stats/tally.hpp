#pragma once

#include <algorithm>
#include <limits>

#include "stats/scopes.hpp"

namespace gpuscope {

/// Gathers one metric's statistics for one scope.
class Tally {
public:
    /// A reading at a step's edge is partly the neighbour's. It weighs by its share, but sets no extreme unless
    /// it is mostly this step's (`own`), or the step is so short that none is.
    void add(double value, double seconds, bool own) {
        Sums& sums = own ? own_ : shared_;
        sums.integral += value * seconds;
        sums.seconds += seconds;
        sums.min = std::min(sums.min, value);
        sums.max = std::max(sums.max, value);
    }
    /// A value that was seen for no length of time.
    void add_peak(double value) { peak_ = std::max(peak_, value); }

    [[nodiscard]] Statistics result() const {
        const Sums& sums = own_.seconds > 0 ? own_ : shared_;
        if (sums.seconds == 0) {
            return {};
        }
        const double mean = (own_.integral + shared_.integral) / (own_.seconds + shared_.seconds);
        return {std::clamp(mean, sums.min, sums.max), sums.min, std::max(sums.max, peak_)};
    }

private:
    struct Sums {
        double integral = 0;
        double seconds = 0;
        double min = std::numeric_limits<double>::max();
        double max = std::numeric_limits<double>::lowest();
    };

    Sums own_;
    double peak_ = std::numeric_limits<double>::lowest();
    Sums shared_;
};

/// A gauge tells of the time before it was read. Any other reading tells of its moment.
inline void add_reading(Tally& tally, Reading reading, Kind kind, const Share& share) {
    if (reading.known()) {
        tally.add(reading.value(), share.seconds, kind == Kind::gauge ? share.has_middle : share.has_end);
    }
}

template <class Key>
void add_readings(PerMetric<Key, Tally>& tallies, const PerMetric<Key, Reading>& readings, const Share& share) {
    for (const Key metric : Key::all()) {
        add_reading(tallies[metric], readings[metric], metric.info().kind, share);
    }
}

template <class Key> PerMetric<Key, Statistics> results(const PerMetric<Key, Tally>& tallies) {
    PerMetric<Key, Statistics> statistics;
    std::ranges::transform(tallies.items(), statistics.items().begin(), &Tally::result);
    return statistics;
}

} // namespace gpuscope
