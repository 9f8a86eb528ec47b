#pragma once

// Which threads feed a GPU. Only their time is blamed.

#include "diagnosis/lines/looks.hpp"
#include "model/process.hpp"

namespace gpuscope::lines {

/// The job's processes on GPUs, without their start times. Each has the place of a card that it was on.
using GpuProcesses = std::map<ProcessKey, std::size_t>;

struct Feeder {
    /// Feeders that live at the same time, as ranks do, have different lanes. One that follows another takes its lane.
    std::size_t lane = 0;
    bool is_first_in_lane = true;
    std::optional<std::size_t> card;
    std::uint32_t thread = 0;
    bool has_peers = false;    ///< It was seen to work together with other ranks.
    double sample_seconds = 0; ///< the mean time between its samples
};

class FeederFinder {
public:
    explicit FeederFinder(const StackTable& table) : table_(table), threads_(table.threads.size()) {}

    void add(const StackSample& sample, const Look& look);
    /// By their places in StackTable::threads. There is at most one in a process.
    [[nodiscard]] std::map<std::uint32_t, Feeder> finish(const GpuProcesses& on_gpus) const;

private:
    struct Thread {
        Instant from = never;
        Instant to;
        double gpu_seconds = 0; ///< weighted by how surely they were spent on the GPU's work
        double cpu_seconds = 0;
        bool loads_data = false;
        bool has_peers = false;
        double samples = 0;
    };

    const StackTable& table_;
    std::vector<Thread> threads_;
};

inline ProcessKey process_of(const SampledThread& thread) {
    return {.pid = thread.pid, .host = thread.host};
}

inline ProcessKey parent_of(const SampledThread& thread) {
    return {.pid = thread.parent_pid, .host = thread.host};
}

} // namespace gpuscope::lines
