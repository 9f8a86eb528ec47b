#include "diagnosis/report.hpp"

#include <algorithm>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "diagnosis/causes/death_by_memory_use.hpp"
#include "diagnosis/causes/memory_lines.hpp"
#include "diagnosis/report_diagnosis.hpp"
#include "stats/trace_reader.hpp"
#include "stats/usage_sums.hpp"

namespace gpuscope {
namespace {

/// The energy counter is read at least this often.
constexpr Duration counter_period = 61s;

void add_usage(UsageSums::Totals totals, Report& report) {
    report.gpus = std::move(totals.gpus);
    report.processes = std::move(totals.processes);
    report.usage = std::move(totals.scopes.front());
    for (std::size_t i = 0; i < report.steps.size(); ++i) {
        report.steps[i].usage = std::move(totals.scopes[i + 1]);
    }
}

Result<void> add_trace(Recording& recording, Report& report) {
    const auto [from, to] = report.traced_span();
    TraceQuestion question{.from = from, .to = to, .last_step_is_the_rest = report.steps.size() > most_step_names};
    question.steps = transformed(report.steps, &StepReport::name);
    return summarise_trace(recording, question).map([&](const TraceAnswer& answer) {
        report.trace = answer.whole;
        for (std::size_t i = 0; i < report.steps.size(); ++i) {
            report.steps[i].trace = answer.steps[i];
        }
    });
}

/// The readings were spaced evenly only so that they could be averaged. All that rests on their times is unknown.
void forget_durations(Report& report) {
    Assessment untimed;
    untimed.form = "untimed";
    report.diagnosis = {.assessment = untimed, .gpus = std::move(report.diagnosis.gpus)};
    for (GpuDiagnosis& gpu : report.diagnosis.gpus) {
        gpu.assessment = untimed;
    }
    report.usage.energy_joules = Reason::not_recorded;
    for (GpuUsage& gpu : report.usage.gpus) {
        gpu.energy_joules = Reason::not_recorded;
        gpu.energy_estimated = false;
    }
}

} // namespace

Result<Report> make_report(Recording& recording, Instant from, Instant to) {
    const RecordingInfo& info = recording.info();
    Report report{.info = info,
                  .from = std::clamp(from, info.start.instant, info.end),
                  .to = std::clamp(to, info.start.instant, info.end)};
    std::vector<StepUsage> steps;
    std::vector<ScopeSpan> spans = merge_steps(recording.steps(), report.from, report.to, steps);
    for (StepUsage& step : steps) {
        report.steps.push_back({std::move(step)});
    }
    Instant covered = report.from;
    for (const ScopeSpan& span : spans) {
        report.unmarked += std::max(span.start, covered) - covered;
        covered = std::max(covered, span.end);
    }
    report.unmarked += report.to - covered;
    spans.insert(spans.begin(), {report.from == info.start.instant ? Instant() : report.from, report.to, 0});
    if (report.steps.size() > most_step_names) {
        report.info.notes.push_back(
            formatted("Steps have more than {0} names; those after the first {0} are summed as one. "
                      "Give repeated steps the same name.",
                      most_step_names));
    }
    std::ranges::copy_if(recording.events(), std::back_inserter(report.events),
                         [&](const Event& event) { return event.time >= from && event.time <= to; });
    UsageSums usage(report.info, spans, report.steps.size() + 1);
    auto serving = evidence::Serving::read(recording);
    RETURN_IF_FAILED(serving);
    ReportDiagnosis diagnosis(report, spans, std::move(*serving));
    const Duration margin = counter_period + info.interval;
    RETURN_IF_FAILED(recording.read(report.from - margin, report.to + margin, [&](const Sample& sample) {
        usage.add(sample);
        diagnosis.add(sample);
    }));
    add_usage(usage.finish(), report);
    RETURN_IF_FAILED(add_trace(recording, report));
    RETURN_IF_FAILED(diagnosis.finish(recording));
    RETURN_IF_FAILED(causes::locate_memory_growth(recording, report));
    RETURN_IF_FAILED(causes::explain_death_by_memory_use(recording, report));
    if (!info.has_durations) {
        forget_durations(report);
    }
    return report;
}

} // namespace gpuscope
