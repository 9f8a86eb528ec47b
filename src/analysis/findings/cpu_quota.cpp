#include <algorithm>

#include "analysis/findings/rule.hpp"

namespace gpuscope::findings {

void cpu_quota(const Case& at, Findings& found) {
    const Load& load = at.evidence.lead;
    const double allowed = load.level(Signal::allowance);
    const auto cpus = at.setting.info.machine.find("cpus");
    const std::optional<double> all =
        cpus == at.setting.info.machine.end() ? std::nullopt : parse_number<double>(cpus->second);
    const bool stopped = load.level(Signal::throttled) >= threshold::quota_bites;
    // A job that has the whole machine has no quota to raise, and one that uses no GPU keeps none waiting.
    if (load.pinched_seconds < std::max(threshold::notable_wait * load.budget.judged(), threshold::least_seconds) ||
        (!stopped && allowed >= all.value_or(allowed)) || at.setting.counted().empty()) {
        return;
    }
    const auto rivals = std::ranges::count_if(at.evidence.actors, [&](const evidence::Actor& actor) {
        return actor.cpu_seconds >= threshold::quiet_cpu * load.seconds;
    });
    const bool queue = stopped || static_cast<double>(rivals) > allowed;
    found.push_back(at.complete(
        {.id = "cpu-quota",
         .severity = Severity::warning,
         .confidence = queue ? Confidence::confirmed : Confidence::likely,
         .title = "The job is short of CPU cores",
         .evidence = phrase::sentences(
             {formatted("It may use {}{} and used {}, while the GPU waited for {}.", phrase::cores(allowed),
                        all ? formatted(" of the machine's {}", *all) : "", phrase::cores(load.level(Signal::job_cpu)),
                        phrase::seconds(load.pinched_seconds)),
              stopped ? formatted("Its quota stopped it in {} of the scheduler's periods.",
                                  phrase::percent(load.level(Signal::throttled)))
                      : "",
              static_cast<double>(rivals) > allowed ? formatted("{} busy threads shared that.", rivals) : ""}),
         .figures = {{"allowed_cores", allowed},
                     {"used_cores", load[Signal::job_cpu]},
                     {"throttled_percent", load[Signal::throttled].scaled(100)}},
         .cost_seconds = load.pinched_seconds},
        at.setting.counted(), Topic::more_cpus));
}

} // namespace gpuscope::findings
