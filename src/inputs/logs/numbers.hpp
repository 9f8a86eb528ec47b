#pragma once

#include <optional>

#include "model/metric_table.hpp"
#include "model/reading.hpp"

namespace gpuscope::logs {

/// A unit as logs write it.
struct Scale {
    Unit unit = Unit::count;
    double factor = 1; ///< to the model's unit
    bool operator==(const Scale&) const = default;
};

std::optional<Scale> parse_unit(std::string_view text);

/// `unknown` is an empty cell, or a word such as [N/A].
enum class Form : std::uint8_t { bare, with_unit, unknown, wrong_unit, unreadable };

struct Quantity {
    Form form = Form::unreadable;
    Reading reading = Reason::failed; ///< in the model's unit

    [[nodiscard]] bool readable() const { return form != Form::wrong_unit && form != Form::unreadable; }
};

/// Reads "71.25 W", "71,25", "12,345", "8e+09", "0x04", "P8" or "[N/A]". `scale` holds where the cell has no unit.
/// `separator` is that of the cells, which tells whether a point can stand between thousands.
Quantity parse_quantity(std::string_view cell, Scale scale, char separator);
/// An index or PID, which a spreadsheet may have written as 12.0 or R as 1e+05.
std::optional<int> parse_whole(std::string_view cell, char separator = ',');
/// A GPU's index, also as GPU0 or cuda:0.
std::optional<int> parse_index(std::string_view cell, char separator);
/// A cell up to its last digit, and the rest.
std::pair<std::string_view, std::string_view> number_and_unit(std::string_view cell);
/// The number of digits after the last point or comma.
std::size_t decimals_of(std::string_view number);

} // namespace gpuscope::logs
