#pragma once

#include "inputs/logs/format.hpp"

namespace gpuscope::logs {

/// Numbers the GPUs of a log whose rows do not name them. nvidia-smi writes them in the same order at every tick.
class Positions {
public:
    /// Finds from a log's first rows how many make a tick, unless `gpu_count` says so.
    static Result<Positions> learn(const std::deque<Row>& rows, std::optional<int> gpu_count, Notes& notes);

    /// The index for the next row.
    int next(const Row& row, Notes& notes);

private:
    std::size_t count_ = 1;
    std::optional<Duration> pause_; ///< A longer one between two rows starts a tick.
    std::size_t position_ = 0;
    Duration last_time_{};
};

} // namespace gpuscope::logs
