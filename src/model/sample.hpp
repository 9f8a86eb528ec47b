#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/failure.hpp"
#include "base/time.hpp"
#include "model/device.hpp"
#include "model/event.hpp"
#include "model/job.hpp"
#include "model/metrics.hpp"
#include "model/process.hpp"
#include "model/properties.hpp"
#include "model/series.hpp"

namespace gpuscope {

/// One GPU at one moment.
struct GpuSample {
    Device device;
    GpuStatus status = GpuStatus::ok;
    Failure problem;                ///< of a lost or unreached GPU: a clause, and a remedy if it is not the usual one
    std::optional<Instant> read_at; ///< when it last gave readings
    Instant silent_since;           ///< for a stale GPU
    GpuReadings readings;
    std::vector<Point> earlier_utilization; ///< the driver's own record, with the first readings only
    std::optional<Point> memory_spike;      ///< used memory since the last reading, if it was above both
    std::vector<Process> processes;
    Reason processes_unknown = Reason::not_read; ///< why the list is missing or incomplete; else `none`
    Reason xids_unknown = Reason::not_read;      ///< why Xid events are not watched; `none` when they are
    bool mig = false;
    std::vector<Slice> slices;
    bool memory_shared_with_host = false;
    bool energy_estimated = false;
    std::uint64_t dropped_readings = 0;           ///< implausible ones, so far
    std::shared_ptr<const Properties> properties; ///< null until asked for
    bool given_to_job = false;                    ///< by CUDA_VISIBLE_DEVICES or --gpu
    bool used_by_job = false;                     ///< so far; in a recording, at any time
};

/// The software between the GPUs and us. Unknown text is empty.
struct DriverInfo {
    std::string version;
    std::string cuda_version;
    std::string library_path;
    std::string library_version;
};

/// The machine at one moment.
struct Sample {
    Instant time;
    Anchor anchor;
    std::string hostname;
    DriverInfo driver;
    std::optional<Failure> failure; ///< why the driver shows no GPU just now
    HostReadings host;
    std::optional<Instant> host_read_at;
    JobSample job;                             ///< only where one is recorded
    std::vector<GpuSample> gpus;               ///< by index
    std::shared_ptr<const CudaInventory> cuda; ///< null until asked for
    std::size_t unowned_processes = 0;         ///< of unknown owner, that a selection has left out
    std::vector<Event> events;                 ///< the latest, oldest first
};

/// Sample::events holds no more than this many.
inline constexpr std::size_t most_sample_events = 200;

/// Below this, memory that no process accounts for is the driver's bookkeeping (9 MiB with one process).
inline constexpr double notable_unattributed_bytes = 64 * 0x1p20;

/// A card overshoots its limit for moments (175 W on a 160 W card is real), but not threefold (752 W is not).
inline constexpr double most_power_over_limit = 3;

/// Device and process memory are two calls, and a job can allocate between them. Single readings
/// differ by gigabytes, so a gap counts once it has lasted this many.
inline constexpr std::size_t lasting_readings = 3;

/// The bookkeeping grows by 6 MiB with each further process, so sixteen would seem to hide a seventeenth.
inline double further_bookkeeping_bytes(const GpuSample& gpu) {
    constexpr double bytes_each = 8 * 0x1p20;
    return gpu.processes.empty() ? 0 : bytes_each * static_cast<double>(gpu.processes.size() - 1);
}

inline bool has_unattributed_memory(const GpuSample& gpu) {
    return gpu.readings["memory_unattributed_bytes"].value_or(0) >=
           notable_unattributed_bytes + further_bookkeeping_bytes(gpu);
}

/// The driver has named it, but not yet given its first readings.
inline bool is_opening(const GpuSample& gpu) {
    return gpu.status == GpuStatus::ok && !gpu.read_at;
}

/// It has no readings only because our own helper has died. The GPU may be well.
inline bool is_unreached(const GpuSample& gpu) {
    return gpu.status == GpuStatus::stale && !gpu.problem.cause.empty();
}

/// The memory of all listed processes; unknown if the list or any figure in it is.
Reading process_memory_bytes(const GpuSample& gpu);
bool has_vendor(const Sample& sample, Vendor vendor);
/// Whose GPUs the machine's jobs are most likely meant for: the first in `vendors` that has one which is not
/// integrated.
Vendor main_vendor(const Sample& sample);
/// It is integrated graphics that nothing computes on, in a machine that has another GPU for that.
bool is_bystander(const GpuSample& gpu, const Sample& sample);
const GpuSample* find_gpu(const Sample& sample, int index);
const CudaDevice* find_cuda_device(const Sample& sample, const Device& device);

} // namespace gpuscope
