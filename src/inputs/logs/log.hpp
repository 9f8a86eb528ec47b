#pragma once

#include "model/recording.hpp"

// Logs that other tools wrote. A Source reads a file's lines through one Format, and Ticks makes Samples of the rows.

namespace gpuscope::logs {

/// How to read 03/06/2025.
enum class DateOrder : std::uint8_t { unknown, day_first, month_first };

inline constexpr int most_gpus = 256;

/// What the user says about a log that is ambiguous.
struct Options {
    std::vector<std::string> columns;          ///< --columns
    std::optional<Duration> interval;          ///< --interval, for a log without times
    DateOrder date_order = DateOrder::unknown; ///< --date-order
    std::optional<int> gpu_count;              ///< --gpu-count, 1 to `most_gpus`, for a log whose rows name no GPU
};

/// What is known of a log once it has been read.
struct Log {
    /// With `start`, `end`, `interval`, `has_wall_clock`, `has_durations`, `notes`, and what the log tells of the rest.
    RecordingInfo info;
    std::vector<Mark> marks; ///< by time
};

/// Reads one log, which may be several files, in bounded memory. The samples come in order of time, at least a
/// millisecond apart, and the first is at `info.start.instant` or later. Each has `anchor` set to `info.start`.
Result<Log> read(const std::vector<std::string>& paths, const Options& options, const Recording::Visitor& visit);

} // namespace gpuscope::logs
