#pragma once

// Finds whether a job has stalled. docs/reference/failures.md gives the rule.

#include "diagnosis/hangs/movements.hpp"
#include "diagnosis/ledger/stalls.hpp"

namespace gpuscope::hangs {

class Finder {
public:
    /// It looks at the time from `from` to `to`.
    Finder(Instant from, Instant to);

    void add(const Sample& sample, const evidence::Moment& moment, std::span<const evidence::Card> cards);
    /// The stall that the job is in, or ended in. Otherwise the longest that it came out of, if that was very long.
    /// There is at most one.
    Result<std::vector<Stall>> finish(Recording& recording, lines::GpuProcesses on_gpus, const Setting& setting,
                                      Stretches history);
    /// After `finish`.
    [[nodiscard]] Stillness stillness() const { return stillness_; }

private:
    void add_processes(const Sample& sample, const evidence::Moment& moment);
    Result<void> find_sampled(Recording& recording, const StackTable& table);
    /// None if the pause is too short for what the job did in it.
    Result<std::vector<Stall>> examine(const Pause& pause, const Setting& setting, Stretches history);
    Result<std::vector<Stall>> find_endless_work(const Setting& setting, Stretches history);

    Instant from_;
    Instant to_;
    Signs signs_;
    bool knows_host_ = false; ///< The job's CPU time was read.
    Census census_;
    std::optional<Instant> processes_read_at_;
    std::optional<Stacks> stacks_;
    Stillness stillness_;
};

} // namespace gpuscope::hangs
