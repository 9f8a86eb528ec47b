#include "inputs/logs/numbers.hpp"

#include <array>
#include <cmath>
#include <limits>

#include "base/text.hpp"
#include "base/units.hpp"
#include "inputs/logs/cells.hpp"

namespace gpuscope::logs {
namespace {

// NVIDIA's tools mean powers of two when they write MB.
constexpr auto units = std::to_array<std::pair<std::string_view, Scale>>({
    {"%", {Unit::percent}},
    {"mib", {Unit::bytes, mebibyte}},
    {"w", {Unit::watts}},
    {"mhz", {Unit::megahertz}},
    {"c", {Unit::celsius}},
    {"°c", {Unit::celsius}},
    {"\xB0\x63", {Unit::celsius}}, // the same in Windows's code page
    {"b", {Unit::bytes}},
    {"bytes", {Unit::bytes}},
    {"kib", {Unit::bytes, kibibyte}},
    {"mb", {Unit::bytes, mebibyte}},
    {"gib", {Unit::bytes, gibibyte}},
    {"gb", {Unit::bytes, gibibyte}},
    {"mw", {Unit::watts, 1e-3}},
    {"ghz", {Unit::megahertz, 1e3}},
    {"mb/s", {Unit::bytes_per_second, mebibyte}},
    {"mib/s", {Unit::bytes_per_second, mebibyte}},
});

constexpr auto unknown_words = std::to_array<std::pair<std::string_view, Reason>>({
    {"", Reason::not_recorded},
    {"n/a", Reason::unsupported},
    {"-", Reason::unsupported},
    {"na", Reason::unsupported},
    {"nan", Reason::unsupported},
    {"#n/a", Reason::unsupported},
    {"not supported", Reason::unsupported},
    {"function not found", Reason::unsupported},
    {"requested functionality has been deprecated", Reason::unsupported},
    {"insufficient permissions", Reason::no_permission},
    {"gpu is lost", Reason::lost},
    {"unknown error", Reason::failed},
    {"err!", Reason::failed},
});

Quantity unknown_quantity(std::string_view cell) {
    const bool bracketed = cell.starts_with('[') && cell.ends_with(']');
    const std::string_view word = bracketed ? cell.substr(1, cell.size() - 2) : cell;
    for (const auto& [spelling, reason] : unknown_words) {
        if (same_word(word, spelling)) {
            return {Form::unknown, reason};
        }
    }
    // nvidia-smi puts any error's text in brackets.
    return {bracketed ? Form::unknown : Form::unreadable, Reason::failed};
}

/// The second is the no-break space of Windows's code page.
bool starts_with_space(std::string_view text) {
    return text.starts_with(' ') || text.starts_with('\xA0');
}

std::size_t digits_at(std::string_view text, std::size_t start) {
    std::size_t end = start;
    while (end < text.size() && is_digit(text[end])) {
        ++end;
    }
    return end - start;
}

/// A number taken apart, before it is known what its last point or comma means.
struct Digits {
    double whole = 0; ///< all the digits as one number
    int exponent = 0;
    char mark = 0;         ///< the last point or comma, unless that is plainly between thousands
    int after_mark = 0;    ///< digits
    bool may_group = true; ///< as in 12,345 but not in 0,345 or 1234,567
    std::string_view rest;
};

void take_exponent(Digits& digits) {
    const std::string_view text = digits.rest;
    if (text.size() < 2 || (text[0] != 'e' && text[0] != 'E')) {
        return;
    }
    const std::size_t start = text[1] == '+' || text[1] == '-' ? 2 : 1;
    const std::size_t count = digits_at(text, start);
    if (count > 0 && count <= 3) {
        digits.exponent = parse_number<int>(text.substr(start, count)).value_or(0) * (text[1] == '-' ? -1 : 1);
        digits.may_group = false;
        digits.rest.remove_prefix(start + count);
    }
}

std::optional<Digits> take_digits(std::string_view text) {
    Digits digits;
    const auto take = [&](std::size_t skip, std::size_t count) {
        for (const char digit : text.substr(skip, count)) {
            digits.whole = digits.whole * 10 + (digit - '0');
        }
        text.remove_prefix(skip + count);
    };
    const std::size_t leading = digits_at(text, 0);
    if (leading == 0) {
        return std::nullopt;
    }
    digits.may_group = leading <= 3 && text.front() != '0';
    take(0, leading);
    char grouping = 0;
    while (!text.empty()) {
        const char mark = text.front() == '.' || text.front() == ',' ? text.front() : '\0';
        const bool goes_on = mark != 0 || text.front() == '\'' || starts_with_space(text);
        const std::size_t count = goes_on ? digits_at(text, 1) : 0;
        if (count == 0) {
            break;
        }
        // Only the last mark can be the decimal one, and it differs from those between thousands.
        if (digits.mark != 0) {
            if (digits.after_mark != 3) {
                return std::nullopt;
            }
            grouping = digits.mark;
        }
        const bool groups = mark == 0 || mark == grouping;
        if (groups && count != 3) {
            return std::nullopt;
        }
        digits.may_group = digits.may_group && !groups && grouping == 0 && count == 3;
        digits.mark = groups ? '\0' : mark;
        digits.after_mark = groups ? 0 : static_cast<int>(count);
        take(1, count);
    }
    digits.rest = text;
    take_exponent(digits);
    digits.rest.remove_prefix(starts_with_space(digits.rest) ? 1 : 0);
    return digits;
}

/// Whether 12,345 or 12.345 is twelve thousand. The tools write whole numbers in the small units, and a GPU draws
/// neither 1.2 W nor 71,250 W.
bool marks_thousands(const Digits& digits, Scale scale, char separator) {
    if (digits.mark == 0 || !digits.may_group || (digits.mark == '.' && (separator == ',' || separator == ' '))) {
        return false;
    }
    switch (scale.unit) {
    case Unit::percent:
    case Unit::celsius:
        return false;
    case Unit::watts:
        return digits.whole * scale.factor < 2000;
    case Unit::bytes:
        return scale.factor < gibibyte;
    case Unit::megahertz:
        return scale.factor == 1;
    default:
        return true;
    }
}

double shifted(double value, int exponent) {
    if (exponent == 0) {
        return value;
    }
    // Dividing by an exact power of ten rounds once, where multiplying by its inverse would round twice.
    const double power = std::pow(10.0, std::abs(exponent));
    return exponent < 0 ? value / power : value * power;
}

/// Nearly every cell is as nvidia-smi wrote it: "40123 MiB", "71.25" or the like. This reads those quickly.
std::optional<Quantity> plain_quantity(std::string_view cell, Scale scale) {
    constexpr std::size_t exact_digits = 13;
    std::int64_t whole = 0;
    std::size_t end = 0;
    for (; end < cell.size() && end < exact_digits && is_digit(cell[end]); ++end) {
        whole = whole * 10 + (cell[end] - '0');
    }
    if (end == 0 || scale.factor < 1) {
        return std::nullopt;
    }
    auto value = static_cast<double>(whole);
    if (end + 2 < cell.size() && cell[end] == '.' && is_digit(cell[end + 1]) && is_digit(cell[end + 2])) {
        value = (value * 100 + (cell[end + 1] - '0') * 10 + (cell[end + 2] - '0')) / 100;
        end += 3;
    }
    const std::string_view rest = cell.substr(end);
    if (rest.empty()) {
        return Quantity{Form::bare, value * scale.factor};
    }
    if (scale.unit == Unit::bytes && rest == " MiB") {
        return Quantity{Form::with_unit, value * mebibyte};
    }
    const bool in_models_unit = (scale.unit == Unit::percent && rest == " %") ||
                                (scale.unit == Unit::watts && rest == " W") ||
                                (scale.unit == Unit::megahertz && rest == " MHz");
    return in_models_unit ? std::optional(Quantity{Form::with_unit, value}) : std::nullopt;
}

} // namespace

std::optional<Scale> parse_unit(std::string_view text) {
    for (const auto& [spelling, scale] : units) {
        if (same_word(text, spelling)) {
            return scale;
        }
    }
    return std::nullopt;
}

Quantity parse_quantity(std::string_view cell, Scale scale, char separator) {
    if (const auto plain = plain_quantity(cell, scale)) {
        return *plain;
    }
    if (scale.unit == Unit::clock_reasons && cell.starts_with("0x")) {
        const auto mask = parse_number<std::uint64_t>(cell.substr(2), 16);
        return mask ? Quantity{Form::bare, static_cast<double>(*mask)} : Quantity{};
    }
    const bool negative = cell.starts_with('-');
    const bool is_state = scale.unit == Unit::count && cell.starts_with('P');
    const auto digits = take_digits(cell.substr(negative || is_state ? 1 : 0));
    if (!digits) {
        return unknown_quantity(cell);
    }
    if (!digits->rest.empty()) {
        const auto written = parse_unit(digits->rest);
        if (!written || written->unit != scale.unit) {
            return {written ? Form::wrong_unit : Form::unreadable};
        }
        scale = *written;
    }
    const int decimals = marks_thousands(*digits, scale, separator) ? 0 : digits->after_mark;
    const double value = shifted(digits->whole, digits->exponent - decimals);
    const double scaled = scale.factor < 1 ? value / std::round(1 / scale.factor) : value * scale.factor;
    return {digits->rest.empty() ? Form::bare : Form::with_unit, negative ? -scaled : scaled};
}

std::optional<int> parse_whole(std::string_view cell, char separator) {
    const double value = parse_quantity(cell, {}, separator).reading.value_or(-1);
    const bool whole = value >= 0 && value <= std::numeric_limits<int>::max() && value == std::floor(value);
    return whole ? std::optional(static_cast<int>(value)) : std::nullopt;
}

std::optional<std::string_view> after_number(std::string_view cell) {
    const auto digits = take_digits(cell);
    return digits ? std::optional(digits->rest) : std::nullopt;
}

} // namespace gpuscope::logs
