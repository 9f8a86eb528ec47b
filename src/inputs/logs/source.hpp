#pragma once

#include "inputs/logs/format.hpp"

namespace gpuscope::logs {

/// Numbers the GPUs of a log whose rows do not name them. nvidia-smi writes them in the same order at every tick.
class Positions {
public:
    /// Finds from a log's first rows how many make a tick, unless `gpu_count` says so.
    Result<void> learn(const std::deque<Row>& rows, std::optional<int> gpu_count, Notes& notes);
    [[nodiscard]] bool has_learned() const { return count_ > 0; }
    /// The index for the next row.
    int next(const Row& row, Notes& notes);

private:
    std::size_t count_ = 0;
    std::optional<Duration> pause_; ///< A longer one between two rows starts a tick.
    std::size_t position_ = 0;
    Duration last_time_{};
};

/// The rows of one file, in whichever format gives most of them. Each has its time worked out, and names its GPU, by
/// its position in the tick if by nothing else. Rows point to it, so it cannot move.
class Source {
public:
    Source(std::string path, const Options& options, Notes& notes, RecordingInfo& info)
        : path_(std::move(path)), out_{options, notes, info, ahead_, {path_}}, clock_(options.date_order, notes) {}
    Source(const Source&) = delete;

    /// Finds the format. An empty file's content is `other`.
    Result<Content> open();
    /// Moves to the next row. False at the end.
    Result<bool> next();
    [[nodiscard]] Row& row() { return row_; }

private:
    Result<bool> look_ahead(std::size_t& bytes);
    Result<void> read_line();
    void add_up(Row row);

    std::string path_;
    LineReader reader_;
    std::vector<Line> ahead_;  ///< kept because a pipe cannot be read twice
    std::size_t replayed_ = 0; ///< of those
    Line line_;
    Output out_;
    std::unique_ptr<Format> format_; ///< null once the file has ended
    LogClock clock_;
    std::vector<Row> sums_; ///< of the present tick's processes, for each GPU
    std::deque<Row> ready_;
    Positions positions_;
    Row row_;
};

} // namespace gpuscope::logs
