#include <algorithm>
#include <cmath>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "compare/comparison.hpp"
#include "model/outline.hpp"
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
    const auto doubt = [](const Iteration& each) { return each.has_estimated_count() ? 1 + (0.025 * each.count) : 0; };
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

/// The time of a run in loops that a clock ends.
double seconds_by_the_clock(const Profile* profile) {
    if (profile == nullptr) {
        return 0;
    }
    std::map<std::string_view, std::vector<std::string_view>> sources;
    for (const auto& [file, text] : profile->table->sources) {
        sources[file] = split(text, '\n');
    }
    std::map<const Frame*, bool> known;
    const auto is_in_one = [&](const Frame* frame) {
        const auto [answer, is_new] = known.try_emplace(frame);
        if (is_new) {
            const std::vector<std::string_view>& source = sources[frame->file];
            answer->second = std::ranges::any_of(outline::blocks_around(source, frame->line), [&](const auto& block) {
                return block.kind == outline::Block::Kind::loop && outline::ends_by_the_clock(source, block.line);
            });
        }
        return answer->second;
    };
    double seconds = 0;
    for (const StackTime& each : profile->stacks) {
        if (std::ranges::any_of(profile->table->frames_of(each.stack), is_in_one)) {
            seconds += each.idle_seconds + each.busy_seconds;
        }
    }
    return seconds;
}

/// Whether both runs worked until a set time was over, and may have done different work in it.
bool both_ran_by_the_clock(const Comparison& comparison) {
    // Beyond this ratio the loops ended for another reason. It is wide, because a slow turn overshoots its deadline,
    // and the stacks leave out what they take for start-up.
    constexpr double alike_ratio = 1.5;
    constexpr double least_share = 0.25; // of the work, the rest of which may be a warm-up or kernels in their queue
    constexpr double alike_percent = 20; // The GPU's share of the work is known only roughly.
    const ComparedPart& whole = comparison.whole;
    const auto is_alike = [&](Reading Cost::* figure) {
        return std::abs(whole.change_percent(figure).value_or(0)) < alike_percent;
    };
    if (is_alike(&Cost::gpu_busy_seconds) && is_alike(&Cost::sm_active_seconds) &&
        comparison.before.info.command == comparison.after.info.command) {
        return false;
    }
    const double before = seconds_by_the_clock(comparison.before.profile.get());
    const double after = seconds_by_the_clock(comparison.after.profile.get());
    const double ratio = 1 + (whole.change_percent(&Cost::work_seconds).value_or(0) / 100);
    return before > least_share * whole.before->assessment.ledger.judged() &&
           after > least_share * whole.after->assessment.ledger.judged() &&
           std::min(std::abs(std::log(after / before)), std::abs(std::log(ratio))) < std::log(alike_ratio);
}

bool have_same_launches(const ComparedPart& whole) {
    constexpr double alike_percent = 1;
    return whole.trace && std::ranges::any_of(whole.trace->totals, [](const TracedChange& each) {
               return each.kind == TraceKind::kernel &&
                      std::abs(each.change_percent(&TraceTotals::count).value_or(100)) <= alike_percent;
           });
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
        (comparison.has_profile() || // It begins and ends anywhere.
         std::ranges::any_of(all, [&](const Timing& run) { return have_other_counts(*first, *run.iteration); }));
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
    if (has_profile()) {
        return !by_iteration && !have_same_launches(whole);
    }
    const auto& first = before.timings.front().iteration;
    const auto& second = after.timings.front().iteration;
    return !by_iteration && !(first && second && may_be_same_loop(*first, *second)) && both_ran_by_the_clock(*this);
}

bool Comparison::is_within_noise() const {
    // As a ratio, so that the order of the sides does not matter.
    return measured_noise_percent.known() && change_percent().known() &&
           std::abs(std::log1p(change_percent().value() / 100)) <= std::log1p(measured_noise_percent.value() / 100);
}

} // namespace gpuscope
