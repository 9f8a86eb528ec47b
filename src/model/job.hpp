#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "model/metrics.hpp"
#include "model/process.hpp"

namespace gpuscope {

struct BusyThread {
    int tid = 0;
    std::string name;
    TaskReadings readings;
};

/// One process of a recorded job, whether or not it uses a GPU.
struct JobProcess {
    std::shared_ptr<const ProcessIdentity> identity; ///< never null
    TaskReadings readings;
    std::vector<BusyThread> threads;
};

/// In a job of several tasks, the host's side of some GPUs. Sums over the whole job would hide one rank's trouble.
struct TaskGroup {
    JobReadings job; ///< of the tasks that work on them
    HostReadings host;
    std::vector<std::size_t> gpus; ///< places in the sample
};

/// The host memory of a job's tasks on one host, and the limit that they share.
struct HeldMemory {
    Reading bytes;
    Reading limit_bytes;
};

/// A recorded job's process tree. The totals are read more often than the single processes.
struct JobSample {
    std::optional<Instant> read_at;
    JobReadings readings;
    std::optional<Instant> processes_read_at;
    std::vector<JobProcess> processes;
    std::vector<TaskGroup> groups;          ///< empty for a single task
    std::vector<HeldMemory> memory_by_host; ///< as in Team::hosts; empty for a single task
};

} // namespace gpuscope
