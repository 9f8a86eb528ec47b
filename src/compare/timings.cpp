#include <algorithm>
#include <cmath>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "compare/comparison.hpp"
#include "diagnosis/iterations/outline.hpp"
#include "stats/spread.hpp"

namespace gpuscope {
namespace {

/// An edit moves a loop and may change its first line, so either the line's text or its function must be the same.
bool may_be_same_loop(const Iteration& one, const Iteration& other) {
    if (one.loop && other.loop) {
        return one.loop->code == other.loop->code ||
               (one.loop->function == other.loop->function && one.depth == other.depth);
    }
    return one.name == other.name; // Marks may be around many turns of the loop that the other run shows.
}

bool have_other_counts(const Iteration& one, const Iteration& other) {
    // A count from the stacks is an estimate, and leaves out the turns that were taken for start-up.
    const auto doubt = [](const Iteration& each) {
        return each.source == Iteration::Source::stacks ? 1 + (0.025 * each.count) : 0;
    };
    return std::abs(one.count - other.count) > doubt(one) + doubt(other);
}

/// Of one run: how far chance may have moved the time that is judged, as a share of it.
Reading margin_of(const Timing& run, bool by_iteration) {
    constexpr double least_count = 5; // Fewer differ mostly by their warm-up.
    if (!run.iteration || run.iteration->seconds <= 0 || run.iteration->count < least_count) {
        return Reason::not_recorded;
    }
    const Iteration& each = *run.iteration;
    if (by_iteration) {
        return each.margin_seconds / each.seconds;
    }
    // The whole time is exact, so the doubt that an estimate adds to its margin does not count.
    return each.source == Iteration::Source::marks
               ? each.margin_seconds * each.count / run.seconds
               : each.spread_seconds.scaled(2 * std::sqrt(each.count) / run.seconds);
}

/// Whether most of the work was in a loop such as `while time.time() < deadline`.
bool loops_by_the_clock(const Profile* profile) {
    if (profile == nullptr) {
        return false;
    }
    std::map<std::string_view, std::vector<std::string_view>> sources;
    for (const auto& [file, text] : profile->table->sources) {
        sources[file] = split(text, '\n');
    }
    const auto is_in_one = [&](const Frame* frame) {
        const std::vector<std::string_view>& source = sources[frame->file];
        return std::ranges::any_of(iterations::blocks_around(source, frame->line), [&](const iterations::Block& block) {
            const std::string_view code = source[static_cast<std::size_t>(block.line - 1)];
            return block.kind == iterations::Block::Kind::loop &&
                   std::ranges::any_of(split("time() perf_counter() monotonic() now()", ' '),
                                       [&](std::string_view clock) { return contains(code, clock); });
        });
    };
    double lead = 0;
    for (const StackTime& each : profile->stacks) {
        const bool is_in = std::ranges::any_of(profile->table->frames_of(each.stack), is_in_one);
        lead += (is_in ? 1 : -1) * (each.idle_seconds + each.busy_seconds);
    }
    return lead > 0;
}

} // namespace

void judge_timings(Comparison& comparison) {
    std::vector<Timing> all = comparison.before.timings;
    all.insert(all.end(), comparison.after.timings.begin(), comparison.after.timings.end());
    const std::optional<Iteration>& first = all.front().iteration;
    comparison.by_iteration =
        first &&
        std::ranges::all_of(
            all, [&](const Timing& run) { return run.iteration && may_be_same_loop(*first, *run.iteration); }) &&
        std::ranges::any_of(all, [&](const Timing& run) { return have_other_counts(*first, *run.iteration); });
    // Student's t-test, on the times as shares of their side's mean. The sides are taken to vary alike.
    double squares = 0;
    double weight = 0;
    for (ComparedRun* side : {&comparison.before, &comparison.after}) {
        const std::vector<double> times =
            transformed(side->timings, [&](const Timing& run) { return run.judged(comparison.by_iteration); });
        const auto count = static_cast<double>(times.size());
        side->mean_seconds = mean_of(times);
        squares += (count - 1) * variance_of(times) / std::max(side->mean_seconds * side->mean_seconds, 1e-18);
        weight += 1 / count;
    }
    if (const std::size_t freedom = all.size() - 2; freedom > 0) {
        comparison.measured_noise_percent =
            100 * std::expm1(student_t(freedom) * std::sqrt(weight * squares / static_cast<double>(freedom)));
    } else if (const Reading before = margin_of(all.front(), comparison.by_iteration),
               after = margin_of(all.back(), comparison.by_iteration);
               before.known() && after.known()) {
        comparison.measured_noise_percent = 100 * std::expm1(std::hypot(before.value(), after.value()));
    }
}

bool Comparison::ran_by_the_clock() const {
    // The ends of the work are known only roughly, and so is the GPU's share of it.
    constexpr double alike_percent = 20;
    const auto is_alike = [&](Reading Cost::* figure) {
        return std::abs(whole.change_percent(figure).value_or(0)) < alike_percent;
    };
    return !by_iteration && is_alike(&Cost::work_seconds) &&
           !(is_alike(&Cost::gpu_busy_seconds) && is_alike(&Cost::sm_active_seconds) &&
             before.info.command == after.info.command) &&
           !whole.change_percent(&Cost::iteration_seconds).known() && loops_by_the_clock(before.profile.get()) &&
           loops_by_the_clock(after.profile.get());
}

bool Comparison::is_within_noise() const {
    // As a ratio, so that the order of the sides does not matter.
    return measured_noise_percent.known() && change_percent().known() &&
           std::abs(std::log1p(change_percent().value() / 100)) <= std::log1p(measured_noise_percent.value() / 100);
}

} // namespace gpuscope
