#include "health/idle.hpp"

namespace gpuscope::health {

bool only_holds_memory(const Process& process, const GpuSample& gpu) {
    // Enough to matter to a job that is short of memory.
    constexpr double much = 0.1;
    const Reading own = process.readings["utilization_percent"];
    // Utilisation reads 0% for very short kernels, but the SM counters see them.
    const bool gpu_rests =
        gpu.readings["utilization_percent"] == 0.0 && gpu.readings["sm_active_percent"].value_or(0) < 1;
    const bool others_work = own == 0.0 && gpu.processes.size() > 1 && !process.mps_client;
    return !process.graphics && !gpu.device.integrated && (gpu_rests || others_work) &&
           process.readings["memory_bytes"].value_or(0) >=
               much * gpu.readings["memory_total_bytes"].value_or(most_bytes);
}

bool has_mostly_slept(const Process& process) {
    const double life = process.readings["elapsed_seconds"].value_or(0);
    const double worked = process.readings["cpu_seconds"].value_or(life);
    return life - worked >= long_idle_seconds && worked < idle_cores * life &&
           process.readings["cpu_percent"].value_or(0) < 100 * idle_cores;
}

} // namespace gpuscope::health
