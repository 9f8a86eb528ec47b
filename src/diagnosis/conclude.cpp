#include "diagnosis/conclude.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/lists.hpp"
#include "diagnosis/assessment.hpp"
#include "diagnosis/causes/cause.hpp"

namespace gpuscope {
namespace {

MemoryUse memory_use(const evidence::Counts& counts) {
    const auto known = [](double bytes) { return std::isfinite(bytes) ? Reading(bytes) : Reason::not_recorded; };
    return {known(counts.peak_used_bytes), known(counts.least_free_bytes)};
}

/// Time that is set aside is mentioned if there is a good deal of it.
Facts aside_facts(const Setting& setting, const RunEvidence& run, const Ledger& ledger) {
    const auto if_notable = [&](Use use) {
        const bool is_notable =
            ledger[use] >= std::max(threshold::lasting_seconds, threshold::notable_cost * ledger.total());
        return is_notable ? Reading(ledger[use]) : Reading();
    };
    const Ledger startup = sum_of(run.parts.startup).lead.ledger;
    const Use most = startup[startup.largest_wait()] > startup[Use::unknown] ? startup.largest_wait() : Use::unknown;
    Facts facts;
    facts.number("startup_seconds", if_notable(Use::startup))
        .number("startup_percent", percent_of(ledger[Use::startup], ledger.total()))
        .flag("on_cpu", most == Use::cpu_wait)
        .flag("on_storage", most == Use::storage_wait)
        .flag("on_copies", most == Use::copying)
        .flag("asleep", most == Use::nothing)
        .flag("outlasts_work", ledger[Use::startup] > ledger.judged() && setting.info.exit_code == 0)
        .flag("serves", ledger.largest(Use::prompt) == Category::requests)
        .number("prompt_seconds", ledger.judged() >= threshold::least_seconds ? if_notable(Use::prompt) : Reading());
    return facts;
}

/// A finding that is a cause. It may name a thousand GPUs, whose assessments all share this one copy.
struct SharedCause {
    std::shared_ptr<const Finding> finding;
    std::set<int> gpus; ///< their Device::index
};

std::vector<SharedCause> causes_among(const std::vector<Finding>& findings) {
    std::vector<SharedCause> causes;
    for (const Finding& finding : findings) {
        if (finding.is_cause()) {
            const std::vector<int> gpus = transformed(finding.gpus, &Device::index);
            causes.push_back({std::make_shared<const Finding>(finding), {gpus.begin(), gpus.end()}});
        }
    }
    return causes;
}

/// With a `gpu`, only of the causes that concern it.
void name_main_cause(Assessment& assessment, const std::vector<SharedCause>& causes, const Device* gpu = nullptr) {
    const auto first = std::ranges::find_if(causes, [&](const SharedCause& each) {
        return (each.finding->id != "stalled" || assessment.category == Category::hang) &&
               (gpu == nullptr || each.gpus.contains(gpu->index) ||
                (each.gpus.empty() && assessment.ledger.judged() > assessment.ledger[Category::gap]));
    });
    // Causes that are small beside a wait which none explains are not the answer to the verdict.
    double explained = 0;
    for (const SharedCause& each : causes) {
        explained += each.finding->cost_seconds.value();
    }
    const bool are_minor = !is_healthy(assessment.verdict) && 4 * explained < assessment.gain_seconds().value_or(0);
    assessment.main_cause = first == causes.end() || are_minor ? nullptr : first->finding;
    for (Hotspot& hotspot : assessment.hotspots) {
        const auto explains = [&](const SharedCause& each) { return each.finding->explains(hotspot.place); };
        const auto cause = std::ranges::find_if(causes, explains);
        hotspot.cause = cause == causes.end() ? "" : cause->finding->id;
    }
}

void name_main_causes(Diagnosis& run) {
    const std::vector<SharedCause> causes = causes_among(run.findings);
    name_main_cause(run.assessment, causes);
    for (GpuDiagnosis& gpu : run.gpus) {
        name_main_cause(gpu.assessment, causes, &gpu.device);
    }
}

/// The work ends where the job stalls for good, so that no cause of slowness is drawn from the time after that.
RunParts parts_around(const std::vector<Stall>& stalls, Stretches all, const Setting& setting) {
    if (stalls.empty() || stalls.back().went_on || !stalls.back().is_sure) {
        return find_parts(all, setting);
    }
    const auto stalled = std::ranges::find_if(all, [&](const evidence::Evidence& stretch) {
        return stretch.from + ((stretch.to - stretch.from) / 2) > stalls.back().from;
    });
    const RunParts before = find_parts({all.begin(), stalled}, setting);
    return {before.startup, {all.begin() + std::ssize(before.startup), stalled}, {stalled, all.end()}};
}

} // namespace

RunEvidence::RunEvidence(const Setting& setting, Stretches stretches, Stretches earlier_too, double seconds,
                         std::optional<std::vector<Stall>> known_stalls)
    : parts(parts_around(known_stalls.value_or(std::vector<Stall>()), stretches, setting)), history(earlier_too),
      whole{parts.whole(), seconds} {
    evidence::Evidence& polled = whole.polled;
    for (std::size_t card = 0; !setting.info.has_job() && polled.gpus.size() > 1 && card < polled.gpus.size(); ++card) {
        polled.gpus[card] = load_after_startup(stretches, setting, card).value_or(polled.gpus[card]);
    }
    stalls = known_stalls ? std::move(*known_stalls) : find_stalls(setting, history, polled.from);
    whole.stalls = stalls_in(std::array{std::pair(polled.from, polled.to)});
}

std::vector<std::pair<const Stall*, double>>
RunEvidence::stalls_in(std::span<const std::pair<Instant, Instant>> spans) const {
    std::vector<std::pair<const Stall*, double>> found;
    for (const Stall& stall : stalls) {
        Duration overlap{};
        for (const auto& [start, end] : spans) {
            overlap +=
                end > stall.from && start < stall.to ? std::min(end, stall.to) - std::max(start, stall.from) : 0s;
        }
        if (overlap > 0s) {
            found.emplace_back(&stall, to_seconds(overlap));
        }
    }
    return found;
}

StepDiagnosis conclude_part(const Setting& setting, const Period& period) {
    const Account account = draw_up_account(setting, period);
    StepDiagnosis part{assess(setting, period, account)};
    part.findings = causes::find({setting, period, account, part.assessment});
    // A step's readings cannot be cut where it stalled.
    std::erase_if(part.findings, [&](const Finding& each) {
        return each.cost_seconds.known() && part.assessment.ledger.share(Category::hang) >= threshold::notable_wait;
    });
    name_main_cause(part.assessment, causes_among(part.findings));
    for (std::size_t card = 0; card < setting.cards.size(); ++card) {
        part.memory.push_back(memory_use(period.polled.counts_of(card)));
    }
    return part;
}

void adopt_findings(Diagnosis& run, const std::vector<std::pair<std::string, const StepDiagnosis*>>& steps) {
    const auto weight = [](const Finding& finding, const StepDiagnosis& step) {
        return finding.cost_seconds.value_or(step.assessment.ledger.total());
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
    causes::rank(run.findings, run.assessment.ledger.judged());
    name_main_causes(run);
}

Diagnosis conclude(const Setting& setting, const RunEvidence& run) {
    const Account account = draw_up_account(setting, run.whole);
    Diagnosis diagnosis{.assessment = assess(setting, run.whole, account),
                        .frameworks = setting.frameworks_on(setting.counted())};
    diagnosis.findings = causes::find({setting, run.whole, account, diagnosis.assessment, &run});
    diagnosis.aside = aside_facts(setting, run, diagnosis.assessment.ledger);
    for (std::size_t place = 0; place < setting.cards.size(); ++place) {
        const evidence::Card& card = setting.cards[place];
        const evidence::Counts& counts = run.whole.polled.counts_of(place);
        diagnosis.gpus.push_back(
            {card.device, assess(setting, run.whole, account, place), memory_use(counts), counts.fullest,
             card.counts && card.pool_bytes() > 0 ? Reading(card.pool_bytes()) : Reason::not_recorded, counts.last});
    }
    name_main_causes(diagnosis);
    return diagnosis;
}

} // namespace gpuscope
