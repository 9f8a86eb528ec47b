#pragma once

#include <string>
#include <vector>

#include "inputs/logs/cells.hpp"

namespace gpuscope::logs {

/// The likeliest names for the cells of a row without a header.
struct Guess {
    std::vector<std::string> names;  ///< "-" where there is none
    std::string doubt;               ///< a clause on why they cannot be trusted; empty if they can
    std::vector<std::string> unsure; ///< those of the names that another would fit as well
    bool looks_like_log = false;     ///< Some cell has a form that only such a log would have.
};

Guess guess_columns(const Cells& row, char separator);

} // namespace gpuscope::logs
