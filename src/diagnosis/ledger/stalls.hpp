#pragma once

#include "diagnosis/phases.hpp"

namespace gpuscope {

/// A long time in which some GPUs of a job made no progress, and the job set no mark.
struct Stall {
    std::vector<std::size_t> team;
    std::vector<std::size_t> spinning; ///< those that ran a kernel that only waits; none if the job slept
    Instant from = never;
    Instant to;
    bool is_sure = false; ///< It cannot well be one long, small kernel.

    [[nodiscard]] double seconds() const { return to > from ? to_seconds(to - from) : 0; }
};

/// Those that end after `from`. `history` may begin before that.
std::vector<Stall> find_stalls(const Setting& setting, Stretches history, Instant from);

/// The sum of the stretches that lie between two times.
evidence::Evidence sum_between(Stretches history, Instant from, Instant to);

} // namespace gpuscope
