#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "model/step.hpp"

namespace gpuscope {

/// Finds steps by time, quickly however many there are. It must be made anew when they change.
class StepIndex {
public:
    /// A place in Steps::occurrences.
    using Place = std::uint32_t;

    /// All the occurrences of one name.
    struct Total {
        Place first = 0;
        std::size_t count = 0;
        Duration time{};
    };

    explicit StepIndex(const Steps& steps);

    [[nodiscard]] bool empty() const { return around_.empty(); }
    [[nodiscard]] const Steps::Occurrence& operator[](Place place) const { return steps_->occurrences[place]; }
    [[nodiscard]] const std::string& name(Place place) const { return steps_->names[(*this)[place].name]; }

    /// Of the steps that are under way, the one that began last.
    [[nodiscard]] std::optional<Place> at(Instant time) const;
    /// The step of the same writer that this one is inside.
    [[nodiscard]] std::optional<Place> parent(Place place) const;

    /// The nearest start that is later or earlier than `time`, among the steps of the `levels` outermost depths.
    [[nodiscard]] std::optional<Place> after(Instant time, std::size_t levels = StepTracker::deepest) const;
    [[nodiscard]] std::optional<Place> before(Instant time, std::size_t levels = StepTracker::deepest) const;

    /// For each of `count` spans of `width` from `from`, the outermost step that begins in it. A depth that would mark
    /// too many spans to be read is left out, with those below it.
    [[nodiscard]] std::vector<std::optional<Place>> marks(Instant from, Duration width, std::size_t count) const;

    /// In the order of their first occurrences.
    [[nodiscard]] const std::vector<Total>& totals() const { return totals_; }

private:
    static constexpr Place nowhere = UINT32_MAX;

    [[nodiscard]] std::vector<Place>::const_iterator first_from(const std::vector<Place>& level, Instant time) const;

    const Steps* steps_;
    std::vector<Place> around_; ///< for each, the nearest earlier one that ends no sooner
    std::vector<Place> parents_;
    std::vector<std::vector<Place>> levels_; ///< by depth, and then by start
    std::vector<Total> totals_;
};

} // namespace gpuscope
