#include "present/wording/comparison_words.hpp"

#include <algorithm>
#include <cmath>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "compare/gate.hpp"
#include "present/wording/conclusions.hpp"
#include "present/wording/labels.hpp"
#include "present/wording/template.hpp"
#include "present/wording/trace_words.hpp"

namespace gpuscope {
namespace {

/// "AFTER exited with status 1", of a run that fell short.
std::string shortfall_text(const Comparison& comparison, Side side) {
    const RecordingInfo& info = comparison.run(side).info;
    if (!info.complete) {
        return formatted("The recording of {} is incomplete", side_name(side));
    }
    if (info.signal) {
        return formatted("{} was killed by signal {}", side_name(side), *info.signal);
    }
    return info.exit_code.value_or(0) != 0 ? formatted("{} exited with status {}", side_name(side), *info.exit_code)
                                           : formatted("{} died", side_name(side));
}

/// "12.0 s instead of 27.6 s (-57%)".
std::string instead_of_text(const ComparedPart& part, CostFigure figure) {
    const Reading change = part.change_percent(figure);
    return formatted("{} instead of {}{}", cost_text(*part.after, figure), cost_text(*part.before, figure),
                     change.known() ? " (" + change_text(change.value()) + ")" : "");
}

/// The same for the time that is judged.
std::string judged_text(const Comparison& comparison, const std::string& change) {
    const auto text = [&](const ComparedRun& run) {
        return comparison.by_iteration ? traced_time_text(run.mean_seconds)
                                       : duration_text(from_seconds(run.mean_seconds));
    };
    return formatted("{} instead of {}{}", text(comparison.after), text(comparison.before),
                     change.empty() ? "" : " (" + change + ")");
}

std::string noise_text(const Comparison& comparison) {
    if (!comparison.measured_noise_percent.known()) {
        return "";
    }
    const double percent = comparison.measured_noise_percent.value();
    // A large change needs no word on noise, unless the runs were repeated to measure it.
    if (!comparison.has_several_runs() && std::abs(comparison.change_percent().value()) > 3 * percent) {
        return "";
    }
    return formatted(
        " The change is {} the noise: going by the spread of the {}, chance alone can change the time by {}.",
        comparison.is_within_noise() ? "within" : "more than", comparison.has_several_runs() ? "runs" : "iterations",
        percent < 50 ? formatted("{:.{}f}%", percent, percent < 9.95 ? 1 : 0)
                     : formatted("a factor of {:.1f}", 1 + (percent / 100)));
}

std::string causes_text(const ComparedPart& whole) {
    std::string text;
    for (const auto& [change, label] : {std::pair("went", "Causes that went away"), {"came", "New causes"}}) {
        std::vector<std::string> titles;
        for (const FindingChange& each : whole.findings) {
            const std::vector<Finding>& found = each.before.empty() ? each.after : each.before;
            if (each.change() == change && std::ranges::any_of(found, &Finding::is_cause)) {
                titles.push_back(formatted("\"{}\"", wording::title(found.front())));
            }
        }
        text += titles.empty() ? "" : formatted(" {}: {}.", label, first_few(titles, 4));
    }
    return text;
}

/// ", and used 41% less GPU energy and the same CPU time".
std::string resources_text(const ComparedPart& whole) {
    std::vector<std::string> parts;
    for (const auto& [figure, name] :
         {std::pair(&Cost::energy_joules, "GPU energy"), std::pair(&Cost::cpu_seconds, "CPU time")}) {
        const Reading change = whole.change_percent(figure);
        if (!change.known()) {
            continue;
        }
        if (const double percent = change.value(); std::abs(percent) < Comparison::noise_percent) {
            parts.push_back(formatted("the same {}", name));
        } else if (percent >= 100) {
            parts.push_back(formatted("{:.1f} times the {}", 1 + (percent / 100), name));
        } else {
            parts.push_back(
                formatted("{:.0f}% {} {}", std::min(std::abs(percent), 99.0), percent < 0 ? "less" : "more", name));
        }
    }
    return parts.empty() ? "" : ", and used " + join(parts, " and ");
}

/// "'load', 'test' and 3 more".
std::string caveat_steps_text(const Caveat& caveat, const Comparison& comparison) {
    const auto named = [&](const std::string& name) {
        const ComparedPart& step = *std::ranges::find(comparison.steps, name, &ComparedPart::name);
        return caveat.kind == Caveat::Kind::step_counts
                   ? formatted("'{}' ({} → {})", name, step.before->count, step.after->count)
                   : formatted("'{}'", name);
    };
    return first_few(transformed(caveat.steps, named), 4);
}

/// In the order of Caveat::Kind. The readings cannot tell skipped work from work done better, so that text names both.
// clang-format off
constexpr auto caveat_templates = std::to_array<std::string_view>({
    "The recording of {side} is {ending}. So its true length is unknown.",
    "{shortfall}, so it may not have done all its work.",
    "{side} [{?harmless}needed far less GPU time][{!harmless}did far less GPU work][{?by_iteration} in an iteration] than {other}"
    "[{?whole_run}, in the whole run and in {steps}][{!whole_run} in {steps}]. "
    "[{?whole_run}Its][{!whole_run}In '{first_step}', its] {work} for {less} instead of {more}"
    "[{?by_iteration}, scaled to BEFORE's number of iterations]. "
    "[{?harmless}That is expected, because {other} used the GPU poorly and {side} does not.]"
    "[{!harmless}A bigger batch, fused kernels or lower precision can cause that, but so can skipped work. "
    "Check that both runs gave the same results.]",
    "AFTER lacks steps that BEFORE has: {steps}.",
    "AFTER has steps that BEFORE lacks: {steps}.",
    "Some steps ran a different number of times: {steps}.",
    "The runs did different numbers of iterations, so the time of one is judged. That is fair only if an iteration "
    "does the same work in both: check that the batch size is the same.",
    "The GPUs differ: BEFORE had {gpus_before}, and AFTER had {gpus_after}.",
    "The processors differ: BEFORE had {processor_before}, and AFTER had {processor_after}.",
    "The drivers differ: BEFORE had {driver_before}, and AFTER had {driver_after}.",
    "Another process kept one of {side}'s GPUs busy. That affects its time and energy.",
    "The commands differ. Make sure that they do the same work.",
    "{side}[{?neither_is_run} and AFTER] did not come from `gpuscope run`. The time is how long the readings went on, "
    "which may not be how long a job took.",
    "{side} was run with `--trace`, but nothing was traced. So it lacks the findings that only a trace shows. "
    "The notes in its report say why.",
    "An older gpuscope traced {side} in short windows. That could lose kernels, and can slow a job less than tracing "
    "all of them. Record {side} again.",
    "BEFORE was recorded with {options_before}, and AFTER with {options_after}."
    "[{!harmless} Tracing slows a job that launches many kernels, so record both in the same way.]",
});
// clang-format on
static_assert(caveat_templates.size() == static_cast<std::size_t>(Caveat::Kind::other_injection) + 1);

} // namespace

std::string_view side_name(Side side) {
    return side == Side::before ? "BEFORE" : "AFTER";
}

std::string cost_text(const Cost& cost, CostFigure figure) {
    const double value = (cost.*figure).value();
    if (figure == &Cost::energy_joules) {
        return joules_text(value, cost.energy_estimated);
    }
    if (figure == &Cost::iteration_seconds) {
        return traced_time_text(value);
    }
    return figure == &Cost::peak_gpu_memory_bytes ? bytes_text(value) : duration_text(from_seconds(value));
}

std::string change_text(double percent) {
    if (percent >= 900) {
        return formatted("{:.0f}×", 1 + (percent / 100));
    }
    if (std::abs(percent) < 0.05) {
        return "0%";
    }
    // Rounded to -100%, it would say that nothing is left.
    const bool with_tenths = std::abs(percent) < 9.95 || (percent <= -99.5 && percent > -100);
    return with_tenths ? formatted("{:+.1f}%", std::max(percent, -99.9)) : formatted("{:+.0f}%", percent);
}

std::string traced_change_label(const TracedChange& change) {
    constexpr auto totals =
        std::to_array<std::pair<TraceKind, const char*>>({{TraceKind::kernel, "Kernels"},
                                                          {TraceKind::collective, "Collectives"},
                                                          {TraceKind::copy, "Copies"},
                                                          {TraceKind::migration, "Managed memory"}});
    return change.name.empty() ? look_up(totals, change.kind).value_or("Waits for the GPU")
                               : trace_label(change.kind, change.name);
}

std::string comparison_headline(const Comparison& comparison) {
    const double factor = 1 + (comparison.change_percent().value_or(0) / 100);
    switch (comparison.pace()) {
    case Pace::faster:
        return factor > 0 && factor <= 0.5 ? formatted("AFTER is faster, by a factor of {:.1f}", 1 / factor)
                                           : "AFTER is faster";
    case Pace::slower:
        return factor >= 2 ? formatted("AFTER is slower, by a factor of {:.1f}", factor) : "AFTER is slower";
    case Pace::same:
        return std::abs(comparison.change_percent().value()) < Comparison::noise_percent
                   ? "AFTER is as fast as BEFORE"
                   : "The difference between AFTER and BEFORE is within the noise";
    case Pace::unknown:
        break;
    }
    const Side side = comparison.after.fell_short() ? Side::after : Side::before;
    if (!comparison.run(side).fell_short() && comparison.ran_by_the_clock()) {
        return comparison.has_profile()
                   ? "The profiles may cover different amounts of work, so their times do not show which run is faster"
                   : "The job runs for a fixed time, so its time does not show which run is faster";
    }
    return (comparison.run(side).fell_short() ? shortfall_text(comparison, side) : "BEFORE took no measurable time") +
           ", so the times cannot be compared";
}

std::string comparison_figures(const Comparison& comparison) {
    const ComparedPart& whole = comparison.whole;
    if (comparison.pace() == Pace::unknown) {
        return !comparison.before.fell_short() && !comparison.after.fell_short() && comparison.ran_by_the_clock()
                   ? formatted(
                         "To compare them, {}. AFTER kept the GPU busy for {}.{}",
                         comparison.has_profile()
                             ? wording::fill(
                                   "mark each iteration, with the profiler's `schedule`[{?nvidia} or an NVTX range]",
                                   {}, comparison.whole.after->assessment.vendor)
                             : "call `gpuscope mark step` in each iteration",
                         instead_of_text(whole, &Cost::gpu_busy_seconds), causes_text(whole))
                   : "";
    }
    const std::string times = judged_text(comparison, change_text(comparison.change_percent().value()));
    std::string text;
    if (comparison.has_several_runs()) {
        text = formatted("On average, {} took {}, in {} of BEFORE and {} of AFTER.",
                         comparison.by_iteration ? "an iteration" : "it", times,
                         counted(comparison.before.timings.size(), "run", "runs"), comparison.after.timings.size());
    } else if (comparison.by_iteration) {
        text = formatted("An iteration took {}. It did {}{:.0f} of them instead of {:.0f}, and took {} in all.", times,
                         whole.after->assessment.iteration->has_estimated_count() ? "about " : "",
                         whole.after->assessment.iteration->count, whole.before->assessment.iteration->count,
                         instead_of_text(whole, &Cost::seconds));
    } else {
        text = formatted("It took {}{}.", times, resources_text(whole));
    }
    text += noise_text(comparison);
    // Whoever reads only the answer must not miss this.
    for (const Caveat& caveat : comparison.caveats) {
        if (caveat.kind == Caveat::Kind::gpu_work && caveat.severity > Severity::info && caveat.whole_run) {
            text += formatted(" But it did far {} GPU work{}.", caveat.side == Side::after ? "less" : "more",
                              comparison.by_iteration ? " in an iteration" : "");
        }
    }
    if (comparison.startup_matters() && !comparison.by_iteration && !comparison.has_several_runs()) {
        const double share = 1 + (whole.change_percent(&Cost::work_seconds).value_or(0) / 100);
        text += formatted(" Without start-up and shut-down, the work took {}{}.",
                          instead_of_text(whole, &Cost::work_seconds),
                          share > 0 && share <= 0.5 ? formatted(", which is {:.1f} times as fast", 1 / share) : "");
    }
    return text + causes_text(whole);
}

std::string caveat_text(const Caveat& caveat, const Comparison& comparison) {
    const ComparedRun& before = comparison.before;
    const ComparedRun& after = comparison.after;
    const auto options = [](const ComparedRun& run) {
        return run.info.injected.empty() ? "nothing loaded into the job" : formatted("`{}`", run.info.injected);
    };
    Facts facts;
    facts.set("side", std::string(side_name(caveat.side)))
        .set("other", std::string(side_name(caveat.side == Side::after ? Side::before : Side::after)))
        .set("ending", ending_text(comparison.run(caveat.side).info).text)
        .set("shortfall", shortfall_text(comparison, caveat.side))
        .set("steps", caveat_steps_text(caveat, comparison))
        .set("first_step", caveat.steps.empty() ? "" : caveat.steps.front())
        .set("work", std::string(caveat.work.by_sm_activity ? "SMs were active" : "GPU was busy"))
        .set("less", duration_text(from_seconds(caveat.work.less_seconds)))
        .set("more", duration_text(from_seconds(caveat.work.more_seconds)))
        .set("gpus_before", gpu_models_text(before.gpus))
        .set("gpus_after", gpu_models_text(after.gpus))
        .set("processor_before", before.processor())
        .set("processor_after", after.processor())
        .set("driver_before", before.info.driver.version)
        .set("driver_after", after.info.driver.version)
        .set("options_before", options(before))
        .set("options_after", options(after))
        .flag("harmless", caveat.severity == Severity::info)
        .flag("by_iteration", comparison.by_iteration)
        .flag("whole_run", caveat.whole_run)
        .flag("neither_is_run", caveat.side == Side::before && after.info.subject != Subject::command);
    return wording::fill(caveat_templates.at(static_cast<std::size_t>(caveat.kind)), facts);
}

std::optional<std::string> check_conditions(const Diagnosis& diagnosis, const std::vector<std::string>& conditions) {
    const MetConditions met = met_conditions(diagnosis, conditions);
    std::vector<std::string> parts;
    if (met.verdict) {
        parts.push_back(formatted("the verdict {} ({})", verdict_id(*met.verdict), wording::meaning(*met.verdict)));
    }
    for (const auto& [id, severity] : met.findings) {
        parts.push_back(formatted("the finding {} ({})", id, severity_id(severity)));
    }
    return parts.empty() ? std::nullopt : std::optional(formatted("The report has {}.", join(parts, " and ")));
}

std::optional<std::string> check_slowdown(const Comparison& comparison, double most_percent) {
    if (!is_too_slow(comparison, most_percent)) {
        return std::nullopt;
    }
    if (comparison.after.fell_short()) {
        return shortfall_text(comparison, Side::after) + ", so its time does not show that it is fast enough.";
    }
    if (comparison.before.fell_short()) {
        return shortfall_text(comparison, Side::before) +
               ", so it cannot show that AFTER is fast enough. Record BEFORE again.";
    }
    const Reading change = comparison.change_percent();
    return formatted("{} took {}{}, and only {:g}% more is allowed.",
                     comparison.by_iteration ? "An iteration of AFTER" : "AFTER",
                     judged_text(comparison, change.known() ? formatted("{:+.2f}%", change.value()) : ""),
                     comparison.has_several_runs() ? " on average" : "", most_percent);
}

} // namespace gpuscope
