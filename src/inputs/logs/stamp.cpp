#include <cmath>
#include <cstring>
#include <ctime>

#include "inputs/logs/cells.hpp"
#include "inputs/logs/log_clock.hpp"
#include "inputs/logs/numbers.hpp"

namespace gpuscope::logs {
namespace {

/// Moves past the first of strptime's formats that fits.
bool take_format(const char*& text, std::initializer_list<const char*> formats, std::tm& parts) {
    for (const char* const format : formats) {
        std::tm tried = parts;
        if (const char* const end = strptime(text, format, &tried)) {
            parts = tried;
            text = end;
            return true;
        }
    }
    return false;
}

std::optional<Stamp::Days> day_of(int year, int month, int day) {
    year += year < 100 ? 2000 : 0;
    const auto date = std::chrono::year(year) / month / day;
    const bool valid = date.ok() && year >= 1970 && year <= 2200;
    return valid ? std::optional(std::chrono::sys_days(date).time_since_epoch()) : std::nullopt;
}

/// Returns false if there is no date. It may still be an impossible one, or lack its year.
bool take_date(const char*& text, std::tm& parts, Stamp& stamp) {
    if (std::strspn(text, "0123456789") >= 4) {
        return take_format(text, {"%Y/%m/%d", "%Y-%m-%d", "%Y.%m.%d", "%Y_%m_%d", "%Y%m%d"}, parts);
    }
    const char* swapped = text;
    std::tm other{};
    const bool day_first = take_format(text, {"%d/%m/%Y", "%d-%m-%Y"}, parts);
    if (take_format(swapped, {"%m/%d/%Y", "%m-%d-%Y"}, other)) {
        stamp.day_month_first = day_of(other.tm_year + 1900, other.tm_mon + 1, other.tm_mday);
        text = swapped;
    }
    stamp.order_open = day_first || stamp.day_month_first;
    // Nobody who writes 03.06.2025 puts the month first.
    return stamp.order_open || take_format(text, {"%d.%m.%Y", "%d-%b-%Y", "%d %b %Y", "%b %d, %Y"}, parts) ||
           take_format(text, {"%a, %d %b %Y", "%a %d %b %Y", "%a, %b %d, %Y", "%a %b %d", "%b %d"}, parts);
}

std::optional<Stamp> take_stamp(const char*& text) {
    Stamp stamp;
    std::tm parts{.tm_year = -2000};
    const bool has_date = take_date(text, parts, stamp);
    take_format(text, {"T", "_", ",", "-"}, parts);
    const bool has_seconds =
        take_format(text, {" %H:%M:%S"}, parts) || (has_date && take_format(text, {" %H-%M-%S"}, parts));
    // Excel shows a stamp with milliseconds as 27:52.2, and saves what it shows.
    const bool is_excels = !has_seconds && !has_date && take_format(text, {"%M:%S.", "%M:%S,"}, parts);
    const bool has_time = has_seconds || is_excels || take_format(text, {" %H:%M"}, parts) ||
                          (has_date && take_format(text, {"%H%M%S"}, parts));
    text -= is_excels ? 1 : 0;
    stamp.period = is_excels ? 1h : 24h;
    stamp.resolution = has_seconds || is_excels || parts.tm_sec > 0 ? 1s : 1min;
    if (has_time && (*text == '.' || *text == ',') && is_digit(text[1])) {
        while (is_digit(*++text)) {
            stamp.time_of_day += stamp.resolution / 10 * (*text - '0');
            stamp.resolution = std::max<Duration>(stamp.resolution / 10, 1us);
        }
    }
    if (*text != '\0') {
        const bool after_noon = take_format(text, {" PM", " pm"}, parts);
        if (after_noon || take_format(text, {" AM", " am"}, parts)) {
            parts.tm_hour = parts.tm_hour % 12 + (after_noon ? 12 : 0);
        }
        static const Pattern zone(R"(\A (?:[A-Z]{1,4}T\b))"); // These are not unique, so they count as local time.
        if (take_format(text, {" %z", " UTC%z", " GMT%z", " UTC", " GMT"}, parts)) {
            stamp.utc_offset = std::chrono::seconds(parts.tm_gmtoff);
        } else if (zone.is_in(text)) {
            take_format(text, {" %Z"}, parts);
        }
    }
    if (has_date && parts.tm_mday > 0 && (parts.tm_year != -2000 || take_format(text, {" %Y"}, parts))) {
        stamp.day = day_of(parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday);
    }
    stamp.time_of_day += parts.tm_hour * 1h + parts.tm_min * 1min + parts.tm_sec * 1s;
    if (!has_time) { // R leaves out a time of 00:00:00, but not the zone.
        stamp.resolution = stamp.utc_offset ? Duration(1s) : Duration(24h);
    }
    return (has_date ? stamp.day || stamp.day_month_first : has_time) ? std::optional(stamp) : std::nullopt;
}

} // namespace

std::optional<Stamp> parse_elapsed(std::string_view text, double factor) {
    constexpr double most_seconds = 7e9;
    const double seconds = parse_quantity(text, {Unit::seconds, factor}, ',').reading.value_or(-1);
    if (!(seconds >= 0 && seconds < most_seconds)) {
        return std::nullopt;
    }
    const double step = factor / std::pow(10.0, static_cast<double>(decimals_of(number_and_unit(text).first)));
    return Stamp{.time_of_day = from_seconds(seconds), .resolution = from_seconds(step), .period = 0s};
}

std::optional<Stamp> parse_stamp(std::string_view text) {
    // Unix time in any unit, and a spreadsheet's count of days, lie far apart for any year with GPUs in it.
    const double number = contains(text, ":") ? 0 : parse_quantity(text, {Unit::seconds}, ',').reading.value_or(0);
    for (const double factor : {1.0, 1e-3, 1e-6, 1e-9}) {
        if (const auto since = number * factor >= 1e9 ? parse_elapsed(text, factor) : std::nullopt) {
            return Stamp{Stamp::Days(0), {}, false, since->time_of_day, since->resolution, 24h, 0s};
        }
    }
    if (const auto since = number > 36526 && number < 73050 ? parse_elapsed(text, 86400) : std::nullopt) {
        const auto time = std::chrono::round<std::chrono::milliseconds>(since->time_of_day);
        return Stamp{.day = Stamp::Days(-25569), .time_of_day = time, .resolution = since->resolution};
    }
    const std::string whole(text);
    const char* rest = whole.c_str();
    const auto stamp = take_stamp(rest);
    return *rest == '\0' ? stamp : std::nullopt;
}

std::optional<Stamp> find_stamp(std::string_view line) {
    static const Pattern named(R"((?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? +\w+ +\w+ +\d.{0,50})");
    static const Pattern dated(R"(\b\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[ T_]+\d\d?:\d.{0,50})");
    static const Pattern alone(R"(\A[-=#\[ ]*(?:[Tt]ime\w*: *)?((?:\d\d:\d\d:\d\d|1\d{9})(?:\.\d+)?)[-=\] ]*$)");
    Cells found = contains(line, ":") ? (named.is_in(line) ? named : dated).find(line) : Cells();
    if (!found.empty()) {
        const std::string text(found[0]);
        const char* rest = text.c_str();
        return take_stamp(rest);
    }
    found = line.size() < 60 ? alone.find(line) : Cells();
    return found.empty() ? std::nullopt : parse_stamp(found[1]);
}

} // namespace gpuscope::logs
