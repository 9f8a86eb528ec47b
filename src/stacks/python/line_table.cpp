#include "stacks/python/line_table.hpp"

#include <limits>

namespace gpuscope::stacks::python {
namespace {

/// Gives zeros past its end.
struct TableCursor {
    std::string_view rest;

    std::int64_t byte() {
        const std::int64_t value = rest.empty() ? 0 : static_cast<unsigned char>(rest.front());
        rest.remove_prefix(rest.empty() ? 0 : 1);
        return value;
    }

    std::int64_t signed_byte() { return (byte() ^ 128) - 128; }

    /// Six bits a byte, the lowest first. The seventh says that more follow.
    std::int64_t varint() {
        std::int64_t value = 0;
        for (std::int64_t shift = 0, next = 64; (next & 64) != 0 && shift < 36; shift += 6) {
            next = byte();
            value |= (next & 63) << shift;
        }
        return value;
    }

    std::int64_t signed_varint() {
        const std::int64_t value = varint();
        return (value & 1) != 0 ? -(value >> 1) : value >> 1;
    }
};

/// A negative column is an unknown one.
Place place_at(std::int64_t line, std::int64_t more_lines = 0, std::int64_t column = -1, std::int64_t end_column = -1) {
    constexpr std::int64_t largest = std::numeric_limits<int>::max();
    if (line <= 0 || line > largest) {
        return {};
    }
    if (std::min(column, end_column) < 0 || std::max({line + more_lines, column, end_column}) > largest) {
        return {.line = static_cast<int>(line)};
    }
    return {.line = static_cast<int>(line),
            .end_line = static_cast<int>(line + more_lines),
            .column = static_cast<int>(column),
            .end_column = static_cast<int>(end_column)};
}

/// Pairs of how many bytes of code pass, and how the line changes after them.
Place locate_in_3_9(TableCursor table, std::int64_t line, std::int64_t index) {
    for (std::int64_t end = table.byte(); !table.rest.empty() && end <= index * 2; end += table.byte()) {
        line += table.signed_byte();
    }
    return place_at(line);
}

/// Pairs of how many bytes of code pass, and how the line changes before them.
Place locate_in_3_10(TableCursor table, std::int64_t line, std::int64_t index) {
    constexpr std::int64_t no_line = -128;
    for (std::int64_t end = 0; !table.rest.empty();) {
        end += table.byte();
        const std::int64_t change = table.signed_byte();
        line += change == no_line ? 0 : change;
        if (index * 2 < end) {
            return place_at(change == no_line ? 0 : line);
        }
    }
    return {};
}

/// Each entry's first byte has its form, and how many units of code it covers.
Place locate_in_3_11(TableCursor table, std::int64_t line, std::int64_t index) {
    constexpr std::int64_t one_line = 10;
    constexpr std::int64_t no_columns = 13;
    constexpr std::int64_t long_form = 14;
    for (std::int64_t end = 0; !table.rest.empty();) {
        const std::int64_t first = table.byte();
        const std::int64_t form = (first >> 3) & 15;
        std::int64_t more_lines = 0;
        std::int64_t column = -1;
        std::int64_t end_column = -1;
        if (form < one_line) {
            const std::int64_t columns = table.byte();
            column = form * 8 + ((columns >> 4) & 7);
            end_column = column + (columns & 15);
        } else if (form < no_columns) {
            line += form - one_line;
            column = table.byte();
            end_column = table.byte();
        } else if (form == no_columns) {
            line += table.signed_varint();
        } else if (form == long_form) {
            line += table.signed_varint();
            more_lines = table.varint();
            column = table.varint() - 1;
            end_column = table.varint() - 1;
        }
        end += (first & 7) + 1;
        if (index < end) {
            return place_at(form > long_form ? 0 : line, more_lines, column, end_column);
        }
    }
    return {};
}

} // namespace

Place locate(int minor, std::string_view table, int first_line, std::int64_t index) {
    if (index < 0) {
        return place_at(first_line);
    }
    if (minor == 9) {
        return locate_in_3_9({table}, first_line, index);
    }
    return (minor == 10 ? locate_in_3_10 : locate_in_3_11)({table}, first_line, index);
}

} // namespace gpuscope::stacks::python
