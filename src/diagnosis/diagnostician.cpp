#include "diagnosis/diagnostician.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "diagnosis/causes/late_task.hpp"
#include "diagnosis/causes/rule.hpp"
#include "diagnosis/conclude.hpp"

namespace gpuscope {
namespace {

using evidence::Moment;
using evidence::Trace;

bool starts_with_job(const Report& report) {
    return report.info.subject == Subject::command && report.from == report.info.start.instant;
}

/// A run's verdict blends its steps. Where one of them has most of the wait and little of the work, it is named.
void name_the_waiting_step(Report& report) {
    Assessment& run = report.diagnosis.assessment;
    const Use wait = run.budget.largest_wait();
    const auto has_it = [&](const StepReport& step) {
        const TimeBudget& own = step.diagnosis.assessment.budget;
        const double in_startup =
            own[Use::startup] > 0 ? 0 : std::max(run.budget[Use::startup] - to_seconds(step.start - report.from), 0.0);
        return step.diagnosis.assessment.verdict == run.verdict && 2 * (own[wait] - in_startup) >= run.budget[wait] &&
               2 * own[Use::working] < run.budget[Use::working];
    };
    const auto step = std::ranges::find_if(report.steps, has_it);
    if (step != report.steps.end() && run.budget.share(wait) >= threshold::notable_wait && !is_healthy(run.verdict)) {
        run.evidence += formatted(R"( Most of the wait was in step "{}".)", step->name);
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

/// What the GPUs' readings say of a straggler comes with its cause, so the marks speak only where those do not.
void add_late_task(Report& report, const Setting& setting) {
    std::vector<Finding>& found = report.diagnosis.findings;
    const auto is_told = [](const Finding& each) { return each.id == "imbalance" && each.severity != Severity::info; };
    if (auto late =
            std::ranges::any_of(found, is_told) ? std::nullopt : findings::late_task(setting, report.from, report.to)) {
        found.push_back(std::move(*late));
        findings::rank(found, report.diagnosis.assessment.budget.judged());
    }
}

} // namespace

Diagnostician::Diagnostician(Report& report, std::span<const ScopeSpan> spans)
    : report_(report), observer_(report.info, starts_with_job(report)), digest_(report.to - report.from),
      last_minute_(report.info, report.to), moments_(spans), actors_(spans),
      steps_(report.steps.size(), Scope{{report.from, report.to, room_}}) {}

// That a program's exit frees everything does not make it temporary.
bool Diagnostician::is_exit(const Moment& moment, std::size_t card) const {
    return report_.info.has_job() && (moment.traces[card].process_seconds == 0 ||
                                      to_seconds(report_.info.end - moment.to) < threshold::least_seconds);
}

void Diagnostician::add_to_step(Scope& scope, const Moment& moment, const Share& share) {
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
    scope.memory.resize(moment.traces.size());
    for (std::size_t i = 0; i < moment.traces.size(); ++i) {
        const Trace& trace = moment.traces[i];
        Excursion& memory = scope.memory[i];
        if (enters) {
            memory.before_bytes = std::min(i < used_before_.size() ? used_before_[i] : 0, trace.used_bytes);
            memory.peak_bytes = -Trace::none;
        }
        memory.peak_bytes = std::max(memory.peak_bytes, trace.peak_used_bytes);
        memory.last_bytes =
            enters || !is_exit(moment, i) ? trace.used_bytes : std::max(memory.last_bytes, trace.used_bytes);
    }
}

// What a step frees as it ends shows only in the next reading, by when the next step may have taken more.
void Diagnostician::leave_steps(const Moment* next) {
    std::erase_if(open_steps_, [&](std::size_t step) {
        Scope& scope = steps_[step];
        if (next != nullptr && scope.seen_at == next->to) {
            return false;
        }
        for (std::size_t i = 0; i < scope.memory.size(); ++i) {
            Excursion& memory = scope.memory[i];
            const bool goes_on = next != nullptr && !is_exit(*next, i);
            const double after = goes_on ? std::min(memory.last_bytes, next->traces[i].used_bytes) : memory.last_bytes;
            if (const double bytes = memory.peak_bytes - std::max(memory.before_bytes, after); std::isfinite(bytes)) {
                memory.temporary_bytes = std::max(memory.temporary_bytes.value_or(0), bytes);
            }
        }
        return true;
    });
}

void Diagnostician::add(const Sample& sample) {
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
        }
    }
    leave_steps(moment);
    used_before_.clear();
    std::ranges::transform(moment->traces, std::back_inserter(used_before_), &Trace::used_bytes);
    if (moment->actors.empty() || steps_.empty()) {
        return;
    }
    for (const Share& share : actors_.shares(moment->actors_from, moment->to)) {
        if (share.scope > 0) {
            steps_[share.scope - 1].evidence.add_actors(*moment,
                                                        share.seconds / to_seconds(moment->to - moment->actors_from));
        }
    }
}

void Diagnostician::finish(const Steps& steps) {
    const RecordingInfo& info = report_.info;
    digest_.close(observer_);
    leave_steps(nullptr);
    Setting setting(info, observer_);
    setting.steps = &steps;
    setting.events = report_.events;
    setting.starts_with_job = starts_with_job(report_);
    setting.ends_with_job = info.has_job() && info.complete && report_.to == info.end;
    report_.diagnosis =
        conclude({setting, digest_.stretches(), digest_.stretches(), to_seconds(report_.to - report_.from),
                  report_.to == info.end ? &last_minute_ : nullptr, steps_.empty()});
    const Course course = find_course(digest_.stretches(), setting);
    std::vector<std::pair<std::string, const StepDiagnosis*>> named;
    for (std::size_t i = 0; i < steps_.size(); ++i) {
        Scope& scope = steps_[i];
        StepReport& step = report_.steps[i];
        const bool stalled = std::ranges::any_of(report_.diagnosis.findings, [&](const Finding& each) {
            return each.id == "stalled" && each.step == step.name;
        });
        step.diagnosis = conclude_step(scope.evidence.finish(course, observer_), setting, to_seconds(step.duration),
                                       scope.read_seconds);
        take_peaks_from_usage(step);
        for (std::size_t card = 0; card < scope.memory.size(); ++card) {
            step.diagnosis.memory[card].temporary_bytes = scope.memory[card].temporary_bytes;
        }
        for (Finding& finding : step.diagnosis.findings) {
            finding.step = step.name;
        }
        if (stalled) {
            std::erase_if(step.diagnosis.findings, [](const Finding& each) { return each.id == "imbalance"; });
        }
        named.emplace_back(step.name, &step.diagnosis);
    }
    adopt_findings(report_.diagnosis, named);
    add_late_task(report_, setting);
    name_the_waiting_step(report_);
    for (const Finding& finding : report_.diagnosis.findings) {
        const auto step = std::ranges::find(report_.steps, finding.step, &StepReport::name);
        if (step != report_.steps.end() &&
            std::ranges::count(step->diagnosis.findings, finding.id, &Finding::id) == 0) {
            step->diagnosis.findings.insert(step->diagnosis.findings.begin(), finding);
            if (finding.id == "stalled") {
                doubt(step->diagnosis.assessment, finding);
            }
        }
    }
}

} // namespace gpuscope
