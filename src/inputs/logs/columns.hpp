#pragma once

#include "inputs/logs/cells.hpp"
#include "inputs/logs/numbers.hpp"
#include "model/metrics.hpp"

namespace gpuscope::logs {

// clang-format off
enum class Role : std::uint8_t {
    time, date, index, uuid, bus, name, host, driver, mig, highest_clock,
    root_pid, pid, tracked_pid, program, process_type, step,
    // A log may have any number of the rest. A clock reason is one bit of the mask, as Active or Not Active.
    metric, clock_reason, ignored,
};
// clang-format on

/// Names that a tool writes have lower ranks than those that were understood word by word.
inline constexpr std::size_t first_rank_by_words = 100;

/// What a column of a log holds.
struct Column {
    std::string name; ///< as written
    Role role = Role::ignored;
    GpuMetric metric{"clock_reasons_mask"};
    Scale scale; ///< A time's is in seconds if it counts from some start.
    std::uint64_t bit = 0;
    std::size_t rank = 0;     ///< Of two columns for one thing, the lower is preferred.
    int gpu = -1;             ///< in a log with a group of columns for each GPU
    std::string clearer_name; ///< of a column that was left out as ambiguous: one for its likeliest meaning

    [[nodiscard]] bool is_ambiguous() const { return role == Role::ignored && !clearer_name.empty(); }
};

/// The letters and digits of a name, in lower case.
std::string key_of(std::string_view name);
/// Looks up a name that a tool writes, whatever its case and punctuation. dmon's names count only in dmon's logs: in a
/// script's own header, `mem` would mean something else.
Column find_column(std::string_view name, bool dmon);
/// Whether only dmon and pmon call a column so.
bool is_dmon_name(std::string_view name);

} // namespace gpuscope::logs
