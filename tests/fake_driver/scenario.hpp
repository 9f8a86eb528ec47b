#pragma once

// The fake driver plays the JSON file that GPUSCOPE_FAKE_SCENARIO names; README.md has its keys.
// The file is read again whenever it changes, so a test can break and mend the driver as it runs.

#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#include <functional>
#include <string>

#include <nlohmann/json.hpp>

namespace fake {

using Json = nlohmann::json;

/// The whole scenario, with every GPU's defaults filled in.
Json scenario();
/// One value of a GPU; null if the scenario no longer has that GPU.
Json setting_of(nvmlDevice_t device, const char* key);
/// Seconds since the fake was first used in this process.
double elapsed();
unsigned long long wall_clock_us();

nvmlDevice_t handle_of(std::size_t gpu, int slice = -1);
std::size_t gpu_of(nvmlDevice_t handle);

/// Logs the call and plays the scenario's fault for it, which may be to hang or to crash.
nvmlReturn_t enter(const char* function, nvmlDevice_t device = nullptr);

/// `enter`, and then `body` with the GPU or slice as it is now.
nvmlReturn_t with_device(const char* function, nvmlDevice_t device,
                         const std::function<nvmlReturn_t(const Json&)>& body);

/// The number that a scenario's value stands for at a time.
double number_at(const Json& value, double seconds = elapsed());

/// Answers with one of the device's values; `null` there means that it is not supported.
template <class T>
nvmlReturn_t answer(const char* function, nvmlDevice_t device, const char* key, T* out, double factor = 1) {
    return with_device(function, device, [&](const Json& gpu) {
        if (gpu.at(key).is_null()) {
            return NVML_ERROR_NOT_SUPPORTED;
        }
        *out = static_cast<T>(std::llround(number_at(gpu.at(key)) * factor));
        return NVML_SUCCESS;
    });
}

nvmlReturn_t copy_text(const Json& text, char* buffer, unsigned size);

inline constexpr unsigned first_gpu_instance = 7;
inline constexpr double mebibyte = 0x1p20;

} // namespace fake
