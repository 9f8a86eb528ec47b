#pragma once

#include <optional>

#include "gpu/nvml/api.hpp"
#include "gpu/nvml/gpm.hpp"
#include "gpu/nvml/memory.hpp"
#include "gpu/nvml/mig.hpp"
#include "gpu/nvml/process_utilization.hpp"
#include "gpu/nvml/protocol.hpp"
#include "gpu/nvml/xid_watch.hpp"
#include "model/counter_rate.hpp"

namespace gpuscope::nvml {

/// How often the driver renews its figure for utilisation.
inline constexpr Duration glance_period = 200ms;

/// Reads one GPU. It keeps the dear readings between requests, and never asks twice for what the
/// GPU has always refused: an unsupported query costs as much as fifty supported ones.
class GpuReader {
public:
    GpuReader(const Api& api, nvmlDevice_t device) : api_(api), device_(device), gpm_(api, device) {}

    Report read(const Wanted& wanted);
    /// Reads utilisation alone. The next report gives the mean of these and its own.
    void glance();
    /// Reads the memory in use alone. The next report tells of a peak that it would have missed.
    void glance_at_memory();

private:
    /// Stores a reading if it is plausible, and otherwise counts it as dropped.
    void set(GpuMetric metric, Reading reading);
    /// Stores what `question` returns, unless the GPU has refused this metric before.
    void ask(GpuMetric metric, const auto& question);

    /// None if the GPU answers.
    std::optional<Failure> read_vital_signs();
    void average_glances();
    void read_health(bool with_readiness);
    void read_extras();
    void read_power();
    void read_gpm(const Wanted& wanted, Instant time);
    void read_pcie_spot_check();
    void read_nvlink(Instant time);
    void read_processes_into(Report& report, Duration window);
    bool process_list_is_due(Instant time);
    [[nodiscard]] std::vector<Point> read_backfill(Instant time) const;

    const Api& api_;
    nvmlDevice_t device_;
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
    struct Glances {
        Instant last;
        double count = 0;
        double gpu_sum = 0;
        double memory_sum = 0;
    } glances_;
    Point memory_peak_; ///< of the glances since the last report
    CounterRate nvlink_rx_;
    CounterRate nvlink_tx_;
};

} // namespace gpuscope::nvml
