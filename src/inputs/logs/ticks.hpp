#pragma once

#include <bitset>

#include "inputs/logs/cudamon.hpp"

namespace gpuscope::logs {

/// Gathers rows into ticks, gives each tick a time of its own, and shows it to the visitor as a Sample.
class Ticks {
public:
    /// `earliest` is when the log began if that may be before its first tick. The references must outlive it.
    Ticks(const Options& options, Notes& notes, RecordingInfo& info, ProcessLog& processes,
          std::optional<Duration> earliest, const Recording::Visitor& visit)
        : interval_(options.interval), notes_(&notes), info_(&info), processes_(&processes), earliest_(earliest),
          visit_(&visit) {}

    Result<void> add(Row&& row);
    /// Shows the last ticks, and completes `info`.
    Result<void> finish();

private:
    /// A GPU that the log has named. Each keeps the index that it first had.
    struct Known {
        Device device;
        Row first; ///< with its names as they are written
        std::vector<std::string_view> files;
    };

    Result<int> identify(const Row& row);
    [[nodiscard]] bool starts_tick(const Row& row) const;
    Result<void> release(std::optional<Duration> next_time);
    std::pair<Duration, Duration> first_time_and_step(std::optional<Duration> next_time);
    void apply(Row& row, Instant time);

    std::optional<Duration> interval_;
    Notes* notes_;
    RecordingInfo* info_;
    ProcessLog* processes_;
    std::optional<Duration> earliest_;
    const Recording::Visitor* visit_;
    std::vector<Known> known_; ///< by index

    // The ticks that share one stamp wait here, since their times depend on how many they are.
    std::vector<Row> held_; ///< `starts_block` marks the first row of each
    std::int64_t held_ticks_ = 0;
    std::bitset<most_gpus> in_tick_;
    bool counts_ticks_ = false; ///< The log has no times, or they have proved useless.

    std::optional<Instant> last_shown_;
    std::map<std::uint64_t, std::pair<std::int64_t, Duration>> gaps_; ///< the count and sum, by rough length
    Sample sample_;
};

} // namespace gpuscope::logs
