#pragma once

// The costly lines of two runs, side by side.

#include "diagnosis/lines/gpu_time.hpp"
#include "diagnosis/report.hpp"

namespace gpuscope {

/// A line that is a hotspot in either run.
struct LineChange {
    struct Cost {
        std::optional<Frame> place;             ///< none where the line was not seen
        Reading seconds = Reason::not_recorded; ///< unknown without stacks, and busy time without a trace
    };

    const GpuTime* time = nullptr; ///< that the seconds are of; never null
    Cost before;
    Cost after;

    /// Where it is now, or else where it was.
    [[nodiscard]] const Frame& place() const { return after.place ? *after.place : *before.place; }
    [[nodiscard]] Reading change_seconds() const;
    /// Unknown also if something came of nothing.
    [[nodiscard]] Reading change_percent() const;
};

/// The greatest change first. Lines are matched by their file's name, their function and their text, so they may move.
std::vector<LineChange> compare_lines(const Report& before, const Report& after);

} // namespace gpuscope
