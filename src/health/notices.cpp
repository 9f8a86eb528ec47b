#include "health/notices.hpp"

#include "base/text.hpp"
#include "base/units.hpp"
#include "health/faults.hpp"
#include "health/idle.hpp"
#include "model/clock_reasons.hpp"

namespace gpuscope {

std::vector<Notice> notices(const GpuSample& gpu, const Sample& sample) {
    std::vector<Notice> all = health::faults(gpu, sample);
    if (gpu.status == GpuStatus::asleep) {
        all.push_back({"asleep", Severity::info, "asleep",
                       "Asleep to save power, so it is not read. Use --wake to read it anyway.",
                       "It wakes when a program uses it."});
    } else if (is_unreached(gpu)) {
        all.push_back({"stale", Severity::info, "not read",
                       formatted("Stale: {}. This does not mean that the GPU is faulty.", gpu.problem.cause)});
    }
    const auto mask = static_cast<std::uint64_t>(gpu.readings["clock_reasons_mask"].value_or(0));
    if ((mask & power_cap_bit) != 0 && health::slowing_reasons(gpu.readings["clock_reasons_mask"]) == 0 &&
        !health::has_stuck_clock(gpu)) {
        all.push_back({"throttled", Severity::info, "power cap",
                       health::lowered_clocks_text(mask) + " That is normal under heavy load."});
    }
    for (const Process& process : gpu.processes) {
        if (process.identity && health::only_holds_memory(process, gpu) && health::has_mostly_slept(process)) {
            all.push_back({"memory-idle", Severity::warning, "idle process",
                           formatted("{} (PID {}, user {}) holds {} and is idle. It has used a CPU for only {} of the "
                                     "{} since it started.",
                                     process.identity->name, process.pid, process.identity->user,
                                     bytes_text(process.readings["memory_bytes"].value()),
                                     elapsed_text(process.readings["cpu_seconds"].value()),
                                     elapsed_text(process.readings["elapsed_seconds"].value())),
                           "If its owner no longer needs it, ending it frees that memory."});
        }
    }
    if (gpu.memory_shared_with_host) {
        all.push_back(
            {"shared-memory", Severity::info, "host memory",
             gpu.device.vendor == Vendor::amd
                 ? "Memory is shared with the host. It includes what the GPU may borrow from there (GTT)."
                 : "Memory is shared with the host. The used memory shown is the sum over the GPU's processes."});
    }
    if (gpu.processes_unknown == Reason::no_permission && gpu.device.vendor != Vendor::nvidia) {
        all.push_back({"no-process-list", Severity::info, "own PIDs only",
                       "Other users' processes may be missing from the list. Only root can see them all."});
    } else if (gpu.processes_unknown != Reason::none && gpu.status == GpuStatus::ok && gpu.read_at) {
        all.push_back(
            {"no-process-list", Severity::info, "no PID list",
             formatted("The driver does not list all its processes ({}).", reason_text(gpu.processes_unknown))});
    }
    std::vector<std::string> dropped;
    for (const GpuMetric metric : GpuMetric::all()) {
        if (gpu.readings[metric].reason() == Reason::implausible) {
            dropped.emplace_back(metric.info().label);
        }
    }
    if (!dropped.empty()) {
        all.push_back(
            {"implausible", Severity::info, "bad reading",
             formatted("The driver reported impossible values, which were dropped: {}.", join(dropped, ", "))});
    }

    return all;
}

} // namespace gpuscope
