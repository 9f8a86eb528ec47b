#include "model/sample_changes.hpp"

#include <algorithm>
#include <tuple>

namespace gpuscope {

bool differ_only_in_readings(const Sample& one, const Sample& other) {
    const auto of_process = [](const Process& each) {
        return std::tie(each.pid, each.compute, each.graphics, each.mps_client, each.slice, each.owner, each.identity);
    };
    const auto of_gpu = [](const GpuSample& each) {
        return std::tie(each.device, each.status, each.problem, each.processes_unknown, each.xids_unknown, each.mig,
                        each.slices, each.memory_shared_with_host, each.energy_estimated, each.properties);
    };
    const auto gpus_alike = [&](const GpuSample& first, const GpuSample& second) {
        return of_gpu(first) == of_gpu(second) && first.dropped_readings == second.dropped_readings &&
               (first.status != GpuStatus::stale || first.silent_since == second.silent_since) &&
               first.earlier_utilization.empty() && second.earlier_utilization.empty() && !first.memory_spike &&
               !second.memory_spike &&
               std::ranges::equal(first.processes, second.processes, {}, of_process, of_process);
    };
    return one.failure == other.failure && one.cuda == other.cuda && one.driver.version == other.driver.version &&
           one.events == other.events && std::ranges::equal(one.gpus, other.gpus, gpus_alike);
}

} // namespace gpuscope
