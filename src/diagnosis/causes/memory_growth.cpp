#include <algorithm>

#include "base/units.hpp"
#include "diagnosis/causes/cause.hpp"

namespace gpuscope::causes {
namespace {

/// Growth is a floor that rises in each of these parts, by this share of an even rise, in this many steps. A job that
/// allocates stage by stage has a few large steps.
constexpr std::size_t growth_parts = 5;
constexpr double even_growth = 0.35;
constexpr double least_rises = 5;
/// An allocator's rounding explains less.
constexpr double least_growth_bytes = 48 * mebibyte;

struct Growth {
    double bytes_per_second = 0;
    double rises = 0;
    Instant from;
    Instant to;
};

/// The floor of each of a few equal parts must lie above the last. Peaks come and go, and stages level off.
std::optional<Growth> steady_growth(Stretches stretches, std::size_t card) {
    if (stretches.size() < growth_parts ||
        to_seconds(stretches.back().to - stretches.front().from) < threshold::sustained_seconds) {
        return std::nullopt;
    }
    const Instant from = stretches.front().from;
    const Duration length = stretches.back().to - from;
    std::array<const evidence::Evidence*, growth_parts> floors{};
    const auto held = [&](const evidence::Evidence* stretch) { return stretch->counts_of(card).least_held_bytes; };
    double rises = 0;
    for (const evidence::Evidence& stretch : stretches) {
        const Duration middle = stretch.from - from + ((stretch.to - stretch.from) / 2);
        const auto*& floor =
            floors.at(std::min(static_cast<std::size_t>(middle * std::ssize(floors) / length), floors.size() - 1));
        floor = floor == nullptr || held(&stretch) < held(floor) ? &stretch : floor;
        rises += stretch.counts_of(card).rises;
    }
    if (std::ranges::any_of(floors,
                            [&](const auto* floor) { return floor == nullptr || held(floor) == Counts::none; })) {
        return std::nullopt;
    }
    // The first floor may be from before the job had its memory, so it sets no pace.
    const double bytes = held(floors.back()) - held(floors[1]);
    const double even = bytes / static_cast<double>(floors.size() - 2);
    const bool steady = std::ranges::adjacent_find(floors, [&](const auto* one, const auto* next) {
                            return held(next) - held(one) < even_growth * even;
                        }) == floors.end();
    if (!steady || bytes < least_growth_bytes || rises < least_rises) {
        return std::nullopt;
    }
    const double rate = bytes / to_seconds(floors.back()->from - floors[1]->from);
    return Growth{rate, rises, from, from + length};
}

/// Up to the last stretch in which the job still had its memory.
Stretches while_held(Stretches work, std::size_t card) {
    while (!work.empty() && work.back().counts_of(card).least_held_bytes < notable_unattributed_bytes) {
        work = work.first(work.size() - 1);
    }
    return work;
}

void find_memory_growth(Case& at) {
    for (const std::size_t card : at.setting.counted()) {
        const Stretches work = while_held(at.run->parts.work, card);
        std::optional<Growth> growth = steady_growth(work, card);
        growth = growth ? growth : steady_growth(work.subspan(work.size() / 2), card); // It may begin late.
        if (!growth) {
            continue;
        }
        const double free = at.polled().counts_of(card).least_free_bytes;
        const Reading headroom = free == Counts::none ? Reading() : Reading(free);
        const Reading seconds_left = headroom.scaled(1 / growth->bytes_per_second);
        // It matters if it would fill the card within a day, which is a common time limit.
        Finding& finding =
            at.raise("", seconds_left.value_or(0) < to_seconds(24h) ? warning : info,
                     growth->rises >= 2 * least_rises ? likely : possible, {card}, Remedy::release_memory);
        finding.facts.number("growth_bytes_per_second", growth->bytes_per_second)
            .number("growing_seconds", to_seconds(growth->to - growth->from))
            .number("headroom_bytes", headroom)
            .number("until_full_seconds", seconds_left);
        finding.step = at.setting.step_at(growth->from + ((growth->to - growth->from) / 2));
        finding.from = growth->from;
        finding.to = growth->to;
    }
}

const Cause memory_growth("memory-growth", Cause::whole_run, find_memory_growth);

} // namespace
} // namespace gpuscope::causes
