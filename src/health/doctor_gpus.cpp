#include <algorithm>
#include <array>
#include <map>

#include "base/text.hpp"
#include "health/doctor_rule.hpp"
#include "health/faults.hpp"
#include "health/notices.hpp"
#include "model/visible_devices.hpp"

namespace gpuscope {
namespace {

/// "GPU 2" or "GPUs 0, 3": those that answer and pass `test`. Empty for none.
std::string gpus_where(const Sample& sample, const auto& test) {
    std::vector<std::string> indices;
    for (const GpuSample& gpu : sample.gpus) {
        if (gpu.status == GpuStatus::ok && test(gpu)) {
            indices.push_back(std::to_string(gpu.device.index));
        }
    }
    return indices.empty() ? "" : formatted("GPU{} {}", indices.size() > 1 ? "s" : "", join(indices, ", "));
}

std::string gpus_with(const Sample& sample, Reading Properties::* flag) {
    return gpus_where(
        sample, [&](const GpuSample& gpu) { return gpu.properties && ((*gpu.properties).*flag).value_or(0) > 0; });
}

std::string gpus_in_mode(const Sample& sample, ComputeMode mode) {
    return gpus_where(sample,
                      [&](const GpuSample& gpu) { return gpu.properties && gpu.properties->compute_mode == mode; });
}

CheckResult nvml(const DoctorFacts& evidence) {
    const Sample& sample = evidence.sample;
    if (sample.failure) {
        return {Outcome::failed, sample.failure->cause, sample.failure->remedy};
    }
    if (sample.driver.library_path.empty()) {
        return {Outcome::skipped, "It has not been started."};
    }
    return {Outcome::ok, formatted("Driver {}, for CUDA up to {}.", sample.driver.version,
                                   sample.driver.cuda_version.empty() ? "N/A" : sample.driver.cuda_version)};
}

CheckResult gpus(const DoctorFacts& evidence) {
    std::vector<std::string> problems;
    bool only_asleep = true;
    std::string remedy;
    for (const GpuSample& gpu : evidence.sample.gpus) {
        if (gpu.status != GpuStatus::ok) {
            const std::vector<Notice> all = notices(gpu, evidence.sample);
            const auto status = std::ranges::find(all, status_id(gpu.status), &Notice::id);
            problems.push_back(
                formatted("GPU {} is {}{}", gpu.device.index, status->id, status->text.substr(status->id.size())));
            remedy = remedy.empty() || only_asleep ? status->remedy : remedy;
            only_asleep = only_asleep && gpu.status == GpuStatus::asleep;
        }
    }
    if (problems.empty()) {
        return {Outcome::ok, counted(evidence.sample.gpus.size(), "GPU can be read.", "GPUs can be read.")};
    }
    return {only_asleep ? Outcome::note : Outcome::failed, join(problems, " "), remedy};
}

/// What health/ finds on the GPUs that answer, of the faults that `wanted` takes by their id. None if it finds nothing.
std::optional<CheckResult> faults_where(const Sample& sample, const auto& wanted) {
    std::vector<Notice> found; // each kind once
    for (const GpuSample& gpu : sample.gpus) {
        for (Notice& fault : health::faults(gpu, sample)) {
            if (gpu.status == GpuStatus::ok && wanted(fault.id) &&
                std::ranges::count(found, fault.text, &Notice::text) == 0) {
                found.push_back(std::move(fault));
            }
        }
    }
    if (found.empty()) {
        return std::nullopt;
    }
    std::ranges::stable_sort(found, std::greater(), &Notice::severity);
    std::vector<std::string> texts;
    std::vector<std::string> remedies;
    for (const Notice& fault : found) {
        const auto has_it = [&](const GpuSample& gpu) {
            return std::ranges::count(health::faults(gpu, sample), fault.text, &Notice::text) > 0;
        };
        texts.push_back(formatted("{}: {}", gpus_where(sample, has_it), fault.text));
        if (!fault.remedy.empty() && std::ranges::count(remedies, fault.remedy) == 0) {
            remedies.push_back(fault.remedy);
        }
    }
    constexpr std::array by_severity{Outcome::note, Outcome::warning, Outcome::failed};
    return CheckResult{by_severity.at(static_cast<std::size_t>(found.front().severity)), join(texts, " "),
                       join(remedies, " ")};
}

CheckResult other_faults(const DoctorFacts& evidence) {
    return faults_where(evidence.sample, [](std::string_view id) { return id != "ecc" && id != "bad-memory"; })
        .value_or(CheckResult{Outcome::ok, "No fault was found."});
}

CheckResult cuda(const DoctorFacts& evidence) {
    const auto& inventory = evidence.sample.cuda;
    if (!inventory) {
        return {Outcome::skipped, "It has not been queried, or has not answered yet."};
    }
    if (inventory->failure) {
        return {inventory->refused ? Outcome::failed : Outcome::warning, inventory->failure->cause,
                inventory->failure->remedy};
    }
    return {Outcome::ok,
            formatted("It starts, and finds {}.", counted(inventory->devices.size(), "device", "devices"))};
}

CheckResult visible_devices(const DoctorFacts& evidence) {
    const auto& value = evidence.variables.cuda;
    const VisibleDevices visible = resolve_visible_devices(value, evidence.sample);
    std::vector<std::string> mapping;
    bool renumbered = false;
    for (const DeviceRef& device : visible.devices) {
        renumbered = renumbered || device.gpu_index != std::ssize(mapping);
        mapping.push_back(formatted("cuda:{} is GPU {}{}", mapping.size(), device.gpu_index,
                                    device.slice ? formatted(":{}", *device.slice) : ""));
    }
    const std::string remedy = "Unset it, or set it to UUIDs from `gpuscope pick` or `gpuscope info`.";
    if (!value) {
        if (renumbered) {
            return {Outcome::note,
                    formatted("Not set, but CUDA numbers the GPUs differently: {}.", join(mapping, ", ")),
                    "Set CUDA_DEVICE_ORDER=PCI_BUS_ID to make the numbers agree."};
        }
        return {Outcome::ok, "Not set: programs see every GPU."};
    }
    if (mapping.empty()) {
        return {Outcome::failed, formatted("It is '{}', which hides every GPU from CUDA programs.", *value), remedy};
    }
    if (visible.bad_entry) {
        return {Outcome::warning,
                formatted("It is '{}', but '{}' matches no GPU, so CUDA ignores the list from there on: {}.", *value,
                          *visible.bad_entry, join(mapping, ", ")),
                remedy};
    }
    return {Outcome::ok, formatted("It is '{}': {}.", *value, join(mapping, ", "))};
}

CheckResult compute_mode(const DoctorFacts& evidence) {
    const std::string remedy = "An administrator can run `nvidia-smi -c DEFAULT`.";
    if (const std::string which = gpus_in_mode(evidence.sample, ComputeMode::prohibited); !which.empty()) {
        return {Outcome::failed, formatted("Prohibited on {}: no CUDA program can run there.", which), remedy};
    }
    if (const std::string which = gpus_in_mode(evidence.sample, ComputeMode::exclusive_process); !which.empty()) {
        return {Outcome::note, formatted("Exclusive on {}: only one process at a time can use each GPU.", which),
                remedy};
    }
    if (gpus_in_mode(evidence.sample, ComputeMode::shared).empty()) {
        return {Outcome::skipped, "The driver does not report it."};
    }
    return {Outcome::ok, "Default: processes can share a GPU."};
}

CheckResult mig(const DoctorFacts& evidence) {
    const Sample& sample = evidence.sample;
    const std::string empty = gpus_where(sample, [](const GpuSample& gpu) { return gpu.mig && gpu.slices.empty(); });
    if (!empty.empty()) {
        return {Outcome::failed, formatted("On for {}, with no slice that this user may use.", empty),
                "An administrator can create slices (`nvidia-smi mig -cgi PROFILE -C`) or turn MIG off."};
    }
    const std::string changing = gpus_where(sample, [](const GpuSample& gpu) {
        return gpu.properties && gpu.properties->mig_pending.known() &&
               (gpu.properties->mig_pending.value() > 0) != gpu.mig;
    });
    if (!changing.empty()) {
        return {Outcome::warning, formatted("A change of mode is pending on {}.", changing),
                std::string(health::reset_remedy)};
    }
    if (const std::string which = gpus_where(sample, [](const GpuSample& gpu) { return gpu.mig; }); !which.empty()) {
        return {Outcome::note,
                formatted(
                    "On for {}: memory and SM activity are reported for each slice, and utilisation is not available.",
                    which),
                "Put one slice's UUID (MIG-...) in CUDA_VISIBLE_DEVICES."};
    }
    return {Outcome::ok, "Off."};
}

CheckResult ecc(const DoctorFacts& evidence) {
    const Sample& sample = evidence.sample;
    if (const auto faults = faults_where(sample, [](std::string_view id) { return id == "ecc"; })) {
        return *faults;
    }
    if (const std::string which = gpus_with(sample, &Properties::ecc_enabled); !which.empty()) {
        return {Outcome::ok, formatted("On for {}, with no uncorrected errors.", which)};
    }
    return {Outcome::skipped, "Off, or not supported. Memory errors would go unnoticed."};
}

CheckResult remapped_rows(const DoctorFacts& evidence) {
    const Sample& sample = evidence.sample;
    if (const auto faults = faults_where(sample, [](std::string_view id) { return id == "bad-memory"; })) {
        return *faults;
    }
    if (const std::string which = gpus_with(sample, &Properties::rows_remapped); !which.empty()) {
        return {Outcome::note, formatted("Spare rows have replaced bad ones on {}.", which),
                "Nothing to do, unless the count in `gpuscope info --all` keeps growing."};
    }
    const auto tells = [](const GpuSample& gpu) { return gpu.properties && gpu.properties->repair_pending.known(); };
    return gpus_where(sample, tells).empty()
               ? CheckResult{Outcome::skipped, "The driver does not report them."}
               : CheckResult{Outcome::ok, "No faulty memory has been replaced, and none is waiting to be."};
}

/// What a GPU cannot tell, by reason: "Fan, NVLink (unsupported)".
std::string missing_counters(const GpuSample& gpu) {
    const auto reason = [&](GpuMetric metric) { return gpu.readings[metric].reason(); };
    const auto by_process = [&](ProcessMetric metric) {
        return gpu.processes.empty() ? gpu.processes_unknown : gpu.processes.front().readings[metric].reason();
    };
    const auto counters = std::to_array<std::pair<std::string_view, Reason>>({
        {"utilisation", reason("utilization_percent")},
        {"SM, tensor and DRAM activity", reason("sm_active_percent")},
        {"memory", reason("memory_used_bytes")},
        {"temperature", reason("temperature_celsius")},
        {"power", reason("power_watts")},
        {"energy counter", reason("energy_counter_joules")},
        {"clocks", reason("sm_clock_mhz")},
        {"fan", reason("fan_percent")},
        {"PCIe traffic", reason("pcie_rx_bytes_per_second")},
        {"NVLink traffic", reason("nvlink_rx_bytes_per_second")},
        {"encoder", reason("encoder_percent")},
        {"ECC", reason("ecc_uncorrected_errors")},
        {"Xid events", gpu.xids_unknown},
        {"memory by process", by_process("memory_bytes")},
        {"utilisation by process", by_process("utilization_percent")},
    });
    std::map<Reason, std::vector<std::string>> by_reason;
    for (const auto& [name, why] : counters) {
        const bool applies =
            gpu.device.vendor == Vendor::nvidia || !(name.starts_with("NVLink") || name.starts_with("Xid"));
        if (why != Reason::none && why != Reason::not_read && applies) {
            by_reason[why].emplace_back(name);
        }
    }
    return join(by_reason, "; ", [](const auto& group) {
        return formatted("{} ({})", join(group.second, ", "), reason_text(group.first));
    });
}

CheckResult counters(const DoctorFacts& evidence) {
    const Sample& sample = evidence.sample;
    std::vector<std::string> lines;
    for (const GpuSample& gpu : sample.gpus) {
        const std::string missing = missing_counters(gpu);
        const std::string which =
            gpus_where(sample, [&](const GpuSample& each) { return missing_counters(each) == missing; });
        const std::string line =
            formatted("{}: all are available{}{}.", which, missing.empty() ? "" : " except ", missing);
        if (gpu.status == GpuStatus::ok && std::ranges::count(lines, line) == 0) {
            lines.push_back(line);
        }
    }
    const auto lacks_gpm = [](const GpuSample& gpu) {
        const Reason reason = gpu.readings["sm_active_percent"].reason();
        return gpu.device.vendor == Vendor::nvidia &&
               (reason == Reason::unsupported || reason == Reason::no_permission);
    };
    const auto hides_processes = [](const GpuSample& gpu) {
        return gpu.device.vendor != Vendor::nvidia && gpu.processes_unknown == Reason::no_permission;
    };
    if (gpus_where(sample, lacks_gpm).empty() && !gpus_where(sample, hides_processes).empty()) {
        return {Outcome::note, join(lines, " "),
                "Only root can see other users' processes on these GPUs, apart from ROCm's."};
    }
    if (gpus_where(sample, lacks_gpm).empty()) {
        return {Outcome::ok, join(lines, " ")};
    }
    return {Outcome::note, join(lines, " "),
            "SM activity needs a Hopper or newer data-centre GPU that allows profiling. Without it, the best sign of "
            "how much of the chip is in use is how close the power is to its limit."};
}

constexpr Rule<DoctorFacts> nvml_rule{"nvml", "NVML", nvml};
constexpr Rule<DoctorFacts> gpus_rule{"gpus", "GPUs", gpus};
constexpr auto rules_for_working_gpus = std::to_array<Rule<DoctorFacts>>({
    {"cuda", "CUDA driver", cuda},
    {"cuda-visible-devices", "CUDA_VISIBLE_DEVICES", visible_devices},
    {"compute-mode", "Compute mode", compute_mode},
    {"mig", "MIG", mig},
    {"health", "Health", other_faults},
    {"ecc", "ECC", ecc},
    {"remapped-rows", "Remapped rows", remapped_rows},
    {"counters", "Counters", counters},
});

} // namespace

std::vector<Check> examine_gpus(const DoctorFacts& evidence) {
    const CheckResult skipped{Outcome::skipped, "There is no working GPU to check."};
    std::vector<Check> checks{nvml_rule.with(nvml(evidence)),
                              gpus_rule.with(evidence.sample.gpus.empty() ? skipped : gpus(evidence))};
    const bool any_answers = std::ranges::count(evidence.sample.gpus, GpuStatus::ok, &GpuSample::status) > 0;
    for (const auto& rule : rules_for_working_gpus) {
        checks.push_back(rule.with(any_answers ? rule.answer(evidence) : skipped));
    }
    return checks;
}

} // namespace gpuscope
