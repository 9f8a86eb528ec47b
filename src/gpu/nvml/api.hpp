#pragma once

// NVML's functions, typed from NVIDIA's nvml.h and found at run time.
//
// nvml.h is Copyright NVIDIA Corporation. It asks that its disclaimer and U.S. Government End Users
// Notice accompany code that uses it: both stand in THIRD_PARTY.md and apply here.

#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#include <array>
#include <cstring>
#include <initializer_list>
#include <string>

#include "base/failure.hpp"
#include "gpu/nvidia_library.hpp"
#include "model/reading.hpp"

namespace gpuscope::nvml {

/// A function that the installed driver may lack. Calling a missing one is an ordinary NVML error.
template <class Signature> class Function;

template <class... Args> class Function<nvmlReturn_t(Args...)> {
public:
    /// Takes the first of `names` that the library has.
    Function(const SharedLibrary& library, std::initializer_list<const char*> names) {
        for (const char* name : names) {
            if (function_ == nullptr) {
                function_ = library.find<nvmlReturn_t(Args...)>(name);
            }
        }
    }

    nvmlReturn_t operator()(Args... args) const {
        return function_ != nullptr ? function_(args...) : NVML_ERROR_FUNCTION_NOT_FOUND;
    }

private:
    nvmlReturn_t (*function_)(Args...) = nullptr;
};

// NVIDIA deprecates calls that older drivers have no successor to.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

// The member's name, the function that gives it its type, and older ones to fall back on.
#define GPUSCOPE_NVML(member, function, ...)                                                                           \
    Function<decltype(function)> member {                                                                              \
        library, {                                                                                                     \
            #function, __VA_ARGS__                                                                                     \
        }                                                                                                              \
    }

/// Only functions that read. Nothing here sets a clock, a mode or a limit.
struct Api {
    SharedLibrary library;

    GPUSCOPE_NVML(init, nvmlInit_v2, "nvmlInit");
    GPUSCOPE_NVML(driver_version, nvmlSystemGetDriverVersion);
    GPUSCOPE_NVML(cuda_version, nvmlSystemGetCudaDriverVersion_v2, "nvmlSystemGetCudaDriverVersion");
    GPUSCOPE_NVML(count, nvmlDeviceGetCount_v2, "nvmlDeviceGetCount");
    GPUSCOPE_NVML(handle, nvmlDeviceGetHandleByIndex_v2, "nvmlDeviceGetHandleByIndex");

    GPUSCOPE_NVML(name, nvmlDeviceGetName);
    GPUSCOPE_NVML(uuid, nvmlDeviceGetUUID);
    GPUSCOPE_NVML(pci, nvmlDeviceGetPciInfo_v3, "nvmlDeviceGetPciInfo_v2");

    GPUSCOPE_NVML(utilization, nvmlDeviceGetUtilizationRates);
    GPUSCOPE_NVML(samples, nvmlDeviceGetSamples);
    GPUSCOPE_NVML(memory, nvmlDeviceGetMemoryInfo_v2);
    GPUSCOPE_NVML(memory_v1, nvmlDeviceGetMemoryInfo);
    GPUSCOPE_NVML(memory_node, nvmlDeviceGetNumaNodeId);
    GPUSCOPE_NVML(temperature, nvmlDeviceGetTemperature);
    GPUSCOPE_NVML(temperature_v, nvmlDeviceGetTemperatureV);
    GPUSCOPE_NVML(fan, nvmlDeviceGetFanSpeed);
    GPUSCOPE_NVML(power, nvmlDeviceGetPowerUsage);
    GPUSCOPE_NVML(power_limit, nvmlDeviceGetEnforcedPowerLimit, "nvmlDeviceGetPowerManagementLimit");
    GPUSCOPE_NVML(default_power_limit, nvmlDeviceGetPowerManagementDefaultLimit);
    GPUSCOPE_NVML(energy, nvmlDeviceGetTotalEnergyConsumption);
    GPUSCOPE_NVML(clock, nvmlDeviceGetClockInfo);
    GPUSCOPE_NVML(clock_reasons, nvmlDeviceGetCurrentClocksEventReasons, "nvmlDeviceGetCurrentClocksThrottleReasons");
    GPUSCOPE_NVML(performance_state, nvmlDeviceGetPerformanceState);
    GPUSCOPE_NVML(encoder, nvmlDeviceGetEncoderUtilization);
    GPUSCOPE_NVML(decoder, nvmlDeviceGetDecoderUtilization);
    GPUSCOPE_NVML(ecc_errors, nvmlDeviceGetTotalEccErrors);
    GPUSCOPE_NVML(pcie_generation, nvmlDeviceGetCurrPcieLinkGeneration);
    GPUSCOPE_NVML(pcie_width, nvmlDeviceGetCurrPcieLinkWidth);
    GPUSCOPE_NVML(pcie_throughput, nvmlDeviceGetPcieThroughput);
    GPUSCOPE_NVML(fields, nvmlDeviceGetFieldValues);

    // The older versions write shorter records: process_list.cpp measures which it got.
    GPUSCOPE_NVML(compute_processes, nvmlDeviceGetComputeRunningProcesses_v3, "nvmlDeviceGetComputeRunningProcesses_v2",
                  "nvmlDeviceGetComputeRunningProcesses");
    GPUSCOPE_NVML(graphics_processes, nvmlDeviceGetGraphicsRunningProcesses_v3,
                  "nvmlDeviceGetGraphicsRunningProcesses_v2", "nvmlDeviceGetGraphicsRunningProcesses");
    GPUSCOPE_NVML(mps_processes, nvmlDeviceGetMPSComputeRunningProcesses_v3,
                  "nvmlDeviceGetMPSComputeRunningProcesses_v2", "nvmlDeviceGetMPSComputeRunningProcesses");
    GPUSCOPE_NVML(process_utilization, nvmlDeviceGetProcessUtilization);

    GPUSCOPE_NVML(gpm_support, nvmlGpmQueryDeviceSupport);
    GPUSCOPE_NVML(gpm_allocate, nvmlGpmSampleAlloc);
    GPUSCOPE_NVML(gpm_free, nvmlGpmSampleFree);
    GPUSCOPE_NVML(gpm_sample, nvmlGpmSampleGet);
    GPUSCOPE_NVML(gpm_slice_sample, nvmlGpmMigSampleGet);
    GPUSCOPE_NVML(gpm_metrics, nvmlGpmMetricsGet);

    GPUSCOPE_NVML(fabric, nvmlDeviceGetGpuFabricInfoV);
    GPUSCOPE_NVML(fabric_v1, nvmlDeviceGetGpuFabricInfo);
    GPUSCOPE_NVML(virtualization_mode, nvmlDeviceGetVirtualizationMode);
    GPUSCOPE_NVML(licences, nvmlDeviceGetGridLicensableFeatures_v4);
    GPUSCOPE_NVML(confidential_state, nvmlSystemGetConfComputeState);
    GPUSCOPE_NVML(confidential_ready, nvmlSystemGetConfComputeGpusReadyState);

    GPUSCOPE_NVML(event_set_create, nvmlEventSetCreate);
    GPUSCOPE_NVML(event_set_free, nvmlEventSetFree);
    GPUSCOPE_NVML(register_events, nvmlDeviceRegisterEvents);
    GPUSCOPE_NVML(event_wait, nvmlEventSetWait_v2, "nvmlEventSetWait");

    GPUSCOPE_NVML(mig_mode, nvmlDeviceGetMigMode);
    GPUSCOPE_NVML(most_slices, nvmlDeviceGetMaxMigDeviceCount);
    GPUSCOPE_NVML(slice_handle, nvmlDeviceGetMigDeviceHandleByIndex);
    GPUSCOPE_NVML(gpu_instance, nvmlDeviceGetGpuInstanceId);
    GPUSCOPE_NVML(compute_instance, nvmlDeviceGetComputeInstanceId);

    GPUSCOPE_NVML(minor_number, nvmlDeviceGetMinorNumber);
    GPUSCOPE_NVML(capability, nvmlDeviceGetCudaComputeCapability);
    GPUSCOPE_NVML(driver_model, nvmlDeviceGetDriverModel_v2, "nvmlDeviceGetDriverModel");
    GPUSCOPE_NVML(vbios, nvmlDeviceGetVbiosVersion);
    GPUSCOPE_NVML(compute_mode, nvmlDeviceGetComputeMode);
    GPUSCOPE_NVML(persistence, nvmlDeviceGetPersistenceMode);
    GPUSCOPE_NVML(max_clock, nvmlDeviceGetMaxClockInfo);
    GPUSCOPE_NVML(temperature_threshold, nvmlDeviceGetTemperatureThreshold);
    GPUSCOPE_NVML(max_pcie_generation, nvmlDeviceGetMaxPcieLinkGeneration);
    GPUSCOPE_NVML(max_pcie_width, nvmlDeviceGetMaxPcieLinkWidth);
    GPUSCOPE_NVML(ecc_mode, nvmlDeviceGetEccMode);
    GPUSCOPE_NVML(remapped_rows, nvmlDeviceGetRemappedRows);
    GPUSCOPE_NVML(retirement_pending, nvmlDeviceGetRetiredPagesPendingStatus);
    GPUSCOPE_NVML(common_ancestor, nvmlDeviceGetTopologyCommonAncestor);
    GPUSCOPE_NVML(nvlink_state, nvmlDeviceGetNvLinkState);
    GPUSCOPE_NVML(nvlink_remote, nvmlDeviceGetNvLinkRemotePciInfo_v2);
    GPUSCOPE_NVML(nvlink_remote_type, nvmlDeviceGetNvLinkRemoteDeviceType);
};

#undef GPUSCOPE_NVML
#pragma GCC diagnostic pop

/// `none` for success.
Reason reason_of(nvmlReturn_t status);
std::string status_text(nvmlReturn_t status);
/// Why a GPU that answers with this status cannot be read, as a clause, and what to do.
Failure gpu_problem(nvmlReturn_t status);
/// As sysfs writes it.
std::string pci_address(const nvmlPciInfo_t& pci);
/// The member of the union that `type` names.
Reading typed_value(nvmlValueType_t type, const nvmlValue_t& value);

/// Whether asking again would get the same refusal.
constexpr bool is_lasting(Reason reason) {
    return reason == Reason::unsupported || reason == Reason::no_permission;
}

/// Calls a function whose last argument receives one number.
template <class T = unsigned, class Call, class... Args> Reading number(const Call& call, Args... args) {
    T value{};
    const Reason reason = reason_of(call(args..., &value));
    return reason == Reason::none ? Reading(static_cast<double>(value)) : reason;
}

/// Calls a function whose last two arguments receive a number each.
template <class T = unsigned, class Call> std::array<Reading, 2> two_numbers(const Call& call, nvmlDevice_t device) {
    T first{};
    T second{};
    if (const Reason reason = reason_of(call(device, &first, &second)); reason != Reason::none) {
        return {reason, reason};
    }
    return {static_cast<double>(first), static_cast<double>(second)};
}

/// Calls a function whose last arguments are a buffer and its size. Empty on failure.
template <class Call, class... Args> std::string text(const Call& call, Args... args) {
    std::array<char, NVML_DEVICE_NAME_V2_BUFFER_SIZE> buffer{};
    if (call(args..., buffer.data(), static_cast<unsigned>(buffer.size())) != NVML_SUCCESS) {
        return "";
    }
    return {buffer.data(), strnlen(buffer.data(), buffer.size())};
}

} // namespace gpuscope::nvml
