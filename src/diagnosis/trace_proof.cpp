#include "diagnosis/trace_proof.hpp"

#include <algorithm>
#include <set>

#include "diagnosis/causes/rule.hpp"
#include "diagnosis/conclude.hpp"
#include "diagnosis/trace_thresholds.hpp"
#include "stats/trace_reader.hpp"

namespace gpuscope {
namespace {

void for_each_assessment(Report& report, const auto& visit) {
    visit(report.diagnosis.assessment);
    for (GpuDiagnosis& gpu : report.diagnosis.gpus) {
        visit(gpu.assessment);
    }
    for (Phase& phase : report.diagnosis.phases) {
        visit(phase.assessment);
    }
    for (StepReport& step : report.steps) {
        visit(step.diagnosis.assessment);
    }
}

void for_each_finding(Report& report, const auto& visit) {
    std::ranges::for_each(report.diagnosis.findings, visit);
    for (StepReport& step : report.steps) {
        std::ranges::for_each(step.diagnosis.findings, visit);
    }
}

void offer_trace(Report& report) {
    const auto offer = [](std::string& advice) {
        advice = phrase::sentences({advice, "To be sure, record it with `gpuscope run --trace`."});
    };
    for_each_assessment(report, [&](Assessment& assessment) {
        const Verdict verdict = assessment.verdict;
        if (((verdict == Verdict::launch || verdict == Verdict::underfilled) &&
             assessment.confidence != Confidence::confirmed) ||
            ((verdict == Verdict::transfer || verdict == Verdict::communication) &&
             assessment.confidence == Confidence::possible)) {
            offer(assessment.advice);
        }
    });
    for_each_finding(report, [&](Finding& finding) {
        constexpr auto provable = std::to_array<std::string_view>(
            {"cpu-spin", "pageable-copies", "memory-unattributed", "imbalance", "repeated-setup"});
        if (finding.confidence != Confidence::confirmed && std::ranges::count(provable, finding.id) > 0) {
            offer(finding.advice);
        }
    });
}

/// Advice to find the longest kernels with `--trace` is of no use to a run that had it.
void withdraw_trace_offers(Report& report) {
    const bool has_kernels = report.trace && report.trace->figures.has(TraceKind::kernel);
    for_each_assessment(report, [&](Assessment& assessment) {
        if (contains(assessment.advice, "--trace")) {
            assessment.advice = formatted("Most is to be gained in the kernels that take longest{}.",
                                          has_kernels ? ", which the report lists" : "");
        }
    });
}

void allow_for_blocking_waits(Report& report) {
    for_each_finding(report, [](Finding& finding) {
        if (finding.id == "cpu-spin") {
            finding.advice =
                "`--blocking-sync` did not cure it, so the thread asks in a loop, or its launches wait for "
                "room in a full queue. Sleep between queries, or synchronise now and then.";
        }
    });
}

bool is_whole(const Report& report) {
    const TraceSummary& trace = *report.trace;
    std::map<int, std::set<int>> hosts_by_pid;
    for (const ProcessReport& process : report.processes) {
        if (process.owner == Owner::job && process.peak_gpu_memory_bytes.value_or(0) > 0) {
            hosts_by_pid[process.pid].insert(process.identity ? process.identity->key.host : 0);
        }
    }
    const auto traced_with = [&](int pid) {
        return std::ranges::count_if(trace.processes, [&](const TracedProcess& each) {
            return each.pid == pid && each.figures.has(TraceKind::budget);
        });
    };
    const auto are_traced = [&](const auto& entry) { return traced_with(entry.first) >= std::ssize(entry.second); };
    const auto count = [&](TraceKind kind) { return trace.figures.sum(kind).totals.count; };
    return (traced_with(0) > 0 || std::ranges::all_of(hosts_by_pid, are_traced)) &&
           trace.unexplained_wait_seconds() <= 0 &&
           count(TraceKind::dropped) <= threshold::few_dropped * (count(TraceKind::kernel) + count(TraceKind::copy));
}

/// The trace tells of most of the time in which the polled GPU worked.
bool covers(const TraceSummary& work, const TimeBudget& polled) {
    if (work.gpus.empty()) {
        return false;
    }
    const TraceFigures& figures = work.gpus.front().figures;
    return figures.seconds() - figures.seconds("untraced") >=
           std::max(figures.seconds("untraced"), (polled[Use::working] + polled[Use::copying]) / 2);
}

/// Kernels that hang, or that take turns with a stranger's, last long without doing more.
bool is_distorted(const std::vector<Finding>& findings) {
    return std::ranges::any_of(findings,
                               [](const Finding& each) { return each.id == "stalled" || each.id == "contention"; });
}

/// `run` is the case of the whole run, and `run_seconds` the time that its verdict is of.
void prove_step(const TraceCase& run, double run_seconds, bool whole, StepReport& step) {
    StepDiagnosis& diagnosis = step.diagnosis;
    const TraceSummary& trace = *step.trace;
    const TimeBudget& budget = diagnosis.assessment.budget;
    const TraceCase at{.setting = run.setting,
                       .trace = trace,
                       .work = trace,
                       .usage = step.usage,
                       .from = step.start,
                       .to = step.start + step.duration,
                       .seconds = to_seconds(step.duration),
                       .is_whole = whole && covers(trace, budget)};
    if (at.is_whole && !is_distorted(diagnosis.findings)) {
        // A step's sums are not cut where start-up ends, but the run's are.
        if (budget[Use::startup] + budget[Use::shutdown] <= threshold::little_aside * at.seconds) {
            prove_verdict(at, trace.gpus.front(), diagnosis.assessment);
        } else if (run.is_whole && budget.judged() >= (1 - threshold::little_aside) * run_seconds) {
            prove_verdict(run, run.work.gpus.front(), diagnosis.assessment);
        }
    }
    prove_findings(at, diagnosis.findings);
    for (Finding& finding : diagnosis.findings) {
        finding.step = step.name;
    }
    findings::rank(diagnosis.findings, at.seconds);
}

void prove_verdicts(const TraceCase& at, Diagnosis& diagnosis) {
    prove_verdict(at, at.work.gpus.front(), diagnosis.assessment);
    for (GpuDiagnosis& gpu : diagnosis.gpus) {
        if (const TracedGpu* const traced = at.work.gpu(gpu.device.uuid)) {
            prove_verdict(at, *traced, gpu.assessment);
        }
    }
    // Sums are too long to tell one phase's kernels from another's.
    if (const auto only = std::ranges::find(diagnosis.phases, "work", &Phase::name); only != diagnosis.phases.end()) {
        prove_verdict(at, at.work.gpus.front(), only->assessment);
    }
}

/// With the time that windows stand for, wherever it lies.
double work_seconds(const TraceSummary& work, std::span<const Instant> span, const Report& report) {
    double seconds = to_seconds(span.back() - span.front()) - report.diagnosis.assessment.budget[Use::prompt];
    for (const TracedProcess& process : work.processes) {
        for (const TracedGpu& gpu : process.gpus) {
            seconds = gpu.figures.seconds(scaled_use) > 0 ? std::max(seconds, gpu.figures.seconds()) : seconds;
        }
    }
    return seconds;
}

void prove(const Setting& setting, const TraceSummary& work, std::span<const Instant> work_span, Report& report) {
    Diagnosis& diagnosis = report.diagnosis;
    const bool whole = is_whole(report);
    const TraceCase at{.setting = setting,
                       .trace = *report.trace,
                       .work = work,
                       .usage = report.usage,
                       .from = work_span.front(),
                       .to = work_span.back(),
                       .seconds = work_seconds(work, work_span, report),
                       .is_whole = whole && covers(work, diagnosis.assessment.budget)};
    if (at.is_whole && !is_distorted(diagnosis.findings)) {
        prove_verdicts(at, diagnosis);
    }
    prove_findings(at, diagnosis.findings);
    std::vector<std::pair<std::string, const StepDiagnosis*>> named;
    for (StepReport& step : report.steps) {
        if (step.trace) {
            prove_step(at, diagnosis.assessment.budget.judged(), whole, step);
            named.emplace_back(step.name, &step.diagnosis);
        }
    }
    adopt_findings(diagnosis, named);
}

TraceQuestion question_for(const Report& report) {
    const TimeBudget& budget = report.diagnosis.assessment.budget;
    const Instant work_from = std::min(report.from + from_seconds(budget[Use::startup]), report.to);
    // A process's last sums may end a moment after the recording.
    TraceQuestion question{.from = report.from > report.info.start.instant ? report.from : Instant::min(),
                           .to = report.to < report.info.end ? report.to : never,
                           .last_step_is_the_rest = report.steps.size() > Report::most_step_names,
                           .cuts = {work_from, std::max(report.to - from_seconds(budget[Use::shutdown]), work_from)},
                           .first_part_takes_windows = true};
    std::ranges::transform(report.steps, std::back_inserter(question.steps), &StepReport::name);
    return question;
}

} // namespace

std::string TraceCase::advice(Topic topic) const {
    return advice_on(topic, setting.frameworks_on(setting.counted()), setting.under_slurm());
}

std::optional<std::size_t> TraceCase::card_of(const TracedGpu& gpu) const {
    const auto found =
        std::ranges::find(setting.cards, gpu.uuid, [](const evidence::Card& card) { return card.device.uuid; });
    return found == setting.cards.end() ? std::nullopt
                                        : std::optional(static_cast<std::size_t>(found - setting.cards.begin()));
}

double TraceCase::span_of(const TracedGpu& gpu) const {
    return std::min(gpu.figures.seconds() - gpu.figures.seconds("untraced"), seconds);
}

Result<void> add_trace(Recording& recording, const Setting& setting, Report& report) {
    const TraceQuestion question = question_for(report);
    return summarise_trace(recording, question).map([&](const TraceAnswer& answer) {
        report.trace = answer.whole;
        for (std::size_t i = 0; i < report.steps.size(); ++i) {
            report.steps[i].trace = answer.steps[i];
        }
        if (report.trace && report.trace->figures.has(TraceKind::budget)) {
            prove(setting, answer.parts.front() ? *answer.parts.front() : TraceSummary(), question.cuts, report);
        } else if (report.info.has_job() && !contains(report.info.injected, "trace")) {
            offer_trace(report);
        }
        if (contains(report.info.injected, "trace")) {
            withdraw_trace_offers(report);
        }
        if (contains(report.info.injected, "blocking-sync")) {
            allow_for_blocking_waits(report);
        }
    });
}

} // namespace gpuscope
