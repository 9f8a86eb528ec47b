#pragma once

#include <algorithm>
#include <set>

#include "model/recording.hpp"

namespace gpuscope {

/// The part of a recording that the user asked for. The limits may lie outside it, as it may still grow.
struct Excerpt {
    Recording& recording;
    Instant from = Instant::min();
    Instant to = never;
    std::set<int> gpus_left_out; ///< of the exported tables, by Device::index

    [[nodiscard]] const RecordingInfo& info() const { return recording.info(); }
    [[nodiscard]] Instant start() const { return std::max(from, info().start.instant); }
    [[nodiscard]] Instant end() const { return std::max(std::min(to, info().end), start()); }
    /// The recording goes on after it.
    [[nodiscard]] bool ends_early() const { return to < info().end; }

    [[nodiscard]] bool holds(Instant time) const { return time >= from && time <= to; }
    /// The part of a step that lies in it; none for one that only touches it.
    [[nodiscard]] std::optional<Steps::Occurrence> cut(Steps::Occurrence step) const {
        const bool instant_within = step.start == step.end && holds(step.start);
        step.start = std::max(step.start, from);
        step.end = std::min(step.end, to);
        return step.start < step.end || instant_within ? std::optional(step) : std::nullopt;
    }
};

} // namespace gpuscope
