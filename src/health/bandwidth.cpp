#include "health/bandwidth.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "health/doctor.hpp"
#include "health/link.hpp"
#include "health/pick.hpp"

namespace gpuscope {
namespace {

/// A speed below this share of the expected one is low. Healthy machines differ by a fifth, and the next slower link
/// gives half.
constexpr double low_share = 0.7;
/// In a smaller copy, the time to start it distorts the speed.
constexpr double least_judged_bytes = 16 * mebibyte;
/// An old driver counts its own reserve as used memory, which stays below this share.
constexpr double most_reserved_share = 0.05;

/// Places in `copy_kinds`.
struct Pair {
    std::size_t to_gpu;
    std::size_t from_gpu;
};
constexpr Pair pinned{0, 1};
constexpr Pair pageable{2, 3};

/// Why a GPU counts as in use; empty if it is free.
std::string use_of(const GpuSample& gpu) {
    if (!gpu.processes.empty()) {
        const Process& first = gpu.processes.front();
        return formatted("it has {} ({}PID {}{})", counted(gpu.processes.size(), "process", "processes"),
                         first.identity ? first.identity->name + ", " : "", first.pid,
                         gpu.processes.size() > 1 ? ", and more" : "");
    }
    if (gpu.processes_unknown != Reason::none) {
        return "the driver does not say whether it has processes";
    }
    const double unlisted = gpu.readings["memory_unattributed_bytes"].value_or(0);
    if (has_unattributed_memory(gpu) &&
        (gpu.readings["memory_reserved_bytes"].known() ||
         unlisted > most_reserved_share * gpu.readings["memory_total_bytes"].value_or(0))) {
        return formatted("a process that is not listed holds {} on it", bytes_text(unlisted));
    }
    return "";
}

/// The place of the direction in which `rates` fall furthest short of `reference`, if they are low.
std::optional<std::size_t> lowest(const CopyRates& rates, const CopyRates& reference, Pair pair) {
    const auto share = [&](std::size_t i) { return percent_of(rates[i], reference[i]).value_or(100) / 100; };
    const std::size_t worse = share(pair.from_gpu) < share(pair.to_gpu) ? pair.from_gpu : pair.to_gpu;
    return share(worse) < low_share ? std::optional(worse) : std::nullopt;
}

std::string shortfall(const CopyRates& rates, const CopyRates& reference, std::size_t i) {
    const double rate = rates.at(i).value();
    const double expected = reference.at(i).value();
    return formatted("{} copies {} the GPU reach {}/s, {} of the {}/s", copy_kinds.at(i).pinned ? "pinned" : "pageable",
                     copy_kinds.at(i).to_gpu ? "to" : "from", bytes_text(rate), rounded(100 * rate / expected, "%"),
                     bytes_text(expected));
}

void judge_link(GpuBandwidth& each, double copy_bytes) {
    const CopyResult& copies = each.copies;
    const Properties properties = each.gpu.properties ? *each.gpu.properties : Properties();
    const Reading best = health::link_capacity(properties.max_pcie_generation, properties.max_pcie_width_lanes);
    const Reading loaded = health::link_capacity(copies.pcie_generation, copies.pcie_width_lanes);
    const double fastest = std::max(copies.alone[pinned.to_gpu].value_or(0), copies.alone[pinned.from_gpu].value_or(0));
    if (each.gpu.memory_shared_with_host || each.gpu.device.bypasses_pcie() ||
        (best.known() && fastest > best.value())) {
        each.notices.push_back({"not-pcie", Severity::info, "not PCIe",
                                "Its copies do not use the PCIe link that the driver reports, as on Grace and on chips "
                                "that share the host's memory. So there is no expected speed to compare with."});
        return;
    }
    each.expected = best.scaled(health::link_efficiency);
    const health::LoadedLink link{copies.pcie_generation, copies.pcie_width_lanes, &properties, fastest};
    if (auto fault = link.fault()) {
        fault->brief = "slow link";
        fault->text = fault->with_remedy();
        each.notices.push_back(std::move(*fault));
    }
    CopyRates should;
    should.fill((link.is_degraded() ? loaded : best).scaled(health::link_efficiency));
    const auto low = lowest(copies.alone, should, pinned);
    if (!low || copy_bytes < least_judged_bytes) {
        return;
    }
    const char* cause = "Something other than the card's own link is slow. It may be a switch or riser on the path to "
                        "the CPU (`lspci -tv` shows the path), address translation by an IOMMU or a virtual machine, "
                        "or host memory that other jobs keep busy.";
    if (copies.shared) {
        cause = "The other process may be the cause. Measure again when the GPU is free.";
    } else if (copies.near_cpus == 0.0) {
        cause = "The cause may be that the allowed CPUs are far from this GPU.";
    }
    each.notices.push_back({"slow-copies", Severity::warning, "slow copies",
                            formatted("When it is measured alone, {} that this link should give. {}",
                                      shortfall(copies.alone, should, *low), cause)});
}

void judge_together(GpuBandwidth& each, std::size_t gpus) {
    const CopyResult& copies = each.copies;
    if (const auto low = lowest(copies.together, copies.alone, pinned)) {
        each.notices.push_back({"shared-path", Severity::warning, "shared path",
                                formatted("With all GPUs at once, {} that they reach alone. This GPU shares a PCIe "
                                          "switch (PIX or PXB in `gpuscope info`) or the host's memory with others. "
                                          "For a job that copies a lot of data, choose GPUs that do not share one.",
                                          shortfall(copies.together, copies.alone, *low))});
    } else if (const auto staged = lowest(copies.together, copies.alone, pageable)) {
        const bool few_cpus = copies.allowed_cpus.known() && copies.allowed_cpus.value() < static_cast<double>(gpus);
        each.notices.push_back(
            {"host-limit", Severity::info, "host's limit",
             formatted(
                 "With all GPUs at once, {} that they reach alone. {} Pinned memory avoids that.",
                 shortfall(copies.together, copies.alone, *staged),
                 few_cpus ? formatted("Each such copy needs a CPU core, and only {} may be used here.",
                                      copies.allowed_cpus.value())
                          : "Each such copy passes through a CPU core and the host's memory, which limit its speed.")});
    }
}

void judge_gpu(GpuBandwidth& each, double copy_bytes, std::size_t gpus_together) {
    if (each.copies.failure) {
        each.notices.push_back({"failed", Severity::critical, "failed", each.copies.failure->message()});
    }
    if (!each.measured()) {
        return;
    }
    each.copies.shared = each.copies.shared || !each.gpu.processes.empty();
    if (each.copies.shared) {
        each.notices.push_back({"shared-gpu", Severity::info, "shared",
                                "Another process was using this GPU, so the results may be too low."});
    }
    if (!each.gpu.slices.empty()) {
        const Slice& slice = each.gpu.slices.front();
        each.notices.push_back({"mig", Severity::info, "MIG",
                                formatted("Measured through its slice {} ({}).", slice.index, slice.profile)});
    }
    if (each.copies.near_cpus == 0.0 && each.gpu.properties) {
        each.notices.push_back(
            {"far-cpus", Severity::info, "far CPUs",
             formatted("None of its nearest CPUs ({}) may be used here, so copies cross between NUMA nodes. Run jobs "
                       "on those CPUs, with `taskset -c` or with Slurm's `--gres-flags=enforce-binding`.",
                       each.gpu.properties->local_cpus)});
    }
    judge_link(each, copy_bytes);
    judge_together(each, gpus_together);
    std::ranges::stable_sort(each.notices, std::greater(), &Notice::severity);
}

std::string summarise(const Bandwidth& bandwidth) {
    std::vector<std::string> sentences;
    double pinned_sum = 0;
    double pageable_sum = 0;
    bool sound = true;
    for (const GpuBandwidth& each : bandwidth.gpus) {
        const CopyRates& alone = each.copies.alone;
        if (alone[pinned.to_gpu].known() && alone[pageable.to_gpu].known()) {
            pinned_sum += alone[pinned.to_gpu].value();
            pageable_sum += alone[pageable.to_gpu].value();
        }
        const bool troubled =
            std::ranges::any_of(each.notices, [](const Notice& one) { return one.severity > Severity::info; });
        sound = sound && !troubled && (!each.measured() || each.expected.known());
    }
    if (bandwidth.copy_bytes < least_judged_bytes) {
        sentences.push_back(formatted("Copies of less than {} cannot saturate a link, so the links are not judged.",
                                      bytes_text(least_judged_bytes)));
    } else if (sound) {
        sentences.emplace_back("No link that was measured is slow.");
    }
    if (pageable_sum > 0 && pageable_sum < low_share * pinned_sum) {
        sentences.push_back(formatted(
            "Pinned memory is copied to the GPU {:.1f} times as fast as the pageable memory that programs use by "
            "default. That is normal. Pinning is worth it if `gpuscope run` reports `pageable-copies`.",
            pinned_sum / pageable_sum));
    }
    return join(sentences, " ");
}

} // namespace

std::optional<Notice> why_skipped(const GpuSample& gpu, bool force) {
    if (gpu.device.vendor != Vendor::nvidia) {
        return Notice{"unusable", Severity::info, "unusable", "Not measured: this test needs an NVIDIA GPU."};
    }
    if (const auto why = why_no_compute(gpu); why || gpu.device.uuid.empty()) {
        return Notice{"unusable", Severity::warning, "unusable",
                      formatted("Not measured: it {}.{}", why.value_or("does not report its UUID"), doctor_hint)};
    }
    if (const std::string use = use_of(gpu); !use.empty() && !force) {
        return Notice{"in-use", Severity::info, "in use",
                      formatted("Skipped: {}. --force measures it anyway, which slows the jobs on it.", use)};
    }
    return std::nullopt;
}

Bandwidth judge_bandwidth(std::vector<GpuBandwidth> gpus, double copy_bytes) {
    Bandwidth bandwidth{.copy_bytes = copy_bytes, .gpus = std::move(gpus)};
    const auto together = static_cast<std::size_t>(std::ranges::count_if(
        bandwidth.gpus, [](const GpuBandwidth& each) { return each.copies.together.front().known(); }));
    for (GpuBandwidth& each : bandwidth.gpus) {
        judge_gpu(each, copy_bytes, together);
        for (std::size_t i = 0; i < copy_kinds.size(); ++i) {
            add_known(bandwidth.together[i], each.copies.together[i]);
        }
    }
    bandwidth.summary = summarise(bandwidth);
    return bandwidth;
}

} // namespace gpuscope
