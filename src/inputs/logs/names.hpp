#pragma once

// What the columns of a table hold, by their names, units and values.

#include <limits>

#include "inputs/logs/columns.hpp"

namespace gpuscope::logs {

/// What a column's first cells hold. Unknown ones do not count.
struct Values {
    std::string first;
    std::optional<Scale> unit; ///< that they are written with
    std::size_t numbers = 0;
    std::size_t texts = 0;
    std::size_t falls = 0;   ///< numbers below the one before
    std::size_t repeats = 0; ///< cells that equal the one before
    double least = std::numeric_limits<double>::infinity();
    double most = 0;
    bool whole = true;
    std::string last;
    double last_number = 0;

    void add(std::string_view cell, char separator);
};

/// `values` has an entry for each name. A column whose meaning or unit stays in doubt is ignored.
std::vector<Column> name_columns(const Cells& names, const std::vector<Values>& values, bool dmon);

/// The likeliest names for the columns of a table without a header.
struct Guess {
    std::vector<std::string> names; ///< "-" where there is none
    std::string doubt;              ///< a clause on why they cannot be trusted; empty if they can
    std::vector<std::pair<std::size_t, std::string_view>> unsure; ///< columns, with the names that would fit as well
    bool looks_like_log = false; ///< Some cell has a form that only such a log would have.
};

Guess guess_columns(const std::vector<Values>& values, char separator);

} // namespace gpuscope::logs
