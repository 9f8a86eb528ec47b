#include "diagnosis/conclude.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "diagnosis/causes/rule.hpp"
#include "diagnosis/verdict.hpp"

namespace gpuscope {
namespace {

using evidence::Evidence;
using evidence::Signal;
using evidence::Trace;

/// Time without readings is unknown. A log's first reading stands for time before its start.
void fit(TimeBudget& budget, double seconds) {
    const double total = budget.total();
    if (total > seconds) {
        TimeBudget scaled;
        scaled.add(budget, seconds / total);
        budget = scaled;
    } else {
        budget[Use::unknown] += seconds - total;
    }
}

MemoryUse memory_use(const Trace& trace) {
    const auto known = [](double bytes) { return std::isfinite(bytes) ? Reading(bytes) : Reason::not_recorded; };
    return {known(trace.peak_used_bytes), known(trace.least_free_bytes)};
}

Phase phase_of(std::string name, Stretches stretches, const Setting& setting) {
    const Evidence sum = sum_of(stretches);
    Phase phase{.name = std::move(name),
                .from = std::max(sum.from, setting.info.start.instant),
                .to = sum.to,
                .assessment = assess(sum, setting),
                .utilization_percent = sum.lead[Signal::busy].scaled(100),
                .sm_active_percent = sum.lead[Signal::sm].scaled(100)};
    for (const std::size_t card : setting.counted()) {
        const Reading peak = memory_use(sum.trace(card)).peak_bytes;
        phase.peak_memory_bytes =
            peak.value_or(-1) > phase.peak_memory_bytes.value_or(-1) ? peak : phase.peak_memory_bytes;
    }
    fit(phase.assessment.budget, to_seconds(phase.to - phase.from));
    return phase;
}

/// Neighbours that come to the same verdict are one phase.
std::vector<Stretches> distinct_phases(Stretches work, const Setting& setting) {
    std::vector<Stretches> phases;
    std::pair<Verdict, bool> last;
    for (const Stretches part : cut_into_phases(work)) {
        const Assessment assessment = assess(sum_of(part), setting);
        const std::pair kind(assessment.verdict, assessment.budget[Use::prompt] > assessment.budget.judged());
        if (std::exchange(last, kind) == kind && !phases.empty()) {
            phases.back() = {phases.back().begin(), part.end()};
        } else {
            phases.push_back(part);
        }
    }
    return phases;
}

void add_phases(Diagnosis& diagnosis, const Course& course, const Setting& setting) {
    const std::vector<Stretches> parts = distinct_phases(course.work, setting);
    if (!course.startup.empty()) {
        diagnosis.phases.push_back(phase_of(course.is_vacant_around ? "before" : "start-up", course.startup, setting));
    }
    std::vector<StepDiagnosis> examined;
    for (const Stretches part : parts) {
        Phase phase = phase_of(parts.size() > 1 ? formatted("phase {}", examined.size() + 1) : "work", part, setting);
        phase.name += phase.assessment.budget[Use::prompt] > phase.assessment.budget.judged() ? " (prompt)" : "";
        examined.push_back(conclude_step(sum_of(part), setting, to_seconds(phase.to - phase.from), 0));
        diagnosis.phases.push_back(std::move(phase));
    }
    if (!course.shutdown.empty()) {
        diagnosis.phases.push_back(phase_of(course.is_vacant_around ? "after" : "shut-down", course.shutdown, setting));
    }
    std::vector<std::pair<std::string, const StepDiagnosis*>> unnamed;
    unnamed.reserve(examined.size());
    for (const StepDiagnosis& each : examined) {
        unnamed.emplace_back("", &each);
    }
    adopt_findings(diagnosis, unnamed);
}

std::string beside_text(const TimeBudget& budget, const Course& course, const Setting& setting) {
    const auto is_notable = [&](Use use) {
        return budget[use] >= std::max(threshold::notable_aside_seconds, threshold::notable_aside * budget.total());
    };
    const auto amount = [&](Use use) {
        return formatted("{} ({} of the time)", phrase::seconds(budget[use]),
                         phrase::percent(budget[use] / budget.total()));
    };
    std::vector<std::string> parts;
    if (is_notable(Use::startup)) {
        const TimeBudget own = sum_of(course.startup).lead.budget;
        const Use most = own.largest_wait();
        const std::string_view how = most == Use::cpu_wait       ? ", mostly on the CPU"
                                     : most == Use::storage_wait ? ", mostly waiting for storage"
                                     : most == Use::copying      ? ", mostly copying"
                                                                 : ", mostly asleep";
        parts.push_back(formatted("Start-up took {}{}, and is left out of the verdict.", amount(Use::startup),
                                  own[most] > own[Use::unknown] ? how : ""));
        if (budget[Use::startup] > budget.judged() && setting.info.exit_code == 0) {
            parts.emplace_back("That is more than the work: do more in each run.");
        }
    }
    if (is_notable(Use::prompt) && budget.judged() >= threshold::least_seconds) {
        parts.push_back(
            formatted("It waited at a prompt for {}, which is left out of the verdict.", amount(Use::prompt)));
    }
    return phrase::sentences(std::move(parts));
}

void allow_for_stalls(Diagnosis& diagnosis) {
    for (const Finding& stall : std::vector(diagnosis.findings)) {
        if (stall.id != "stalled") {
            continue;
        }
        doubt(diagnosis.assessment, stall);
        for (GpuDiagnosis& gpu : diagnosis.gpus) {
            if (std::ranges::count(stall.gpus, gpu.device) > 0) {
                doubt(gpu.assessment, stall);
            }
        }
        for (Phase& phase : diagnosis.phases) {
            if (const Instant middle = phase.from + ((phase.to - phase.from) / 2);
                middle > stall.from && middle < stall.to) {
                doubt(phase.assessment, stall);
            }
        }
        // GPUs that hang wait for each other, but no split of the work would help.
        std::erase_if(diagnosis.findings, [&](const Finding& each) {
            return each.id == "imbalance" && each.cost_seconds.value_or(0) <= 2 * stall.cost_seconds.value() &&
                   std::ranges::find_first_of(each.gpus, stall.gpus) != each.gpus.end();
        });
    }
}

} // namespace

void doubt(Assessment& assessment, const Finding& stall) {
    if (assessment.verdict == Verdict::idle || 2 * stall.cost_seconds.value() < assessment.budget.judged()) {
        return;
    }
    assessment.confidence = Confidence::possible;
    if (stall.confidence != Confidence::possible) {
        assessment = {Verdict::unknown, Confidence::possible, "For most of the time the job seems to have hung.",
                      "See the stalled finding.", assessment.budget};
    }
}

StepDiagnosis conclude_step(const Evidence& evidence, const Setting& setting, double seconds, double read_seconds) {
    StepDiagnosis step{assess(evidence, setting), findings::examine_part({setting, evidence})};
    TimeBudget& budget = step.assessment.budget;
    // The readings at its edges were left out, and are taken to be like the rest.
    if (const double total = budget.total(); step.assessment.verdict != Verdict::unknown && total < read_seconds) {
        budget.add(TimeBudget(budget), (read_seconds - total) / total);
    } else if (evidence.lead.seconds < threshold::least_seconds) {
        budget = {};
    }
    fit(budget, seconds);
    findings::rank(step.findings, budget.judged());
    for (std::size_t card = 0; card < setting.cards.size(); ++card) {
        step.memory.push_back(memory_use(evidence.trace(card)));
    }
    return step;
}

void adopt_findings(Diagnosis& run, const std::vector<std::pair<std::string, const StepDiagnosis*>>& steps) {
    const auto weight = [](const Finding& finding, const StepDiagnosis& step) {
        return finding.cost_seconds.value_or(step.assessment.budget.total());
    };
    std::vector<std::pair<double, Finding>> all;
    for (const auto& [name, step] : steps) {
        for (const Finding& finding : step->findings) {
            all.emplace_back(weight(finding, *step), finding).second.step = name;
        }
    }
    std::ranges::stable_sort(all, std::greater(), [](const auto& each) { return each.first; });
    const std::ptrdiff_t own_count = std::ssize(run.findings);
    for (const auto& weighed : all) {
        const double cost = weighed.first;
        const Finding& finding = weighed.second;
        const auto same = std::ranges::find_if(run.findings, [&](const Finding& each) {
            return each.id == finding.id &&
                   (finding.gpus.empty() || std::ranges::find_first_of(each.gpus, finding.gpus) != each.gpus.end());
        });
        if (same == run.findings.end()) {
            run.findings.push_back(finding);
        } else if (same - run.findings.begin() < own_count && same->step.empty() &&
                   2 * cost >= same->cost_seconds.value_or(0) &&
                   (same->cost_seconds.known() ||
                    std::ranges::count(all, finding.id, [](const auto& each) { return each.second.id; }) == 1)) {
            same->step = finding.step;
            same->from = finding.from;
            same->to = finding.to;
        }
    }
    findings::rank(run.findings, run.assessment.budget.judged());
}

Diagnosis conclude(const Dossier& dossier) {
    const Setting& setting = dossier.setting;
    const Course course = find_course(dossier.stretches, setting);
    Evidence whole = course.whole();
    for (std::size_t card = 0; !setting.info.has_job() && whole.gpus.size() > 1 && card < whole.gpus.size(); ++card) {
        whole.gpus[card] = load_after_startup(dossier.stretches, setting, card).value_or(whole.gpus[card]);
    }
    Diagnosis diagnosis{.assessment = assess(whole, setting),
                        .findings =
                            findings::examine_run({setting, whole, course.work, dossier.history, dossier.last_minute}),
                        .frameworks = setting.frameworks_on(setting.counted())};
    fit(diagnosis.assessment.budget, dossier.seconds);
    for (std::size_t place = 0; place < setting.cards.size(); ++place) {
        const evidence::Card& card = setting.cards[place];
        GpuDiagnosis& gpu = diagnosis.gpus.emplace_back(GpuDiagnosis{
            card.device, assess(whole, setting, place), memory_use(whole.trace(place)), whole.trace(place).fullest});
        fit(gpu.assessment.budget, dossier.seconds);
        if (card.counts && card.pool_bytes() > 0) {
            gpu.pool_bytes = card.pool_bytes();
        }
        if (!card.counts && setting.info.has_job()) {
            gpu.assessment = {.evidence = "The job did not use it."};
            fit(gpu.assessment.budget, dossier.seconds);
        }
    }
    diagnosis.beside = beside_text(diagnosis.assessment.budget, course, setting);
    if (dossier.wants_phases && !course.work.empty()) {
        add_phases(diagnosis, course, setting);
    }
    allow_for_stalls(diagnosis);
    findings::rank(diagnosis.findings, diagnosis.assessment.budget.judged());
    return diagnosis;
}

} // namespace gpuscope
