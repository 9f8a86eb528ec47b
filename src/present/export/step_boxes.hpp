#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/excerpt.hpp"

namespace gpuscope {

/// What stands for one or several occurrences of steps above a printed plot.
struct StepBox {
    std::string name; ///< of a crowd, all its names
    Instant start;
    Instant end;
    std::int64_t count = 1;
    int lane = 0; ///< from the top
};

/// By lane and time. Occurrences of one name are one box where they overlap, or no pause between them could be seen.
std::vector<StepBox> step_boxes(const Excerpt& excerpt);

} // namespace gpuscope
