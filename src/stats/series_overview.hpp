#pragma once

#include "model/recording.hpp"
#include "stats/series_table.hpp"

namespace gpuscope::series {

/// Every metric of a whole recording, thinned to a bounded size, so that a wide plot needs no reading.
class Overview {
public:
    static constexpr std::int64_t most_spans = 12000;

    explicit Overview(const RecordingInfo& info);

    /// Makes room up to `end`, and gives what must be read for that: `pieces` axes at most, which may be read side by
    /// side. The last spans are among them again, as later readings reach back.
    std::vector<Axis> extend(Instant end, std::size_t pieces);
    /// Takes what was read onto one of those axes.
    void put(const Table& piece);

    /// Whether it is fine enough for that plot. If not, the range is short, and quick to read.
    [[nodiscard]] bool suits(Instant from, Instant to, std::size_t points) const;
    /// The first and last point may hold a little from beyond the range.
    [[nodiscard]] Table resample(Instant from, Instant to, std::size_t points, const Choice& choice) const;

private:
    void fill_axis(Axis& axis, Instant end) const;

    Instant origin_;
    Duration interval_;
    Duration reach_;
    Duration width_;
    Instant end_;
    Table table_;
};

} // namespace gpuscope::series
