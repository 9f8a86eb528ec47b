// Start-up, and what a GPU is.

#include "scenario.hpp"

using namespace fake;

namespace {

nvmlReturn_t answer_list(const char* function, nvmlDevice_t device, const char* key,
                         std::initializer_list<unsigned*> outs) {
    return with_device(function, device, [&](const Json& gpu) {
        for (std::size_t i = 0; i < gpu[key].size(); ++i) {
            *std::data(outs)[i] = gpu[key][i];
        }
        return gpu[key].is_null() ? NVML_ERROR_NOT_SUPPORTED : NVML_SUCCESS;
    });
}

/// A link goes to a GPU's index, or to "switch".
nvmlReturn_t with_link(const char* function, nvmlDevice_t device, unsigned link,
                       const std::function<void(const Json&)>& body) {
    return with_device(function, device, [&](const Json& gpu) {
        if (link >= gpu["nvlinks"].size()) {
            return NVML_ERROR_NOT_SUPPORTED;
        }
        body(gpu["nvlinks"][link]);
        return NVML_SUCCESS;
    });
}

} // namespace

nvmlReturn_t nvmlInit_v2() {
    return enter(__func__);
}

nvmlReturn_t nvmlSystemGetDriverVersion(char* version, unsigned length) {
    return copy_text("580.178.04", version, length);
}

nvmlReturn_t nvmlSystemGetCudaDriverVersion(int* version) {
    *version = 13000;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned* count) {
    *count = static_cast<unsigned>(scenario()["gpus"].size());
    return enter(__func__);
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t* device) {
    *device = handle_of(index);
    return enter(__func__, *device);
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char* name, unsigned length) {
    return with_device(__func__, device, [&](const Json& gpu) { return copy_text(gpu["name"], name, length); });
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char* uuid, unsigned length) {
    return with_device(__func__, device, [&](const Json& gpu) { return copy_text(gpu["uuid"], uuid, length); });
}

nvmlReturn_t nvmlDeviceGetVbiosVersion(nvmlDevice_t /*device*/, char* version, unsigned length) {
    return copy_text("96.00.A5.00.1A", version, length);
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t* pci) {
    *pci = {};
    return answer(__func__, device, "bus", &pci->bus);
}

nvmlReturn_t nvmlDeviceGetMinorNumber(nvmlDevice_t device, unsigned* minor) {
    return answer(__func__, device, "minor", minor);
}

nvmlReturn_t nvmlDeviceGetNumaNodeId(nvmlDevice_t device, unsigned* node) {
    return answer(__func__, device, "memory_node", node);
}

nvmlReturn_t nvmlDeviceGetCudaComputeCapability(nvmlDevice_t device, int* major, int* minor) {
    return answer_list(__func__, device, "capability",
                       {reinterpret_cast<unsigned*>(major), reinterpret_cast<unsigned*>(minor)});
}

nvmlReturn_t nvmlDeviceGetDriverModel(nvmlDevice_t device, nvmlDriverModel_t* current, nvmlDriverModel_t* /*pending*/) {
    return answer(__func__, device, "driver_model", current);
}

nvmlReturn_t nvmlDeviceGetComputeMode(nvmlDevice_t device, nvmlComputeMode_t* mode) {
    return answer(__func__, device, "compute_mode", mode);
}

nvmlReturn_t nvmlDeviceGetPersistenceMode(nvmlDevice_t device, nvmlEnableState_t* mode) {
    return answer(__func__, device, "persistence", mode);
}

nvmlReturn_t nvmlDeviceGetMaxClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned* clock) {
    *clock = type == NVML_CLOCK_MEM ? 3201 : 1980;
    return enter(__func__, device);
}

nvmlReturn_t nvmlDeviceGetTemperatureThreshold(nvmlDevice_t device, nvmlTemperatureThresholds_t /*type*/,
                                               unsigned* celsius) {
    return answer(__func__, device, "slowdown_temperature", celsius);
}

nvmlReturn_t nvmlDeviceGetMaxPcieLinkGeneration(nvmlDevice_t device, unsigned* generation) {
    return answer(__func__, device, "max_pcie_generation", generation);
}

nvmlReturn_t nvmlDeviceGetMaxPcieLinkWidth(nvmlDevice_t device, unsigned* width) {
    return answer(__func__, device, "max_pcie_width", width);
}

nvmlReturn_t nvmlDeviceGetEccMode(nvmlDevice_t device, nvmlEnableState_t* current, nvmlEnableState_t* /*pending*/) {
    return answer(__func__, device, "ecc", current);
}

nvmlReturn_t nvmlDeviceGetRemappedRows(nvmlDevice_t device, unsigned* corrected, unsigned* uncorrected,
                                       unsigned* pending, unsigned* failed) {
    return answer_list(__func__, device, "remapped_rows", {corrected, uncorrected, pending, failed});
}

nvmlReturn_t nvmlDeviceGetTopologyCommonAncestor(nvmlDevice_t first, nvmlDevice_t second,
                                                 nvmlGpuTopologyLevel_t* level) {
    int first_switch = 0;
    int second_switch = 0;
    const nvmlReturn_t status = answer(__func__, first, "pcie_switch", &first_switch);
    answer(__func__, second, "pcie_switch", &second_switch);
    *level = first_switch == second_switch ? NVML_TOPOLOGY_SINGLE : NVML_TOPOLOGY_SYSTEM;
    return status;
}

nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t device, unsigned link, nvmlEnableState_t* active) {
    return with_link(__func__, device, link, [&](const Json&) { *active = NVML_FEATURE_ENABLED; });
}

nvmlReturn_t nvmlDeviceGetNvLinkRemotePciInfo_v2(nvmlDevice_t device, unsigned link, nvmlPciInfo_t* pci) {
    return with_link(__func__, device, link, [&](const Json& remote) {
        *pci = {.bus =
                    remote.is_number() ? scenario()["gpus"][remote.get<std::size_t>()]["bus"].get<unsigned>() : 0xFF};
    });
}

nvmlReturn_t nvmlDeviceGetNvLinkRemoteDeviceType(nvmlDevice_t device, unsigned link, nvmlIntNvLinkDeviceType_t* type) {
    return with_link(__func__, device, link, [&](const Json& remote) {
        *type = remote.is_number() ? NVML_NVLINK_DEVICE_TYPE_GPU : NVML_NVLINK_DEVICE_TYPE_SWITCH;
    });
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned* current, unsigned* pending) {
    return with_device(__func__, device, [&](const Json& gpu) {
        *current = gpu["slices"].is_null() ? 0 : 1;
        *pending = gpu.value("mig_pending", *current);
        return NVML_SUCCESS;
    });
}

nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t device, unsigned* count) {
    *count = 7;
    return enter(__func__, device);
}

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned index, nvmlDevice_t* slice) {
    *slice = handle_of(gpu_of(device), static_cast<int>(index));
    return with_device(__func__, device, [&](const Json& gpu) {
        return index < gpu["slices"].size() ? NVML_SUCCESS : NVML_ERROR_NOT_FOUND;
    });
}

nvmlReturn_t nvmlDeviceGetGpuInstanceId(nvmlDevice_t device, unsigned* id) {
    return answer(__func__, device, "gpu_instance", id);
}

nvmlReturn_t nvmlDeviceGetComputeInstanceId(nvmlDevice_t device, unsigned* id) {
    *id = 0;
    return enter(__func__, device);
}

nvmlReturn_t nvmlDeviceGetGpuFabricInfoV(nvmlDevice_t device, nvmlGpuFabricInfoV_t* info) {
    return with_device(__func__, device, [&](const Json& gpu) {
        info->state = gpu["fabric"][0];
        info->status = gpu["fabric"][1];
        return NVML_SUCCESS;
    });
}

nvmlReturn_t nvmlDeviceGetVirtualizationMode(nvmlDevice_t device, nvmlGpuVirtualizationMode_t* mode) {
    return with_device(__func__, device, [&](const Json& gpu) {
        *mode = gpu["licensed"].is_null() ? NVML_GPU_VIRTUALIZATION_MODE_NONE : NVML_GPU_VIRTUALIZATION_MODE_VGPU;
        return NVML_SUCCESS;
    });
}

nvmlReturn_t nvmlDeviceGetGridLicensableFeatures_v4(nvmlDevice_t device, nvmlGridLicensableFeatures_t* licences) {
    *licences = {.isGridLicenseSupported = 1, .licensableFeaturesCount = 1};
    return answer(__func__, device, "licensed", &licences->gridLicensableFeatures[0].featureState);
}

nvmlReturn_t nvmlSystemGetConfComputeState(nvmlConfComputeSystemState_t* state) {
    *state = {.ccFeature = scenario().contains("confidential_ready") ? 1U : 0U};
    return enter(__func__);
}

nvmlReturn_t nvmlSystemGetConfComputeGpusReadyState(unsigned* ready) {
    *ready = scenario().value("confidential_ready", 0U);
    return enter(__func__);
}
