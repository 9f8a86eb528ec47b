#include "gpu/nvml/readiness.hpp"

#include <algorithm>
#include <span>

namespace gpuscope::nvml {
namespace {

Reading fabric_state_of(nvmlGpuFabricState_t state, nvmlReturn_t status, bool unhealthy) {
    if (state == NVML_GPU_FABRIC_STATE_NOT_SUPPORTED) {
        return Reason::unsupported;
    }
    if (state != NVML_GPU_FABRIC_STATE_COMPLETED) {
        return 1;
    }
    // A GPU that was passed to a virtual machine without its switches completes with this status, and works.
    if (status == NVML_ERROR_NOT_SUPPORTED) {
        return Reason::unsupported;
    }
    return status != NVML_SUCCESS || unhealthy ? 2 : 0;
}

} // namespace

Reading read_fabric_state(const Api& api, nvmlDevice_t device) {
    nvmlGpuFabricInfoV_t info{.version = nvmlGpuFabricInfo_v3};
    if (api.fabric(device, &info) == NVML_SUCCESS) {
        return fabric_state_of(info.state, info.status, info.healthSummary == NVML_GPU_FABRIC_HEALTH_SUMMARY_UNHEALTHY);
    }
    nvmlGpuFabricInfo_t older{};
    const Reason reason = reason_of(api.fabric_v1(device, &older));
    return reason == Reason::none ? fabric_state_of(older.state, older.status, false) : reason;
}

Reading read_unlicensed(const Api& api, nvmlDevice_t device) {
    // A whole GPU needs no licence to compute, even under the vGPU driver.
    const Reading mode = number<nvmlGpuVirtualizationMode_t>(api.virtualization_mode, device);
    if (mode != Reading(NVML_GPU_VIRTUALIZATION_MODE_VGPU)) {
        return mode.known() ? Reason::unsupported : mode;
    }
    nvmlGridLicensableFeatures_t licences{};
    if (const Reason reason = reason_of(api.licences(device, &licences)); reason != Reason::none) {
        return reason;
    }
    if (licences.isGridLicenseSupported == 0) {
        return Reason::unsupported;
    }
    const std::span features(licences.gridLicensableFeatures);
    const bool licensed =
        std::ranges::any_of(features.first(std::min<std::size_t>(licences.licensableFeaturesCount, features.size())),
                            [](const auto& feature) { return feature.featureState != 0; });
    return licensed ? 0 : 1;
}

Reading read_confidential_not_ready(const Api& api) {
    nvmlConfComputeSystemState_t state{};
    if (const Reason reason = reason_of(api.confidential_state(&state)); reason != Reason::none) {
        return reason;
    }
    if (state.ccFeature != NVML_CC_SYSTEM_FEATURE_ENABLED) {
        return Reason::unsupported; // Such a machine is never "ready", and works.
    }
    const Reading ready = number(api.confidential_ready);
    return ready.known() ? Reading(ready.value() == NVML_CC_ACCEPTING_CLIENT_REQUESTS_TRUE ? 0 : 1) : ready;
}

} // namespace gpuscope::nvml
