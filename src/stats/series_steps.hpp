#pragma once

#include <vector>

#include "model/excerpt.hpp"

namespace gpuscope::series {

/// Occurrences of a step that a plot draws as one.
struct Band {
    std::uint32_t name = 0; ///< an index of Steps::names
    int depth = 0;
    Instant start;
    Instant end;
    std::int64_t count = 0;
};

struct Bands {
    static constexpr std::size_t most = 1000;

    std::vector<Band> bands; ///< by start
    std::size_t left_out = 0;
};

/// Those that meet the excerpt. Where there are too many, the occurrences of a step that are less than `point` apart
/// are joined, and then the shortest left out.
Bands step_bands(const Excerpt& excerpt, Duration point);

} // namespace gpuscope::series
