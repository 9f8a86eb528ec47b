#pragma once

// What Prometheus calls things: one table for writing /metrics and for reading a fleet back.
// docs/reference/prometheus.md explains them to users. The names are a contract.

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
inline constexpr std::string_view gpu = "gpu"; ///< its index on that host
inline constexpr std::string_view uuid = "uuid";
inline constexpr std::string_view integrated = "integrated"; ///< "true" on every series of such a GPU
inline constexpr std::string_view vendor = "vendor";
inline constexpr std::string_view model = "model";
inline constexpr std::string_view pci_address = "pci_address";
inline constexpr std::string_view driver_version = "driver_version";
inline constexpr std::string_view status = "status";
inline constexpr std::string_view reason = "reason";
inline constexpr std::string_view user = "user";
inline constexpr std::string_view slurm_job = "slurm_job"; ///< `job` is Prometheus's own
inline constexpr std::string_view jupyterhub_user = "jupyterhub_user";
// dcgm-exporter has these three too.
inline constexpr std::string_view pod = "pod";
inline constexpr std::string_view pod_namespace = "namespace";
inline constexpr std::string_view container = "container"; ///< its name, or else its runtime and short id
/// Prometheus fills the three above with the exporter's own pod where a series lacks them. So this says which are the
/// holder's: all three if it is "pod", and only the last if it is "container".
inline constexpr std::string_view runs_in = "runs_in";
inline constexpr std::string_view verdict = "verdict";
inline constexpr std::string_view finding = "finding";
inline constexpr std::string_view severity = "severity";
inline constexpr std::string_view xid = "xid";
} // namespace label

/// How the short id of a pod's container begins. No name in Kubernetes has a colon.
inline constexpr std::string_view kubernetes_id_prefix = "k8s:";

/// Series that are no row of the metric table. One whose name ends in `_total` is a counter.
struct Family {
    std::string_view name;
    std::string_view help;
};

// clang-format off
inline constexpr Family driver_up{"gpuscope_driver_up", "1 if the driver lists GPUs, and 0 if it has failed. Absent while it starts."};
/// With `model`, `pci_address` and `driver_version`. It stays while the GPU is lost.
inline constexpr Family gpu_info{"gpuscope_gpu_info", "Always 1. The labels say which GPU this is."};
/// With `status`: one series for each status_id.
inline constexpr Family gpu_status{"gpuscope_gpu_status", "1 for the GPU's status, and 0 for the others."};
/// With `reason`: one series for each row of known_clock_reasons.
inline constexpr Family clock_held{"gpuscope_gpu_clock_held", "1 while this reason holds the clocks down, else 0."};
/// With `verdict`.
inline constexpr Family verdict{"gpuscope_gpu_verdict", "1 for what has recently limited this GPU. The other verdicts are absent."};
/// With `finding` and `severity`. One that names no GPU has no `gpu` and `uuid`.
inline constexpr Family finding{"gpuscope_finding", "1 while this finding applies. Otherwise it is absent."};
/// With `xid`.
inline constexpr Family xid_errors{"gpuscope_gpu_xid_errors_total", "Xid errors of this code since the exporter started."};
inline constexpr Family last_xid{"gpuscope_gpu_last_xid_timestamp_seconds", "Time of the last Xid error with this code."};

// One series for each GPU and holder: a `user` with a job, pod or container. They are there while it has a process on it.
inline constexpr Family usage_processes{"gpuscope_usage_processes", "Processes of this user and job, pod or container on this GPU."};
inline constexpr Family usage_gpus{"gpuscope_usage_gpus", "Share of this GPU that this user and job, pod or container hold. Those who share a GPU get equal parts."};
inline constexpr Family usage_memory{"gpuscope_usage_memory_bytes", "Memory that this user and job, pod or container use on this GPU."};
inline constexpr Family usage_utilization{"gpuscope_usage_utilization_ratio", "Share of the last few seconds in which this GPU ran kernels of this user and job, pod or container."};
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
inline constexpr std::string_view newer_driver_version = "DCGM_FI_SYSTEM_DRIVER_VERSION"; ///< from 4.9 on
inline constexpr std::string_view slice_id = "GPU_I_ID"; ///< Under MIG it has series for each slice.
inline constexpr std::string_view slice_profile = "GPU_I_PROFILE";
inline constexpr std::string_view slurm_job = "hpc_job"; ///< with its mapping of jobs. We never write it.
} // namespace dcgm_label

/// A field of dcgm-exporter. Version 4.9 renamed most of them, and changed their units to base units.
struct DcgmField {
    struct Spelling {
        std::string_view name;
        double factor = 1; ///< Its value is the model's times this.
    };
    Spelling older;
    Spelling newer = older;
};

/// Which versions of dcgm-exporter have a field in their default settings. `--dcgm-names` writes the same ones.
enum class DcgmDefault : std::uint8_t { all, newer, none };

struct DcgmName {
    GpuMetric metric;
    DcgmField field;
    DcgmDefault by_default = DcgmDefault::all;
};

inline constexpr double mib_per_byte = 0x1p-20;

// clang-format off
inline constexpr auto dcgm_names = std::to_array<DcgmName>({
    {"sm_clock_mhz", {{"DCGM_FI_DEV_SM_CLOCK"}, {"DCGM_FI_DEV_SM_CLOCK_HERTZ", 1e6}}},
    {"memory_clock_mhz", {{"DCGM_FI_DEV_MEM_CLOCK"}, {"DCGM_FI_DEV_MEMORY_CLOCK_HERTZ", 1e6}}},
    {"temperature_celsius", {{"DCGM_FI_DEV_GPU_TEMP"}, {"DCGM_FI_DEV_GPU_TEMP_CELSIUS"}}},
    {"memory_temperature_celsius", {{"DCGM_FI_DEV_MEMORY_TEMP"}, {"DCGM_FI_DEV_MEMORY_TEMP_CELSIUS"}}},
    {"pcie_replays", {{"DCGM_FI_DEV_PCIE_REPLAY_COUNTER"}, {"DCGM_FI_DEV_PCIE_REPLAY_TOTAL"}}},
    {"power_watts", {{"DCGM_FI_DEV_POWER_USAGE"}, {"DCGM_FI_DEV_BOARD_POWER_WATTS"}}},
    {"energy_counter_joules", {{"DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", 1000}, {"DCGM_FI_DEV_GPU_ENERGY_JOULES_TOTAL"}}},
    {"utilization_percent", {{"DCGM_FI_DEV_GPU_UTIL"}, {"DCGM_FI_DEV_GPU_UTIL_RATIO", 0.01}}},
    {"memory_utilization_percent", {{"DCGM_FI_DEV_MEM_COPY_UTIL"}, {"DCGM_FI_DEV_MEMORY_UTIL_RATIO", 0.01}}},
    {"encoder_percent", {{"DCGM_FI_DEV_ENC_UTIL"}, {"DCGM_FI_DEV_ENC_UTIL_RATIO", 0.01}}},
    {"decoder_percent", {{"DCGM_FI_DEV_DEC_UTIL"}, {"DCGM_FI_DEV_DEC_UTIL_RATIO", 0.01}}},
    {"memory_free_bytes", {{"DCGM_FI_DEV_FB_FREE", mib_per_byte}, {"DCGM_FI_DEV_FB_FREE_BYTES"}}},
    {"memory_used_bytes", {{"DCGM_FI_DEV_FB_USED", mib_per_byte}, {"DCGM_FI_DEV_FB_USED_BYTES"}}},
    {"memory_reserved_bytes", {{"DCGM_FI_DEV_FB_RESERVED", mib_per_byte}, {"DCGM_FI_DEV_FB_RESERVED_BYTES"}}},
    {"tensor_active_percent", {{"DCGM_FI_PROF_PIPE_TENSOR_ACTIVE", 0.01}, {"DCGM_FI_PROF_TENSOR_UTIL_RATIO", 0.01}}},
    {"dram_active_percent", {{"DCGM_FI_PROF_DRAM_ACTIVE", 0.01}, {"DCGM_FI_PROF_DRAM_UTIL_RATIO", 0.01}}},
    {"pcie_tx_bytes_per_second", {{"DCGM_FI_PROF_PCIE_TX_BYTES"}}},
    {"pcie_rx_bytes_per_second", {{"DCGM_FI_PROF_PCIE_RX_BYTES"}}},
    {"memory_total_bytes", {{"DCGM_FI_DEV_FB_TOTAL", mib_per_byte}, {"DCGM_FI_DEV_FB_CAPACITY_BYTES"}}, DcgmDefault::newer},
    {"sm_active_percent", {{"DCGM_FI_PROF_SM_ACTIVE", 0.01}, {"DCGM_FI_PROF_SM_UTIL_RATIO", 0.01}}, DcgmDefault::none},
    {"sm_occupancy_percent", {{"DCGM_FI_PROF_SM_OCCUPANCY", 0.01}, {"DCGM_FI_PROF_SM_OCCUPANCY_RATIO", 0.01}}, DcgmDefault::none},
    {"fp64_active_percent", {{"DCGM_FI_PROF_PIPE_FP64_ACTIVE", 0.01}, {"DCGM_FI_PROF_FP64_UTIL_RATIO", 0.01}}, DcgmDefault::none},
    {"fp32_active_percent", {{"DCGM_FI_PROF_PIPE_FP32_ACTIVE", 0.01}, {"DCGM_FI_PROF_FP32_UTIL_RATIO", 0.01}}, DcgmDefault::none},
    {"fp16_active_percent", {{"DCGM_FI_PROF_PIPE_FP16_ACTIVE", 0.01}, {"DCGM_FI_PROF_FP16_UTIL_RATIO", 0.01}}, DcgmDefault::none},
    {"power_limit_watts", {{"DCGM_FI_DEV_ENFORCED_POWER_LIMIT"}, {"DCGM_FI_DEV_BOARD_POWER_LIMIT_ENFORCED_WATTS"}}, DcgmDefault::none},
    {"clock_reasons_mask", {{"DCGM_FI_DEV_CLOCK_THROTTLE_REASONS"}, {"DCGM_FI_DEV_CLOCKS_EVENT_REASONS"}}, DcgmDefault::none},
    {"ecc_corrected_errors", {{"DCGM_FI_DEV_ECC_SBE_VOL_TOTAL"}}, DcgmDefault::none},
    {"ecc_uncorrected_errors", {{"DCGM_FI_DEV_ECC_DBE_VOL_TOTAL"}}, DcgmDefault::none},
});

inline constexpr DcgmField dcgm_last_xid{{"DCGM_FI_DEV_XID_ERRORS"}, {"DCGM_FI_DEV_XID_ERROR"}};
/// It is close to the utilisation, though not the same, and all that there is under MIG.
inline constexpr DcgmField dcgm_engine_active{{"DCGM_FI_PROF_GR_ENGINE_ACTIVE", 0.01}, {"DCGM_FI_PROF_GR_ENGINE_UTIL_RATIO", 0.01}};
inline constexpr DcgmField dcgm_remapping_failed{{"DCGM_FI_DEV_ROW_REMAP_FAILURE"}, {"DCGM_FI_DEV_ROW_REMAP_FAILED"}};
inline constexpr DcgmField dcgm_correctable_rows{{"DCGM_FI_DEV_CORRECTABLE_REMAPPED_ROWS"}, {"DCGM_FI_DEV_ROW_REMAP_CORRECTABLE_TOTAL"}};
inline constexpr DcgmField dcgm_uncorrectable_rows{{"DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS"}, {"DCGM_FI_DEV_ROW_REMAP_UNCORRECTABLE_TOTAL"}};
// clang-format on

} // namespace gpuscope::exported
