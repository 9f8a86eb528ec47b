#include "stats/series_steps.hpp"

#include <algorithm>

namespace gpuscope::series {
namespace {

/// It gives up once there are more than `most`.
std::vector<Band> joined(const Excerpt& excerpt, Duration distance, std::size_t most) {
    std::vector<Band> bands;
    std::map<std::pair<std::uint32_t, int>, std::size_t> newest;
    for (const Steps::Occurrence& step : excerpt.recording.steps().occurrences) {
        if (step.start > excerpt.to || bands.size() > most) {
            break;
        }
        if (!excerpt.cut(step)) {
            continue;
        }
        const auto [entry, first] = newest.try_emplace({step.name, step.depth});
        if (first || step.start >= bands[entry->second].end + distance) {
            entry->second = bands.size();
            bands.push_back({step.name, step.depth, step.start, step.end});
        }
        Band& band = bands[entry->second];
        band.end = std::max(band.end, step.end);
        ++band.count;
    }
    return bands;
}

} // namespace

Bands step_bands(const Excerpt& excerpt, Duration point) {
    std::vector<Band> bands = joined(excerpt, 0s, Bands::most);
    if (bands.size() > Bands::most) {
        bands = joined(excerpt, point, std::numeric_limits<std::size_t>::max());
    }
    const std::size_t left_out = bands.size() - std::min(bands.size(), Bands::most);
    if (left_out > 0) {
        std::ranges::nth_element(bands, bands.begin() + Bands::most, std::greater(),
                                 [](const Band& band) { return band.end - band.start; });
        bands.resize(Bands::most);
        std::ranges::sort(bands, {}, [](const Band& band) { return std::pair(band.start, band.depth); });
    }
    return {std::move(bands), left_out};
}

} // namespace gpuscope::series
