#include "model/host_facts.hpp"

#include "base/text.hpp"

namespace gpuscope {

std::optional<Failure> undriven_gpu(const HostFacts& host) {
    for (const PciGpu& gpu : host.other_pci_gpus) {
        const std::string which = formatted("The {} GPU at {}", about(gpu.vendor).name, gpu.address);
        const std::string_view wanted = gpu.vendor == Vendor::amd ? "amdgpu" : "i915 or xe";
        if (gpu.driver.empty()) {
            return Failure{which + " has no driver.",
                           formatted("Look for {} lines in `dmesg`. A new card may need a newer kernel and the "
                                     "package linux-firmware. Also check that the kernel was not started with "
                                     "`nomodeset`.",
                                     wanted)};
        }
        if (!is_one_of(gpu.driver, "amdgpu i915 xe")) {
            return Failure{formatted("{} is bound to the driver {}.", which, gpu.driver),
                           gpu.driver == "vfio-pci" ? "It is reserved for a virtual machine. Unbind it to use it here."
                                                    : formatted("gpuscope reads it only through {}.", wanted)};
        }
    }
    return std::nullopt;
}

} // namespace gpuscope
