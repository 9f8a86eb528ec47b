#include "diagnosis/report_diagnosis.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "diagnosis/assessment.hpp"
#include "diagnosis/iterations/find.hpp"
#include "diagnosis/ledger/rounds.hpp"
#include "diagnosis/lines/hotspots.hpp"
#include "diagnosis/thresholds.hpp"

namespace gpuscope {
namespace {

using evidence::Counts;
using evidence::Moment;

bool starts_with_job(const Report& report) {
    return report.info.subject == Subject::command && report.from == report.info.start.instant;
}

/// A run's verdict blends its steps. Where one of them has most of the wait and little of the work, it is named.
void name_the_waiting_step(Report& report) {
    Assessment& run = report.diagnosis.assessment;
    const Use wait = run.ledger.largest_wait();
    const auto has_it = [&](const StepReport& step) {
        const Ledger& own = step.diagnosis.assessment.ledger;
        const double in_startup =
            own[Use::startup] > 0 ? 0 : std::max(run.ledger[Use::startup] - to_seconds(step.start - report.from), 0.0);
        return step.diagnosis.assessment.verdict == run.verdict && 2 * (own[wait] - in_startup) >= run.ledger[wait] &&
               2 * own[Use::working] < run.ledger[Use::working];
    };
    const auto step = std::ranges::find_if(report.steps, has_it);
    if (step != report.steps.end() && run.ledger.share(wait) >= threshold::notable_wait && !is_healthy(run.verdict)) {
        run.facts.set("step", step->name);
    }
}

/// The evidence has whole moments, and the last one's memory may have been read in the next step.
void take_peaks_from_usage(StepReport& step) {
    for (std::size_t i = 0; i < std::min(step.diagnosis.memory.size(), step.usage.gpus.size()); ++i) {
        MemoryUse& memory = step.diagnosis.memory[i];
        if (const Reading peak = step.usage.gpus[i].metrics["memory_used_bytes"].max;
            peak.known() && memory.peak_bytes.known()) {
            if (memory.headroom_bytes.known()) {
                memory.headroom_bytes =
                    std::max(memory.headroom_bytes.value() + memory.peak_bytes.value() - peak.value(), 0.0);
            }
            memory.peak_bytes = peak;
        }
    }
}

/// Every process on a GPU was traced, and next to nothing was lost, so what the trace lacks did not happen.
bool trace_is_whole(const Report& report) {
    // Of the kernels and copies.
    constexpr double few_dropped = 0.01;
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
           count(TraceKind::dropped) <= few_dropped * (count(TraceKind::kernel) + count(TraceKind::copy));
}

/// A trace names GPUs by UUID. A Jetson's readings have none, but it has only one GPU.
void adopt_traced_uuid(Report& report, std::vector<evidence::Card>& cards) {
    const auto is_nvidia = [](const auto& gpu) { return gpu.device.vendor == Vendor::nvidia; };
    const auto adopt = [&](auto& gpus) {
        if (const auto gpu = std::ranges::find_if(gpus, is_nvidia);
            std::ranges::count_if(gpus, is_nvidia) == 1 && gpu->device.uuid.empty()) {
            gpu->device.uuid = report.trace->gpus.front().uuid;
        }
    };
    if (report.trace && report.trace->gpus.size() == 1) {
        adopt(report.gpus);
        adopt(cards);
    }
}

Period period_of(Stretches stretches, const Report& report, const RunEvidence& run) {
    Period period{sum_of(stretches)};
    const std::pair span(std::max(period.polled.from, report.from), period.polled.to);
    period.seconds = to_seconds(span.second - span.first);
    period.stalls = run.stalls_in({&span, 1});
    return period;
}

/// The work, cut where its behaviour changes. Neighbours that polling gives the same verdict are one phase.
std::vector<Period> work_phases(const Setting& setting, const Report& report, const RunEvidence& run) {
    std::vector<Stretches> cuts;
    std::pair<Verdict, bool> last;
    for (const Stretches part : cut_into_phases(run.parts.work)) {
        const Period period = period_of(part, report, run);
        const Assessment assessment = assess(setting, period, draw_up_account(setting, period));
        const std::pair kind(assessment.verdict, assessment.category == Category::prompt);
        if (std::exchange(last, kind) == kind && !cuts.empty()) {
            cuts.back() = {cuts.back().begin(), part.end()};
        } else {
            cuts.push_back(part);
        }
    }
    return transformed(cuts, [&](Stretches part) { return period_of(part, report, run); });
}

void add_phases(const Setting& setting, const RunEvidence& run, std::span<const Period> work, Report& report) {
    const auto add = [&](std::string name, const Period& period) {
        StepDiagnosis found = conclude_part(setting, period);
        Phase phase{.name = std::move(name),
                    .from = std::max(period.polled.from, report.from),
                    .to = period.polled.to,
                    .assessment = found.assessment,
                    .utilization_percent = period.polled.lead[evidence::Signal::busy].scaled(100),
                    .sm_active_percent = period.polled.lead[evidence::Signal::sm].scaled(100)};
        phase.name += phase.assessment.category == Category::prompt ? " (prompt)" : "";
        phase.name += phase.assessment.category == Category::requests ? " (no requests)" : "";
        for (const std::size_t card : setting.counted()) {
            const Reading peak = found.memory[card].peak_bytes;
            phase.peak_memory_bytes =
                peak.value_or(-1) > phase.peak_memory_bytes.value_or(-1) ? peak : phase.peak_memory_bytes;
        }
        report.diagnosis.phases.push_back(std::move(phase));
        return found;
    };
    if (!run.parts.startup.empty()) {
        add("start-up", period_of(run.parts.startup, report, run));
    }
    std::vector<StepDiagnosis> found;
    found.reserve(work.size()); // `unnamed` points into it.
    std::vector<std::pair<std::string, const StepDiagnosis*>> unnamed;
    for (const Period& period : work) {
        const std::string name = work.size() > 1 ? formatted("phase {}", found.size() + 1) : "work";
        unnamed.emplace_back("", &found.emplace_back(add(name, period)));
    }
    if (!run.parts.shutdown.empty()) {
        const Period last = period_of(run.parts.shutdown, report, run);
        add(last.stalls.empty() ? "shut-down" : "stalled", last);
    }
    if (work.size() > 1) {
        adopt_findings(report.diagnosis, unnamed);
    }
}

/// Reads the traced time of the run's work, and of each of its steps or phases.
Result<void> add_traced_time(Recording& recording, const Report& report, RunEvidence& run, std::vector<Period>& parts) {
    if (!report.trace || !trace_is_whole(report)) {
        return {};
    }
    const TraceWindow work{run.parts.startup.empty() ? Instant::min() : run.parts.startup.back().to,
                           run.parts.shutdown.empty() ? never : run.parts.shutdown.front().from, std::nullopt, true};
    std::vector<TraceWindow> windows;
    for (std::size_t i = 0; i < parts.size(); ++i) {
        const evidence::Evidence& polled = parts[i].polled;
        if (report.steps.empty()) {
            windows.push_back(parts.size() == 1 ? work : TraceWindow{polled.from, polled.to});
        } else {
            const bool is_cut = polled.lead.ledger[Use::startup] + polled.lead.ledger[Use::shutdown] > 0;
            windows.push_back(is_cut ? work : TraceWindow{Instant::min(), never});
            windows.back().step = report.steps[i].name;
        }
    }
    windows.push_back(work);
    const auto [from, to] = report.traced_span();
    return read_traced_time(recording, from, to, windows).and_then([&](std::vector<TracedTime> times) {
        for (std::size_t i = 0; i < parts.size(); ++i) {
            parts[i].traced_time = std::move(times[i]);
        }
        run.whole.traced_time = std::move(times.back());
        return read_waits_by_round(recording, std::max(work.from, report.from), std::min(work.to, report.to),
                                   run.whole.traced_time);
    });
}

} // namespace

ReportDiagnosis::ReportDiagnosis(Report& report, std::span<const ScopeSpan> spans, evidence::Serving serving)
    : report_(report), spans_(spans), observer_(report.info, starts_with_job(report), std::move(serving)),
      digest_(report.to - report.from), last_minute_(report.info, report.to), hangs_(report.from, report.to),
      moments_(spans), threads_(spans), steps_(report.steps.size(), Scope{{report.from, report.to, room_}}) {}

// That a program's exit frees everything does not make it temporary.
bool ReportDiagnosis::is_exit(const Moment& moment, std::size_t card) const {
    return report_.info.has_job() && (moment.counts[card].process_seconds == 0 ||
                                      to_seconds(report_.info.end - moment.to) < threshold::least_seconds);
}

void ReportDiagnosis::add_to_step(Scope& scope, const Moment& moment, const Share& share) {
    scope.read_seconds += share.seconds;
    scope.evidence.add(moment, std::min(share.seconds / moment.seconds(), 1.0), share.has_end, observer_);
    if (!share.has_end) { // Memory is read at a moment, which was not in the step.
        return;
    }
    const bool enters = std::ranges::count(open_steps_, share.scope - 1) == 0;
    if (enters) {
        open_steps_.push_back(share.scope - 1);
    }
    scope.seen_at = moment.to;
    scope.memory.resize(moment.counts.size());
    for (std::size_t i = 0; i < moment.counts.size(); ++i) {
        const Counts& counts = moment.counts[i];
        MemoryCourse& memory = scope.memory[i];
        if (enters) {
            memory.before_bytes = std::min(i < used_before_.size() ? used_before_[i] : 0, counts.used_bytes);
            memory.peak_bytes = -Counts::none;
        }
        memory.peak_bytes = std::max(memory.peak_bytes, counts.peak_used_bytes);
        memory.last_bytes =
            enters || !is_exit(moment, i) ? counts.used_bytes : std::max(memory.last_bytes, counts.used_bytes);
    }
}

// What a step frees as it ends shows only in the next reading, by when the next step may have taken more.
void ReportDiagnosis::leave_steps(const Moment* next) {
    std::erase_if(open_steps_, [&](std::size_t step) {
        Scope& scope = steps_[step];
        if (next != nullptr && scope.seen_at == next->to) {
            return false;
        }
        for (std::size_t i = 0; i < scope.memory.size(); ++i) {
            MemoryCourse& memory = scope.memory[i];
            const bool goes_on = next != nullptr && !is_exit(*next, i);
            const double after = goes_on ? std::min(memory.last_bytes, next->counts[i].used_bytes) : memory.last_bytes;
            if (const double bytes = memory.peak_bytes - std::max(memory.before_bytes, after); std::isfinite(bytes)) {
                memory.temporary_bytes = std::max(memory.temporary_bytes.value_or(0), bytes);
            }
        }
        return true;
    });
}

void ReportDiagnosis::add(const Sample& sample) {
    const Moment* const moment = observer_.observe(sample);
    if (moment == nullptr) {
        return;
    }
    for (const Share& share : moments_.shares(moment->from, moment->to)) {
        if (share.scope > 0) {
            add_to_step(steps_[share.scope - 1], *moment, share);
        } else {
            digest_.add(*moment, std::min(share.seconds / moment->seconds(), 1.0), observer_);
            last_minute_.add(sample, *moment);
            hangs_.add(sample, *moment, observer_.cards());
        }
    }
    on_gpus_.add(sample);
    leave_steps(moment);
    used_before_.clear();
    std::ranges::transform(moment->counts, std::back_inserter(used_before_), &Counts::used_bytes);
    if (moment->threads.empty() || steps_.empty()) {
        return;
    }
    for (const Share& share : threads_.shares(moment->threads_from, moment->to)) {
        if (share.scope > 0) {
            steps_[share.scope - 1].evidence.add_threads(*moment,
                                                         share.seconds / to_seconds(moment->to - moment->threads_from));
        }
    }
}

Period ReportDiagnosis::period_of_step(std::size_t step, const RunEvidence& run) {
    std::vector<std::pair<Instant, Instant>> spans;
    for (const ScopeSpan& span : run.stalls.empty() ? std::span<const ScopeSpan>() : spans_) {
        if (span.scope == step + 1) {
            spans.emplace_back(span.start, span.end);
        }
    }
    return {.polled = steps_[step].evidence.finish(run.parts, observer_),
            .seconds = to_seconds(report_.steps[step].duration),
            .read_seconds = steps_[step].read_seconds,
            .stalls = run.stalls_in(spans),
            .trace = report_.steps[step].trace.get()};
}

Result<void> ReportDiagnosis::add_blame(Recording& recording, const Setting& setting, RunEvidence& run,
                                        std::vector<Period>& parts) {
    std::vector<ScopeSpan> spans(spans_.begin() + 1, spans_.end());
    const lines::GpuProcesses on_gpus = on_gpus_.finish(setting);
    lines::BlameQuestion question{run.parts, on_gpus, report_.from, report_.to};
    for (std::size_t i = 0; i < parts.size(); ++i) {
        question.steps.push_back(steps_.empty() ? "" : report_.steps[i].name);
        if (steps_.empty()) {
            spans.push_back({parts[i].polled.from, parts[i].polled.to, i + 1});
        }
    }
    question.spans = spans;
    if (report_.trace) {
        question.traced = draw_up_account(setting, run.whole).job.ledger;
        const double polled = run.whole.polled.lead.ledger[Use::working];
        question.busy_factor =
            polled > 0 ? (question.traced[Use::working] + question.traced[Category::collective]) / polled : 1;
    }
    return lines::read_blame(recording, question).map([&](std::vector<lines::Blame> found) {
        run.whole.blame = std::move(found.front());
        for (std::size_t i = 0; i < parts.size(); ++i) {
            parts[i].blame = std::move(found[i + 1]);
        }
    });
}

void ReportDiagnosis::conclude_steps(const Setting& setting, std::span<const Period> periods) {
    std::vector<std::pair<std::string, const StepDiagnosis*>> named;
    for (std::size_t i = 0; i < steps_.size(); ++i) {
        StepReport& step = report_.steps[i];
        step.diagnosis = conclude_part(setting, periods[i]);
        take_peaks_from_usage(step);
        for (std::size_t card = 0; card < steps_[i].memory.size(); ++card) {
            step.diagnosis.memory[card].temporary_bytes = steps_[i].memory[card].temporary_bytes;
        }
        for (Finding& finding : step.diagnosis.findings) {
            finding.step = step.name;
        }
        named.emplace_back(step.name, &step.diagnosis);
    }
    adopt_findings(report_.diagnosis, named);
    name_the_waiting_step(report_);
    for (const Finding& finding : report_.diagnosis.findings) {
        const auto step = std::ranges::find(report_.steps, finding.step, &StepReport::name);
        if (step != report_.steps.end() &&
            std::ranges::count(step->diagnosis.findings, finding.id, &Finding::id) == 0) {
            step->diagnosis.findings.insert(step->diagnosis.findings.begin(), finding);
        }
    }
}

Result<void> ReportDiagnosis::finish(Recording& recording) {
    const RecordingInfo& info = report_.info;
    digest_.close(observer_);
    leave_steps(nullptr);
    Setting setting(info, observer_);
    adopt_traced_uuid(report_, setting.cards);
    setting.steps = &recording.steps();
    setting.events = report_.events;
    setting.starts_with_job = starts_with_job(report_);
    setting.ends_with_job = info.has_job() && !info.is_imported() && info.complete && report_.to == info.end;
    auto stalls = hangs_.finish(recording, on_gpus_.finish(setting), setting, digest_.stretches());
    RETURN_IF_FAILED(stalls);
    RunEvidence run(setting, digest_.stretches(), digest_.stretches(), to_seconds(report_.to - report_.from), *stalls);
    run.last_minute = report_.to == info.end ? &last_minute_ : nullptr;
    const auto casualties = deaths::read_casualties(recording, last_minute_, on_gpus_.finish(setting), run.stalls);
    RETURN_IF_FAILED(casualties);
    run.casualties = &*casualties;
    run.from = report_.from;
    run.to = report_.to;
    run.whole.trace = report_.trace.get();
    std::vector<Period> parts = steps_.empty() ? work_phases(setting, report_, run) : std::vector<Period>();
    for (Period& phase : parts) {
        phase.trace = report_.trace.get();
        phase.has_own_trace = parts.size() == 1;
    }
    for (std::size_t step = 0; step < steps_.size(); ++step) {
        parts.push_back(period_of_step(step, run));
    }
    RETURN_IF_FAILED(add_traced_time(recording, report_, run, parts));
    return add_blame(recording, setting, run, parts).and_then([&] {
        setting.lacks_stacks = run.whole.blame.table == nullptr && !setting.is_profile();
        report_.diagnosis = conclude(setting, run);
        report_.diagnosis.stillness = hangs_.stillness();
        report_.profile = lines::make_profile(run.whole.blame, report_.diagnosis.assessment.ledger);
        if (!steps_.empty()) {
            conclude_steps(setting, parts);
        } else if (!parts.empty()) {
            add_phases(setting, run, parts, report_);
        }
        return iterations::find(recording, run, spans_.subspan(1), report_);
    });
}

} // namespace gpuscope
