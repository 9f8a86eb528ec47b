// Whether memory grows, and why. memory_lines.cpp adds the line.

#include <algorithm>

#include "base/units.hpp"
#include "diagnosis/causes/cause.hpp"
#include "diagnosis/causes/memory_advice.hpp"

namespace gpuscope::causes {
namespace {

using evidence::Level;

/// Growth is a floor that rises in each of these parts, by this share of an even rise, in this many steps. A job that
/// allocates stage by stage has a few large steps. A run of a few seconds has one part less.
constexpr std::size_t growth_parts = 5;
constexpr double even_growth = 0.35;
constexpr double least_rises = 5;
/// An allocator's rounding explains less. On the host, so do libraries that load code and plans as they go.
constexpr double least_growth_bytes = 48 * mebibyte;
constexpr double least_host_growth_bytes = 128 * mebibyte;
/// A leak lifts the tensors' floor as much as their peak, or half as much where all is copied each time. Readings
/// seldom catch the very floor, so with growing inputs it seems to rise a little too.
constexpr double kept_share = 0.4;
/// A leak rises by the same amount each time. Inputs that grow evenly from nothing make later rises 1.4 times as large.
constexpr double larger_rises = 1.35;

/// The course of one level through equal parts of some time.
struct Floors {
    std::vector<const evidence::Evidence*> lowest;
    std::vector<double> bytes;
    double rises = 0;
    bool has_levelled_off = false;

    /// The first floor may be from before the job had its memory, so it sets no pace.
    [[nodiscard]] double growth_bytes() const { return bytes.back() - bytes[1]; }
    [[nodiscard]] double bytes_per_second() const {
        return growth_bytes() / to_seconds(lowest.back()->from - lowest[1]->from);
    }
    /// Each floor must lie above the last. Peaks come and go, and stages level off.
    [[nodiscard]] bool grow_steadily() const {
        const double least = even_growth * growth_bytes() / static_cast<double>(bytes.size() - 2);
        return growth_bytes() >= least_growth_bytes && rises >= least_rises && !has_levelled_off &&
               std::ranges::adjacent_find(bytes, [&](double one, double next) { return next - one < least; }) ==
                   bytes.end();
    }
};

/// None if the time is short, or the level is unknown in a part.
std::optional<Floors> floors_of(Stretches stretches, std::size_t card, Level level) {
    if (stretches.size() < growth_parts - 1 ||
        to_seconds(stretches.back().to - stretches.front().from) < threshold::sustained_seconds) {
        return std::nullopt;
    }
    const Instant from = stretches.front().from;
    const Duration length = stretches.back().to - from;
    const std::size_t parts = std::min(stretches.size(), growth_parts);
    Floors floors{std::vector<const evidence::Evidence*>(parts), std::vector(parts, Counts::none)};
    Instant rose_at = from;
    for (std::size_t i = 0; i < stretches.size(); ++i) {
        const evidence::Evidence& stretch = stretches[i];
        const Duration middle = stretch.from - from + ((stretch.to - stretch.from) / 2);
        // Of a few stretches, equal times could leave a part with none.
        const std::size_t part =
            stretches.size() < 2 * parts
                ? i * parts / stretches.size()
                : std::min(static_cast<std::size_t>(middle * std::ssize(floors.bytes) / length), parts - 1);
        const Counts::Course& course = stretch.counts_of(card)[level];
        if (course.least_bytes < floors.bytes[part]) {
            floors.bytes[part] = course.least_bytes;
            floors.lowest[part] = &stretch;
        }
        floors.rises += course.rises;
        rose_at = std::max(rose_at, course.rose_at);
    }
    // It has been flat for most of the last part, in which several rises were due.
    constexpr double flat_share = 0.15;
    const double flat = to_seconds(stretches.back().to - rose_at);
    floors.has_levelled_off = flat >= threshold::least_seconds && flat >= flat_share * to_seconds(length) &&
                              flat * floors.rises >= 3 * to_seconds(length);
    return std::ranges::count(floors.lowest, nullptr) == 0 ? std::optional(floors) : std::nullopt;
}

/// Up to the last stretch in which the job had not begun to free its memory for its exit.
Stretches while_held(Stretches work, std::size_t card, Level level) {
    const auto least = [&](std::size_t place) { return work[place].counts_of(card)[level].least_bytes; };
    while (work.size() > 1 &&
           (least(work.size() - 1) < notable_unattributed_bytes || least(work.size() - 1) == Counts::none ||
            (to_seconds(work.back().to - work.back().from) <= threshold::longest_shutdown_seconds &&
             least(work.size() - 1) < least(work.size() - 2) / 2))) {
        work = work.first(work.size() - 1);
    }
    return work;
}

struct Growth {
    Stretches stretches;
    Floors floors;
};

std::optional<Growth> steady_growth(Stretches work, std::size_t card, Level level) {
    work = while_held(work, card, level);
    for (const Stretches part :
         {work, work.subspan(work.size() / 4), work.subspan(work.size() / 2)}) { // It may begin late.
        if (const auto floors = floors_of(part, card, level); floors && floors->grow_steadily()) {
            return Growth{part, *floors};
        }
    }
    return std::nullopt;
}

Finding& raise_growth(Case& at, std::string_view form, const Cards& cards, const Growth& growth, double free_bytes) {
    const Reading headroom = free_bytes == Counts::none ? Reading() : Reading(free_bytes);
    const Reading seconds_left = headroom.scaled(1 / growth.floors.bytes_per_second());
    // It matters if it would use up the memory within a day, which is a common time limit.
    Finding& finding = at.raise(form, seconds_left.value_or(0) < to_seconds(24h) ? warning : info,
                                growth.floors.rises >= 2 * least_rises ? likely : possible, cards);
    finding.from = growth.stretches.front().from;
    finding.to = growth.stretches.back().to;
    finding.step = at.setting.step_at(finding.from + ((finding.to - finding.from) / 2));
    finding.facts.number("growth_bytes_per_second", growth.floors.bytes_per_second())
        .number("growing_seconds", to_seconds(finding.to - finding.from))
        .number("headroom_bytes", headroom)
        .number("until_full_seconds", seconds_left);
    name_framework(finding);
    return finding;
}

/// The mean size of a rise of the held memory. Unknown if there are too few.
Reading rise_bytes(Stretches stretches, std::size_t card) {
    const double rises = sum_of(stretches.first(stretches.size() - 1)).counts_of(card)[Level::held].rises;
    const double bytes = stretches.back().counts_of(card)[Level::held].least_bytes -
                         stretches.front().counts_of(card)[Level::held].least_bytes;
    return rises > least_rises && bytes > 0 ? Reading(bytes / rises) : Reading();
}

/// With only the driver's figures, a leak cannot be told from a cache. But growing inputs may show.
void explain_by_rises(const Growth& growth, std::size_t card, Finding& finding) {
    const Stretches later = growth.stretches.subspan(growth.stretches.size() / growth_parts);
    const Reading first = rise_bytes(later.first((later.size() / 2) + 1), card);
    const Reading last = rise_bytes(later.subspan(later.size() / 2), card);
    if (first.known() && last.value_or(0) >= larger_rises * first.value()) {
        finding.form = "inputs";
        finding.confidence = possible;
        finding.facts.number("first_rise_bytes", first).number("last_rise_bytes", last);
    }
}

void explain_growth(const Growth& growth, std::size_t card, Finding& finding) {
    const auto tensors = floors_of(growth.stretches, card, Level::tensors);
    const auto peak = floors_of(growth.stretches, card, Level::peak);
    const auto framework = floors_of(growth.stretches, card, Level::framework);
    if (!tensors || !peak || !framework) {
        explain_by_rises(growth, card, finding);
        return;
    }
    const double grown = growth.floors.growth_bytes();
    // The readings of one part may all have missed the floor, so pairs of parts must show the rise too.
    const std::vector<double>& floor = tensors->bytes;
    const double kept = tensors->growth_bytes();
    const double surely_kept = std::min(floor.back(), floor[floor.size() - 2]) - std::min(floor[0], floor[1]);
    if (std::min(kept, surely_kept) >= kept_share * peak->growth_bytes() &&
        (tensors->grow_steadily() || kept >= kept_share * grown)) {
        finding.form = "leak";
        finding.facts.number("kept_bytes", kept);
    } else if (peak->grow_steadily()) {
        finding.form = "inputs";
        finding.facts.number("peak_rise_bytes", peak->growth_bytes());
    } else if (framework->growth_bytes() < kept_share * grown) {
        finding.facts.flag("outside");
    } else if (peak->growth_bytes() < least_growth_bytes && kept < least_growth_bytes) {
        finding.form = "cache";
    }
}

/// A leak gives nothing back. Memory that falls on a full card was cache, and what is left then is what the job needs.
bool find_growing_need(Case& at, std::size_t card) {
    std::vector<std::pair<Instant, double>> flushes = at.setting.cards[card].flushes;
    // The last fall may be the job's exit.
    const Instant until = std::min(at.polled().to, at.setting.cards[card].worked_at);
    std::erase_if(flushes, [&](const auto& each) { return each.first < at.polled().from || each.first >= until; });
    // Two could be in order by chance.
    const bool grows = flushes.size() >= 3 &&
                       std::ranges::is_sorted(flushes, {}, &std::pair<Instant, double>::second) &&
                       flushes.back().second - flushes.front().second >= evidence::much_memory * flushes.back().second;
    if (grows) {
        Finding& finding = at.raise("inputs", warning, likely, {card});
        finding.facts.number("flush_count", static_cast<double>(flushes.size()))
            .number("first_need_bytes", flushes.front().second)
            .number("last_need_bytes", flushes.back().second);
    }
    return grows;
}

void find_gpu_growth(Case& at, std::size_t card) {
    // A leak beside a cache that is emptied looks the same, so the framework's own figures come first.
    if (!steady_growth(at.run->parts.work, card, Level::tensors) && find_growing_need(at, card)) {
        return;
    }
    // Inside a pool, or a cache that is large already, only the framework's own figures grow.
    for (const Level level : {Level::held, Level::tensors, Level::peak}) {
        if (const std::optional<Growth> growth = steady_growth(at.run->parts.work, card, level)) {
            const Counts& counts = at.polled().counts_of(card);
            double free = counts.least_free_bytes;
            for (const auto& holder :
                 level != Level::held && counts.last ? counts.last->holders : std::vector<MemorySplit::Holder>()) {
                free += holder.cache_bytes.value_or(0);
            }
            Finding& finding = raise_growth(at, "", {card}, *growth, free);
            finding.facts.flag("of_tensors", level == Level::tensors).flag("of_peak", level == Level::peak);
            explain_growth(*growth, card, finding);
            return;
        }
    }
}

void find_host_growth(Case& at, std::size_t card) {
    // A job may load its data or fill a loader's queue for this long, and nothing but its code tells that from a leak.
    constexpr double long_growth_seconds = 60;
    const std::optional<Growth> growth = steady_growth(at.run->parts.work, card, Level::host);
    const auto works = [&](Stretches part) { return sum_of(part).lead.activity() >= threshold::active; };
    if (growth && growth->floors.growth_bytes() >= least_host_growth_bytes &&
        works(growth->stretches.first(growth->stretches.size() / 2)) &&
        works(growth->stretches.subspan(growth->stretches.size() / 2))) {
        Finding& finding = raise_growth(at, "host", {}, *growth, at.polled().counts_of(card).least_host_free_bytes);
        finding.confidence =
            to_seconds(finding.to - finding.from) >= long_growth_seconds ? finding.confidence : possible;
    }
}

void find_memory_growth(Case& at) {
    const Cards cards = at.setting.counted();
    for (const std::size_t card : cards) {
        find_gpu_growth(at, card);
    }
    if (!cards.empty()) {
        find_host_growth(at, cards.front());
    }
}

const Cause memory_growth("memory-growth", Cause::whole_run, find_memory_growth);

} // namespace
} // namespace gpuscope::causes
