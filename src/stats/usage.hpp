#pragma once

// What a run and its steps used: the statistics of a report.

#include "model/recording.hpp"

namespace gpuscope {

/// The mean is weighted by time. The extremes are of what was read: the true ones may lie beyond.
struct Statistics {
    Reading mean = Reason::not_recorded;
    Reading min = Reason::not_recorded;
    Reading max = Reason::not_recorded;
};

/// One GPU during a run or a step.
struct GpuUsage {
    PerMetric<GpuMetric, Statistics> metrics;
    Reading energy_joules = Reason::not_recorded;
    bool energy_estimated = false;                       ///< mostly from power, for want of the card's counter
    Reading module_energy_joules = Reason::not_recorded; ///< with the CPU's, where the counter covers both
    /// Of the time in which any of the job's GPUs was recorded, the share in which this one was.
    double presence = 1;
    /// Summed over processes. Unknown without a job.
    Statistics job_memory_bytes;
    Statistics job_utilization_percent;
    Statistics others_memory_bytes;
    Statistics others_utilization_percent;
};

struct Usage {
    std::vector<GpuUsage> gpus; ///< in the order in which the GPUs were first seen
    PerMetric<HostMetric, Statistics> host;
    PerMetric<JobMetric, Statistics> job;
    Reading energy_joules = Reason::not_recorded; ///< of the GPUs that count
};

struct ReportedGpu {
    Device device;
    bool in_job = false; ///< It was given to the job or used by it; without a job, every GPU.
    bool counts = false; ///< in totals: the job used it; without a job, every GPU
};

/// All the occurrences of a name.
struct StepUsage {
    std::string name;
    int depth = 0;
    std::int64_t count = 0; ///< by the writer that has most
    std::int64_t writers = 0;
    Instant start;
    Duration duration{}; ///< in which any writer was in it
    Usage usage;
};

struct ThreadReport {
    int tid = 0;
    std::string name;
    double cpu_seconds = 0; ///< while it was busy
};

struct ProcessReport {
    int pid = 0;
    std::shared_ptr<const ProcessIdentity> identity; ///< null if it was not visible
    Owner owner = Owner::unknown;
    Reading cpu_seconds = Reason::not_recorded;
    Reading peak_host_memory_bytes = Reason::not_recorded;
    Reading peak_gpu_memory_bytes = Reason::not_recorded; ///< on any one GPU
    std::vector<ThreadReport> threads;                    ///< the busiest first
};

/// Step names beyond these are summed as one.
inline constexpr std::size_t most_step_names = 1000;
inline constexpr std::size_t most_reported_processes = 100;

} // namespace gpuscope
