#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/failure.hpp"
#include "model/vendor.hpp"

namespace gpuscope {

/// A display or compute device on the PCI bus, as sysfs shows it without waking it.
struct PciGpu {
    std::string address;
    std::string driver; ///< empty when none is bound
    bool can_sleep = false;
    bool asleep = false;
    Vendor vendor = Vendor::nvidia;
};

struct DeviceNode {
    std::string path;
    std::string refusal; ///< why this user cannot use it; empty if they can
};

/// What the operating system says that bears on seeing a GPU.
struct HostFacts {
    bool wsl = false;
    std::string container; ///< its kind; empty outside one
    bool own_pid_namespace = false;
    bool hidepid = false;
    std::optional<std::vector<PciGpu>> pci_gpus; ///< NVIDIA's; unknown where sysfs shows no PCI bus
    std::string kernel_driver_version;           ///< empty when the module is not loaded
    std::vector<DeviceNode> device_nodes;        ///< NVIDIA's
    std::vector<PciGpu> other_pci_gpus;          ///< AMD's and Intel's
    std::optional<DeviceNode> kfd;               ///< ROCm's node, if it exists
};

/// Why an AMD or Intel GPU on the bus cannot be read, if there is such a one.
std::optional<Failure> undriven_gpu(const HostFacts& host);

} // namespace gpuscope
