#pragma once

// The GPUs that the kernel describes in /sys, without a vendor's library. Nothing here wakes a sleeping GPU.

#include <string>
#include <vector>

#include "model/vendor.hpp"
#include "platform/host_root.hpp"

namespace gpuscope {

/// A GPU of the kernel's amdgpu, i915 or xe driver.
struct DrmCard {
    Vendor vendor = Vendor::amd;
    std::string driver;
    std::string folder; ///< /sys/class/drm/cardN
    std::string device; ///< its PCI device's folder
    std::string pci_address;
    std::string pci_id;             ///< vendor and device in lower case: 1002:73bf
    bool is_accelerator = false;    ///< Its PCI class says that it is built to compute.
    std::vector<std::string> nodes; ///< such as /dev/dri/renderD128

    /// The node through which programs compute on it; empty if it is unknown.
    [[nodiscard]] std::string render_node() const;
    /// The folder of its sensors, with a slash at the end.
    [[nodiscard]] std::string sensors() const;
    [[nodiscard]] bool is_asleep() const;
};

/// In the order of the bus.
std::vector<DrmCard> drm_cards(const HostRoot& root);

/// The folder of a Jetson's built-in GPU; empty on any other machine.
std::string tegra_gpu(const HostRoot& root);

/// Why this user cannot use a device node; empty if they can. The node is not opened, which would wake its GPU.
std::string node_refusal(const HostRoot& root, const std::string& node);
/// Likewise for a node in /dev/dri. It is true under a GPUSCOPE_HOST_ROOT that does not have that folder.
bool may_use_card(const HostRoot& root, const std::string& node);

} // namespace gpuscope
