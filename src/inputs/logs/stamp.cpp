#include "inputs/logs/stamp.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "inputs/logs/cells.hpp"

namespace gpuscope::logs {
namespace {

using Days = Stamp::Days;

constexpr std::array<std::string_view, 12> months{"jan", "feb", "mar", "apr", "may", "jun",
                                                  "jul", "aug", "sep", "oct", "nov", "dec"};
constexpr std::array<std::string_view, 7> weekdays{"mon", "tue", "wed", "thu", "fri", "sat", "sun"};

struct Number {
    std::int64_t value = 0;
    std::size_t digits = 0;
};

/// Takes at most 18 digits, so that it cannot overflow.
Number take_number(std::string_view& text) {
    Number number;
    for (const char c : text.substr(0, 18)) {
        if (!is_digit(c)) {
            break;
        }
        number.value = number.value * 10 + (c - '0');
        ++number.digits;
    }
    text.remove_prefix(number.digits);
    return number;
}

/// Removes one of `marks` if a digit follows it.
bool take_mark(std::string_view& text, std::string_view marks) {
    const bool found = text.size() > 1 && is_digit(text[1]) && std::ranges::find(marks, text[0]) != marks.end();
    text.remove_prefix(found ? 1 : 0);
    return found;
}

/// Adds the decimals that follow, if any, as parts of `unit`.
bool take_fraction(std::string_view& text, Duration unit, Stamp& stamp) {
    stamp.resolution = unit;
    if (!take_mark(text, ".,")) {
        return false;
    }
    const Number fraction = take_number(text);
    double power = 1;
    for (std::size_t i = 0; i < fraction.digits; ++i) {
        power *= 10;
    }
    stamp.time_of_day += from_seconds(to_seconds(unit) * static_cast<double>(fraction.value) / power);
    stamp.resolution = from_seconds(to_seconds(unit) / power);
    return true;
}

std::optional<Days> day_of(std::int64_t year, std::int64_t month, std::int64_t day) {
    if (year < 1970 || year > 2200 || month > 12 || day > 31) {
        return std::nullopt;
    }
    const auto date = std::chrono::year(static_cast<int>(year)) / static_cast<int>(month) / static_cast<int>(day);
    return date.ok() ? std::optional(std::chrono::sys_days(date).time_since_epoch()) : std::nullopt;
}

/// A spreadsheet's count of days, or Unix time. Their ranges lie far apart for any year with GPUs in it.
std::optional<Stamp> parse_serial(std::string_view text) {
    constexpr std::int64_t serial_of_1970 = 25569;
    const Number number = take_number(text);
    Stamp stamp;
    if (number.digits == 5 && number.value > 36526 && number.value < 73050) {
        stamp.day = Days(number.value - serial_of_1970);
        take_fraction(text, 24h, stamp);
        stamp.time_of_day = std::chrono::round<std::chrono::milliseconds>(stamp.time_of_day);
    } else if (number.digits == 10 || number.digits == 13) {
        const Duration unit = number.digits == 10 ? Duration(1s) : Duration(1ms);
        stamp.day = Days(0);
        stamp.time_of_day = number.value * unit;
        stamp.utc_offset = 0s;
        take_fraction(text, unit, stamp);
    }
    return stamp.day && text.empty() ? std::optional(stamp) : std::nullopt;
}

/// Gathers a stamp's parts in whatever order they come.
class Parser {
public:
    explicit Parser(std::string_view text) : rest_(text) {}

    std::optional<Stamp> parse() {
        while (!rest_.empty()) {
            if (!take_part()) {
                return std::nullopt;
            }
        }
        if (!has_time_) {
            // R leaves out a time of 00:00:00, but not the zone.
            stamp_.resolution = stamp_.utc_offset ? Duration(1s) : Duration(24h);
        }
        const bool valid = count_ == 0 && month_ == 0 ? has_time_ : settle_date();
        return valid ? std::optional(stamp_) : std::nullopt;
    }

private:
    bool take_part() {
        const char first = rest_.front();
        if (is_digit(first)) {
            return take_digits();
        }
        if (is_letter(first)) {
            return take_word();
        }
        if (has_time_ && take_mark(rest_, "+-")) {
            return take_offset(first == '-' ? -1 : 1);
        }
        rest_.remove_prefix(1);
        dotted_ = dotted_ || first == '.';
        return first == '/' || first == '-' || first == ' ' || first == '.' || first == ',' || first == '_';
    }

    bool take_digits() {
        const Number number = take_number(rest_);
        if (take_mark(rest_, ":")) {
            return !std::exchange(has_time_, true) && number.digits <= 2 && take_time(number.value);
        }
        if (count_ == numbers_.size()) {
            return false;
        }
        numbers_[count_++] = number;
        return true;
    }

    bool take_time(std::int64_t first) {
        const Number second = take_number(rest_);
        if (second.digits != 2 || second.value > 59) {
            return false;
        }
        stamp_.time_of_day = first * 1h + second.value * 1min;
        stamp_.resolution = 1min;
        if (take_mark(rest_, ":")) {
            const Number third = take_number(rest_);
            if (third.digits != 2 || third.value > 60) {
                return false;
            }
            stamp_.time_of_day += third.value * 1s;
            take_fraction(rest_, 1s, stamp_);
        } else if (rest_.starts_with('.') || rest_.starts_with(',')) {
            // Excel shows a stamp with milliseconds as 27:52.2, and saves what it shows.
            stamp_.time_of_day /= 60;
            stamp_.period = 1h;
            return first < 60 && count_ == 0 && take_fraction(rest_, 1s, stamp_);
        }
        return first < 24;
    }

    bool take_offset(int sign) {
        const Number first = take_number(rest_);
        if (first.digits > 4) {
            return false;
        }
        const std::int64_t hours = first.digits > 2 ? first.value / 100 : first.value;
        const std::int64_t joined_minutes = first.digits > 2 ? first.value % 100 : 0;
        const std::int64_t minutes = take_mark(rest_, ":") ? take_number(rest_).value : joined_minutes;
        if (hours > 14 || minutes > 59) {
            return false;
        }
        stamp_.utc_offset = sign * (hours * 1h + minutes * 1min);
        return true;
    }

    bool take_word() {
        const auto length = static_cast<std::size_t>(std::ranges::find_if_not(rest_, is_letter) - rest_.begin());
        const std::string_view word = rest_.substr(0, length);
        rest_.remove_prefix(length);
        if (same_word(word, "utc") || same_word(word, "gmt") || word == "Z") {
            stamp_.utc_offset = 0s;
            return true;
        }
        if (same_word(word, "am") || same_word(word, "pm")) {
            stamp_.time_of_day = stamp_.time_of_day % 12h + (same_word(word, "pm") ? 12h : 0h);
            return has_time_;
        }
        const auto starts_word = [&](std::string_view name) { return same_word(word.substr(0, 3), name); };
        if (const auto* const month = std::ranges::find_if(months, starts_word); month != months.end()) {
            month_ = month - months.begin() + 1;
            return true;
        }
        // Other zones' abbreviations are not unique, so they count as local time.
        const bool is_zone = has_time_ && word.size() <= 5 && word.ends_with('T');
        return word == "T" || is_zone || std::ranges::any_of(weekdays, starts_word);
    }

    bool settle_date() {
        const auto [a, b, c] = numbers_;
        const auto year = [](Number number) { return number.digits == 2 ? number.value + 2000 : number.value; };
        if (month_ != 0) {
            if (count_ == 2) {
                stamp_.day = a.digits == 4 ? day_of(a.value, month_, b.value) : day_of(year(b), month_, a.value);
            }
        } else if (count_ == 1 && a.digits == 8) {
            stamp_.day = day_of(a.value / 10000, a.value / 100 % 100, a.value % 100);
        } else if (count_ == 3 && a.digits == 4) {
            stamp_.day = day_of(a.value, b.value, c.value);
        } else if (count_ == 3) {
            stamp_.day = day_of(year(c), b.value, a.value);
            // Nobody who writes 03.06.2025 puts the month first.
            stamp_.order_open = !dotted_;
            stamp_.day_month_first = dotted_ ? std::nullopt : day_of(year(c), a.value, b.value);
        }
        return stamp_.day || stamp_.day_month_first;
    }

    std::string_view rest_;
    Stamp stamp_;
    std::array<Number, 3> numbers_;
    std::size_t count_ = 0;
    std::int64_t month_ = 0; ///< if it was named
    bool dotted_ = false;
    bool has_time_ = false;
};

} // namespace

std::optional<Stamp> parse_stamp(std::string_view text) {
    const auto serial = parse_serial(text);
    return serial ? serial : Parser(text).parse();
}

} // namespace gpuscope::logs
