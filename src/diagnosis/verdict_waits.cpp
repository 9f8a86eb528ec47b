#include <algorithm>

#include "base/text.hpp"
#include "diagnosis/ledger/budget.hpp"
#include "diagnosis/phrases.hpp"
#include "diagnosis/thresholds.hpp"
#include "diagnosis/verdict_rule.hpp"

namespace gpuscope {
namespace {

using evidence::Load;
using evidence::Signal;
using phrase::percent;
using phrase::sentences;
using enum Confidence;

std::string worked(const Hearing& hearing) {
    const double share = hearing.load.activity() > 0 ? hearing.load.level(Signal::busy) : 0;
    if (hearing.team.empty()) {
        return "No GPU was used.";
    }
    if (share > 0) {
        return formatted("The GPU was busy {} of the time.", percent(share));
    }
    return hearing.load.level(Signal::strangers) >= threshold::active ? "The GPU worked only for other programs."
                                                                      : "The GPU did nothing.";
}

double cores_used(const Load& load) {
    return load[Signal::job_cpu].value_or(load.level(Signal::driver_cpu) + load.level(Signal::helper_cpu));
}

std::string cpu_use(const Hearing& hearing) {
    const Load& load = hearing.load;
    if (!hearing.setting.info.has_job()) {
        const double children = load.level(Signal::helper_cpu);
        return formatted("Its processes used {}{}.", phrase::cores(load.level(Signal::driver_cpu)),
                         children >= threshold::quiet_cpu ? ", and their children " + phrase::cores(children) : "");
    }
    const std::string users = phrase::cpu_users(hearing.evidence.actors, load.seconds);
    if (hearing.setting.info.team) { // The load is that of one GPU, and the users are everyone's.
        return formatted("The GPU's tasks used {}.{}", phrase::cores(cores_used(load)),
                         users.empty() ? "" : formatted(" In the whole job: {}.", users));
    }
    return formatted("The job used {}{}.", phrase::cores(cores_used(load)), users.empty() ? "" : ": " + users);
}

Assessment judge_copies(const Hearing& hearing, Confidence confidence) {
    const Load& load = hearing.load;
    const TimeBudget& budget = load.budget;
    const double link = std::min(load.level(Signal::link) / threshold::link_efficiency, 1.0);
    const bool staged = 2 * load.staging_seconds >= budget[Use::copying];
    const bool paged = 2 * load.paging_seconds >= budget[Use::copying];
    const std::string grounds =
        formatted("{} took {} of the time, and kernels {}. PCIe carried {} to the GPU and {} from it{}.",
                  paged ? "Paging of managed memory" : "Copies", percent(budget.share(Use::copying)),
                  percent(budget.share(Use::working)), phrase::rate(load.level(Signal::pcie_in)),
                  phrase::rate(load.level(Signal::pcie_out)),
                  load[Signal::link].known() ? formatted(", {} of what the link can", percent(link)) : "");
    // Without GPM, traffic is seen for 20 ms now and then.
    confidence = load[Signal::sm].known() ? confidence : possible;
    confidence = staged ? std::min(confidence, evidence::staging_confidence(load)) : confidence;
    const auto [less, more] = std::minmax({load.level(Signal::pcie_in), load.level(Signal::pcie_out)});
    if (!paged && !staged && hearing.team.size() > 1 && less >= threshold::both_ways * more) {
        return hearing.rule(Verdict::communication, possible, grounds, Topic::communication);
    }
    const Topic topic = link >= threshold::full && budget.share(Use::working) < threshold::notable_cost
                            ? Topic::full_link
                            : Topic::transfer;
    return hearing.rule(Verdict::transfer, confidence, grounds, paged ? Topic::less_memory : topic);
}

Assessment judge_launches(const Hearing& hearing, Confidence confidence) {
    const Load& load = hearing.load;
    const Reading fill = load.while_busy(Signal::sm);
    const std::string grounds =
        sentences({formatted("The GPU was busy {} of the time, {}.", percent(load.level(Signal::busy)),
                             fill.known() ? formatted("and then on {} of its SMs", percent(fill.value()))
                                          : "at the power of an idle card"),
                   cpu_use(hearing),
                   load[Signal::in_driver].known()
                       ? formatted("{} of its samples were in the CUDA driver.", percent(load.level(Signal::in_driver)))
                       : "",
                   hearing.setting.variable("CUDA_LAUNCH_BLOCKING") == "1"
                       ? "CUDA_LAUNCH_BLOCKING=1 is set, which makes each launch wait for its kernel."
                       : ""});
    return hearing.rule(Verdict::launch, fill.known() ? confidence : possible, grounds, Topic::launch);
}

Assessment judge_cpu(const Hearing& hearing, Confidence confidence) {
    const Load& load = hearing.load;
    const bool workers = load.level(Signal::helper_cpu) > load.level(Signal::driver_cpu);
    const bool may_launch =
        !workers && !load[Signal::sm].known() && load.level(Signal::busy) >= threshold::least_launch_busy;
    Topic topic = workers ? Topic::cpu_workers : Topic::cpu_work;
    if (hearing.team.empty()) {
        topic = Topic::use_a_gpu;
    } else if (workers && 2 * load.pinched_seconds >= load.budget[Use::cpu_wait]) {
        topic = Topic::cpu_bound_workers;
    }
    const bool stores = load.level(Signal::disk) >= threshold::heavy_disk_traffic;
    Assessment assessment = hearing.rule(
        Verdict::host_cpu, confidence,
        sentences(
            {worked(hearing), cpu_use(hearing),
             stores ? formatted("It also moved {} to or from storage.", phrase::rate(load.level(Signal::disk))) : "",
             may_launch ? "That may be the launching of small kernels: there are no SM counters to tell." : ""}),
        topic);
    assessment.advice = sentences(
        {assessment.advice, stores ? "If it is saving or loading, do that less often, or in the background." : "",
         may_launch ? "If it is launches, use larger batches, compilation or CUDA graphs." : ""});
    return assessment;
}

Assessment judge_storage(const Hearing& hearing, Confidence confidence) {
    const Load& load = hearing.load;
    const bool seen = std::max(load.level(Signal::blocked), load.level(Signal::io_pressure)) >= threshold::seen_blocked;
    const std::string traffic = load.level(Signal::disk) >= threshold::some_disk_traffic
                                    ? ", and it moved " + phrase::rate(load.level(Signal::disk)) + " to or from storage"
                                    : "";
    return hearing.rule(Verdict::host_io, seen ? confidence : possible,
                        formatted("{} On average {:.1f} of the job's threads were blocked{}, while it used {}.",
                                  worked(hearing), load.level(Signal::blocked), traffic,
                                  phrase::cores(cores_used(load))),
                        Topic::storage);
}

Assessment judge_sleep(const Hearing& hearing, Confidence confidence) {
    const Load& load = hearing.load;
    const TimeBudget& budget = load.budget;
    if (budget.share(Use::working) + budget.share(Use::copying) < threshold::active / 2) {
        if (budget.share(Use::cpu_wait) >= threshold::notable_wait) {
            return judge_cpu(hearing, possible);
        }
        return {
            Verdict::idle, confidence,
            formatted("{} The job used {}, and did not wait for storage.", worked(hearing),
                      phrase::cores(cores_used(load))),
            hearing.setting.info.exit_code
                ? "If it should have been working, see what it waited for."
                : "If it should be working, see what it waits for. If it is done, end it: it may be holding a GPU that "
                  "others need."};
    }
    // Its CPU time is taken for spinning while the GPU worked. With blocking waits it was work in the gaps.
    const bool may_work = !load[Signal::in_driver].known() &&
                          load.level(Signal::driver_cpu) >= threshold::loaded * budget.share(Use::nothing);
    return hearing.rule(Verdict::host_wait, may_work ? possible : confidence,
                        formatted("{} For {} the job neither computed nor waited for storage; it used {} in all.",
                                  worked(hearing), percent(budget.share(Use::nothing)),
                                  phrase::cores(cores_used(load))),
                        Topic::sleep);
}

/// The GPU waits, and nothing is known of the host.
Assessment judge_blind(const Hearing& hearing) {
    const std::string settle =
        "`gpuscope run -- COMMAND` or `gpuscope record --pid PID` follows the job's threads, which tells.";
    if (hearing.load.level(Signal::busy) < threshold::active) {
        return {Verdict::idle, possible, "The GPU was busy under 1% of the time. What its processes did is not known.",
                settle};
    }
    return {Verdict::unknown, possible, worked(hearing) + " What it waited for in between is not known.", settle};
}

} // namespace

Assessment judge_waits(const Hearing& hearing) {
    const Load& load = hearing.load;
    const TimeBudget& budget = load.budget;
    const Use largest = budget.largest_wait();
    if (budget[Use::unknown] > budget[largest]) {
        return judge_blind(hearing);
    }
    const bool leads = std::ranges::all_of(
        std::array{Use::copying, Use::cpu_wait, Use::storage_wait, Use::nothing, Use::unknown},
        [&](Use other) { return other == largest || budget[largest] >= threshold::clear_lead * budget[other]; });
    const Confidence confidence = leads ? likely : possible;
    switch (largest) {
    case Use::copying:
        return judge_copies(hearing, confidence);
    case Use::cpu_wait:
        return 2 * load.launching_seconds >= budget[Use::cpu_wait] ? judge_launches(hearing, confidence)
                                                                   : judge_cpu(hearing, confidence);
    case Use::storage_wait:
        return judge_storage(hearing, confidence);
    default:
        return judge_sleep(hearing, confidence);
    }
}

} // namespace gpuscope
