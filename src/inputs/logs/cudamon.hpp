#pragma once

#include <set>

#include "inputs/logs/source.hpp"

// The R package CudaMon writes three files. That of devices is read as any log of GPUs; here are the other two.

namespace gpuscope::logs {

/// The files that `paths` stand for, each once: any of CudaMon's files, or their prefix, stands for all that exist.
std::vector<std::string> with_siblings(const std::vector<std::string>& paths);
/// Adds a mark for each row. Its time is as `RowTime::time`, until the log's start is known.
Result<void> read_steps(Source& source, std::vector<Mark>& marks);

/// The rows of processes, read in step with the ticks.
class ProcessLog {
public:
    explicit ProcessLog(Notes& notes) : notes_(&notes) {}
    void add(Source& source) { files_.emplace_back(&source, false); }

    /// Takes the rows that have this time, and passes over those before.
    Result<void> read_up_to(Duration time);
    /// Lists them in the sample, which is number `tick` of the `ticks` that share their stamp.
    void fill(Sample& sample, std::int64_t tick, std::int64_t ticks);

private:
    struct Listed {
        int gpu = 0;
        Process process;
        Place place;
    };

    Notes* notes_;
    std::vector<std::pair<Source*, bool>> files_; ///< with whether each is at a row that is still to be taken
    std::vector<Listed> rows_;                    ///< by GPU and PID
    std::set<std::pair<int, int>> ran_before_;    ///< likewise, in the last tick of the stamp before
    std::set<std::pair<int, int>> running_;
};

} // namespace gpuscope::logs
