#pragma once

#include "diagnosis/phases.hpp"

namespace gpuscope {

/// A long time in which a job made no progress.
struct Stall {
    std::vector<std::size_t> team;
    std::vector<std::size_t> spinning; ///< those that ran a kernel that only waits; none if the job slept
    Instant from = never;
    Instant to;
    bool is_sure = false;             ///< It cannot well be something harmless, such as one long, small kernel.
    bool began_earlier = false;       ///< than `from`, at a time that is unknown
    bool went_on = false;             ///< The job came out of it.
    std::shared_ptr<const Hang> hang; ///< null without stacks

    [[nodiscard]] double seconds() const { return to > from ? to_seconds(to - from) : 0; }
};

/// From the GPUs' readings alone, which is all that the monitor has. A job's report uses hangs::Finder instead.
/// It gives those that end after `from`. `history` may begin before that.
std::vector<Stall> find_stalls(const Setting& setting, Stretches history, Instant from);

/// Sets `spinning`, and `is_sure` as far as the GPUs tell.
void find_spinning_gpus(Stretches history, Stall& stall);

/// The sum of the stretches that lie between two times.
evidence::Evidence sum_between(Stretches history, Instant from, Instant to);

} // namespace gpuscope
