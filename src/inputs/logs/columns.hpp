#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "inputs/logs/numbers.hpp"
#include "model/metrics.hpp"

namespace gpuscope::logs {

enum class Role : std::uint8_t {
    time,
    date,
    index,
    uuid,
    bus,
    name,
    driver,
    mig,
    highest_clock,
    root_pid,
    pid,
    tracked_pid,
    process_memory,
    step,
    // A log may have any number of the rest.
    metric,
    clock_reason, ///< one bit of the mask, as Active or Not Active
    ignored,
};

/// What a column of a log holds.
struct Column {
    std::string name; ///< as written
    Role role = Role::ignored;
    GpuMetric metric{"clock_reasons_mask"};
    Scale scale;
    std::uint64_t bit = 0;
    std::size_t rank = 0; ///< Of two columns for one thing, the lower is preferred.
};

/// Looks a name up, whatever its case and punctuation. dmon's names count only in dmon's logs: in a script's own
/// header, `mem` would mean something else.
Column find_column(std::string_view name, bool dmon);

/// Whether only dmon calls a column so.
bool is_dmon_name(std::string_view name);

} // namespace gpuscope::logs
