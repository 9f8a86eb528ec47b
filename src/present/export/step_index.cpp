#include "present/export/step_index.hpp"

#include <algorithm>
#include <utility>

namespace gpuscope {

StepIndex::StepIndex(const Steps& steps) : steps_(&steps), totals_(steps.names.size()) {
    const auto& all = steps.occurrences;
    std::vector<Place> latest(steps.writers.size(), nowhere);
    around_.reserve(all.size());
    parents_.reserve(all.size());
    for (Place place = 0; place < all.size(); ++place) {
        const Steps::Occurrence& step = all[place];
        Place around = place > 0 ? place - 1 : nowhere;
        while (around != nowhere && all[around].end < step.end) {
            around = around_[around];
        }
        around_.push_back(around);

        Place parent = std::exchange(latest.at(step.writer), place);
        while (parent != nowhere && all[parent].depth >= step.depth) {
            parent = parents_[parent];
        }
        parents_.push_back(parent);

        const auto depth = std::min(static_cast<std::size_t>(step.depth), StepTracker::deepest - 1);
        levels_.resize(std::max(levels_.size(), depth + 1));
        levels_[depth].push_back(place);

        Total& total = totals_.at(step.name);
        total = {total.count == 0 ? place : total.first, total.count + 1, total.time + (step.end - step.start)};
    }
    std::erase_if(totals_, [](const Total& total) { return total.count == 0; });
    std::ranges::sort(totals_, {}, &Total::first);
}

std::optional<StepIndex::Place> StepIndex::at(Instant time) const {
    const auto& all = steps_->occurrences;
    const auto begun = std::ranges::upper_bound(all, time, {}, &Steps::Occurrence::start) - all.begin();
    Place place = begun > 0 ? static_cast<Place>(begun - 1) : nowhere;
    while (place != nowhere && all[place].end <= time) {
        place = around_[place];
    }
    return place == nowhere ? std::nullopt : std::optional(place);
}

std::optional<StepIndex::Place> StepIndex::parent(Place place) const {
    return parents_[place] == nowhere ? std::nullopt : std::optional(parents_[place]);
}

std::vector<StepIndex::Place>::const_iterator StepIndex::first_from(const std::vector<Place>& level,
                                                                    Instant time) const {
    return std::ranges::lower_bound(level, time, {}, [&](Place place) { return (*this)[place].start; });
}

std::optional<StepIndex::Place> StepIndex::after(Instant time, std::size_t levels) const {
    std::optional<Place> nearest;
    for (std::size_t depth = 0; depth < std::min(levels, levels_.size()); ++depth) {
        if (const auto found = first_from(levels_[depth], time + 1us); found != levels_[depth].end()) {
            nearest = std::min(nearest.value_or(nowhere), *found);
        }
    }
    return nearest;
}

std::optional<StepIndex::Place> StepIndex::before(Instant time, std::size_t levels) const {
    std::optional<Place> nearest;
    for (std::size_t depth = 0; depth < std::min(levels, levels_.size()); ++depth) {
        if (const auto found = first_from(levels_[depth], time); found != levels_[depth].begin()) {
            nearest = std::max(nearest.value_or(0), *std::prev(found));
        }
    }
    return nearest;
}

std::vector<std::optional<StepIndex::Place>> StepIndex::marks(Instant from, Duration width, std::size_t count) const {
    constexpr std::size_t least_spans_per_mark = 3;
    std::vector<std::optional<Place>> legible(count);
    for (const std::vector<Place>& level : levels_) {
        std::vector<std::optional<Place>> marks = legible;
        std::size_t marked = 0;
        Instant start = from;
        for (std::optional<Place>& mark : marks) {
            const auto found = first_from(level, start);
            start += width;
            if (!mark && found != level.end() && (*this)[*found].start < start) {
                mark = *found;
            }
            marked += mark ? 1U : 0U;
        }
        if (marked * least_spans_per_mark > count) {
            break;
        }
        legible = std::move(marks);
    }
    return legible;
}

} // namespace gpuscope
