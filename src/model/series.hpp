#pragma once

#include <cstddef>
#include <vector>

#include "base/time.hpp"
#include "model/metric_table.hpp"
#include "model/reading.hpp"

namespace gpuscope {

struct Point {
    Instant time;
    Reading reading;
};

/// One metric over time, with its own time base.
///
/// A point stands for the span from the point before it up to its own time, so the first point only
/// marks the beginning, a gap is a point without a value, and a run of equal readings is one point.
class Series {
public:
    /// A reading that is no later than the last is ignored.
    void add(Instant time, Reading reading);

    /// Bounds a live series: forgets what is older than `horizon`, and merges old points that no
    /// plot ending at `now` could tell apart. Gaps are kept.
    void thin(Instant now, Duration horizon, Kind kind);

    /// The series as `count` spans of `width` that end at `end`, each folded as `kind` says.
    [[nodiscard]] std::vector<Reading> resample(Instant end, Duration width, std::size_t count, Kind kind) const;

    [[nodiscard]] std::size_t size() const { return times_.size(); }
    [[nodiscard]] Point operator[](std::size_t i) const { return {times_[i], readings_[i]}; }

private:
    std::vector<Instant> times_;
    std::vector<Reading> readings_;
};

} // namespace gpuscope
