#pragma once

#include <string>
#include <vector>

#include "inputs/logs/table.hpp"

// The R package CudaMon writes three files. That of devices is read as any log of GPUs; here are the other two.

namespace gpuscope::logs {

/// The files that `paths` stand for, each once: any of CudaMon's files, or their prefix, stands for all that exist.
std::vector<std::string> with_siblings(const std::vector<std::string>& paths);

/// Adds a mark for each row. Its time is as `RowTime::time`, until the log's start is known.
Result<void> read_steps(Table& table, std::vector<Mark>& marks);

/// The rows of processes, read in step with the ticks.
class ProcessLog {
public:
    explicit ProcessLog(Notes& notes) : notes_(&notes) {}

    void add(Table table) { files_.push_back({.table = std::move(table)}); }

    /// Takes the rows that have this time, and passes over those before.
    Result<void> read_up_to(Duration time);
    /// Lists them in the sample, which is number `tick` of the `ticks` that share their stamp.
    void fill(Sample& sample, std::int64_t tick, std::int64_t ticks);

private:
    struct File {
        Table table;
        bool at_row = false; ///< one that is still to be taken
    };
    struct Row {
        int gpu = 0;
        int pid = 0;
        std::size_t order = 0;
        Owner owner = Owner::job;
        Reading memory_bytes;
        Place place;
        bool ran_before = false;
    };

    Result<void> take(Table& table);
    void list(const Row& row, Sample& sample);

    Notes* notes_;
    std::vector<File> files_;
    std::vector<Row> rows_; ///< by GPU, PID and order
};

} // namespace gpuscope::logs
