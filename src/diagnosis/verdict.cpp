#include "diagnosis/verdict.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.hpp"
#include "diagnosis/phrases.hpp"
#include "diagnosis/thresholds.hpp"
#include "diagnosis/verdict_rule.hpp"

namespace gpuscope {
namespace {

using evidence::Evidence;
using evidence::Load;
using evidence::Signal;
using phrase::percent;
using enum Confidence;

Assessment unknown(std::string grounds, std::string settle) {
    return {Verdict::unknown, possible, std::move(grounds), std::move(settle)};
}

/// Why there can be no verdict, if so.
std::optional<Assessment> dismiss(const Hearing& hearing) {
    const Load& load = hearing.load;
    const Setting& setting = hearing.setting;
    const TimeBudget& budget = load.budget;
    const bool too_short = load.seconds_known(Signal::busy) < threshold::least_seconds ||
                           std::round(load.readings) < threshold::least_readings;
    if (too_short && budget[Use::vacant] > budget.judged()) {
        return Assessment{Verdict::idle, budget[Use::vacant] >= threshold::sustained_seconds ? confirmed : possible,
                          "No program was on the GPU.", ""};
    }
    if (too_short && budget[Use::prompt] > budget.judged()) {
        return Assessment{Verdict::idle, likely, "It waited at a prompt.", "It holds its GPU memory meanwhile."};
    }
    if (std::ranges::none_of(setting.cards, &evidence::Card::has_readings)) {
        return unknown("There are no GPU readings.", "`gpuscope doctor` says why a GPU is not seen.");
    }
    if (load.seconds >= threshold::least_seconds && !load[Signal::busy].known()) {
        if (std::ranges::any_of(hearing.team, [&](std::size_t card) { return setting.cards[card].mig; })) {
            return unknown("Under MIG the driver gives no utilisation.", "Run the job on a whole GPU once.");
        }
        return unknown("The GPU's utilisation could not be read.", setting.info.subject == Subject::log
                                                                       ? "Log `utilization.gpu` too."
                                                                       : "`gpuscope doctor` says why.");
    }
    if (too_short) {
        return unknown("It is too short to judge: that takes a second, and three readings of its own.",
                       setting.live ? "Wait a moment."
                                    : "Let it run for some seconds at a time, or record with a shorter --interval.");
    }
    return std::nullopt;
}

Assessment judge_shared(const Hearing& hearing) {
    const Load& load = hearing.load;
    const std::string grounds = formatted("The job had the GPU for {} of the time, and others for {}.",
                                          percent(load.own_share()), percent(load.level(Signal::strangers)));
    if (load.level(Signal::busy) + load.level(Signal::strangers) >= threshold::full &&
        load.level(Signal::busy) >= threshold::warm) {
        return {Verdict::gpu_busy, possible, grounds, "Run it on a GPU of its own."};
    }
    return unknown(grounds + " What it would do alone cannot be seen.", "Run it on a GPU of its own.");
}

Assessment judge(const Hearing& hearing) {
    const Load& load = hearing.load;
    const TimeBudget& budget = load.budget;
    const double wait = budget.share(budget.largest_wait());
    if (load.level(Signal::strangers) >= std::max(wait, threshold::notable_wait) &&
        load.level(Signal::busy) >= threshold::wants_gpu) {
        return judge_shared(hearing);
    }
    if (take_turns(hearing.evidence, hearing.setting, hearing.team)) {
        return hearing.rule(Verdict::gpu_busy, possible,
                            "Together the GPUs were busy for one GPU's time, as when each waits for the one before.",
                            Topic::use_all_gpus);
    }
    const double working = budget.share(Use::working);
    const bool launches = load.launching_seconds >= threshold::notable_wait * budget.judged();
    const bool waits_are_small = std::max(wait, budget.share(Use::unknown)) < threshold::notable_wait;
    return (working >= threshold::mostly_working && !launches) || (waits_are_small && working >= threshold::loaded)
               ? judge_kernels(hearing)
               : judge_waits(hearing);
}

Assessment hear(const Hearing& hearing) {
    const Load& load = hearing.load;
    std::optional<Assessment> assessment = dismiss(hearing);
    if (!assessment) {
        assessment = judge(hearing);
        const bool unmeasured_strangers = 2 * load.seconds_known(Signal::strangers) < load.seconds_known(Signal::busy);
        if (load.readings < threshold::sure_readings || unmeasured_strangers ||
            load.level(Signal::strangers) >= threshold::stranger_load) {
            assessment->confidence = possible;
        }
    }
    assessment->budget = load.budget;
    return *assessment;
}

/// GPUs that have nothing to do with each other: the verdict that holds for most of their time.
Assessment assess_machine(const Evidence& evidence, const Setting& setting) {
    struct Vote {
        Assessment assessment;
        std::vector<std::size_t> cards;
        double seconds = 0;
    };
    std::map<Verdict, Vote> votes;
    const std::vector<std::size_t> cards = setting.counted();
    const auto in_use = [&](std::size_t card) { return evidence.gpu(card)[Signal::busy].known(); };
    const bool any_in_use = std::ranges::any_of(cards, in_use);
    for (const std::size_t card : cards) {
        if (in_use(card) || !any_in_use) {
            const Assessment own = assess(evidence, setting, card);
            Vote& vote = votes.try_emplace(own.verdict, Vote{own}).first->second;
            vote.cards.push_back(card);
            // A context that sleeps should not outvote a job.
            vote.seconds += own.budget.judged() * (own.verdict == Verdict::idle ? threshold::active : 1);
        }
    }
    if (votes.empty()) {
        return hear({evidence.lead, evidence, setting, {}});
    }
    const Vote& most =
        std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second.seconds; })->second;
    Assessment assessment = most.assessment;
    if (cards.size() > 1 && any_in_use) {
        assessment.evidence = formatted("On {}: {}", phrase::gpus(setting, {most.cards.front()}), assessment.evidence);
    }
    if (votes.size() > 1) {
        std::vector<std::string> all;
        all.reserve(votes.size());
        for (const auto& [verdict, vote] : votes) {
            all.push_back(formatted("{} on {}", verdict_id(verdict), phrase::gpus(setting, vote.cards)));
        }
        assessment.confidence = possible;
        assessment.evidence += formatted(" The GPUs differ: {}.", join(all, "; "));
    }
    return assessment;
}

} // namespace

bool take_turns(const Evidence& evidence, const Setting& setting, const std::vector<std::size_t>& team) {
    std::vector<std::size_t> working;
    double sum = 0;
    double most = 0;
    for (const std::size_t card : team) {
        if (const double busy = evidence.gpu(card).level(Signal::busy); busy >= threshold::wants_gpu) {
            working.push_back(card);
            sum += busy;
            most = std::max(most, busy);
        }
    }
    return working.size() > 1 && most < threshold::mostly_working && std::abs(sum - 1) <= threshold::turn_margin &&
           setting.share_a_process(working);
}

Assessment assess(const Evidence& evidence, const Setting& setting) {
    return setting.info.has_job() ? hear({evidence.lead, evidence, setting, setting.counted()})
                                  : assess_machine(evidence, setting);
}

Assessment assess(const Evidence& evidence, const Setting& setting, std::size_t card) {
    return hear({evidence.gpu(card), evidence, setting, setting.team_of(card)});
}

} // namespace gpuscope
