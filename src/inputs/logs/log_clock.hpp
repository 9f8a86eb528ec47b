#pragma once

#include <array>

#include "inputs/logs/log.hpp"
#include "inputs/logs/notes.hpp"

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

/// When a row was written.
struct RowTime {
    Duration time{}; ///< since 1970 if `dated`, else since some midnight
    Duration resolution{};
    bool dated = false;
    bool stepped_back = false; ///< the log's clock was set back just before it
    bool guessed = false;      ///< The days since the start depend on the order of day and month, which is unknown.
};

/// Turns one file's stamps into times that run forwards, but for the jitter between the rows of a tick.
class LogClock {
public:
    LogClock(DateOrder order, Notes& notes) : order_(order), notes_(&notes) {}

    Result<RowTime> read(const Stamp& stamp, Place place);
    /// Whether the stamps so far went back more often than forwards.
    [[nodiscard]] bool runs_backwards() const { return backward_ > 1 && backward_ > forward_; }

private:
    Result<Stamp::Days> choose_day(const Stamp& stamp, Place place);
    Duration from_local(Duration wall);
    Duration unwound(const Stamp& stamp);
    Duration kept_forward(Duration time, RowTime& moment, Place place);

    DateOrder order_;
    Notes* notes_;
    std::optional<Stamp> last_date_;
    std::optional<Stamp> unsure_start_; ///< the first stamp, if its day and month could be swapped
    bool guessed_ = false;
    std::optional<Duration> last_; ///< as the log has it
    Duration shift_{};             ///< what is added to it since the clock stepped back
    Duration rounds_{};            ///< the days or hours that a time without a date has gone round
    std::optional<std::int64_t> quarter_hour_;
    std::array<Duration, 2> offsets_{}; ///< of local time in that quarter; they differ if it comes twice
    std::int64_t forward_ = 0;
    std::int64_t backward_ = 0;
};

} // namespace gpuscope::logs
