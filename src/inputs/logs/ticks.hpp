#pragma once

#include <bitset>
#include <optional>
#include <vector>

#include "inputs/logs/cudamon.hpp"
#include "inputs/logs/devices.hpp"
#include "inputs/logs/typical_gap.hpp"

namespace gpuscope::logs {

/// Gathers rows into ticks, gives each tick a time of its own, and shows it to the visitor as a Sample.
class Ticks {
public:
    /// `earliest` is when the log began if that may be before its first tick. The references must outlive it.
    Ticks(const Options& options, Notes& notes, RecordingInfo& info, ProcessLog& processes,
          std::optional<Duration> earliest, const Recording::Visitor& visit);

    Result<void> add(const GpuRow& row);
    /// Shows the last ticks, and completes `info`.
    Result<void> finish();

private:
    struct Held {
        int index = 0;
        bool starts_tick = false;
        LoggedState state;
    };
    /// Where in time the held ticks go.
    struct Spacing {
        Duration first{};
        Duration step{};
    };

    [[nodiscard]] Result<void> check_times(const GpuRow& row) const;
    [[nodiscard]] bool starts_tick(const GpuRow& row, int index) const;
    Result<void> release(std::optional<Duration> next_time);
    Result<Spacing> count_out();
    Result<Spacing> spread(std::optional<Duration> next_time);
    void apply(const Held& held, Instant time);
    void show(Instant time);

    const Options* options_;
    Notes* notes_;
    RecordingInfo* info_;
    ProcessLog* processes_;
    std::optional<Duration> earliest_;
    const Recording::Visitor* visit_;
    Devices devices_;

    // The ticks that share one stamp wait here, since their times depend on how many they are.
    std::vector<Held> held_;
    std::int64_t held_ticks_ = 0;
    std::optional<RowTime> held_moment_;
    Place held_place_;
    bool from_dmon_ = false;

    std::bitset<most_gpus> in_tick_;
    int last_index_ = 0;
    Duration last_row_time_{};

    std::int64_t released_ticks_ = 0;
    std::optional<Instant> last_shown_;
    TypicalGap typical_gap_;
    Sample sample_;
};

} // namespace gpuscope::logs
