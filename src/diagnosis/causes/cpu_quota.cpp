#include <algorithm>
#include <map>

#include "diagnosis/causes/cause.hpp"
#include "diagnosis/polling/estimator.hpp"

namespace gpuscope::causes {
namespace {

/// Each task of a job has cores of its own.
int most_busy_threads_of_a_task(const std::vector<evidence::ThreadUse>& threads, double seconds) {
    std::map<std::pair<int, std::optional<int>>, int> by_task;
    int most = 0;
    for (const evidence::ThreadUse& use : threads) {
        if (use.cpu_seconds >= threshold::quiet_cpu * seconds) {
            most = std::max(most, ++by_task[{use.identity->key.host, use.identity->rank}]);
        }
    }
    return most;
}

void find_cpu_quota(Case& at) {
    const Load& load = at.polled().lead;
    const double allowed = load.level(Signal::allowance);
    const double waited = at.ledger()[Category::own_cores];
    const bool stopped = load.level(Signal::throttled) >= evidence::often_throttled;
    // A job that has the whole machine has no quota to raise, and one that uses no GPU keeps none waiting.
    if (waited < std::max(threshold::notable_wait * at.ledger().judged(), threshold::least_seconds) ||
        (!stopped && allowed >= at.setting.cpu_count()) || at.setting.counted().empty()) {
        return;
    }
    const double threads = most_busy_threads_of_a_task(at.polled().threads, load.seconds);
    Finding& finding = at.raise("", warning, stopped || threads > allowed ? confirmed : likely, at.setting.counted(),
                                Remedy::more_cores);
    finding.facts.number("allowed_cores", allowed)
        .number("used_cores", load[Signal::job_cpu])
        .number("machine_cores", at.setting.cpu_count() > 0 ? Reading(at.setting.cpu_count()) : Reading())
        .number("throttled_percent", load[Signal::throttled].scaled(100))
        .flag("stopped", stopped)
        .number("busy_threads", threads > allowed ? Reading(threads) : Reading());
    finding.cost_seconds = waited;
}

const Cause cpu_quota("cpu-quota", Cause::any_period, find_cpu_quota);

} // namespace
} // namespace gpuscope::causes
