#include "inputs/logs/log_clock.hpp"

#include <ctime>

namespace gpuscope::logs {
namespace {

constexpr Duration most_jitter = 1s;
constexpr Duration most_shift = std::chrono::years(100);

constexpr NoteKind steps_back{"backward jump in time was removed by moving the rows after it",
                              "backward jumps in time were removed by moving the rows after them"};

Duration local_offset(Duration unix_time) {
    const std::time_t seconds = std::chrono::floor<std::chrono::seconds>(unix_time).count();
    std::tm parts{};
    localtime_r(&seconds, &parts);
    return std::chrono::seconds(parts.tm_gmtoff);
}

/// The zone's offsets when its clocks show `wall`, for the first and the second time that they do.
std::array<Duration, 2> local_offsets(Duration wall) {
    tzset();
    const Duration before = local_offset(wall - 24h);
    const Duration after = local_offset(wall + 24h);
    const bool before_holds = local_offset(wall - before) == before;
    const bool after_holds = local_offset(wall - after) == after;
    return {before_holds || !after_holds ? before : after, after_holds ? after : before};
}

} // namespace

Result<RowTime> LogClock::read(const Stamp& stamp, Place place) {
    RowTime moment{.resolution = stamp.resolution};
    Duration time = stamp.time_of_day;
    if (stamp.day || stamp.day_month_first) {
        const auto day = choose_day(stamp, place);
        RETURN_IF_FAILED(day);
        time += *day;
        moment.dated = !unsure_start_;
        moment.guessed = guessed_;
        if (unsure_start_) {
            time -= order_ == DateOrder::month_first ? *unsure_start_->day_month_first : *unsure_start_->day;
        } else {
            time = stamp.utc_offset ? time - *stamp.utc_offset : from_local(time);
        }
    } else if (stamp.period > 0s) {
        time = unwound(stamp);
    }
    moment.time = kept_forward(time, moment, place);
    if (shift_ > most_shift) {
        return fail(formatted("The times jump back and forth by years, up to {}.", place.text()),
                    "Sort the rows by time, or remove those whose time is wrong.");
    }
    return moment;
}

Result<Stamp::Days> LogClock::choose_day(const Stamp& stamp, Place place) {
    const auto last = std::exchange(last_date_, stamp);
    if (!stamp.order_open || stamp.day == stamp.day_month_first) {
        return *stamp.day;
    }
    if (order_ == DateOrder::unknown && (!stamp.day || !stamp.day_month_first)) {
        order_ = stamp.day ? DateOrder::day_first : DateOrder::month_first;
    } else if (order_ == DateOrder::unknown && !last) {
        unsure_start_ = stamp;
        notes_->add("The log's first date may have the day or the month first, so its start is unknown. Say which with "
                    "--date-order dmy or --date-order mdy.");
    } else if (order_ == DateOrder::unknown && stamp.day != last->day) {
        const Stamp::Days next_day = last->day_month_first.value_or(*last->day) + Stamp::Days(1);
        order_ = stamp.day_month_first == next_day ? DateOrder::month_first : DateOrder::day_first;
        guessed_ = stamp.day_month_first != next_day && *stamp.day != *last->day + 24h;
    }
    const bool day_first = order_ != DateOrder::month_first;
    if (const auto day = day_first ? stamp.day : stamp.day_month_first; day || guessed_) {
        return day ? *day : *stamp.day_month_first;
    }
    return fail(formatted("The date on {} is not valid with the {} first.", place.text(), day_first ? "day" : "month"),
                formatted("Try --date-order {}.", day_first ? "mdy" : "dmy"));
}

Duration LogClock::from_local(Duration wall) {
    // Asking the C library for every row would take longer than all the rest.
    if (const std::int64_t quarter_hour = wall / 15min; quarter_hour != quarter_hour_) {
        quarter_hour_ = quarter_hour;
        offsets_ = local_offsets(wall);
        notes_->add("The log's times were read as this machine's local time. Set TZ to use another time zone.");
    }
    const Duration first = wall - offsets_[0];
    return last_ && first < *last_ - most_jitter ? wall - offsets_[1] : first;
}

Duration LogClock::unwound(const Stamp& stamp) {
    if (!last_) {
        notes_->add(stamp.period == 1h ? "The log's times have only minutes and seconds, as often happens in a "
                                         "spreadsheet, so gaps of whole hours cannot be detected."
                                       : "The log's times have no date, so gaps of whole days cannot be detected.");
        if (stamp.resolution == 1min && stamp.time_of_day < 1h) {
            notes_->add("Times such as 00:05 were read as hours and minutes. If they are minutes and seconds, every "
                        "duration here is 60 times too long: write them as 00:00:05.");
        }
    } else if (rounds_ + stamp.time_of_day < *last_ - stamp.period / 2) {
        rounds_ += stamp.period;
    }
    return rounds_ + stamp.time_of_day;
}

Duration LogClock::kept_forward(Duration time, RowTime& moment, Place place) {
    const Duration step = guessed_ ? 0s : time - last_.value_or(time);
    forward_ += step > 0s ? 1 : 0;
    backward_ += step < 0s ? 1 : 0;
    if (step < -most_jitter) {
        // Nearly an hour is the end of summer time in another zone, which leaves the interval as it was.
        shift_ += step >= -1h && step < -55min ? Duration(1h) : 1s - step;
        moment.stepped_back = true;
        notes_->count(steps_back, place);
    } else if (step > shift_) {
        shift_ = 0s;
    }
    last_ = time;
    return time + shift_;
}

} // namespace gpuscope::logs
