#include "compare/comparison.hpp"

#include <algorithm>
#include <cmath>

#include "base/lists.hpp"
#include "stats/spread.hpp"

namespace gpuscope {
namespace {

/// The mean utilisation from which other processes can slow the job. A desktop stays below it.
constexpr double least_others_percent = 5;
/// The share of a run that must be set aside before the work's own time is worth a mention.
constexpr double least_share_aside = 0.1;

/// For how long the GPUs that count would have stood at 100% of a metric.
Reading full_seconds(const Usage& usage, const Report& report, GpuMetric metric, double seconds) {
    double sum = 0;
    bool any_known = false;
    for (std::size_t i = 0; i < usage.gpus.size(); ++i) {
        const Reading mean = usage.gpus[i].metrics[metric].mean;
        if (report.gpus[i].counts && !mean.known()) {
            return mean;
        }
        // A GPU that was read and that the job left alone tells as much: none of the job's work was done there.
        any_known = any_known || mean.known();
        sum += report.gpus[i].counts ? mean.value() / 100 * seconds * usage.gpus[i].presence : 0;
    }
    return any_known ? Reading(sum) : Reason::not_recorded;
}

Cost cost_of(const Usage& usage, const Report& report, Duration duration, std::int64_t count,
             const Assessment& assessment) {
    const double seconds = to_seconds(duration);
    const Ledger& ledger = assessment.ledger;
    Cost cost{.count = count,
              .seconds = seconds,
              .seconds_each = seconds / static_cast<double>(std::max<std::int64_t>(count, 1)),
              .work_seconds = ledger.judged() > 0 ? Reading(ledger.judged()) : Reason::not_recorded,
              .iteration_seconds = assessment.iteration ? Reading(assessment.iteration->seconds) : Reason::not_recorded,
              .energy_joules = usage.energy_joules,
              .cpu_seconds = usage.job["cpu_percent"].mean.scaled(seconds / 100),
              .gpu_busy_seconds = full_seconds(usage, report, "utilization_percent", seconds),
              .sm_active_seconds = full_seconds(usage, report, "sm_active_percent", seconds),
              .assessment = assessment};
    for (std::size_t i = 0; i < usage.gpus.size(); ++i) {
        if (!report.gpus[i].counts) {
            continue;
        }
        const GpuUsage& gpu = usage.gpus[i];
        const Reading whole_card = gpu.metrics["memory_used_bytes"].max;
        if (const Reading peak = whole_card.known() ? whole_card : gpu.metrics["slice_memory_used_bytes"].max;
            peak.known()) {
            cost.peak_gpu_memory_bytes = std::max(peak.value(), cost.peak_gpu_memory_bytes.value_or(0));
        }
        cost.energy_estimated = cost.energy_estimated || gpu.energy_estimated;
    }
    return cost;
}

Cost cost_of(const Report& report) {
    return cost_of(report.usage, report, report.to - report.from, 1, report.diagnosis.assessment);
}

Cost cost_of(const StepReport& step, const Report& report) {
    return cost_of(step.usage, report, step.duration, step.count, step.diagnosis.assessment);
}

ComparedRun run_of(const Report& report) {
    const auto found = [&](std::string_view id) {
        return std::ranges::any_of(report.diagnosis.findings, [&](const Finding& finding) {
            return finding.id == id && finding.severity > Severity::info;
        });
    };
    ComparedRun run{.info = report.info,
                    .shared = found("contention"),
                    .died = found("job-died"),
                    .traced = is_traced(report.trace.get()),
                    .traced_in_windows = report.trace && report.trace->figures.seconds(scaled_use) > 0,
                    .profile = report.profile};
    for (std::size_t i = 0; i < report.gpus.size(); ++i) {
        if (report.gpus[i].counts) {
            run.gpus.push_back(report.gpus[i].device);
            const Reading others = report.usage.gpus[i].others_utilization_percent.mean;
            run.shared = run.shared || others.value_or(0) >= least_others_percent;
        }
    }
    return run;
}

/// Describes the side by its median run, or by one that fell short. Returns that run.
const Report& choose_run(const std::vector<const Report*>& reports, bool by_iteration, ComparedRun& side) {
    const std::vector<double> times =
        transformed(side.timings, [&](const Timing& run) { return run.judged(by_iteration); });
    const auto failed = std::ranges::find_if(reports, [](const Report* each) { return run_of(*each).fell_short(); });
    const auto place =
        static_cast<std::size_t>(failed != reports.end() ? failed - reports.begin()
                                                         : std::ranges::find(times, median_of(times)) - times.begin());
    ComparedRun run = run_of(*reports[place]);
    run.timings = std::move(side.timings);
    run.shown = place;
    run.mean_seconds = side.mean_seconds;
    side = std::move(run);
    return *reports[place];
}

/// By id alone: a finding that moved to another step or GPU has not been cured.
std::vector<FindingChange> match_findings(const std::vector<Finding>& before, const std::vector<Finding>& after) {
    std::vector<FindingChange> changes;
    const auto change_of = [&](const Finding& finding) -> FindingChange& {
        const auto found = std::ranges::find(changes, finding.id, &FindingChange::id);
        return found != changes.end() ? *found : changes.emplace_back(finding.id);
    };
    for (const Finding& finding : after) {
        change_of(finding).after.push_back(finding);
    }
    for (const Finding& finding : before) {
        change_of(finding).before.push_back(finding);
    }
    std::ranges::stable_sort(changes, {}, [](const FindingChange& change) {
        return std::pair(!change.before.empty(), !change.after.empty());
    });
    return changes;
}

std::vector<ComparedPart> match_steps(const Report& before, const Report& after) {
    std::vector<ComparedPart> parts;
    for (const StepReport& step : before.steps) {
        const auto twin = std::ranges::find(after.steps, step.name, &StepReport::name);
        parts.push_back(
            {.name = step.name,
             .depth = step.depth,
             .before = cost_of(step, before),
             .findings = match_findings(step.diagnosis.findings,
                                        twin != after.steps.end() ? twin->diagnosis.findings : std::vector<Finding>()),
             .trace = compare_traces(step.trace.get(), twin != after.steps.end() ? twin->trace.get() : nullptr)});
    }
    auto next = parts.begin();
    for (const StepReport& step : after.steps) {
        auto part = std::ranges::find(parts, step.name, &ComparedPart::name);
        if (part == parts.end()) {
            part = parts.insert(
                next,
                {.name = step.name, .depth = step.depth, .findings = match_findings({}, step.diagnosis.findings)});
        }
        part->after = cost_of(step, after);
        next = part + 1;
    }
    return parts;
}

} // namespace

std::string_view FindingChange::change() const {
    if (before.empty()) {
        return "came";
    }
    return after.empty() ? "went" : "stayed";
}

Reading ComparedPart::change_percent(Reading Cost::* figure) const {
    if (!before || !after || !(*before.*figure).known() || !(*after.*figure).known()) {
        return Reason::not_recorded;
    }
    return percent_change((*before.*figure).value(), (*after.*figure).value());
}

bool ComparedRun::fell_short() const {
    return !info.complete || info.signal || info.exit_code.value_or(0) != 0 || died;
}

std::string ComparedRun::processor() const {
    return find_value(info.machine, "processor").value_or("");
}

std::string_view pace_id(Pace outcome) {
    constexpr auto ids = std::to_array<std::string_view>({"faster", "slower", "same", "unknown"});
    return ids.at(static_cast<std::size_t>(outcome));
}

Pace Comparison::pace() const {
    const Reading change = change_percent();
    if (!change.known() || before.fell_short() || after.fell_short() || ran_by_the_clock()) {
        return Pace::unknown;
    }
    if (std::abs(change.value()) < noise_percent || is_within_noise()) {
        return Pace::same;
    }
    return change.value() < 0 ? Pace::faster : Pace::slower;
}

bool Comparison::comparable() const {
    return std::ranges::all_of(caveats, [](const Caveat& caveat) { return caveat.severity == Severity::info; });
}

bool Comparison::startup_matters() const {
    const auto matters = [](const Cost& cost) {
        return cost.work_seconds.value() < (1 - least_share_aside) * cost.seconds.value();
    };
    return whole.change_percent(&Cost::work_seconds).known() && (matters(*whole.before) || matters(*whole.after));
}

Comparison compare(const std::vector<const Report*>& before, const std::vector<const Report*>& after) {
    const auto timing_of = [](const Report* report) {
        return Timing{to_seconds(report->to - report->from), report->diagnosis.assessment.iteration};
    };
    Comparison comparison{.before = {.timings = transformed(before, timing_of)},
                          .after = {.timings = transformed(after, timing_of)}};
    judge_timings(comparison);
    const Report& earlier = choose_run(before, comparison.by_iteration, comparison.before);
    const Report& later = choose_run(after, comparison.by_iteration, comparison.after);
    comparison.whole = {.before = cost_of(earlier),
                        .after = cost_of(later),
                        .findings = match_findings(earlier.diagnosis.findings, later.diagnosis.findings),
                        .trace = compare_traces(earlier.trace.get(), later.trace.get())};
    comparison.steps = match_steps(earlier, later);
    comparison.lines = compare_lines(earlier, later);
    comparison.caveats = find_caveats(comparison);
    return comparison;
}

} // namespace gpuscope
