#include "gpu/nvml/backend.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "gpu/nvml/gpu_reader.hpp"
#include "host/cards.hpp"
#include "platform/file.hpp"

namespace gpuscope::nvml {
namespace {

constexpr std::string_view library_stem = "libnvidia-ml.so.";
constexpr double most_gpus = 256;
constexpr const char* container_remedy =
    "Start the container with its GPUs: `docker run --gpus all`, `podman run --device nvidia.com/gpu=all` or "
    "`apptainer run --nv`.";
constexpr const char* cluster_remedy = "On a cluster, run this inside a job that has a GPU (`srun --gpus=1`).";

/// libnvidia-ml.so.580.178.04 is of release 580.178.04.
std::string library_version(const std::string& path) {
    const std::string_view file = base_name(path);
    const std::string_view version = file.starts_with(library_stem) ? file.substr(library_stem.size()) : "";
    return contains(version, ".") ? std::string(version) : "";
}

bool has_no_gpu(const HostFacts& host) {
    return !host.wsl && host.pci_gpus && host.pci_gpus->empty();
}

Failure missing_library(const std::string& loader_error, const HostFacts& host) {
    const std::string cause = "NVIDIA's driver library, libnvidia-ml.so.1, was not found";
    if (!loader_error.starts_with("libnvidia-ml.so.1: cannot open")) {
        return {formatted("NVIDIA's driver library could not be loaded: {}.", loader_error),
                "Reinstall the NVIDIA driver, or take that file's folder out of LD_LIBRARY_PATH."};
    }
    if (host.wsl) {
        return {cause + ", and is not in /usr/lib/wsl/lib either.",
                "Install or update the NVIDIA driver in Windows, not inside WSL, and run `wsl --shutdown`."};
    }
    if (has_no_gpu(host)) {
        return {cause + ", and the PCI bus shows no NVIDIA GPU.",
                formatted("Use a machine that has an NVIDIA GPU and its driver. {}", cluster_remedy)};
    }
    if (!host.container.empty()) {
        return {cause + " in this container.", container_remedy};
    }
    return {cause + ".",
            "Install the NVIDIA driver with its utilities, or add the library's folder to LD_LIBRARY_PATH."};
}

Failure driver_not_loaded(const gpu::Hello& hello, const HostFacts& host) {
    if (contains(hello.driver.library_path, "/stubs/")) {
        return {formatted("{} is the CUDA toolkit's stub, not the driver's library.", hello.driver.library_path),
                "Take that folder out of LD_LIBRARY_PATH."};
    }
    if (has_no_gpu(host)) {
        return {"The NVIDIA driver is not loaded, and the PCI bus shows no NVIDIA GPU.",
                formatted("Use a machine that has one. {}", cluster_remedy)};
    }
    if (!host.container.empty() && !host.kernel_driver_version.empty()) {
        return {"The NVIDIA driver is loaded, but this container cannot reach it.", container_remedy};
    }
    return {"The NVIDIA kernel driver is not loaded.",
            "Load it with `sudo modprobe nvidia`. If that fails, reinstall the driver for the running kernel; under "
            "Secure Boot it must be signed."};
}

Failure no_gpu_shown() {
    return {"The NVIDIA driver works, but shows no GPU to this process.",
            formatted("{} {}", cluster_remedy, container_remedy)};
}

Failure init_failure(nvmlReturn_t status, const gpu::Hello& hello) {
    const HostFacts host = read_host_facts(HostRoot::from_environment());
    const auto or_unknown = [](const std::string& version) { return version.empty() ? "unknown" : version; };
    switch (status) {
    case NVML_ERROR_DRIVER_NOT_LOADED:
    case NVML_ERROR_LIBRARY_NOT_FOUND:
        return driver_not_loaded(hello, host);
    case NVML_ERROR_LIB_RM_VERSION_MISMATCH:
        return {formatted("Version mismatch: the NVIDIA kernel driver is {}, but its library ({}) is {}.",
                          or_unknown(host.kernel_driver_version), hello.driver.library_path,
                          or_unknown(hello.driver.library_version)),
                "The driver was probably upgraded while it was loaded: reboot. In a container, remove the image's own "
                "copy of the library."};
    case NVML_ERROR_NO_PERMISSION:
        return {"This user has no permission to open the NVIDIA devices (/dev/nvidia*).",
                formatted("Ask to join the group that owns them, often `video`. {}", cluster_remedy)};
    case NVML_ERROR_OPERATING_SYSTEM:
        return {"The operating system blocks this process's access to the NVIDIA devices, probably through a cgroup.",
                formatted("{} {}", cluster_remedy, container_remedy)};
    case NVML_ERROR_GPU_NOT_FOUND:
        return no_gpu_shown();
    default:
        return {formatted("NVML could not start: {}.", status_text(status)),
                host.container.empty() ? "Look for NVRM lines in `dmesg`; a reboot often helps."
                                       : "Restart the container: it may have lost access to its GPUs."};
    }
}

std::string cuda_version(const Api& api) {
    const auto code = static_cast<int>(number<int>(api.cuda_version).value_or(0));
    return code > 0 ? formatted("{}.{}", code / 1000, code % 1000 / 10) : "";
}

gpu::Driver load_nvml() {
    gpu::Hello hello;
    const auto library = open_nvidia_library(std::string(library_stem) + "1");
    if (!library) {
        hello.failure = missing_library(library.error(), read_host_facts(HostRoot::from_environment()));
        return {.hello = hello};
    }
    hello.driver.library_path = library->path();
    hello.driver.library_version = library_version(hello.driver.library_path);
    const Api api{*library};
    unsigned count = 0;
    nvmlReturn_t status = api.init();
    if (status == NVML_SUCCESS) {
        status = api.count(&count);
    }
    if (status != NVML_SUCCESS) {
        hello.failure = init_failure(status, hello);
        return {.hello = hello};
    }
    hello.driver.version = text(api.driver_version);
    hello.driver.cuda_version = cuda_version(api);
    hello.gpu_count = static_cast<int>(std::min<double>(count, most_gpus));
    if (count == 0) {
        hello.failure = no_gpu_shown();
        return {.hello = hello};
    }
    return {hello, [api](int index) -> Result<std::unique_ptr<gpu::DeviceReader>> {
                nvmlDevice_t handle = nullptr;
                if (const nvmlReturn_t opened = api.handle(static_cast<unsigned>(index), &handle);
                    opened != NVML_SUCCESS) {
                    return tl::unexpected(gpu_problem(opened));
                }
                return std::make_unique<GpuReader>(api, handle);
            }};
}

} // namespace

bool is_present(const HostRoot& root) {
    return tegra_gpu(root).empty() || !driven_gpus(root).empty();
}

gpu::Driver load_driver() {
    gpu::Driver driver = load_nvml();
    // On a machine without a GPU of NVIDIA's, it is more help to hear why another cannot be read.
    if (const HostFacts host = driver.hello.failure ? read_host_facts(HostRoot::from_environment()) : HostFacts();
        has_no_gpu(host)) {
        driver.hello.failure = undriven_gpu(host).value_or(driver.hello.failure.value());
    }
    return driver;
}

} // namespace gpuscope::nvml
