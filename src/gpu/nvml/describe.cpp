#include "gpu/nvml/describe.hpp"

#include "base/lists.hpp"
#include "base/text.hpp"
#include "platform/file.hpp"
#include "platform/host_root.hpp"

namespace gpuscope::nvml {
namespace {

std::string driver_model(const Api& api, nvmlDevice_t handle) {
    nvmlDriverModel_t current{};
    nvmlDriverModel_t pending{};
    if (api.driver_model(handle, &current, &pending) != NVML_SUCCESS) {
        return ""; // Only Windows has driver models, which WSL passes on.
    }
    return current == NVML_DRIVER_WDDM ? "WDDM" : current == NVML_DRIVER_WDM ? "TCC" : "MCDM";
}

ComputeMode compute_mode(const Api& api, nvmlDevice_t handle) {
    constexpr auto modes = std::to_array<std::pair<Reading, ComputeMode>>({
        {NVML_COMPUTEMODE_DEFAULT, ComputeMode::shared},
        {NVML_COMPUTEMODE_EXCLUSIVE_THREAD, ComputeMode::exclusive_thread},
        {NVML_COMPUTEMODE_PROHIBITED, ComputeMode::prohibited},
        {NVML_COMPUTEMODE_EXCLUSIVE_PROCESS, ComputeMode::exclusive_process},
    });
    return look_up(modes, number<nvmlComputeMode_t>(api.compute_mode, handle)).value_or(ComputeMode::unknown);
}

PciePath pcie_path(const Api& api, nvmlDevice_t from, nvmlDevice_t to) {
    constexpr auto paths = std::to_array<std::pair<Reading, PciePath>>({
        {NVML_TOPOLOGY_INTERNAL, PciePath::same_board},
        {NVML_TOPOLOGY_SINGLE, PciePath::one_switch},
        {NVML_TOPOLOGY_MULTIPLE, PciePath::several_switches},
        {NVML_TOPOLOGY_HOSTBRIDGE, PciePath::host_bridge},
        {NVML_TOPOLOGY_NODE, PciePath::numa_node},
        {NVML_TOPOLOGY_SYSTEM, PciePath::system},
    });
    return look_up(paths, number<nvmlGpuTopologyLevel_t>(api.common_ancestor, from, to)).value_or(PciePath::unknown);
}

std::vector<NvLink> nvlinks(const Api& api, nvmlDevice_t handle) {
    std::vector<NvLink> links;
    for (unsigned link = 0; link < NVML_NVLINK_MAX_LINKS; ++link) {
        if (number<nvmlEnableState_t>(api.nvlink_state, handle, link).value_or(0) == 0) {
            continue;
        }
        nvmlPciInfo_t remote{};
        const bool located = api.nvlink_remote(handle, link, &remote) == NVML_SUCCESS;
        const Reading type = number<nvmlIntNvLinkDeviceType_t>(api.nvlink_remote_type, handle, link);
        links.push_back({.remote_pci_address = located ? pci_address(remote) : "",
                         .to_switch = static_cast<int>(type.value_or(-1)) == NVML_NVLINK_DEVICE_TYPE_SWITCH});
    }
    return links;
}

/// Ampere and newer replace bad rows; older cards retire pages.
void describe_repairs(const Api& api, nvmlDevice_t handle, Properties& properties) {
    unsigned corrected = 0;
    unsigned uncorrected = 0;
    unsigned pending = 0;
    unsigned failed = 0;
    const Reason reason = reason_of(api.remapped_rows(handle, &corrected, &uncorrected, &pending, &failed));
    if (reason == Reason::none) {
        properties.rows_remapped = static_cast<double>(corrected) + uncorrected;
        properties.rows_remapped_uncorrectable = static_cast<double>(uncorrected);
        properties.repair_pending = static_cast<double>(pending);
        properties.remapping_failed = static_cast<double>(failed);
    } else {
        properties.rows_remapped = reason;
        properties.rows_remapped_uncorrectable = reason;
        properties.repair_pending = number<nvmlEnableState_t>(api.retirement_pending, handle);
        properties.remapping_failed = reason;
    }
}

} // namespace

Device identify(const Api& api, nvmlDevice_t handle) {
    nvmlPciInfo_t pci{};
    const bool located = api.pci(handle, &pci) == NVML_SUCCESS;
    return {
        .uuid = text(api.uuid, handle), .name = text(api.name, handle), .pci_address = located ? pci_address(pci) : ""};
}

Properties describe(const Api& api, const OpenGpu& gpu, std::span<const OpenGpu> peers) {
    nvmlDevice_t handle = gpu.handle;
    const auto [major, minor] = two_numbers<int>(api.capability, handle);
    const std::string sysfs = HostRoot::from_environment() / "/sys/bus/pci/devices/" + gpu.device.pci_address;
    const auto numa_node = parse_number<unsigned>(read_value(sysfs + "/numa_node"));
    Properties properties{
        .minor_number = number(api.minor_number, handle),
        .capability_major = major,
        .capability_minor = minor,
        .driver_model = driver_model(api, handle),
        .vbios = text(api.vbios, handle),
        .compute_mode = compute_mode(api, handle),
        .persistence = number<nvmlEnableState_t>(api.persistence, handle),
        .max_sm_clock_mhz = number(api.max_clock, handle, NVML_CLOCK_SM),
        .max_memory_clock_mhz = number(api.max_clock, handle, NVML_CLOCK_MEM),
        .slowdown_celsius = number(api.temperature_threshold, handle, NVML_TEMPERATURE_THRESHOLD_SLOWDOWN),
        .max_pcie_generation = number(api.max_pcie_generation, handle),
        .max_pcie_width_lanes = number(api.max_pcie_width, handle),
        .ecc_enabled = two_numbers<nvmlEnableState_t>(api.ecc_mode, handle)[0],
        .mig_pending = two_numbers(api.mig_mode, handle)[1],
        .local_cpus = read_value(sysfs + "/local_cpulist"),
        .numa_node = numa_node ? Reading(*numa_node) : Reason::unsupported,
        .nvlinks = nvlinks(api, handle),
    };
    describe_repairs(api, handle, properties);
    for (const OpenGpu& peer : peers) {
        if (peer.handle != handle) {
            properties.pcie_peers.push_back({peer.device.pci_address, pcie_path(api, handle, peer.handle)});
        }
    }
    return properties;
}

} // namespace gpuscope::nvml
