#include "stats/series_overview.hpp"

#include <algorithm>

#include "stats/series_reader.hpp"

namespace gpuscope::series {
namespace {

/// A plot with this many points looks whole, however many were asked for.
constexpr std::size_t enough_points = 600;
/// A smaller piece would spend its time on the margins.
constexpr std::size_t least_piece = 256;

} // namespace

Overview::Overview(const RecordingInfo& info)
    : origin_(info.start.instant), interval_(std::max<Duration>(info.interval, 1ms)), reach_(reach(info)),
      width_(4 * interval_), end_(origin_), table_{.axis = {.begin = origin_ - 1us}} {}

void Overview::fill_axis(Axis& axis, Instant end) const {
    while (axis.ends.empty() || axis.ends.back() < end) {
        axis.ends.push_back(origin_ + (width_ * (std::ssize(axis.ends) + 1)));
    }
}

std::vector<Axis> Overview::extend(Instant end, std::size_t pieces) {
    if ((end - origin_) / width_ >= most_spans) {
        while ((end - origin_) / width_ >= most_spans) {
            width_ *= 2;
        }
        Table coarser{.axis = {.begin = table_.axis.begin}};
        fill_axis(coarser.axis, end);
        coarser.merge(table_, Choice::all());
        table_ = std::move(coarser);
    }
    Axis& axis = table_.axis;
    fill_axis(axis, end);
    const std::size_t first = axis.after(std::exchange(end_, end) - reach_);
    const std::size_t length = std::max((axis.size() - first + pieces - 1) / pieces, least_piece);
    std::vector<Axis> axes;
    for (std::size_t place = first; place < axis.size(); place += length) {
        const auto ends = std::span(axis.ends).subspan(place, std::min(length, axis.size() - place));
        axes.push_back({axis.start_of(place), {ends.begin(), ends.end()}});
    }
    return axes;
}

void Overview::put(const Table& piece) {
    const std::size_t first = table_.axis.after(piece.axis.begin);
    table_.clear(first, first + piece.axis.size());
    table_.merge(piece, Choice::all());
}

bool Overview::suits(Instant from, Instant to, std::size_t points) const {
    return std::cmp_greater_equal((to - from) / width_, enough_points) &&
           std::cmp_greater((to - from) / interval_, points);
}

Table Overview::resample(Instant from, Instant to, std::size_t points, const Choice& choice) const {
    Table table{.axis = Axis::regular(origin_, width_for(to - from, points, width_), from, std::clamp(end_, from, to))};
    table.axis.begin = from; // Or a whole span that ends there would come in by its last microsecond.
    table.merge(table_, choice);
    return table;
}

} // namespace gpuscope::series
