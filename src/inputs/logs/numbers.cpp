#include "inputs/logs/numbers.hpp"

#include <algorithm>
#include <climits>
#include <cmath>

#include "base/units.hpp"
#include "inputs/logs/cells.hpp"

namespace gpuscope::logs {
namespace {

// NVIDIA's tools mean powers of two when they write MB. \xB0 is the degree sign in Windows's code page.
constexpr auto unit_spellings = std::to_array<std::pair<std::string_view, Scale>>({
    {"mib mb megabytes", {Unit::bytes, mebibyte}},
    {"% pct pc perc percent percentage", {Unit::percent}},
    {"w watt watts", {Unit::watts}},
    {"mhz", {Unit::megahertz}},
    {"c °c \xB0\x63 celsius degc", {Unit::celsius}},
    {"b bytes", {Unit::bytes}},
    {"kib kb", {Unit::bytes, kibibyte}},
    {"gib gb", {Unit::bytes, gibibyte}},
    {"mw milliwatts", {Unit::watts, 1e-3}},
    {"ghz", {Unit::megahertz, 1e3}},
    {"frac fraction", {Unit::percent, 100}},
    {"b/s", {Unit::bytes_per_second}},
    {"kb/s", {Unit::bytes_per_second, kibibyte}},
    {"mb/s mib/s", {Unit::bytes_per_second, mebibyte}},
    {"s sec secs second seconds", {Unit::seconds}},
    {"ms msec millis milliseconds", {Unit::seconds, 1e-3}},
    {"us", {Unit::seconds, 1e-6}},
    {"ns", {Unit::seconds, 1e-9}},
    {"mins minutes", {Unit::seconds, 60}},
});

constexpr auto unknown_words = std::to_array<std::pair<std::string_view, Reason>>({
    {"||none|null|", Reason::not_recorded},
    {"|n/a|-|na|nan|#n/a|??|not supported|function not found|", Reason::unsupported},
    {"|requested functionality has been deprecated|not available in wddm driver model|", Reason::unsupported},
    {"|insufficient permissions|", Reason::no_permission},
    {"|gpu is lost|", Reason::lost},
    {"|unknown error|err!|gpu requires reset|", Reason::failed},
});

Quantity unknown_quantity(std::string_view cell) {
    const std::string word = "|" + lower_case(unbracketed(cell)) + "|";
    for (const auto& [spellings, reason] : unknown_words) {
        if (contains(spellings, word)) {
            return {Form::unknown, reason};
        }
    }
    // nvidia-smi puts any error's text in brackets.
    return {cell.starts_with('[') && cell.ends_with(']') ? Form::unknown : Form::unreadable, Reason::failed};
}

/// Whether 12,345 or 12.345 is twelve thousand. The tools write whole numbers in the small units, and a GPU draws
/// neither 1.2 W nor 71,250 W.
bool marks_thousands(std::string_view number, Scale scale) {
    if (scale.unit == Unit::watts) {
        return scale.factor < 1 || (number.size() == 5 && number.front() == '1');
    }
    return scale.unit != Unit::percent && scale.unit != Unit::celsius && scale.unit != Unit::seconds &&
           scale.factor < (scale.unit == Unit::megahertz ? 1e3 : gibibyte);
}

std::optional<double> parse_any_locale(std::string_view number, Scale scale, char separator) {
    if (const auto value = parse_number<double>(number);
        value && (separator == ',' || separator == ' ' || !contains(number, "."))) {
        return value;
    }
    static const Pattern grouped(R"(^-?[1-9]\d{0,2}([.,' \xA0])\d{3}((?:\1\d{3})*(?:(?!\1)[.,]\d+)?)$)");
    std::string text(number);
    const Cells parts = grouped.find(number);
    if (!parts.empty() && (!parts[2].empty() || !contains(".,", parts[1]) || marks_thousands(number, scale))) {
        std::erase(text, parts[1].front());
    }
    std::ranges::replace(text, ',', '.');
    return parse_number<double>(text);
}

} // namespace

std::optional<Scale> parse_unit(std::string_view text) {
    const std::string word = lower_case(text);
    const auto spells = [&](const auto& each) { return contains(each.first, word) && is_one_of(word, each.first); };
    const auto* const row = std::ranges::find_if(unit_spellings, spells);
    return row == unit_spellings.end() ? std::nullopt : std::optional(row->second);
}

std::pair<std::string_view, std::string_view> number_and_unit(std::string_view cell) {
    const auto end = static_cast<std::size_t>(cell.rend() - std::ranges::find_if(cell.rbegin(), cell.rend(), is_digit));
    const bool spaced = end < cell.size() && (cell[end] == ' ' || cell[end] == '\xA0');
    return {cell.substr(0, end), cell.substr(spaced ? end + 1 : end)};
}

Quantity parse_quantity(std::string_view cell, Scale scale, char separator) {
    if (scale.unit == Unit::clock_reasons && cell.starts_with("0x")) {
        const auto mask = parse_number<std::uint64_t>(cell.substr(2), 16);
        return mask ? Quantity{Form::bare, static_cast<double>(*mask)} : Quantity{};
    }
    const auto [number, unit] = number_and_unit(cell.substr(scale == Scale() && cell.starts_with('P') ? 1 : 0));
    const auto written = unit.empty() || number.empty() ? std::nullopt : parse_unit(unit);
    const Scale used = written.value_or(scale);
    const auto value = number.empty() ? std::nullopt : parse_any_locale(number, used, separator);
    if (!value || (!unit.empty() && !written)) {
        return unknown_quantity(cell);
    }
    if (used.unit != scale.unit) {
        return {Form::wrong_unit};
    }
    // Dividing by an exact power of ten rounds once, where multiplying by its inverse would round twice.
    return {written ? Form::with_unit : Form::bare,
            used.factor < 1 ? *value / std::round(1 / used.factor) : *value * used.factor};
}

std::optional<int> parse_whole(std::string_view cell, char separator) {
    const double value = parse_quantity(cell, {}, separator).reading.value_or(-1);
    const bool whole = value >= 0 && value <= INT_MAX && value == std::floor(value);
    return whole ? std::optional(static_cast<int>(value)) : std::nullopt;
}

std::optional<int> parse_index(std::string_view cell, char separator) {
    static const Pattern labelled(R"(^(?i)(?:gpu|cuda)\W?(\d+)$)");
    const Cells groups = starts_with_digit(cell) ? Cells() : labelled.find(cell);
    return parse_whole(groups.empty() ? cell : groups[1], separator);
}

std::size_t decimals_of(std::string_view number) {
    const std::size_t mark = number.find_last_of(".,");
    return mark == std::string_view::npos ? 0 : number.size() - mark - 1;
}

} // namespace gpuscope::logs
