#pragma once

#include <optional>
#include <string>

#include "inputs/logs/log_clock.hpp"
#include "model/metrics.hpp"

namespace gpuscope::logs {

/// What a row says of its GPU's state.
struct LoggedState {
    GpuReadings readings;
    Reading highest_clock_mhz;
    bool mig = false;
    bool lost = false;
};

/// One row of a log of GPUs. Text that it lacks is empty.
struct GpuRow {
    Place place;
    std::optional<RowTime> moment;
    bool follows_header = false;
    bool from_dmon = false;
    std::optional<int> index;
    std::string uuid;
    std::string bus; ///< as written
    std::string name;
    LoggedState state;

    [[nodiscard]] bool names_gpu() const { return index || !uuid.empty() || !bus.empty(); }
};

} // namespace gpuscope::logs
