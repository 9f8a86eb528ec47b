#pragma once

#include "base/utf8.hpp"
#include "present/wording/glyphs.hpp"
#include "tui/grid.hpp"

namespace gpuscope::test {

/// The row as it would appear.
inline std::string row_text(const tui::Grid& grid, int y) {
    std::string text;
    for (const tui::Cell& cell : grid.row(y)) {
        if (cell.code != tui::Cell::second_half) {
            append_utf8(text, displayable(cell.code));
        }
    }
    return text;
}

/// All rows, a line each.
inline std::string screen_text(const tui::Grid& grid) {
    std::string all;
    for (int y = 0; y < grid.size().height; ++y) {
        all += row_text(grid, y) + "\n";
    }
    return all;
}

} // namespace gpuscope::test
