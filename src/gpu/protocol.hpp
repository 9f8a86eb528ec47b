#pragma once

// The messages between gpuscope and the helper process that talks to a GPU driver. They are the same for every vendor.
//
// The helper sends Hello once, and answers each ReadRequest with a ReadResult. When it has just opened the GPU, it
// first sends Identified, so that a GPU whose readings hang still has a name. A GPU has at most one open request.

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "model/sample.hpp"
#include "model/series.hpp"
#include "platform/wire.hpp"

namespace gpuscope {

namespace gpu {

/// What to read besides the cheap readings, which every request gets. The costs are in bench/README.md.
struct ReadPlan {
    Reason without_counters = Reason::none; ///< why the performance counters must not be read; `none` reads them
    bool extras = true;                     ///< clocks, video engines, fan and PCIe link: 4 ms the first time
    bool slow = false;                      ///< fan, PCIe width, the slices, and whether the GPU can accept work
    bool replays = false;                   ///< the count of PCIe replays
    bool energy = false;
    bool pcie_spot_check = false; ///< measure PCIe traffic briefly, if the counters do not give it
    bool errors = false;
    bool backfill = false; ///< the driver's own history of utilisation
    bool properties = false;
    bool wake = false;         ///< read a GPU that is asleep
    Duration process_window{}; ///< read utilisation by process over this much time; zero keeps the last values

    /// After answering, keep reading utilisation for this long, and give its mean next time. The driver's figure covers
    /// a fraction of a second, so one reading a second would alias with a job's own rhythm.
    Duration utilization_span{};
    /// Likewise, read the memory in use every `memory_period` for this long, to catch short peaks.
    Duration memory_span{};
    Duration memory_period{};
};

struct ReadRequest {
    int driver_index = 0; ///< the GPU's number in this helper, from 0 to below Hello::gpu_count
    ReadPlan plan;
};

struct Hello {
    DriverInfo driver;
    int gpu_count = 0;
    std::optional<Failure> failure;
};

struct Identified {
    int driver_index = 0;
    Device device;
};

/// An error that the driver has reported, such as one of NVIDIA's Xids.
struct DeviceError {
    std::uint64_t code = 0;
    std::optional<int> gpu_instance; ///< as in Event
};

/// Readings that the plan left out repeat their last value.
struct ReadResult {
    int driver_index = 0;
    Instant time;
    std::optional<Failure> problem; ///< the GPU is lost, and only `errors` is valid
    bool asleep = false;            ///< It was left so, and only the size of its memory is valid.
    bool shares_host_memory = false;
    GpuReadings readings;
    std::optional<Point> memory_spike;
    std::vector<Process> processes;
    Reason processes_unknown = Reason::not_read;
    bool partitioned = false; ///< into slices, as by MIG
    std::vector<Slice> slices;
    Reason errors_unknown = Reason::not_read;
    std::vector<DeviceError> errors;
    std::uint32_t dropped_readings = 0;
    std::vector<Point> backfill;
    std::optional<Properties> properties;
};

using HelperMessage = std::variant<Hello, Identified, ReadResult>;

} // namespace gpu

/// The driver knows only these. With all its readings, a long list of processes would not fit into one message.
void members(auto& archive, Process& m) {
    archive(m.pid, m.compute, m.graphics, m.mps_client, m.slice, m.readings["memory_bytes"],
            m.readings["utilization_percent"]);
}

} // namespace gpuscope
