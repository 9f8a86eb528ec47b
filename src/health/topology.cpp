#include "health/topology.hpp"

#include <algorithm>
#include <array>

namespace gpuscope {
namespace {

PciePath path_as_told_by(const PcieEnd& gpu, const PcieEnd& other) {
    if (gpu.properties == nullptr) {
        return PciePath::unknown;
    }
    const auto& peers = gpu.properties->pcie_peers;
    const auto peer = std::ranges::find(peers, other.device.pci_address, &PciePeer::pci_address);
    return peer != peers.end() ? peer->path : PciePath::unknown;
}

} // namespace

PciePath pcie_path(const PcieEnd& from, const PcieEnd& to) {
    if (from.device.host != to.device.host) { // Nodes of one kind have the same addresses.
        return PciePath::unknown;
    }
    // A GPU knows only of those that had answered when it was described.
    const PciePath path = path_as_told_by(from, to);
    return path != PciePath::unknown ? path : path_as_told_by(to, from);
}

GpuConnection connection(const GpuSample& from, const GpuSample& to) {
    if (!from.properties || to.device.pci_address.empty()) {
        return {};
    }
    const auto to_switches = [](const GpuSample& gpu) {
        return gpu.properties ? std::ranges::count(gpu.properties->nvlinks, true, &NvLink::to_switch) : 0;
    };
    const auto direct =
        std::ranges::count(from.properties->nvlinks, to.device.pci_address, &NvLink::remote_pci_address);
    return {.nvlinks = static_cast<std::size_t>(direct + std::min(to_switches(from), to_switches(to))),
            .pcie = pcie_path({from.device, from.properties.get()}, {to.device, to.properties.get()})};
}

PciePathName pcie_path_name(PciePath path) {
    constexpr auto names = std::to_array<PciePathName>({
        {"N/A", "", "the driver does not say"},
        {"BRD", "same_board", "on the same board"},
        {"PIX", "one_switch", "through one PCIe switch"},
        {"PXB", "several_switches", "through several PCIe switches"},
        {"PHB", "host_bridge", "through the CPU's PCIe host bridge"},
        {"NODE", "numa_node", "between host bridges of one NUMA node"},
        {"SYS", "system", "between NUMA nodes, the slowest way"},
    });
    return names.at(static_cast<std::size_t>(path));
}

} // namespace gpuscope
