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
    explicit CpuRates(std::optional<Instant> absent_at);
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
    };

    explicit ThreadReader(std::optional<Instant> absent_at) : read_at_(absent_at) {}
    Summary read(const HostRoot& root, int pid, const ProcStat& process, Instant time);

private:
    struct Thread {
        PolledFile stat;
        CpuRates cpu;
    };

    std::map<int, Thread> threads_;
    std::optional<Instant> read_at_;
};

} // namespace gpuscope
