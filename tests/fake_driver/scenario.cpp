#include "scenario.hpp"

#include <chrono>
#include <csignal>
#include <fstream>
#include <mutex>
#include <numbers>
#include <thread>

#include <sys/stat.h>

#include "capture.hpp"

namespace fake {
namespace {

constexpr std::size_t slots_per_gpu = 64;

/// An idle H200.
Json default_gpu(std::size_t index) {
    Json gpu = Json::parse(R"({
        "name": "NVIDIA H200", "capability": [9, 0], "driver_model": null, "compute_mode": 0, "persistence": 1,
        "utilization": 0, "memory_utilization": 0, "memory_total_mib": 143771, "memory_reserved_mib": 615,
        "unattributed_mib": 0, "temperature": 35, "memory_temperature": 40, "slowdown_temperature": 92, "fan": null,
        "power_w": 80, "power_limit_w": 700, "default_power_limit_w": null, "energy_j": {"from": 50000, "per_second": 80},
        "sm_clock": 1980, "memory_clock": 3201, "clock_reasons": 0, "performance_state": 0, "encoder": 0, "decoder": 0,
        "ecc": 1, "ecc_corrected": 0, "ecc_uncorrected": 0, "remapped_rows": [0, 0, 0, 0],
        "pcie_generation": 5, "pcie_width": 16, "max_pcie_generation": 5, "max_pcie_width": 16,
        "pcie_rx_mib_s": 0, "pcie_tx_mib_s": 0, "pcie_replays": 0, "pcie_switch": 0, "nvlinks": [], "nvlink_kib": null,
        "recovery_action": 0, "fabric": [0, 0], "licensed": null, "memory_node": null,
        "gpm": {}, "xids": [], "slices": null, "processes": [], "faults": {}, "sm_count": 132})");
    const std::string digit = {"0123456789abcdef"[index % 16]};
    gpu["uuid"] = "GPU-" + digit + "a1b2c3d-0000-4000-8000-00000000000" + digit;
    gpu["bus"] = 0x10 + index;
    gpu["minor"] = index;
    return gpu;
}

std::shared_ptr<const Json> current() {
    static std::mutex mutex;
    static std::shared_ptr<const Json> loaded;
    static std::tuple<ino_t, time_t, long> version;
    const std::scoped_lock lock(mutex);
    const char* const path = std::getenv("GPUSCOPE_FAKE_SCENARIO");
    struct stat status{};
    if (path == nullptr || stat(path, &status) != 0) {
        return loaded ? loaded : std::make_shared<const Json>(Json{{"gpus", Json::array()}});
    }
    const std::tuple found(status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    if (!loaded || found != version) {
        version = found;
        Json parsed = Json::parse(std::ifstream(path));
        for (std::size_t i = 0; i < parsed["gpus"].size(); ++i) {
            Json gpu = default_gpu(i);
            gpu.update(parsed.value("every_gpu", Json::object()));
            gpu.update(parsed["gpus"][i]);
            if (gpu.contains("capture")) {
                gpu["capture"] = std::filesystem::path(path).parent_path() / gpu["capture"].get<std::string>();
            }
            parsed["gpus"][i] = gpu;
        }
        loaded = std::make_shared<const Json>(std::move(parsed));
    }
    return loaded;
}

std::string fault_for(const char* function, nvmlDevice_t device) {
    const auto all = current();
    if (device != nullptr && gpu_of(device) >= all->at("gpus").size()) {
        return "gpu_is_lost";
    }
    const Json faults = (device == nullptr ? *all : all->at("gpus")[gpu_of(device)]).value("faults", Json::object());
    // A fault on a function is one on all its versions.
    const std::string name(function, std::strcspn(function, "_"));
    const bool reads = name != "nvmlDeviceGetHandleByIndex" && name != "nvmlDeviceGetName" &&
                       name != "nvmlDeviceGetUUID" && name != "nvmlDeviceGetPciInfo" &&
                       name != "nvmlDeviceRegisterEvents";
    return faults.value(name, reads ? faults.value("readings", "") : "");
}

} // namespace

Json scenario() {
    return *current();
}

Json setting_of(nvmlDevice_t device, const char* key) {
    const auto all = current();
    return gpu_of(device) < all->at("gpus").size() ? all->at("gpus")[gpu_of(device)].at(key) : Json();
}

double elapsed() {
    static const auto start = std::chrono::steady_clock::now();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

unsigned long long wall_clock_us() {
    return static_cast<unsigned long long>(std::chrono::system_clock::now().time_since_epoch() /
                                           std::chrono::microseconds(1));
}

namespace {
std::array<char, 64 * slots_per_gpu> handles;
} // namespace

nvmlDevice_t handle_of(std::size_t gpu, int slice) {
    return reinterpret_cast<nvmlDevice_t>(&handles.at((gpu * slots_per_gpu) + static_cast<std::size_t>(slice) + 1));
}

std::size_t gpu_of(nvmlDevice_t handle) {
    return static_cast<std::size_t>(reinterpret_cast<char*>(handle) - handles.data()) / slots_per_gpu;
}

nvmlReturn_t enter(const char* function, nvmlDevice_t device) {
    elapsed();
    if (const char* log = std::getenv("GPUSCOPE_FAKE_LOG")) {
        std::ofstream(log, std::ios::app)
            << function + (device != nullptr ? " " + std::to_string(gpu_of(device)) : "") + "\n";
    }
    std::string fault = fault_for(function, device);
    for (; fault == "hang"; fault = fault_for(function, device)) {
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    if (fault == "crash") {
        std::raise(SIGKILL);
    }
    static const std::map<std::string, nvmlReturn_t> errors{
        {"", NVML_SUCCESS},
        {"not_supported", NVML_ERROR_NOT_SUPPORTED},
        {"no_permission", NVML_ERROR_NO_PERMISSION},
        {"blocked", NVML_ERROR_OPERATING_SYSTEM},
        {"no_gpu", NVML_ERROR_GPU_NOT_FOUND},
        {"not_found", NVML_ERROR_NOT_FOUND},
        {"driver_not_loaded", NVML_ERROR_DRIVER_NOT_LOADED},
        {"version_mismatch", NVML_ERROR_LIB_RM_VERSION_MISMATCH},
        {"gpu_is_lost", NVML_ERROR_GPU_IS_LOST},
        {"unknown", NVML_ERROR_UNKNOWN},
    };
    return errors.at(fault);
}

nvmlReturn_t with_device(const char* function, nvmlDevice_t device,
                         const std::function<nvmlReturn_t(const Json&)>& body) {
    if (const nvmlReturn_t fault = enter(function, device); fault != NVML_SUCCESS) {
        return fault;
    }
    const auto all = current();
    const Json& stored = all->at("gpus").at(gpu_of(device));
    const auto slot = static_cast<std::size_t>(reinterpret_cast<char*>(device) - handles.data()) % slots_per_gpu;
    if (slot == 0 && !stored.contains("capture")) { // A copy of thousands of processes would spoil benchmarks.
        return body(stored);
    }
    Json gpu = stored;
    if (gpu.contains("capture")) {
        play_capture(gpu);
    }
    if (slot != 0) {
        const Json slice = gpu["slices"].at(slot - 1);
        gpu.update({{"name", gpu["name"].get<std::string>() + " MIG " + slice.value("profile", "1g.18gb")},
                    {"uuid", "MIG-" + std::to_string(slot - 1) + gpu["uuid"].get<std::string>().substr(4, 35)},
                    {"gpu_instance", slot - 1 + first_gpu_instance},
                    {"memory_total_mib", 16384},
                    {"memory_reserved_mib", 0},
                    {"processes", Json::array()},
                    {"slices", nullptr}});
        gpu.update(slice);
    }
    return body(gpu);
}

double number_at(const Json& value, double seconds) {
    if (value.is_number()) {
        return value.get<double>();
    }
    if (value.contains("per_second")) {
        return value.value("from", 0.0) + (value["per_second"].get<double>() * seconds);
    }
    const double phase = (1 - std::cos(2 * std::numbers::pi * seconds / value.at("period").get<double>())) / 2;
    return std::lerp(value.at("low").get<double>(), value.at("high").get<double>(), phase);
}

nvmlReturn_t copy_text(const Json& text, char* buffer, unsigned size) {
    if (text.is_null()) {
        return NVML_ERROR_NOT_SUPPORTED;
    }
    buffer[text.get<std::string>().copy(buffer, size - 1)] = '\0';
    return NVML_SUCCESS;
}

} // namespace fake
