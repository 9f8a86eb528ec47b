#pragma once

#include <map>
#include <optional>
#include <vector>

#include "host/proc_stat.hpp"
#include "model/counter_rate.hpp"
#include "model/job.hpp"

namespace gpuscope {

/// Turns the stats of a process or thread into its use of the CPU.
class CpuRates {
public:
    /// `absent_at` is a time at which it did not exist yet. With one, the first reading has a rate too.
    explicit CpuRates(std::optional<Instant> absent_at) : all_(absent_at), system_(absent_at) {}
    void update(Instant time, const ProcStat& stat, TaskReadings& readings);

private:
    CounterRate all_;
    CounterRate system_;
};

/// Follows the threads of one process.
class ThreadReader {
public:
    struct Summary {
        std::vector<BusyThread> busy; ///< the busiest first
        int blocked = 0;
        Reading waiting = 0.0; ///< how many were waiting for a CPU, on average
    };

    explicit ThreadReader(std::optional<Instant> absent_at) : read_at_(absent_at) {}
    Summary read(const HostRoot& root, int pid, const ProcStat& process, Instant time);

private:
    struct Thread {
        PolledFile stat;
        CpuRates cpu;
        CounterRate waited; ///< for a CPU, in nanoseconds
    };

    std::map<int, Thread> threads_;
    std::optional<Instant> read_at_;
};

} // namespace gpuscope
