#pragma once

#include <functional>
#include <optional>

#include "gpu/backend.hpp"
#include "gpu/nvml/api.hpp"
#include "gpu/nvml/describe.hpp"
#include "gpu/nvml/gpm.hpp"
#include "gpu/nvml/memory.hpp"
#include "gpu/nvml/mig.hpp"
#include "gpu/nvml/process_utilization.hpp"
#include "gpu/nvml/xid_watch.hpp"
#include "model/counter_rate.hpp"
#include "platform/clock.hpp"

namespace gpuscope::nvml {

/// Reads one NVIDIA GPU. It keeps the expensive readings between requests, and never repeats a query that the GPU has
/// always refused: an unsupported query costs as much as fifty supported ones.
class GpuReader : public gpu::DeviceReader {
public:
    GpuReader(const Api& api, nvmlDevice_t device, std::function<Instant()> clock = now)
        : api_(api), clock_(std::move(clock)), device_(device), identity_(identify(api, device)), gpm_(api, device) {}

    [[nodiscard]] Device device() const override { return identity_; }
    gpu::ReadResult read(const gpu::ReadPlan& plan) override;
    [[nodiscard]] Properties properties(std::span<const DeviceReader* const> peers) const override;
    [[nodiscard]] Duration utilization_period() const override { return 200ms; }
    void sample_utilization() override;
    void sample_memory() override;

private:
    /// Stores a reading if it is plausible, and otherwise counts it as dropped.
    void set(GpuMetric metric, Reading reading);
    /// Stores what `question` returns, unless the GPU has refused this metric before.
    void ask(GpuMetric metric, const auto& question);

    /// None if the GPU answers.
    std::optional<Failure> read_basic_metrics();
    void average_utilization();
    void read_health(bool with_readiness);
    void read_extras();
    void read_power();
    void read_gpm(const gpu::ReadPlan& plan, Instant time);
    void read_pcie_spot_check();
    void read_nvlink(Instant time);
    void read_processes_into(gpu::ReadResult& result, Duration window);
    bool process_list_is_due(Instant time);
    [[nodiscard]] std::vector<Point> read_backfill(Instant time) const;

    const Api& api_;
    std::function<Instant()> clock_;
    nvmlDevice_t device_;
    Device identity_;
    FileCache file_cache_{api_, device_};
    GpuReadings readings_;
    PerMetric<GpuMetric, bool> has_worked_;
    std::uint32_t dropped_ = 0;
    Gpm gpm_;
    bool gpm_gives_pcie_ = false;
    MigLayout mig_;
    struct {
        ProcessList list;
        Instant at;
        Reading memory_used_bytes;
        int times_unchanged = 0;
    } listed_;
    ProcessUtilization process_utilization_;
    std::optional<XidWatch> xids_;
    struct UtilizationSums {
        Instant last;
        double count = 0;
        double gpu_sum = 0;
        double memory_sum = 0;
    } utilization_sums_;
    Point memory_peak_; ///< since the last result
    CounterRate nvlink_rx_;
    CounterRate nvlink_tx_;
};

} // namespace gpuscope::nvml
