#include <algorithm>
#include <array>
#include <set>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "health/doctor_rule.hpp"

namespace gpuscope {
namespace {

bool driver_works(const Sample& sample) {
    return !sample.failure && has_vendor(sample, Vendor::nvidia);
}

/// What looks wrong from outside is no fault where the driver shows GPUs all the same.
Outcome failed_unless_working(const Sample& sample) {
    return driver_works(sample) ? Outcome::note : Outcome::failed;
}

CheckResult wsl(const Sample& /*sample*/, const HostFacts& host) {
    if (!host.wsl) {
        return {Outcome::ok, "Native Linux."};
    }
    return {Outcome::note,
            "WSL: the Windows driver is used, and it does not report memory or utilisation for each process.",
            "Update the driver in Windows. Do not install one inside WSL."};
}

CheckResult container(const Sample& /*sample*/, const HostFacts& host) {
    if (host.container.empty() && (!host.own_pid_namespace || host.wsl)) {
        return {Outcome::ok, "Not in a container."};
    }
    const std::string where =
        host.container.empty() ? "In a container" : formatted("In a {} container", host.container);
    if (!host.own_pid_namespace) {
        return {Outcome::ok, where + " that shares the host's PIDs."};
    }
    return {Outcome::note, where + " with its own PIDs: the names of processes outside it are unknown.",
            "Start it with --pid=host to see them."};
}

CheckResult hardware(const Sample& sample, const HostFacts& host) {
    if (host.wsl || !host.pci_gpus) {
        return {Outcome::skipped, "The PCI bus cannot be seen from here."};
    }
    if (host.pci_gpus->empty()) {
        return {failed_unless_working(sample), "The PCI bus shows no NVIDIA GPU.",
                driver_works(sample)
                    ? ""
                    : "Use a machine, cluster job or virtual machine that has a GPU. If this one should have one, "
                      "check the card's seating and the firmware settings. To try gpuscope without a GPU, run "
                      "`gpuscope demo`."};
    }
    for (const PciGpu& gpu : *host.pci_gpus) {
        if (!gpu.driver.empty() && gpu.driver != "nvidia") {
            return {driver_works(sample) ? Outcome::warning : Outcome::failed,
                    formatted("The GPU at {} is bound to the driver {}.", gpu.address, gpu.driver),
                    gpu.driver == "vfio-pci" ? "It is reserved for a virtual machine. Unbind it to use it here."
                                             : "Install NVIDIA's driver, blacklist that one, and reboot."};
        }
    }
    const std::string found = counted(host.pci_gpus->size(), "NVIDIA GPU", "NVIDIA GPUs") + " on the PCI bus";
    const auto shown =
        std::ranges::count(sample.gpus, Vendor::nvidia, [](const GpuSample& gpu) { return gpu.device.vendor; });
    if (driver_works(sample) && shown < std::ssize(*host.pci_gpus)) {
        return {Outcome::note, formatted("{}, of which the driver shows {}.", found, shown),
                "A job or container sees only the GPUs that it asked for. Otherwise look for NVRM lines in `dmesg`."};
    }
    return {Outcome::ok, found + "."};
}

CheckResult kernel_driver(const Sample& sample, const HostFacts& host) {
    if (!host.kernel_driver_version.empty()) {
        return {Outcome::ok, formatted("Version {} is loaded.", host.kernel_driver_version)};
    }
    if (host.wsl || driver_works(sample)) {
        return {Outcome::skipped, "No nvidia module can be seen from here."};
    }
    return {Outcome::failed, "The nvidia module is not loaded.",
            "Install the NVIDIA driver, or load it with `sudo modprobe nvidia`."};
}

CheckResult library(const Sample& sample, const HostFacts& /*host*/) {
    if (!sample.driver.library_path.empty()) {
        return {Outcome::ok, sample.driver.library_path};
    }
    if (!sample.failure || !contains(sample.failure->cause, "library")) {
        return {Outcome::skipped, "Unknown, because NVML did not start."};
    }
    return {Outcome::failed, "libnvidia-ml.so.1 could not be loaded.",
            "It comes with NVIDIA's driver. The NVML row says what to do."};
}

CheckResult versions(const Sample& sample, const HostFacts& host) {
    const std::string& library = sample.driver.library_version;
    if (library.empty() || host.kernel_driver_version.empty()) {
        return {Outcome::skipped, "The kernel driver's or the library's version is unknown."};
    }
    if (library == host.kernel_driver_version) {
        return {Outcome::ok, formatted("Kernel driver and library are both {}.", library)};
    }
    return {failed_unless_working(sample),
            formatted("The kernel driver is {}, but the library is {}.", host.kernel_driver_version, library),
            "Reboot to load the upgraded driver."};
}

CheckResult device_nodes(const Sample& sample, const HostFacts& host) {
    const std::vector<std::string> paths = transformed(host.device_nodes, &DeviceNode::path);
    const auto has = [&](std::string_view path) { return std::ranges::count(paths, path) > 0; };
    if (host.wsl && !has("/dev/dxg")) {
        return {failed_unless_working(sample), "/dev/dxg is missing.", "Use WSL 2, and run `wsl --update` in Windows."};
    }
    if (!host.wsl && !has("/dev/nvidiactl")) {
        return {failed_unless_working(sample), "/dev/nvidiactl is missing.",
                host.container.empty()
                    ? "Load the driver, then run `nvidia-modprobe -c 0 -u` to create the device nodes."
                    : "Start the container with its GPUs (`--gpus all`, or Apptainer's `--nv`)."};
    }
    if (!host.wsl && !has("/dev/nvidia-uvm")) {
        return {Outcome::warning, "/dev/nvidia-uvm is missing, and CUDA needs it.", "Run `nvidia-modprobe -c 0 -u`."};
    }
    return {Outcome::ok, join(paths, " ")};
}

CheckResult permissions(const Sample& sample, const HostFacts& host) {
    if (host.device_nodes.empty()) {
        return {Outcome::skipped, "There are no device nodes."};
    }
    std::vector<std::string> refused;
    for (const DeviceNode& node : host.device_nodes) {
        if (!node.refusal.empty()) {
            refused.push_back(formatted("{} ({})", node.path, node.refusal));
        }
    }
    if (refused.empty()) {
        return {Outcome::ok, "This user may read and write every device node."};
    }
    return {failed_unless_working(sample), formatted("This user may not use {}.", join(refused, ", ")),
            "A cluster job gets only the GPUs that it asked for. Otherwise ask to be added to the group that owns the "
            "device nodes, which is often `video`."};
}

CheckResult process_names(const Sample& /*sample*/, const HostFacts& host) {
    if (!host.hidepid) {
        return {Outcome::ok, "/proc shows every user's processes."};
    }
    return {Outcome::note, "/proc is mounted with hidepid, so other users' processes are listed without names.",
            "An administrator can add you to the group that is exempt from hidepid (the mount's gid= option)."};
}

/// What would give the name of a container such as "k8s:3f4e8a1b2c5d".
std::string_view naming_remedy(std::string_view container) {
    if (container.starts_with("k8s:")) {
        return "For the names of pods, let this user list /var/log/containers, or run gpuscope as root. In a "
               "DaemonSet, "
               "mount that folder read-only at the same path, or below GPUSCOPE_HOST_ROOT if that is set.";
    }
    if (container.starts_with("docker:")) {
        return "Docker gives names only through /run/docker.sock, which root and the group `docker` may use. If you "
               "may, "
               "check that `docker ps` answers. Rootless Docker gives them only to its own user.";
    }
    if (container == "apptainer") {
        return "Only root and its own user can read this Apptainer container's name.";
    }
    return "Of the other runtimes, only Podman gives names, through the conmon process above the container.";
}

CheckResult container_names(const Sample& sample, const HostFacts& /*host*/) {
    bool any_named = false;
    std::set<std::string> unnamed;
    std::set<std::string_view> remedies;
    for (const GpuSample& gpu : sample.gpus) {
        for (const Process& process : gpu.processes) {
            const auto& who = process.identity;
            if (who && (!who->container_name.empty() || !who->pod.empty() || who->container.starts_with("lxc:"))) {
                any_named = true;
            } else if (who && !who->container.empty()) {
                unnamed.insert(who->container);
                remedies.insert(naming_remedy(who->container));
            }
        }
    }
    if (!unnamed.empty()) {
        return {Outcome::note,
                formatted("No name could be read for {}.", first_few({unnamed.begin(), unnamed.end()}, 3)),
                join(remedies, " ")};
    }
    return any_named ? CheckResult{Outcome::ok, "Every container on a GPU has its name."}
                     : CheckResult{Outcome::skipped, "No container was found on a GPU."};
}

constexpr auto rules = std::to_array<Rule<Sample, HostFacts>>({
    {"wsl", "System", wsl},
    {"container", "Container", container},
    {"hardware", "Hardware", hardware},
    {"driver", "Kernel driver", kernel_driver},
    {"library", "Library", library},
    {"versions", "Versions", versions},
    {"device-nodes", "Device nodes", device_nodes},
    {"permissions", "Permissions", permissions},
    {"process-names", "Process names", process_names},
    {"container-names", "Container names", container_names},
});

} // namespace

std::vector<Check> examine_host(const Sample& sample, const std::optional<HostFacts>& host) {
    const CheckResult skipped{Outcome::skipped, "Reading /proc and /sys has not finished."};
    return transformed(rules, [&](const auto& rule) { return rule.with(host ? rule.answer(sample, *host) : skipped); });
}

} // namespace gpuscope
