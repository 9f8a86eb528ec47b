#include "health/doctor.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace gpuscope {
namespace {

/// A Jetson's GPU is NVIDIA's too, but it is not on the PCI bus, and it is read without NVML.
bool has_nvml_gpu(const Sample& sample) {
    return !sample.driver.library_path.empty() || std::ranges::any_of(sample.gpus, [](const GpuSample& gpu) {
        return gpu.device.vendor == Vendor::nvidia && !gpu.memory_shared_with_host;
    });
}

} // namespace

std::string_view outcome_id(Outcome outcome) {
    constexpr std::array<std::string_view, 5> ids{"ok", "note", "warning", "failed", "skipped"};
    return ids.at(static_cast<std::size_t>(outcome));
}

std::vector<Check> examine(const DoctorFacts& evidence) {
    std::vector<Check> checks = examine_host(evidence.sample, evidence.host);
    std::ranges::move(examine_gpus(evidence), std::back_inserter(checks));
    const Sample& sample = evidence.sample;
    const bool has_only_others = sample.gpus.empty()
                                     ? evidence.host && evidence.host->pci_gpus && evidence.host->pci_gpus->empty() &&
                                           undriven_gpu(*evidence.host)
                                     : !sample.failure && !has_nvml_gpu(sample);
    if (has_only_others) {
        std::erase_if(checks, [&](const Check& check) {
            return is_one_of(check.id, "hardware driver library versions device-nodes permissions nvml compute-mode "
                                       "mig remapped-rows") ||
                   (check.id.starts_with("cuda") && !has_vendor(sample, Vendor::nvidia));
        });
    }
    std::ranges::move(examine_cards(evidence), std::back_inserter(checks));
    return checks;
}

bool any_failed(const std::vector<Check>& checks) {
    return std::ranges::count(checks, Outcome::failed, &Check::outcome) > 0;
}

} // namespace gpuscope
