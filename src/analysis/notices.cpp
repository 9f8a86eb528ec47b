#include "analysis/notices.hpp"

#include <algorithm>
#include <ranges>

#include "model/clock_reasons.hpp"
#include "model/text.hpp"

namespace gpuscope {
namespace {

/// An idle card lowers its PCIe link to save power, so the link is judged only above this.
constexpr double loaded_percent = 50;
/// How long an Xid stays on its GPU's row. The list of events keeps it after that.
constexpr Duration xid_prominence = 10min;

void add_status(std::vector<Notice>& all, const GpuSample& gpu, const Sample& sample) {
    if (gpu.status == GpuStatus::lost) {
        all.push_back({"lost", Severity::critical, "lost", formatted("Lost: {}.", gpu.problem.cause)});
    } else if (gpu.status == GpuStatus::stale) {
        const auto seconds = (sample.time - gpu.silent_since) / 1s;
        all.push_back({"stale", Severity::critical, formatted("stale {} s", seconds),
                       formatted("Stale: the driver has not answered for {} s.", seconds)});
    } else if (gpu.status == GpuStatus::asleep) {
        all.push_back(
            {"asleep", Severity::info, "asleep", "Asleep to save power, and left so. --wake reads it anyway."});
    }
}

void add_errors(std::vector<Notice>& all, const GpuSample& gpu, const Sample& sample) {
    for (const Event& event : std::views::reverse(sample.events)) {
        if (event.kind == EventKind::xid && event.gpu_index == gpu.device.index &&
            sample.time - event.time < xid_prominence) {
            all.push_back({"xid", Severity::critical, formatted("Xid {}", event.xid), event_text(event) + "."});
            break;
        }
    }
    if (const double errors = gpu.readings["ecc_uncorrected_errors"].value_or(0); errors > 0) {
        all.push_back({"ecc", Severity::critical, "ECC errors",
                       formatted("Uncorrected memory errors since the driver was loaded: {:.0f}.", errors)});
    }
}

void add_repairs(std::vector<Notice>& all, const GpuSample& gpu) {
    if (gpu.properties && gpu.properties->remapping_failed.value_or(0) > 0) {
        all.push_back(
            {"bad-memory", Severity::critical, "bad memory", "Bad memory could not be replaced by spare rows."});
    } else if (gpu.properties && gpu.properties->repair_pending.value_or(0) > 0) {
        all.push_back({"bad-memory", Severity::warning, "needs reset", "Bad memory waits for a reset to be replaced."});
    }
}

void add_clocks(std::vector<Notice>& all, const GpuSample& gpu) {
    const auto mask = static_cast<std::uint64_t>(gpu.readings["clock_reasons_mask"].value_or(0));
    for (const ClockReason& reason : clock_reasons) {
        if ((mask & reason.bit) != 0 && (reason.alarming || reason.id == "power_cap")) {
            all.push_back({"throttled", reason.alarming ? Severity::warning : Severity::info, std::string(reason.text),
                           formatted("Clocks are held down by: {}.{}", clock_reasons_text(mask),
                                     reason.alarming ? "" : " That is normal under heavy load.")});
            break;
        }
    }
}

void add_link(std::vector<Notice>& all, const GpuSample& gpu) {
    const Reading generation = gpu.readings["pcie_generation"];
    const Reading width = gpu.readings["pcie_width_lanes"];
    if (!gpu.properties || !generation.known() || !width.known() ||
        gpu.readings["utilization_percent"].value_or(0) < loaded_percent) {
        return;
    }
    const double most_generation = gpu.properties->max_pcie_generation.value_or(generation.value());
    const double most_width = gpu.properties->max_pcie_width_lanes.value_or(width.value());
    if (generation.value() < most_generation || width.value() < most_width) {
        const std::string link = formatted("Gen{} x{}", generation.value(), width.value());
        all.push_back({"pcie-degraded", Severity::warning, "PCIe " + link,
                       formatted("Under load the PCIe link runs at {}, of a possible Gen{} x{}.", link, most_generation,
                                 most_width)});
    }
}

} // namespace

std::vector<Notice> notices(const GpuSample& gpu, const Sample& sample) {
    std::vector<Notice> all;
    add_status(all, gpu, sample);
    add_errors(all, gpu, sample);
    add_repairs(all, gpu);
    add_clocks(all, gpu);
    add_link(all, gpu);
    if (gpu.memory_shared_with_host) {
        all.push_back({"shared-memory", Severity::info, "host memory",
                       "Memory is shared with the host: the figure is the sum of the GPU's processes."});
    }
    if (gpu.processes_unknown != Reason::none && gpu.status == GpuStatus::ok && gpu.read_at) {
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
        all.push_back({"implausible", Severity::info, "bad reading",
                       formatted("The driver gave impossible values, which were dropped: {}.", join(dropped, ", "))});
    }
    std::ranges::stable_sort(all, std::greater(), &Notice::severity);
    return all;
}

} // namespace gpuscope
