#pragma once

#include <optional>
#include <string_view>

#include "base/time.hpp"

namespace gpuscope::logs {

/// A time as it is written, which may leave much open.
struct Stamp {
    using Days = std::chrono::days;

    std::optional<Days> day;             ///< since 1970; of 03/06/2025, read with the day first
    std::optional<Days> day_month_first; ///< of such a date; `day` is then unset if only this reading is a date
    bool order_open = false;             ///< the date is one like that
    Duration time_of_day{};
    Duration resolution = 1s;
    Duration period = 24h; ///< after which a time without a date comes round again; zero for elapsed time
    std::optional<Duration> utc_offset;
};

/// Reads nvidia-smi's, R's and ISO's stamps, Unix time, and what spreadsheets and `date` make of them.
std::optional<Stamp> parse_stamp(std::string_view text);
/// A number of seconds or the like since any start. `factor` gives seconds.
std::optional<Stamp> parse_elapsed(std::string_view text, double factor);
/// A date and time anywhere in a line, or a time that has the line to itself.
std::optional<Stamp> find_stamp(std::string_view line);

} // namespace gpuscope::logs
