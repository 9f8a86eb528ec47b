#include <algorithm>
#include <cmath>
#include <compare>
#include <map>
#include <numbers>
#include <numeric>

#include "base/text.hpp"
#include "diagnosis/iterations/period.hpp"
#include "diagnosis/iterations/sources.hpp"
#include "model/outline.hpp"
#include "stats/spread.hpp"

namespace gpuscope::iterations {
namespace {

using outline::Block;

/// Of a loop's time. A chore that takes less hardly changes the mean.
constexpr double notable_chores = 0.04;
/// Outside the loop's longest place. With fewer samples there, chance alone can show a period.
constexpr double least_elsewhere = 12;
/// The same, in each turn. With fewer, turns would pass unseen.
constexpr double least_elsewhere_each_turn = 2;
/// Of the samples. An epoch with a smaller loop in it is one step with a chore, as in full-batch training.
constexpr double least_loop_share = 0.15;

/// A place in a loop's body: the blocks and calls that lead to it, down to an inner loop or a library. So the loop
/// passes it at most once in a turn.
struct Place {
    struct Line {
        std::string_view function;
        int number = 0;

        auto operator<=>(const Line&) const = default;
    };

    std::vector<Line> path;
    /// The part of the statement: the length of the expression that is evaluated, or else the line of the library
    /// function that it has called. An expression comes before a longer one that it is part of.
    std::size_t expression = 0;
    Line callee;
    bool is_chore = false; ///< Only some turns get there, or stay there.

    auto operator<=>(const Place&) const = default;
};

/// In a turn. It is unknown within one statement.
std::partial_ordering order_of(const Place& one, const Place& other) {
    const auto [first, second] = std::ranges::mismatch(one.path, other.path);
    return first == one.path.end() || second == other.path.end() || first->function != second->function
               ? std::partial_ordering::unordered
               : first->number <=> second->number;
}

struct MainLoop {
    Frame start;
    std::map<StackId, Place> places;
    std::size_t depth = 0;
    bool has_source = true;
    double share = 0;            ///< of the samples
    std::vector<LoopTurns> rows; ///< from its counter

    [[nodiscard]] bool is_most() const { return share > 0.5; }
    [[nodiscard]] double sum(double LoopTurns::* figure) const {
        return std::transform_reduce(rows.begin(), rows.end(), 0.0, std::plus(), std::mem_fn(figure));
    }
    /// Whether its first line has one of these, which are separated by commas.
    [[nodiscard]] bool mentions(std::string_view parts) const {
        const std::string code = lower_case(start.code);
        return std::ranges::any_of(split(parts, ','), [&](std::string_view part) { return contains(code, part); });
    }
    [[nodiscard]] bool is_over_batches() const {
        return (mentions("loader,batches, batch in ,for batch,_dl") ||
                (mentions("range(0") && mentions("batch, bs)"))) &&
               !mentions("micro");
    }
    [[nodiscard]] bool is_over_steps() const {
        return mentions("step,iter") && !mentions("micro,accum,iter(,itertools");
    }
    /// Those of a model, or the time steps of a sequence.
    [[nodiscard]] bool is_over_parts() const {
        return !is_over_batches() &&
               mentions("layer,block,param,weight,modules,expert,for t in ,timestep,time_step,seq_len");
    }
    [[nodiscard]] bool holds(const MainLoop& inner) const {
        return inner.depth > depth && places.contains(inner.places.begin()->first);
    }
    /// People count the batches of an epoch.
    [[nodiscard]] bool repeats_batches_of(const MainLoop& inner) const {
        const bool is_epoch = mentions("epoch,for e in ,for ep in ") && !mentions("per_epoch");
        return holds(inner) && !is_over_batches() && (is_epoch || (!is_over_steps() && inner.is_over_batches()));
    }
    /// A few turns around very many may be as many trainings, or else iterations with many parts.
    [[nodiscard]] bool may_repeat(const MainLoop& inner) const {
        constexpr double few = 20;
        constexpr double many_times = 100;
        const double turns = sum(&LoopTurns::turns);
        return holds(inner) && !is_over_batches() && !is_over_steps() && !mentions("while") && !rows.empty() &&
               turns < few && inner.sum(&LoopTurns::turns) > many_times * turns;
    }
};

/// Tells the loops that a stack is in.
class LoopReader {
public:
    explicit LoopReader(const StackTable& table) : table_(table) {}

    void add(StackId stack);
    /// The loop that a framework runs, or one whose source is missing: it is where the stacks first part.
    [[nodiscard]] MainLoop unseen_loop(const std::map<StackId, double>& seconds) const;

    std::map<std::pair<std::string_view, int>, MainLoop> loops; ///< by file and line

private:
    struct Link {
        const Frame* frame = nullptr;
        Block block;
        bool is_read = false; ///< from the source
    };

    std::span<const std::string_view> source_of(const Frame& frame);

    const StackTable& table_;
    std::map<std::string_view, std::vector<std::string_view>> sources_;
    std::map<StackId, bool> has_chore_;
};

std::span<const std::string_view> LoopReader::source_of(const Frame& frame) {
    const auto text = table_.sources.find(frame.file);
    if (text != table_.sources.end() && !sources_.contains(text->first)) {
        sources_[text->first] = split(text->second, '\n');
    }
    return text == table_.sources.end() ? std::span<const std::string_view>() : sources_[text->first];
}

void LoopReader::add(StackId stack) {
    using enum Block::Kind;
    std::vector<Link> chain;
    for (const Frame* frame : table_.frames_of(stack)) {
        const std::vector<Block> blocks = outline::blocks_around(source_of(*frame), frame->line);
        for (const Block& block : blocks) {
            chain.push_back({frame, block, true});
        }
        if (blocks.empty()) { // A loader's workers may deliver together, so that only one turn in several waits.
            const bool awaits_workers = frame->function.ends_with("_try_get_data");
            chain.push_back({frame, {frame->line, awaits_workers ? now_and_then : plain}});
        }
    }
    const auto is_chore = [](const Link& link) { return link.block.kind == now_and_then; };
    // `if __name__ == "__main__"` is no chore.
    has_chore_[stack] = std::any_of(std::ranges::find(chain, false, &Link::is_read), chain.end(), is_chore);
    for (auto head = chain.begin(); head != chain.end(); ++head) {
        if (head->block.kind != loop) {
            continue;
        }
        // A sample on the loop's first line is at the beginning of a turn. It may be in an iterator's code.
        const bool is_at_head = head + 1 == chain.end() || head[1].frame != head->frame;
        Place place{.is_chore = std::any_of(head, chain.end(), is_chore)};
        for (auto link = head + (is_at_head ? 0 : 1); link != chain.end() && link->is_read; ++link) {
            place.path.push_back({link->frame->function, link->block.line});
            if (link->block.kind == loop || link->block.kind == one_line_loop) {
                break;
            }
            if (link + 1 == chain.end()) {
                place.expression = link->frame->expression.size();
            } else if (!link[1].is_read) {
                place.expression = SIZE_MAX;
                place.callee = {link[1].frame->function, link[1].block.line};
            }
        }
        const Frame& frame = *head->frame;
        MainLoop& found = loops[{frame.file, head->block.line}];
        found.start = {.language = frame.language,
                       .function = frame.function,
                       .file = frame.file,
                       .line = head->block.line,
                       .code = std::string(trim(source_of(frame)[static_cast<std::size_t>(head->block.line - 1)]))};
        found.depth = static_cast<std::size_t>(
            std::count_if(chain.begin(), head, [](const Link& link) { return link.block.kind == loop; }));
        found.places.emplace(stack, std::move(place));
    }
}

MainLoop LoopReader::unseen_loop(const std::map<StackId, double>& seconds) const {
    constexpr double most = 0.75;
    MainLoop found{.has_source = false};
    std::map<StackId, std::vector<const Frame*>> together;
    double all = 0;
    for (const auto& [stack, own] : seconds) {
        found.places[stack].is_chore = has_chore_.at(stack);
        if (!has_chore_.at(stack)) {
            together[stack] = table_.frames_of(stack);
            all += own;
        }
    }
    for (std::size_t depth = 0; !together.empty(); ++depth) {
        std::erase_if(together, [&](const auto& each) { return each.second.size() <= depth; });
        std::map<Place::Line, double> lines;
        for (const auto& [stack, frames] : together) {
            lines[found.places[stack].path.emplace_back(frames[depth]->function, frames[depth]->line)] +=
                seconds.at(stack);
        }
        std::erase_if(together,
                      [&](const auto& each) { return lines[found.places[each.first].path.back()] < most * all; });
    }
    return found;
}

/// The samples of one loop.
struct Course {
    struct Point {
        const Glimpse* glimpse = nullptr;
        const Place* place = nullptr;
        bool follows = true; ///< There is no gap in the samples before it.
        bool after_chore = false;
    };

    Course(const MainLoop& loop, std::span<const Glimpse> glimpses);

    std::vector<Point> points; ///< without chores
    double seconds = 0;        ///< of the points
    double all_seconds = 0;    ///< from the first point to the last
    double gpu_seconds = 0;
};

Course::Course(const MainLoop& loop, std::span<const Glimpse> glimpses) {
    Point next{.follows = false};
    double pending = 0;
    for (std::size_t i = 0; i < glimpses.size(); ++i) {
        const Glimpse& glimpse = glimpses[i];
        const auto place = loop.places.find(glimpse.stack);
        next.follows = next.follows && to_seconds(glimpse.time - glimpses[i - 1].time) < 2 * glimpse.seconds + 0.002;
        pending += points.empty() ? 0 : glimpse.seconds;
        if (place == loop.places.end() || place->second.is_chore) {
            next.after_chore = true;
            continue;
        }
        next.glimpse = &glimpse;
        next.place = &place->second;
        points.push_back(std::exchange(next, {}));
        seconds += points.size() > 1 ? glimpse.seconds : 0;
        all_seconds += std::exchange(pending, 0);
        gpu_seconds += glimpse.touches_gpu ? glimpse.seconds : 0;
    }
}

/// The time in which a loop stood still in one place.
struct Standstills {
    double warm_up_seconds = 0; ///< in its first turns
    double later_seconds = 0;
};

Standstills find_standstills(const Course& course, double turn_seconds) {
    // Samples may find a loop in its longest place again and again. The log of the odds that this is not chance:
    constexpr double sure = 8;
    constexpr double first_turns = 5;
    std::map<std::vector<Place::Line>, double> shares;
    for (const Course::Point& point : course.points) {
        shares[point.place->path] += 1 / static_cast<double>(course.points.size());
    }
    Standstills found;
    double moving = 0;
    for (auto first = course.points.begin(); first != course.points.end();) {
        double seconds = 0;
        auto end = first;
        for (; end != course.points.end() && end->place->path == first->place->path; ++end) {
            seconds += end->glimpse->seconds;
        }
        const bool stands = seconds > 2 * turn_seconds &&
                            static_cast<double>(end - first) * -std::log(shares[first->place->path]) > sure;
        (!stands                               ? moving
         : moving < first_turns * turn_seconds ? found.warm_up_seconds
                                               : found.later_seconds) += seconds;
        first = end;
    }
    return found;
}

/// Where all but one place are short, some turns pass unseen. If the turns are steady, each time between two sightings
/// is then a multiple of one. Gives the single turns, or none if that is not so.
std::vector<double> split_turns(const std::vector<double>& sightings, double step) {
    std::vector<double> shortest = sightings;
    std::ranges::sort(shortest);
    shortest.erase(std::ranges::upper_bound(shortest, 1.5 * shortest[shortest.size() / 4]), shortest.end());
    const double single = median_of(shortest);
    const double leeway = 0.1 + (step / single); // in turns
    std::vector<double> turns;
    double fitting = 0;
    for (const double each : sightings) {
        const double count = std::max(std::round(each / single), 1.0);
        fitting += std::abs((each / single) - count) <= leeway ? 1 : 0;
        turns.insert(turns.end(), static_cast<std::size_t>(count), each / count);
    }
    // Any time fits with a chance of twice the leeway. Each that does not fit outweighs two that do.
    const double proof = fitting - (2 * (static_cast<double>(sightings.size()) - fitting)) - 1;
    const bool is_clear = 2 * leeway < 1 && std::pow(2 * leeway, proof) < 0.01 && 2 * sightings.size() > turns.size();
    return is_clear ? turns : std::vector<double>();
}

/// For turns that have many samples each: a turn begins where the lines jump back.
std::optional<Iteration> by_counting(const Course& course) {
    std::vector<double> turns;
    double resolved = 0;
    std::optional<Instant> began;
    std::map<const Place*, double> seen; // in this turn
    const Place* last = nullptr;
    for (const Course::Point& point : course.points) {
        if (!point.follows || last == nullptr) {
            began.reset();
        } else if (order_of(*point.place, *last) < 0) {
            const Instant now = point.glimpse->time - from_seconds(point.glimpse->seconds / 2);
            if (began) {
                turns.push_back(to_seconds(now - *began));
                // The samples that are surely not in the same statement as the turn's longest.
                double fewest = HUGE_VAL;
                for (const auto& [place, count] : seen) {
                    double elsewhere = 0;
                    for (const auto& [other, more] : seen) {
                        elsewhere += order_of(*place, *other) == std::partial_ordering::unordered ? 0 : more;
                    }
                    fewest = std::min(fewest, elsewhere);
                }
                resolved += fewest >= least_elsewhere_each_turn ? 1 : 0;
            }
            began = now;
            seen.clear();
        }
        seen[last = point.place] += 1;
    }
    constexpr double most_turns = 0.8;
    const double step = course.seconds / static_cast<double>(course.points.size());
    // Samples of a fast loop jump back by chance, after two or three of them.
    constexpr double least_samples = 5;
    if (resolved < most_turns * static_cast<double>(turns.size())) {
        turns = split_turns(turns, step);
    }
    if (turns.size() < least_turns ||
        static_cast<double>(course.points.size()) < least_samples * static_cast<double>(turns.size()) ||
        median_of(turns) < least_samples * step) {
        return std::nullopt;
    }
    Iteration found = of_turns(turns);
    found.count = (course.all_seconds - find_standstills(course, found.seconds).warm_up_seconds) / found.seconds;
    if (found.spread_seconds.known()) { // Each end of a turn is off by a part of the time between samples.
        found.spread_seconds = std::sqrt(std::max(std::pow(found.spread_seconds.value(), 2) - (step * step / 5), 0.0));
    }
    return found;
}

/// The order of the parts of one statement is a guess, so they are told apart only if `finely`.
std::optional<Iteration> by_rhythm(const Course& course, bool finely) {
    const auto key_of = [&](const Place* place) { return finely ? *place : Place{place->path}; };
    std::map<Place, double> counts;
    for (const Course::Point& point : course.points) {
        counts[key_of(point.place)] += 1;
    }
    const auto all = static_cast<double>(course.points.size());
    std::map<Place, std::complex<double>> arcs;
    double before = 0;
    double longest = 0;
    for (const auto& [place, count] : counts) {
        const double half = std::numbers::pi * count / all;
        arcs[place] = std::polar(std::max(std::sin(half) / half, 0.0), before + half);
        before += 2 * half;
        longest = std::max(longest, count);
    }
    if (all - longest < least_elsewhere) {
        return std::nullopt;
    }
    const double chores = 1 - (course.seconds / course.all_seconds);
    const bool has_chores = chores >= notable_chores;
    std::vector<Bearing> bearings;
    bearings.reserve(course.points.size());
    for (const Course::Point& point : course.points) {
        bearings.push_back(
            {point.glimpse->time, arcs[key_of(point.place)], point.follows && !(has_chores && point.after_chore)});
    }
    const std::optional<Rhythm> rhythm = find_rhythm(bearings);
    if (!rhythm) {
        return std::nullopt;
    }
    // The fit finds the usual turn. The mean differs from that the more, the more the turns vary. One chore more or
    // less changes it too, and so does the sampling of their ends.
    const Standstills still = find_standstills(course, rhythm->seconds);
    const double seconds = course.all_seconds - still.warm_up_seconds;
    const double pauses = (still.later_seconds + (has_chores ? course.all_seconds - course.seconds : 0)) / seconds;
    const double mean = rhythm->seconds / (1 - pauses);
    const auto breaks = static_cast<double>(std::ranges::count(course.points, true, &Course::Point::after_chore) + 1);
    const double doubt =
        0.02 + (rhythm->spread / 2) + (has_chores ? (pauses / breaks) + (std::sqrt(breaks) / all) : chores + pauses);
    return Iteration{.seconds = mean,
                     .count = seconds / mean,
                     .spread_seconds = pauses > notable_chores ? Reason::not_recorded : Reading(rhythm->spread * mean),
                     .margin_seconds = doubt * mean};
}

Stay stay_in(const MainLoop& loop, std::span<const Glimpse> glimpses) {
    std::optional<Stay> stay;
    double inside = 0;
    double all = 0;
    double pending = 0;
    for (const Glimpse& glimpse : glimpses) {
        pending += stay ? glimpse.seconds : 0;
        if (loop.places.contains(glimpse.stack)) {
            inside += stay ? glimpse.seconds : 0;
            all += std::exchange(pending, 0);
            stay = {stay ? stay->from : glimpse.time, glimpse.time};
        }
    }
    if (all > 0) { // The samples may have gaps.
        stay->away_seconds = to_seconds(stay->to - stay->from) * (1 - (inside / all));
    }
    return stay.value_or(Stay());
}

std::optional<Iteration> time_of(const MainLoop& loop, const Course& course, double scale) {
    std::optional<Iteration> found = loop.has_source ? by_counting(course) : std::nullopt;
    found = found ? found : by_rhythm(course, false);
    found = found || !loop.has_source ? found : by_rhythm(course, true);
    if (found) {
        found->count = std::round(scale * found->count);
        found->depth = loop.depth;
        found->loop = loop.has_source ? std::optional(loop.start) : std::nullopt;
    }
    return found;
}

} // namespace

std::optional<Iteration> from_stacks(const StackTable& table, std::span<const Glimpse> glimpses, double seconds,
                                     std::span<const LoopTurns> turns) {
    std::map<StackId, double> by_stack;
    double sampled = 0;
    double on_gpu = 0;
    for (const Glimpse& glimpse : glimpses) {
        by_stack[glimpse.stack] += glimpse.seconds;
        sampled += glimpse.seconds;
        on_gpu += glimpse.touches_gpu ? glimpse.seconds : 0;
    }
    LoopReader reader(table);
    for (const auto& [stack, own] : by_stack) {
        reader.add(stack);
    }
    std::vector<MainLoop*> nested;
    for (auto& [key, loop] : reader.loops) {
        for (const auto& [stack, place] : loop.places) {
            loop.share += by_stack[stack] / sampled;
        }
        if (loop.share >= least_loop_share) {
            nested.push_back(&loop);
        }
    }
    for (const LoopTurns& row : turns) {
        const Frame& head = table.frames[table.nodes[row.stack].frame];
        if (const auto loop = reader.loops.find({head.file, head.line}); loop != reader.loops.end()) {
            loop->second.rows.push_back(row);
        }
    }
    if (std::ranges::none_of(nested, &MainLoop::is_most)) {
        const MainLoop loop = reader.unseen_loop(by_stack);
        const Course course(loop, glimpses);
        return 2 * course.all_seconds > sampled ? time_of(loop, course, seconds / sampled) : std::nullopt;
    }
    // The outermost loop that can be timed, unless it only repeats the real one.
    std::ranges::sort(nested, {}, &MainLoop::depth);
    std::erase_if(nested, [](const MainLoop* loop) { return loop->depth > 0 && loop->is_over_parts(); });
    bool may_be_inside_one = false; // of an iteration that could not be timed
    for (const MainLoop* loop : nested) {
        if (!loop->is_most() ||
            std::ranges::any_of(nested, [&](const MainLoop* inner) { return loop->repeats_batches_of(*inner); })) {
            continue;
        }
        // A loop whose counter stands still is no iteration, so those within it are not parts of one.
        if (!loop->rows.empty() && loop->sum(&LoopTurns::turns) + loop->sum(&LoopTurns::restarts) < least_turns) {
            may_be_inside_one = may_be_inside_one || loop->is_over_steps() || loop->is_over_batches();
            continue;
        }
        if (std::ranges::any_of(nested, [&](const MainLoop* inner) { return loop->may_repeat(*inner); })) {
            may_be_inside_one = true;
            continue;
        }
        // An inner loop that prepares one item for the GPU is only a part of an iteration.
        const Course course(*loop, glimpses);
        if (loop != nested.front() && !loop->is_over_batches() && 2 * course.gpu_seconds < on_gpu) {
            continue;
        }
        const bool is_named = loop->is_over_batches() || loop->is_over_steps();
        auto seen = 2 * course.all_seconds > sampled ? time_of(*loop, course, seconds / sampled) : std::nullopt;
        if (auto counted = from_counter(loop->rows, stay_in(*loop, glimpses))) {
            counted->loop = loop->start;
            counted->depth = loop->depth;
            if (seen && std::abs(seen->seconds - counted->seconds) < 0.1 * counted->seconds) {
                counted->spread_seconds = seen->spread_seconds;
            }
            return is_named || !may_be_inside_one ? counted : std::nullopt;
        }
        if (seen || loop->is_over_batches()) {
            return seen;
        }
        may_be_inside_one = true;
    }
    return std::nullopt;
}

} // namespace gpuscope::iterations
