// What a GPU is doing.

#include <climits>
#include <span>

#include "capture.hpp"
#include "scenario.hpp"

using namespace fake;

struct nvmlGpmSample_st {
    nvmlDevice_t device;
    double time;
};

struct nvmlEventSet_st {
    nvmlDevice_t device;
    std::size_t delivered;
};

namespace {

template <class T = unsigned long long> T rounded(double value) {
    return static_cast<T>(std::llround(value));
}

nvmlReturn_t read_memory(const Json& gpu, nvmlMemory_v2_t& memory) {
    if (!gpu["slices"].is_null()) {
        return NVML_ERROR_NO_PERMISSION;
    }
    if (gpu["memory_total_mib"].is_null()) {
        return NVML_ERROR_NOT_SUPPORTED;
    }
    double used = number_at(gpu["unattributed_mib"]);
    for (const Json& process : gpu["processes"]) {
        used += process["memory_mib"].is_null() ? 0 : number_at(process["memory_mib"]);
    }
    memory.total = rounded(number_at(gpu["memory_total_mib"]) * mebibyte);
    memory.reserved = rounded(number_at(gpu["memory_reserved_mib"]) * mebibyte);
    memory.used = rounded(number_at(gpu.value("memory_used_mib", Json(used))) * mebibyte);
    memory.free = memory.total - memory.reserved - memory.used;
    return NVML_SUCCESS;
}

} // namespace

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t* rates) {
    return with_device(__func__, device, [&](const Json& gpu) {
        if (gpu["utilization"].is_null() || !gpu["slices"].is_null()) {
            return NVML_ERROR_NOT_SUPPORTED;
        }
        *rates = {rounded<unsigned>(number_at(gpu["utilization"])),
                  rounded<unsigned>(number_at(gpu["memory_utilization"]))};
        return NVML_SUCCESS;
    });
}

nvmlReturn_t nvmlDeviceGetSamples(nvmlDevice_t device, nvmlSamplingType_t /*type*/, unsigned long long /*since*/,
                                  nvmlValueType_t* value_type, unsigned* count, nvmlSample_t* samples) {
    return with_device(__func__, device, [&](const Json& gpu) {
        if (gpu["utilization"].is_null() || !gpu["slices"].is_null()) {
            return NVML_ERROR_NOT_SUPPORTED;
        }
        *value_type = NVML_VALUE_TYPE_UNSIGNED_INT;
        *count = std::min(*count, 71U);
        for (unsigned i = 0; i < *count; ++i) {
            const double ago = 0.2 * (*count - i);
            samples[i].timeStamp = wall_clock_us() - rounded(ago * 1e6);
            samples[i].sampleValue.uiVal =
                rounded<unsigned>(gpu.contains("capture") ? captured_utilization(gpu, ago)
                                                          : number_at(gpu["utilization"], elapsed() - ago));
        }
        return NVML_SUCCESS;
    });
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t* memory) {
    if (memory->version != nvmlMemory_v2) {
        return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    }
    return with_device(__func__, device, [&](const Json& gpu) {
        const nvmlReturn_t status = read_memory(gpu, *memory);
        memory->used += gpu.value("used_has_reserve", false) ? memory->reserved : 0;
        return status;
    });
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t* memory) {
    nvmlMemory_v2_t v2{};
    const nvmlReturn_t status = with_device(__func__, device, [&](const Json& gpu) { return read_memory(gpu, v2); });
    *memory = {.total = v2.total, .free = v2.free, .used = v2.used + v2.reserved};
    return status;
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t /*sensor*/, unsigned* celsius) {
    return answer(__func__, device, "temperature", celsius);
}

nvmlReturn_t nvmlDeviceGetFanSpeed(nvmlDevice_t device, unsigned* speed) {
    return answer(__func__, device, "fan", speed);
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned* milliwatts) {
    return answer(__func__, device, "power_w", milliwatts, 1000);
}

nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(nvmlDevice_t device, unsigned* milliwatts) {
    return answer(__func__, device, "power_limit_w", milliwatts, 1000);
}

nvmlReturn_t nvmlDeviceGetPowerManagementDefaultLimit(nvmlDevice_t device, unsigned* milliwatts) {
    return answer(__func__, device, "default_power_limit_w", milliwatts, 1000);
}

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device, unsigned long long* millijoules) {
    return answer(__func__, device, "energy_j", millijoules, 1000);
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned* clock) {
    return answer(__func__, device, type == NVML_CLOCK_MEM ? "memory_clock" : "sm_clock", clock);
}

nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t device, unsigned long long* reasons) {
    return answer(__func__, device, "clock_reasons", reasons);
}

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t device, unsigned long long* reasons) {
    return answer(__func__, device, "clock_reasons", reasons);
}

nvmlReturn_t nvmlDeviceGetPerformanceState(nvmlDevice_t device, nvmlPstates_t* state) {
    return answer(__func__, device, "performance_state", state);
}

nvmlReturn_t nvmlDeviceGetEncoderUtilization(nvmlDevice_t device, unsigned* percent, unsigned* /*period*/) {
    return answer(__func__, device, "encoder", percent);
}

nvmlReturn_t nvmlDeviceGetDecoderUtilization(nvmlDevice_t device, unsigned* percent, unsigned* /*period*/) {
    return answer(__func__, device, "decoder", percent);
}

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t device, nvmlMemoryErrorType_t type,
                                         nvmlEccCounterType_t /*counter*/, unsigned long long* errors) {
    return answer(__func__, device, type == NVML_MEMORY_ERROR_TYPE_CORRECTED ? "ecc_corrected" : "ecc_uncorrected",
                  errors);
}

nvmlReturn_t nvmlDeviceGetCurrPcieLinkGeneration(nvmlDevice_t device, unsigned* generation) {
    return answer(__func__, device, "pcie_generation", generation);
}

nvmlReturn_t nvmlDeviceGetCurrPcieLinkWidth(nvmlDevice_t device, unsigned* width) {
    return answer(__func__, device, "pcie_width", width);
}

nvmlReturn_t nvmlDeviceGetPcieThroughput(nvmlDevice_t device, nvmlPcieUtilCounter_t counter, unsigned* kib_per_second) {
    return answer(__func__, device, counter == NVML_PCIE_UTIL_RX_BYTES ? "pcie_rx_mib_s" : "pcie_tx_mib_s",
                  kib_per_second, 1024);
}

nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int count, nvmlFieldValue_t* fields) {
    for (nvmlFieldValue_t& field : std::span(fields, static_cast<std::size_t>(count))) {
        const bool nvlink = field.fieldId == NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX ||
                            field.fieldId == NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX;
        field.valueType = nvlink ? NVML_VALUE_TYPE_UNSIGNED_LONG_LONG : NVML_VALUE_TYPE_UNSIGNED_INT;
        if (nvlink) {
            field.nvmlReturn = answer(__func__, device, "nvlink_kib", &field.value.ullVal);
        } else if (field.fieldId == NVML_FI_DEV_MEMORY_TEMP) {
            field.nvmlReturn = answer(__func__, device, "memory_temperature", &field.value.uiVal);
        } else if (field.fieldId == NVML_FI_DEV_PCIE_REPLAY_COUNTER) {
            field.nvmlReturn = answer(__func__, device, "pcie_replays", &field.value.uiVal);
        } else if (field.fieldId == NVML_FI_DEV_GET_GPU_RECOVERY_ACTION) {
            field.nvmlReturn = answer(__func__, device, "recovery_action", &field.value.uiVal);
        } else {
            field.nvmlReturn = NVML_ERROR_NOT_SUPPORTED;
        }
    }
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmQueryDeviceSupport(nvmlDevice_t device, nvmlGpmSupport_t* support) {
    return with_device(__func__, device, [&](const Json& gpu) {
        support->isSupportedDevice = gpu["gpm"].is_null() ? 0 : 1;
        return NVML_SUCCESS;
    });
}

nvmlReturn_t nvmlGpmSampleAlloc(nvmlGpmSample_t* sample) {
    *sample = new nvmlGpmSample_st();
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleFree(nvmlGpmSample_t sample) {
    delete sample;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleGet(nvmlDevice_t device, nvmlGpmSample_t sample) {
    *sample = {device, elapsed()};
    return enter(__func__, device);
}

nvmlReturn_t nvmlGpmMigSampleGet(nvmlDevice_t device, unsigned gpu_instance, nvmlGpmSample_t sample) {
    const Json slices = setting_of(device, "slices");
    for (unsigned i = 0; i < slices.size(); ++i) {
        if (slices[i].value("gpu_instance", i + first_gpu_instance) == gpu_instance) {
            *sample = {handle_of(gpu_of(device), static_cast<int>(i)), elapsed()};
            return enter(__func__, device);
        }
    }
    return NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t nvmlGpmMetricsGet(nvmlGpmMetricsGet_t* query) {
    static const std::map<unsigned, const char*> keys{
        {NVML_GPM_METRIC_SM_UTIL, "sm"},
        {NVML_GPM_METRIC_SM_OCCUPANCY, "occupancy"},
        {NVML_GPM_METRIC_ANY_TENSOR_UTIL, "tensor"},
        {NVML_GPM_METRIC_DRAM_BW_UTIL, "dram"},
        {NVML_GPM_METRIC_FP64_UTIL, "fp64"},
        {NVML_GPM_METRIC_FP32_UTIL, "fp32"},
        {NVML_GPM_METRIC_FP16_UTIL, "fp16"},
        {NVML_GPM_METRIC_PCIE_TX_PER_SEC, "pcie_tx_mib_s"},
        {NVML_GPM_METRIC_PCIE_RX_PER_SEC, "pcie_rx_mib_s"},
    };
    if (query->version != NVML_GPM_METRICS_GET_VERSION || query->sample1->time >= query->sample2->time) {
        return NVML_ERROR_INVALID_ARGUMENT;
    }
    return with_device(__func__, query->sample2->device, [&](const Json& gpu) {
        for (nvmlGpmMetric_t& metric : std::span(std::begin(query->metrics), query->numMetrics)) {
            const Json value = gpu["gpm"].value(keys.at(metric.metricId), Json(0));
            metric.nvmlReturn = NVML_SUCCESS;
            metric.value = value.is_null() ? std::nan("") : number_at(value);
        }
        return NVML_SUCCESS;
    });
}

nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t* set) {
    *set = new nvmlEventSet_st();
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlEventSetFree(nvmlEventSet_t set) {
    delete set;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t device, unsigned long long /*types*/, nvmlEventSet_t set) {
    set->device = device;
    return enter(__func__, device);
}

nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t set, nvmlEventData_t* event, unsigned /*timeout_ms*/) {
    const Json xids = setting_of(set->device, "xids");
    if (set->delivered >= xids.size()) {
        return NVML_ERROR_TIMEOUT;
    }
    const Json& xid = xids[set->delivered++];
    *event = {.device = set->device,
              .eventType = nvmlEventTypeXidCriticalError,
              .eventData = xid.is_array() ? xid[0] : xid,
              .gpuInstanceId = xid.is_array() ? xid[1].get<unsigned>() : UINT_MAX};
    return NVML_SUCCESS;
}
