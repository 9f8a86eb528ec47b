#include <algorithm>
#include <cctype>
#include <map>

#include "base/text.hpp"
#include "diagnosis/iterations/sources.hpp"
#include "stats/spread.hpp"
#include "stats/trace_summary.hpp"

namespace gpuscope::iterations {
namespace {

/// "stage 1" to "stage 4" may well be different things.
constexpr std::size_t least_numbered = 5;
/// The profiler's own marks are known to be iterations.
constexpr std::size_t least_profiled = 2;

using Occurrences = std::vector<const Steps::Occurrence*>;

/// One writer's occurrences of a name, or of names that differ only in their numbers.
struct Repeat {
    std::string name;
    Occurrences all;
    double seconds = 0; ///< within them
    TraceTotals summed; ///< the NVTX ranges of that name that did not become steps

    [[nodiscard]] double count() const { return static_cast<double>(all.size()) + summed.count; }
    [[nodiscard]] double extent() const { return to_seconds(all.back()->end - all.front()->start); }
    [[nodiscard]] bool mentions(std::string_view word) const { return contains(lower_case(name), word); }
    [[nodiscard]] bool is_named_as_one() const { return mentions("step") || mentions("iter") || mentions("batch"); }
};

std::string without_numbers(std::string_view name) {
    std::string text;
    for (const char each : name) {
        if (std::isdigit(static_cast<unsigned char>(each)) == 0) {
            text += each;
        } else if (!text.ends_with('#')) {
            text += '#';
        }
    }
    return text;
}

std::vector<Repeat> find_repeats(const Steps& steps, const Report& report) {
    std::map<std::pair<std::uint32_t, std::uint32_t>, Occurrences> by_name; // and writer
    for (const Steps::Occurrence& each : steps.occurrences) {
        if (each.start >= report.from && each.start <= report.to) {
            by_name[{each.name, each.writer}].push_back(&each);
        }
    }
    std::map<std::pair<std::string, std::uint32_t>, Occurrences> merged;
    for (const auto& [key, all] : by_name) {
        const std::string& name = steps.names[key.first];
        Occurrences& into = merged[{all.size() < least_turns ? without_numbers(name) : name, key.second}];
        into.insert(into.end(), all.begin(), all.end());
    }
    std::vector<Repeat> repeats;
    for (auto& [key, all] : merged) {
        std::ranges::sort(all); // They point into a list that is sorted by start.
        Repeat repeat{key.first, std::move(all)};
        for (const Steps::Occurrence* each : repeat.all) {
            repeat.seconds += to_seconds(each->end - each->start);
        }
        for (const TracedProcess& process :
             report.trace ? std::span(report.trace->processes) : std::span<const TracedProcess>()) {
            const TraceTotals own = process.figures.of(TraceKind::range, repeat.name).totals;
            repeat.summed = own.count > repeat.summed.count ? own : repeat.summed;
        }
        const bool is_numbered = steps.names[repeat.all.front()->name] != repeat.name;
        const bool may_be_stages = is_numbered && !repeat.is_named_as_one() && !repeat.mentions("epoch");
        const std::size_t least = may_be_stages ? least_numbered : least_turns;
        if (repeat.all.size() >= (repeat.name == profiled_iteration ? least_profiled : least)) {
            repeats.push_back(std::move(repeat));
        }
    }
    return repeats;
}

/// A mark that brings no time gets that of the recorder's next look, so short turns seem to vary when they do not.
bool are_rounded(std::span<const double> turns, double mean) {
    constexpr double look_seconds = 0.0201;
    const auto is_round = [](double each) { return std::abs(std::remainder(each, look_seconds)) < look_seconds / 10; };
    return mean < 10 * look_seconds && 4 * std::ranges::count_if(turns, is_round) > 3 * std::ssize(turns) &&
           std::ranges::max(turns) > look_seconds / 2;
}

/// With `whole`, a turn lasts until the next begins. Otherwise it is only the time within the mark.
Iteration time_of(const Repeat& repeat, bool whole) {
    // Of NVTX ranges that are partly summed, only so many follow each other without a gap.
    constexpr std::size_t first_ranges = 100;
    const std::size_t count = repeat.summed.count > 0 ? std::min(repeat.all.size(), first_ranges) : repeat.all.size();
    std::vector<double> turns;
    for (std::size_t i = 0; i + (whole ? 1 : 0) < count; ++i) {
        turns.push_back(to_seconds((whole ? repeat.all[i + 1]->start : repeat.all[i]->end) - repeat.all[i]->start));
    }
    if (const Steps::Occurrence& last = *repeat.all[count - 1]; whole && last.start == repeat.all[count - 2]->end) {
        turns.push_back(to_seconds(last.end - last.start)); // Each lasts until the next, so the last is a whole turn.
    }
    Iteration found = of_turns(turns);
    if (repeat.summed.count > 0) { // The time between the summed ranges is taken to be like that between the first.
        std::vector<double> gaps;
        double first_seconds = 0;
        for (std::size_t i = 0; i + 1 < count; ++i) {
            gaps.push_back(whole ? to_seconds(repeat.all[i + 1]->start - repeat.all[i]->end) : 0);
            first_seconds += to_seconds(repeat.all[i]->end - repeat.all[i]->start);
        }
        const double later = (repeat.seconds - first_seconds + repeat.summed.seconds) /
                             (repeat.count() - static_cast<double>(gaps.size()));
        const double weight = static_cast<double>(gaps.size()) / repeat.count();
        found.seconds = (weight * found.seconds) + ((1 - weight) * (later + of_turns(gaps).seconds));
    }
    if (are_rounded(turns, found.seconds)) {
        found.spread_seconds = Reason::not_recorded;
    }
    found.count = repeat.count();
    found.basis = Basis::measured;
    found.source = Iteration::Source::marks;
    found.name = repeat.name;
    return found;
}

/// The loop among the marks in a span of time.
std::optional<Iteration> main_loop(std::span<const Repeat* const> repeats) {
    // Marks around a rare chore, such as a checkpoint, repeat too. But they cover little of the time.
    const auto is_loop = [&](const Repeat& repeat) {
        double seconds = 0;
        for (const Repeat* each : repeats) {
            seconds += std::abs(each->count() - repeat.count()) <= 1 ? each->seconds + each->summed.seconds : 0;
        }
        return repeat.is_named_as_one() || 2 * seconds >= repeat.extent();
    };
    const Repeat* best = nullptr;
    double longest = 0;
    for (const Repeat* each : repeats) {
        longest = std::max(longest, each->seconds + each->summed.seconds);
    }
    const auto rank = [&](const Repeat& each) {
        constexpr double minor = 0.2; // A "warm-up step" is not the loop, whatever it is called.
        const double seconds = each.seconds + each.summed.seconds;
        const bool is_major = seconds >= minor * longest;
        return std::tuple(is_major && each.is_named_as_one(), is_major && !each.mentions("epoch"), seconds);
    };
    for (const Repeat* each : repeats) {
        best = (best == nullptr || rank(*each) > rank(*best)) && is_loop(*each) ? each : best;
    }
    return best == nullptr ? std::nullopt : std::optional(time_of(*best, best->name != profiled_iteration));
}

} // namespace

Iteration of_turns(std::span<const double> seconds) {
    // The first turns load and tune kernels, and the last mark may last until the job has ended.
    const double usual = median_of({seconds.begin(), seconds.end()});
    const auto count = static_cast<double>(seconds.size());
    while (seconds.front() > 2 * usual && usual > 0) {
        seconds = seconds.subspan(1);
    }
    if (seconds.back() > 2 * usual &&
        std::ranges::count_if(seconds, [&](double each) { return each > 2 * usual; }) == 1 && seconds.size() > 1) {
        seconds = seconds.first(seconds.size() - 1);
    }
    // Neighbouring turns are alike, so the margin comes from the means of a few long blocks of them.
    const std::size_t blocks = std::min<std::size_t>(seconds.size(), 10);
    std::vector<double> means;
    for (std::size_t i = 0; i < blocks; ++i) {
        const std::size_t first = i * seconds.size() / blocks;
        means.push_back(mean_of(seconds.subspan(first, ((i + 1) * seconds.size() / blocks) - first)));
    }
    return {.seconds = mean_of(seconds),
            .count = count,
            .spread_seconds = seconds.size() > 1 ? Reading(std::sqrt(variance_of(seconds))) : Reason::not_recorded,
            .margin_seconds = student_t(blocks - 1) * std::sqrt(variance_of(means) / static_cast<double>(blocks))};
}

std::vector<std::optional<Iteration>> from_marks(const Steps& steps, const Report& report) {
    // Beyond these, the marks of other ranks only repeat the same.
    constexpr std::size_t most_repeats = 1000;
    std::vector<Repeat> repeats = find_repeats(steps, report);
    std::ranges::stable_sort(repeats, std::greater(), &Repeat::seconds);
    repeats.resize(std::min(repeats.size(), most_repeats));
    const auto loop_where = [&](const auto& belongs) {
        std::vector<const Repeat*> chosen;
        for (const Repeat& each : repeats) {
            if (belongs(each)) {
                chosen.push_back(&each);
            }
        }
        return main_loop(chosen);
    };
    std::vector found{loop_where([](const Repeat&) { return true; })};
    for (const StepReport& step : report.steps) {
        const auto own = std::ranges::find(repeats, step.name, &Repeat::name);
        found.push_back(own != repeats.end() ? time_of(*own, false) : loop_where([&](const Repeat& each) {
            return step.count == 1 && each.all.front()->depth > step.depth && each.all.front()->start >= step.start &&
                   each.all.back()->start < step.start + step.duration;
        }));
    }
    return found;
}

} // namespace gpuscope::iterations
