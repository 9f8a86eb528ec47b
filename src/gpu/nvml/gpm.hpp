#pragma once

#include <array>
#include <memory>
#include <optional>

#include "base/time.hpp"
#include "base/units.hpp"
#include "gpu/nvml/api.hpp"
#include "model/metrics.hpp"

namespace gpuscope::nvml {

struct GpmCounter {
    GpuMetric metric;
    nvmlGpmMetricId_t id;
    double factor = 1;
    bool has_other_source = false;
};

/// The graphics-engine counter is left out: it costs seven times as much as all of these.
inline constexpr auto gpm_counters = std::to_array<GpmCounter>({
    {"sm_active_percent", NVML_GPM_METRIC_SM_UTIL},
    {"sm_occupancy_percent", NVML_GPM_METRIC_SM_OCCUPANCY},
    {"tensor_active_percent", NVML_GPM_METRIC_ANY_TENSOR_UTIL},
    {"fp64_active_percent", NVML_GPM_METRIC_FP64_UTIL},
    {"fp32_active_percent", NVML_GPM_METRIC_FP32_UTIL},
    {"fp16_active_percent", NVML_GPM_METRIC_FP16_UTIL},
    {"dram_active_percent", NVML_GPM_METRIC_DRAM_BW_UTIL},
    {"pcie_rx_bytes_per_second", NVML_GPM_METRIC_PCIE_RX_PER_SEC, mebibyte, true},
    {"pcie_tx_bytes_per_second", NVML_GPM_METRIC_PCIE_TX_PER_SEC, mebibyte, true},
});

/// One reading for each of `gpm_counters`.
using GpmReadings = std::array<Reading, gpm_counters.size()>;

/// GPU Performance Monitoring (Hopper and newer): activity between two samples of the chip's counters.
class Gpm {
public:
    /// Of the whole GPU, or under MIG of one GPU instance.
    Gpm(const Api& api, nvmlDevice_t device, std::optional<unsigned> gpu_instance = std::nullopt)
        : api_(api), device_(device), gpu_instance_(gpu_instance) {}
    ~Gpm();

    /// Activity since the last sample; none if that was too recent to measure over.
    std::optional<GpmReadings> read(Instant time);

private:
    Reason prepare();
    GpmReadings compare();

    const Api& api_;
    nvmlDevice_t device_;
    std::optional<unsigned> gpu_instance_;
    std::array<nvmlGpmSample_t, 2> samples_{}; ///< the earlier, then the later
    std::unique_ptr<nvmlGpmMetricsGet_t> query_;
    std::optional<Instant> sampled_at_;
    Reason refusal_ = Reason::none;
    bool has_worked_ = false;
};

} // namespace gpuscope::nvml
