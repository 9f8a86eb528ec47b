#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "model/metric_table.hpp"
#include "model/reading.hpp"

namespace gpuscope::logs {

/// A unit as logs write it.
struct Scale {
    Unit unit = Unit::count;
    double factor = 1; ///< to the model's unit
};

std::optional<Scale> parse_unit(std::string_view text);

enum class Form : std::uint8_t {
    bare,
    with_unit,
    unknown, ///< empty, or a word such as [N/A]
    wrong_unit,
    unreadable,
};

struct Quantity {
    Form form = Form::unreadable;
    Reading reading = Reason::failed; ///< in the model's unit

    [[nodiscard]] bool readable() const { return form != Form::wrong_unit && form != Form::unreadable; }
};

/// Reads "71.25 W", "71,25", "12,345", "8e+09", "0x04", "P8" or "[N/A]". `scale` holds where the cell has no unit.
/// `separator` is that of the cells, which tells whether a point can stand between thousands.
Quantity parse_quantity(std::string_view cell, Scale scale, char separator);

/// An index or PID, which a spreadsheet may have written as 12.0 or R as 1e+05.
std::optional<int> parse_whole(std::string_view cell, char separator);

/// What follows a cell's number, or nothing if it starts with none.
std::optional<std::string_view> after_number(std::string_view cell);

} // namespace gpuscope::logs
