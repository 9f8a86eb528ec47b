#include "base/units.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "base/text.hpp"

namespace gpuscope {
namespace {

struct Suffix {
    std::string_view name;
    double factor;
};

std::optional<double> parse_quantity(std::string_view text, std::span<const Suffix> suffixes) {
    const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
    const auto number = parse_number<double>(text.substr(0, digits));
    const auto suffix = std::ranges::find(suffixes, lower_case(trim(text.substr(digits))), &Suffix::name);
    if (!number || suffix == suffixes.end()) {
        return std::nullopt;
    }
    return *number * suffix->factor;
}

} // namespace

/// Whole numbers take a fraction of the time that floating-point formatting does.
std::string rounded(double value, std::string_view unit) {
    return std::to_string(std::llround(value)).append(unit);
}

std::string with_tenths(double value, std::string_view unit) {
    const long long tenths = std::llround(value * 10);
    return (std::to_string(tenths / 10) + "." + std::to_string(tenths % 10)).append(unit);
}

Result<Duration> parse_duration(std::string_view text) {
    static constexpr auto suffixes =
        std::to_array<Suffix>({{"", 1}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86400}});
    constexpr double longest_seconds = 1e9;
    const auto seconds = parse_quantity(trim(text), suffixes);
    if (!seconds || *seconds > longest_seconds) {
        return fail(formatted("'{}' is not a duration.", text), "Give one such as 200ms, 2s, 5m or 1h.");
    }
    return from_seconds(*seconds);
}

Result<double> parse_bytes(std::string_view text) {
    // clang-format off
    static constexpr auto suffixes = std::to_array<Suffix>({
        {"b", 1},
        {"k", 0x1p10}, {"kib", 0x1p10}, {"kb", 1e3},
        {"m", 0x1p20}, {"mib", 0x1p20}, {"mb", 1e6},
        {"g", 0x1p30}, {"gib", 0x1p30}, {"gb", 1e9},
        {"t", 0x1p40}, {"tib", 0x1p40}, {"tb", 1e12},
    });
    // clang-format on
    const auto bytes = parse_quantity(trim(text), suffixes);
    if (!bytes || *bytes > most_bytes) {
        return fail(formatted("'{}' is not a size.", text), "Give a number and a unit, such as 20GiB or 500MiB.");
    }
    return *bytes;
}

std::string bytes_text(double bytes) {
    // Each unit ends where its rounded figure would need a fourth digit.
    constexpr double next_unit = 999.5;
    if (bytes < next_unit) {
        return rounded(bytes, " B");
    }
    if (bytes < next_unit * kibibyte) {
        return rounded(bytes / kibibyte, " KiB");
    }
    if (bytes < next_unit * mebibyte) {
        return rounded(bytes / mebibyte, " MiB");
    }
    if (bytes < next_unit * gibibyte) {
        return with_tenths(bytes / gibibyte, " GiB");
    }
    return with_tenths(bytes / gibibyte / kibibyte, " TiB");
}

std::string elapsed_text(double seconds) {
    const auto whole = static_cast<long long>(seconds);
    if (whole >= 86400) {
        return formatted("{}d {:02}h", whole / 86400, whole / 3600 % 24);
    }
    if (whole >= 3600) {
        return formatted("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
    }
    return formatted("{}:{:02}", whole / 60, whole % 60);
}

std::string duration_text(Duration duration) {
    const double seconds = to_seconds(duration);
    if (duration < 999500us) {
        return duration < 1ms && duration > 0s ? rounded(seconds * 1e6, " µs") : rounded(seconds * 1e3, " ms");
    }
    return duration < 2min ? with_tenths(seconds, " s") : elapsed_text(seconds);
}

} // namespace gpuscope
