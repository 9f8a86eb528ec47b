// The checks for AMD's and Intel's GPUs.

#include <algorithm>

#include "base/text.hpp"
#include "health/doctor_rule.hpp"

namespace gpuscope {
namespace {

std::vector<std::string> indices_of(Vendor vendor, const Sample& sample, const auto& test) {
    std::vector<std::string> indices;
    for (const GpuSample& gpu : sample.gpus) {
        if (gpu.device.vendor == vendor && test(gpu.device)) {
            indices.push_back(std::to_string(gpu.device.index));
        }
    }
    return indices;
}

/// What keeps a program off a GPU that only draws the screen is nothing to worry about.
Outcome failed_if_it_computes(Vendor vendor, const Sample& sample) {
    const auto computes = [](const Device& device) { return !device.integrated; };
    return vendor == main_vendor(sample) && !indices_of(vendor, sample, computes).empty() ? Outcome::failed
                                                                                          : Outcome::note;
}

CheckResult card_access(Vendor vendor, const DoctorFacts& evidence) {
    const Sample& sample = evidence.sample;
    const bool in_container = evidence.host && !evidence.host->container.empty();
    const std::string remedy =
        in_container
            ? formatted("Start the container with `{}--device /dev/dri`, and add the group that owns those nodes.",
                        vendor == Vendor::amd ? "--device /dev/kfd " : "")
            : "Ask to be added to the group that owns the device nodes, which is usually `render`, and log in "
              "again. A cluster job gets only the GPUs that it asked for.";
    if (vendor == Vendor::amd && evidence.host && !evidence.host->kfd) {
        return {failed_if_it_computes(vendor, sample), "/dev/kfd is missing, and ROCm needs it.",
                in_container ? remedy : "Look for kfd lines in `dmesg`. The card may be too old for ROCm."};
    }
    if (vendor == Vendor::amd && evidence.host && !evidence.host->kfd->refusal.empty()) {
        return {failed_if_it_computes(vendor, sample),
                formatted("This user may not use /dev/kfd ({}), and ROCm needs it.", evidence.host->kfd->refusal),
                remedy};
    }
    const auto closed = indices_of(vendor, sample, [](const Device& device) { return device.runtime_indices.empty(); });
    if (closed.empty()) {
        return {Outcome::ok, formatted("This user may compute on every {} GPU.", about(vendor).name)};
    }
    const bool any_open = closed.size() < indices_of(vendor, sample, [](const Device&) { return true; }).size();
    return {any_open ? Outcome::note : failed_if_it_computes(vendor, sample),
            formatted("This user cannot compute on GPU{} {}.", closed.size() > 1 ? "s" : "", join(closed, ", ")),
            remedy};
}

CheckResult card_variables(Vendor vendor, const DoctorFacts& evidence) {
    const VisibleDevices visible = runtime_devices(vendor, evidence.variables, evidence.sample);
    int number = 0;
    const std::string mapping = join(visible.devices, ", ", [&](DeviceRef device) {
        return formatted("device {} is GPU {}", number++, device.gpu_index);
    });
    const std::string set = evidence.variables.text(vendor);
    if (runtime_devices(vendor, {}, evidence.sample).devices.empty()) {
        return {Outcome::skipped, "There is no GPU that it could choose."};
    }
    if (set.empty()) {
        return {Outcome::ok, formatted("Not set. For {} programs, {}.", about(vendor).runtime, mapping)};
    }
    const std::string remedy =
        formatted("Unset that, or take its value from `gpuscope pick --vendor {}`.", about(vendor).id);
    const Outcome worst = failed_if_it_computes(vendor, evidence.sample);
    if (mapping.empty()) {
        return {worst, formatted("{}, which hides every {} GPU.", set, about(vendor).name), remedy};
    }
    if (visible.bad_entry) {
        return {std::min(worst, Outcome::warning),
                formatted("{}, but '{}' matches no GPU, so the list ends there: {}.", set, *visible.bad_entry, mapping),
                remedy};
    }
    return {Outcome::ok, formatted("{}: {}.", set, mapping)};
}

} // namespace

std::vector<Check> examine_cards(const DoctorFacts& evidence) {
    std::vector<Check> checks;
    const auto add = [&](std::string_view id, std::string_view title, CheckResult found) {
        checks.push_back({id, title, found.outcome, std::move(found.detail), std::move(found.remedy)});
    };
    if (const auto failure = evidence.host ? undriven_gpu(*evidence.host) : std::nullopt) {
        add("other-drivers", "Other GPUs",
            {evidence.sample.gpus.empty() ? Outcome::failed : Outcome::note, failure->cause, failure->remedy});
    }
    if (has_vendor(evidence.sample, Vendor::amd)) {
        add("amd-access", "ROCm access", card_access(Vendor::amd, evidence));
        add("rocr-visible-devices", about(Vendor::amd).variable, card_variables(Vendor::amd, evidence));
    }
    if (has_vendor(evidence.sample, Vendor::intel)) {
        add("intel-access", "Level Zero access", card_access(Vendor::intel, evidence));
        add("ze-affinity-mask", about(Vendor::intel).variable, card_variables(Vendor::intel, evidence));
    }
    return checks;
}

} // namespace gpuscope
