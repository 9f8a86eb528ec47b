#include "host/host_facts.hpp"

#include <algorithm>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "host/cards.hpp"
#include "platform/file.hpp"

namespace gpuscope {
namespace {

constexpr std::string_view pci_devices = "/sys/bus/pci/devices/";

PciGpu pci_gpu(const HostRoot& root, const std::string& address) {
    const std::string path = root / pci_devices + address;
    const bool asleep = is_asleep(root, address);
    return {.address = address,
            .driver = std::string(base_name(read_link(path + "/driver"))),
            .can_sleep = asleep || read_value(path + "/power/control") == "auto",
            .asleep = asleep};
}

std::optional<std::vector<PciGpu>> pci_gpus(const HostRoot& root) {
    const auto addresses = list_directory(root / pci_devices);
    if (!addresses) {
        return std::nullopt;
    }
    constexpr auto ids = std::to_array<std::pair<std::string_view, Vendor>>(
        {{"0x10de", Vendor::nvidia}, {"0x1002", Vendor::amd}, {"0x8086", Vendor::intel}});
    std::vector<PciGpu> gpus;
    for (const std::string& address : *addresses) {
        const std::string path = root / pci_devices + address;
        const auto vendor = look_up(ids, read_value(path + "/vendor"));
        const std::string kind = vendor ? read_value(path + "/class") : "";
        // An MI300 is a "processing accelerator", but so is Intel's NPU.
        if (vendor && (kind.starts_with("0x03") || (kind.starts_with("0x12") && vendor == Vendor::amd))) {
            gpus.push_back(pci_gpu(root, address));
            gpus.back().vendor = *vendor;
        }
    }
    return gpus;
}

std::string container_kind(const HostRoot& root) {
    if (environment_variable("APPTAINER_CONTAINER") || environment_variable("SINGULARITY_CONTAINER")) {
        return "Apptainer";
    }
    if (environment_variable("KUBERNETES_SERVICE_HOST")) {
        return "Kubernetes";
    }
    if (exists(root / "/run/.containerenv")) {
        return "Podman";
    }
    return exists(root / "/.dockerenv") ? "Docker" : "";
}

bool has_hidepid(const HostRoot& root) {
    const std::string mounts = read_file(root / "/proc/self/mounts").value_or("");
    for (std::string_view line : split(mounts, '\n')) {
        take_word(line);
        if (take_word(line) == "/proc" && contains(line, "hidepid=") && !contains(line, "hidepid=0") &&
            !contains(line, "hidepid=off")) {
            return true;
        }
    }
    return false;
}

std::string kernel_driver_version(const HostRoot& root) {
    if (std::string version = read_value(root / "/sys/module/nvidia/version"); !version.empty()) {
        return version;
    }
    const std::string banner = read_value(root / "/proc/driver/nvidia/version");
    std::string_view line = value_of(banner, "NVRM version:").value_or("");
    for (std::string_view word = take_word(line); !word.empty(); word = take_word(line)) {
        if (contains(word, ".") && word.find_first_not_of("0123456789.") == std::string_view::npos) {
            return std::string(word);
        }
    }
    return "";
}

std::vector<DeviceNode> device_nodes(const HostRoot& root) {
    std::vector<DeviceNode> nodes;
    for (const std::string& name : list_directory(root / "/dev").value_or(std::vector<std::string>())) {
        const bool is_gpu = name.starts_with("nvidia") && parse_number<unsigned>(std::string_view(name).substr(6));
        if (is_gpu || name == "nvidiactl" || name == "nvidia-uvm" || name == "dxg") {
            nodes.push_back({.path = "/dev/" + name, .refusal = node_refusal(root, "/dev/" + name)});
        }
    }
    return nodes;
}

} // namespace

bool is_asleep(const HostRoot& root, const std::string& pci_address) {
    return read_value(root / pci_devices + pci_address + "/power/runtime_status").starts_with("suspend");
}

std::vector<PciGpu> driven_gpus(const HostRoot& root) {
    std::vector<PciGpu> gpus;
    for (const std::string& name :
         list_directory(root / "/sys/bus/pci/drivers/nvidia").value_or(std::vector<std::string>())) {
        if (contains(name, ":")) {
            gpus.push_back(pci_gpu(root, name));
        }
    }
    return gpus;
}

bool driver_pids_may_be_foreign(const HostRoot& root) {
    // Without device nodes, as under a forwarding library, no process could be confirmed by them.
    return root.in_own_pid_namespace() && (exists(root / "/dev/nvidiactl") || exists(root / "/dev/dxg"));
}

bool expects_nvml(const HostRoot& root) {
    return exists(root / "/dev/nvidiactl") ||
           std::ranges::any_of(pci_gpus(root).value_or(std::vector<PciGpu>()), [](const PciGpu& gpu) {
               return gpu.vendor == Vendor::nvidia && (gpu.driver.empty() || gpu.driver == "nvidia");
           });
}

HostFacts read_host_facts(const HostRoot& root) {
    HostFacts facts{.wsl = contains(lower_case(read_value(root / "/proc/sys/kernel/osrelease")), "microsoft"),
                    .container = container_kind(root),
                    .own_pid_namespace = root.in_own_pid_namespace(),
                    .hidepid = has_hidepid(root),
                    .pci_gpus = pci_gpus(root),
                    .kernel_driver_version = kernel_driver_version(root),
                    .device_nodes = device_nodes(root)};
    if (facts.pci_gpus) {
        const auto is_other = [](const PciGpu& gpu) { return gpu.vendor != Vendor::nvidia; };
        std::ranges::copy_if(*facts.pci_gpus, std::back_inserter(facts.other_pci_gpus), is_other);
        std::erase_if(*facts.pci_gpus, is_other);
    }
    if (exists(root / "/dev/kfd")) {
        facts.kfd = {"/dev/kfd", node_refusal(root, "/dev/kfd")};
    }
    return facts;
}

} // namespace gpuscope
