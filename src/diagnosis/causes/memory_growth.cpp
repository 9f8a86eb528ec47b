#include <algorithm>

#include "diagnosis/causes/rule.hpp"

namespace gpuscope::findings {
namespace {

struct Growth {
    double bytes_per_second = 0;
    double rises = 0;
    Instant from;
    Instant to;
};

/// The floor of each of a few equal parts must lie above the last. Peaks come and go, and stages level off.
std::optional<Growth> steady_growth(Stretches stretches, std::size_t card) {
    if (stretches.size() < threshold::growth_parts) {
        return std::nullopt;
    }
    const Instant from = stretches.front().from;
    const Duration length = stretches.back().to - from;
    std::array<const evidence::Evidence*, threshold::growth_parts> floors{};
    const auto held = [&](const evidence::Evidence* stretch) { return stretch->trace(card).least_held_bytes; };
    double rises = 0;
    for (const evidence::Evidence& stretch : stretches) {
        const Duration middle = stretch.from - from + ((stretch.to - stretch.from) / 2);
        const auto*& floor =
            floors.at(std::min(static_cast<std::size_t>(middle * std::ssize(floors) / length), floors.size() - 1));
        floor = floor == nullptr || held(&stretch) < held(floor) ? &stretch : floor;
        rises += stretch.trace(card).rises;
    }
    if (std::ranges::any_of(floors,
                            [&](const auto* floor) { return floor == nullptr || held(floor) == Trace::none; })) {
        return std::nullopt;
    }
    // The first floor may be from before the job had its memory, so it sets no pace.
    const double bytes = held(floors.back()) - held(floors[1]);
    const double even = bytes / static_cast<double>(floors.size() - 2);
    const bool steady = std::ranges::adjacent_find(floors, [&](const auto* one, const auto* next) {
                            return held(next) - held(one) < threshold::even_growth * even;
                        }) == floors.end();
    if (!steady || bytes < threshold::least_growth_bytes || rises < threshold::least_rises ||
        to_seconds(length) < threshold::least_growth_seconds) {
        return std::nullopt;
    }
    const double rate = bytes / to_seconds(floors.back()->from - floors[1]->from);
    return Growth{rate, rises, from, from + length};
}

/// Up to the last stretch in which the job still had its memory.
Stretches while_held(Stretches work, std::size_t card) {
    while (!work.empty() && work.back().trace(card).least_held_bytes < notable_unattributed_bytes) {
        work = work.first(work.size() - 1);
    }
    return work;
}

} // namespace

void memory_growth(const Case& at, Findings& found) {
    for (const std::size_t card : at.setting.counted()) {
        const Stretches work = while_held(at.work, card);
        std::optional<Growth> growth = steady_growth(work, card);
        growth = growth ? growth : steady_growth(work.subspan(work.size() / 2), card); // It may begin late.
        const double headroom = at.evidence.trace(card).least_free_bytes;
        if (!growth) {
            continue;
        }
        const Reading seconds_left = headroom == Trace::none ? Reading() : Reading(headroom / growth->bytes_per_second);
        const bool slow = growth->bytes_per_second < mebibyte;
        found.push_back(at.complete(
            {.id = "memory-growth",
             .severity =
                 seconds_left.value_or(0) < threshold::growth_horizon_seconds ? Severity::warning : Severity::info,
             .confidence = growth->rises >= threshold::sure_rises ? Confidence::likely : Confidence::possible,
             .title = "GPU memory keeps growing",
             .evidence = formatted("On {} it grew by {} for {}, and had not levelled off.{}", at.name(card),
                                   slow ? bytes_text(growth->bytes_per_second * 3600) + " an hour"
                                        : phrase::rate(growth->bytes_per_second),
                                   phrase::seconds(to_seconds(growth->to - growth->from)),
                                   seconds_left.value_or(0) >= 1
                                       ? formatted(" At that rate, the {} that were left would last {}.",
                                                   bytes_text(headroom), phrase::seconds(seconds_left.value()))
                                       : ""),
             .figures = {{"growth_bytes_per_second", growth->bytes_per_second}, {"until_full_seconds", seconds_left}},
             .step = at.setting.step_at(growth->from + ((growth->to - growth->from) / 2)),
             .from = growth->from,
             .to = growth->to},
            {card}, Topic::growth));
    }
}

} // namespace gpuscope::findings
