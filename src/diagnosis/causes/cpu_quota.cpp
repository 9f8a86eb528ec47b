#include <algorithm>
#include <map>

#include "diagnosis/causes/rule.hpp"

namespace gpuscope::findings {
namespace {

/// Each task of a job has cores of its own.
int most_busy_threads_of_a_task(const std::vector<evidence::Actor>& actors, double seconds) {
    std::map<std::pair<int, std::optional<int>>, int> by_task;
    int most = 0;
    for (const evidence::Actor& actor : actors) {
        if (actor.cpu_seconds >= threshold::quiet_cpu * seconds) {
            most = std::max(most, ++by_task[{actor.identity->key.host, actor.identity->rank}]);
        }
    }
    return most;
}

} // namespace

void cpu_quota(const Case& at, Findings& found) {
    const Load& load = at.evidence.lead;
    const double allowed = load.level(Signal::allowance);
    const auto cpus = at.setting.info.machine.find("cpus");
    const double all = cpus == at.setting.info.machine.end() ? 0 : parse_number<double>(cpus->second).value_or(0);
    const bool stopped = load.level(Signal::throttled) >= threshold::quota_bites;
    // A job that has the whole machine has no quota to raise, and one that uses no GPU keeps none waiting.
    if (load.pinched_seconds < std::max(threshold::notable_wait * load.budget.judged(), threshold::least_seconds) ||
        (!stopped && allowed >= all) || at.setting.counted().empty()) {
        return;
    }
    const int rivals = most_busy_threads_of_a_task(at.evidence.actors, load.seconds);
    const bool queue = stopped || static_cast<double>(rivals) > allowed;
    found.push_back(at.complete(
        {.id = "cpu-quota",
         .severity = Severity::warning,
         .confidence = queue ? Confidence::confirmed : Confidence::likely,
         .title = "The job is short of CPU cores",
         .evidence = phrase::sentences(
             {formatted("It may use {}{} and used {}, while the GPU waited for {}.", phrase::cores(allowed),
                        all > 0 ? formatted(" of the machine's {}", all) : "",
                        phrase::cores(load.level(Signal::job_cpu)), phrase::seconds(load.pinched_seconds)),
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
