#pragma once

// What Prometheus calls things: one table for writing /metrics and for reading a fleet back. docs/prometheus.md
// explains them to users. The names are a contract.

#include <array>
#include <string>
#include <string_view>

#include "model/metrics.hpp"

namespace gpuscope::exported {

/// A metric under another name. The exported value is the model's times `factor`.
struct Name {
    std::string name;
    double factor = 1;
    bool counter = false;
};

inline constexpr std::string_view gpu_prefix = "gpuscope_gpu_";
inline constexpr std::string_view host_prefix = "gpuscope_host_";
inline constexpr std::string_view process_prefix = "gpuscope_process_";

/// By rule, so that a new row of the metric table needs nothing here: base units, and `_total` on a counter.
inline Name native_name(std::string_view prefix, const MetricInfo& info) {
    // Prometheus's conventions keep the type out of a name.
    const std::string_view own = info.name == "energy_counter_joules" ? "card_energy_joules" : info.name;
    Name native{.name = std::string(prefix).append(own), .counter = info.kind == Kind::counter};
    const auto rebase = [&](std::string_view from, std::string_view to, double factor) {
        if (native.name.ends_with(from)) {
            native.name.replace(native.name.size() - from.size(), from.size(), to);
            native.factor = factor;
        }
    };
    rebase("_percent", "_ratio", 0.01);
    rebase("_mhz", "_hertz", 1e6);
    native.name += native.counter ? "_total" : "";
    return native;
}

inline Name native_name(GpuMetric metric) {
    return native_name(gpu_prefix, metric.info());
}
inline Name native_name(HostMetric metric) {
    return native_name(host_prefix, metric.info());
}
inline Name native_name(ProcessMetric metric) {
    return native_name(process_prefix, metric.info());
}

/// Every native series has `host`, and those of a GPU also `gpu` and `uuid`. A label that is unknown is left out.
namespace label {
inline constexpr std::string_view host = "host";
inline constexpr std::string_view gpu = "gpu"; ///< NVML's index on that host
inline constexpr std::string_view uuid = "uuid";
inline constexpr std::string_view model = "model";
inline constexpr std::string_view pci_address = "pci_address";
inline constexpr std::string_view driver_version = "driver_version";
inline constexpr std::string_view status = "status";
inline constexpr std::string_view reason = "reason";
inline constexpr std::string_view user = "user";
inline constexpr std::string_view slurm_job = "slurm_job"; ///< `job` is Prometheus's own
inline constexpr std::string_view verdict = "verdict";
inline constexpr std::string_view finding = "finding";
inline constexpr std::string_view severity = "severity";
inline constexpr std::string_view xid = "xid";
} // namespace label

/// Series that are no row of the metric table. One whose name ends in `_total` is a counter.
struct Family {
    std::string_view name;
    std::string_view help;
};

// clang-format off
/// With `model`, `pci_address` and `driver_version`. It stays while the GPU is lost.
inline constexpr Family gpu_info{"gpuscope_gpu_info", "Always 1. The labels say which GPU this is."};
/// With `status`: one series for each status_id.
inline constexpr Family gpu_status{"gpuscope_gpu_status", "1 for the GPU's status, and 0 for the others."};
/// With `reason`: one series for each row of clock_reasons.
inline constexpr Family clock_held{"gpuscope_gpu_clock_held", "1 while this reason holds the clocks down, else 0."};
/// With `verdict`.
inline constexpr Family verdict{"gpuscope_gpu_verdict", "1 for what has limited this GPU of late. The other verdicts are absent."};
/// With `finding` and `severity`. One that names no GPU has no `gpu` and `uuid`.
inline constexpr Family finding{"gpuscope_finding", "1 while there is this to act on. Otherwise it is absent."};
/// With `xid`.
inline constexpr Family xid_errors{"gpuscope_gpu_xid_errors_total", "Xid errors of this code since the exporter started."};
inline constexpr Family last_xid{"gpuscope_gpu_last_xid_timestamp_seconds", "When the last Xid error of this code came."};

// One series for each GPU and holder: a `user` with a `slurm_job`. They are there while it has a process on the GPU.
inline constexpr Family usage_processes{"gpuscope_usage_processes", "Processes of this user and Slurm job on this GPU."};
inline constexpr Family usage_gpus{"gpuscope_usage_gpus", "The part of this GPU that they hold. Those who share one hold equal parts."};
inline constexpr Family usage_memory{"gpuscope_usage_memory_bytes", "Their memory on this GPU."};
inline constexpr Family usage_utilization{"gpuscope_usage_utilization_ratio", "Share of the last seconds in which this GPU ran their kernels."};
// clang-format on

/// The labels of dcgm-exporter.
namespace dcgm_label {
inline constexpr std::string_view gpu = "gpu";
inline constexpr std::string_view uuid = "UUID";
inline constexpr std::string_view pci_address = "pci_bus_id"; ///< as NVML writes it: 00000000:3B:00.0
inline constexpr std::string_view device = "device";          ///< nvidia0
inline constexpr std::string_view model = "modelName";
inline constexpr std::string_view host = "Hostname";
inline constexpr std::string_view newer_host = "hostname"; ///< Its releases have one or the other.
inline constexpr std::string_view driver_version = "DCGM_FI_DRIVER_VERSION";
inline constexpr std::string_view slice_id = "GPU_I_ID"; ///< Under MIG it has series for each slice.
inline constexpr std::string_view slice_profile = "GPU_I_PROFILE";
// With its mapping of jobs or pods. We never write these.
inline constexpr std::string_view slurm_job = "hpc_job";
inline constexpr std::string_view pod = "pod";
inline constexpr std::string_view pod_namespace = "namespace";
} // namespace dcgm_label

struct DcgmName {
    GpuMetric metric;
    std::string_view name;
    double factor = 1;      ///< Its value is the model's times this.
    bool by_default = true; ///< dcgm-exporter has it unless told otherwise, and so `--dcgm-names` has.
};

inline constexpr double mib_per_byte = 0x1p-20;

inline constexpr auto dcgm_names = std::to_array<DcgmName>({
    {"sm_clock_mhz", "DCGM_FI_DEV_SM_CLOCK"},
    {"memory_clock_mhz", "DCGM_FI_DEV_MEM_CLOCK"},
    {"temperature_celsius", "DCGM_FI_DEV_GPU_TEMP"},
    {"memory_temperature_celsius", "DCGM_FI_DEV_MEMORY_TEMP"},
    {"pcie_replays", "DCGM_FI_DEV_PCIE_REPLAY_COUNTER"},
    {"power_watts", "DCGM_FI_DEV_POWER_USAGE"},
    {"energy_counter_joules", "DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", 1000},
    {"utilization_percent", "DCGM_FI_DEV_GPU_UTIL"},
    {"memory_utilization_percent", "DCGM_FI_DEV_MEM_COPY_UTIL"},
    {"encoder_percent", "DCGM_FI_DEV_ENC_UTIL"},
    {"decoder_percent", "DCGM_FI_DEV_DEC_UTIL"},
    {"memory_free_bytes", "DCGM_FI_DEV_FB_FREE", mib_per_byte},
    {"memory_used_bytes", "DCGM_FI_DEV_FB_USED", mib_per_byte},
    {"memory_reserved_bytes", "DCGM_FI_DEV_FB_RESERVED", mib_per_byte},
    {"tensor_active_percent", "DCGM_FI_PROF_PIPE_TENSOR_ACTIVE", 0.01},
    {"dram_active_percent", "DCGM_FI_PROF_DRAM_ACTIVE", 0.01},
    {"pcie_tx_bytes_per_second", "DCGM_FI_PROF_PCIE_TX_BYTES"},
    {"pcie_rx_bytes_per_second", "DCGM_FI_PROF_PCIE_RX_BYTES"},
    {"memory_total_bytes", "DCGM_FI_DEV_FB_TOTAL", mib_per_byte, false},
    {"sm_active_percent", "DCGM_FI_PROF_SM_ACTIVE", 0.01, false},
    {"sm_occupancy_percent", "DCGM_FI_PROF_SM_OCCUPANCY", 0.01, false},
    {"fp64_active_percent", "DCGM_FI_PROF_PIPE_FP64_ACTIVE", 0.01, false},
    {"fp32_active_percent", "DCGM_FI_PROF_PIPE_FP32_ACTIVE", 0.01, false},
    {"fp16_active_percent", "DCGM_FI_PROF_PIPE_FP16_ACTIVE", 0.01, false},
    {"power_limit_watts", "DCGM_FI_DEV_ENFORCED_POWER_LIMIT", 1, false},
    {"clock_reasons_mask", "DCGM_FI_DEV_CLOCK_THROTTLE_REASONS", 1, false},
    {"clock_reasons_mask", "DCGM_FI_DEV_CLOCKS_EVENT_REASONS", 1, false},
    {"ecc_corrected_errors", "DCGM_FI_DEV_ECC_SBE_VOL_TOTAL", 1, false},
    {"ecc_uncorrected_errors", "DCGM_FI_DEV_ECC_DBE_VOL_TOTAL", 1, false},
});

inline constexpr Family dcgm_last_xid{"DCGM_FI_DEV_XID_ERRORS", "The code of the last Xid error, or 0 if none came."};
/// It is not DCGM_FI_DEV_GPU_UTIL, but near to it, and all that there is under MIG.
inline constexpr Family dcgm_engine_active{"DCGM_FI_PROF_GR_ENGINE_ACTIVE",
                                           "Share of the time in which the GPU had work, from 0 to 1."};

} // namespace gpuscope::exported
