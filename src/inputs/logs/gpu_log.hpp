#pragma once

#include <optional>
#include <vector>

#include "inputs/logs/gpu_row.hpp"
#include "inputs/logs/positions.hpp"
#include "inputs/logs/table.hpp"

namespace gpuscope::logs {

/// The rows of one file of GPUs' readings. Each names its GPU, by its position in the tick if by nothing else.
/// Rows point to it, so it must not move once it is read.
class GpuLog {
public:
    /// `info` takes what the file says of the driver, and the count of implausible readings.
    GpuLog(Table table, const Options& options, Notes& notes, RecordingInfo& info)
        : table_(std::move(table)), options_(&options), notes_(&notes), info_(&info) {}

    /// Moves to the next row. False at the end; a file without any row is a failure.
    Result<bool> next();
    [[nodiscard]] const GpuRow& row() const { return row_; }

private:
    Result<bool> read_row(GpuRow& row);
    Result<bool> read_identity(GpuRow& row);
    Result<bool> read_state(LoggedState& state);
    void read_clock_reasons(GpuReadings& readings);
    void read_facts();
    Result<void> learn_positions();

    Table table_;
    const Options* options_;
    Notes* notes_;
    RecordingInfo* info_;
    GpuRow row_;
    bool has_rows_ = false;
    std::vector<GpuRow> ahead_; ///< read to learn how many GPUs there are
    std::size_t served_ = 0;    ///< of those
    std::optional<Positions> positions_;
};

} // namespace gpuscope::logs
