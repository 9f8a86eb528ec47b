#pragma once

// What gpuscope and its NVML helper say to each other. The helper sends Hello once. It answers each
// Request with a Report, and before that with Identified when it has just opened the GPU, so that a
// GPU whose readings hang still has a name. A GPU has at most one request open at a time.

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "model/sample.hpp"
#include "model/series.hpp"
#include "platform/wire.hpp"

namespace gpuscope {

namespace nvml {

inline constexpr const char* helper_role = "gpuscope-nvml";

/// What to read besides the cheap readings, which every request gets. The costs are in docs/performance.md.
struct Wanted {
    Reason without_gpm = Reason::none; ///< why GPM is to be left alone; `none` reads it
    bool extras = true;                ///< clocks, video engines, fan and PCIe link: 4 ms the first time
    bool slow = false;                 ///< fan, PCIe width, the MIG layout, and whether it can take work
    bool replays = false;              ///< PCIe's count of them
    bool energy = false;
    bool pcie_spot_check = false; ///< where GPM gives no PCIe traffic
    bool xids = false;
    bool backfill = false; ///< the driver's own record of utilisation
    bool properties = false;
    Duration process_window{}; ///< utilisation by process over this much time; zero keeps the last

    /// After answering, go on reading utilisation for this long, to give its mean next time. The driver's
    /// figure covers only 200 ms, so read once a second it beats against a job's own rhythm.
    Duration glance_span{};
    /// Likewise, look at the memory in use every `memory_period` for this long, to catch short peaks.
    Duration memory_span{};
    Duration memory_period{};
};

struct Request {
    int nvml_index = 0;
    Wanted wanted;
};

struct Hello {
    DriverInfo driver;
    int gpu_count = 0;
    std::optional<Failure> failure;
};

struct Identified {
    int nvml_index = 0;
    Device device;
};

struct Xid {
    std::uint64_t code = 0;
    std::optional<int> gpu_instance; ///< as in Event
};

/// Readings that were not wanted this time repeat their last value.
struct Report {
    int nvml_index = 0;
    Instant time;
    std::optional<Failure> problem; ///< the GPU is lost, and only its Xids count
    GpuReadings readings;
    std::optional<Point> memory_spike;
    std::vector<Process> processes;
    Reason processes_unknown = Reason::not_read;
    bool mig = false;
    std::vector<Slice> slices;
    Reason xids_unknown = Reason::not_read;
    std::vector<Xid> xids;
    std::uint32_t dropped_readings = 0;
    std::vector<Point> backfill;
    std::optional<Properties> properties;
};

using Message = std::variant<Hello, Identified, Report>;

void members(auto& archive, Hello& m) {
    archive(m.driver.version, m.driver.cuda_version, m.driver.library_path, m.driver.library_version, m.gpu_count,
            m.failure);
}

void members(auto& archive, Identified& m) {
    archive(m.nvml_index, m.device.uuid, m.device.name, m.device.pci_address);
}

void members(auto& archive, Report& m) {
    archive(m.nvml_index, m.time, m.problem, m.readings, m.memory_spike, m.processes, m.processes_unknown, m.mig,
            m.slices, m.xids_unknown, m.xids, m.dropped_readings, m.backfill, m.properties);
}

} // namespace nvml

void members(auto& archive, Process& m) {
    archive(m.pid, m.compute, m.graphics, m.mps_client, m.slice, m.readings["memory_bytes"],
            m.readings["utilization_percent"]);
}

void members(auto& archive, Slice& m) {
    archive(m.index, m.uuid, m.profile, m.gpu_instance, m.compute_instance, m.memory_used_bytes, m.memory_total_bytes,
            m.sm_active_percent);
}

void members(auto& archive, NvLink& m) {
    archive(m.remote_pci_address, m.to_switch);
}

void members(auto& archive, PciePeer& m) {
    archive(m.pci_address, m.path);
}

void members(auto& archive, Properties& m) {
    archive(m.minor_number, m.capability_major, m.capability_minor, m.driver_model, m.vbios, m.compute_mode,
            m.persistence, m.max_sm_clock_mhz, m.max_memory_clock_mhz, m.slowdown_celsius, m.max_pcie_generation,
            m.max_pcie_width_lanes, m.ecc_enabled, m.rows_remapped, m.rows_remapped_uncorrectable, m.repair_pending,
            m.remapping_failed, m.mig_pending, m.local_cpus, m.numa_node, m.nvlinks, m.pcie_peers);
}

} // namespace gpuscope
