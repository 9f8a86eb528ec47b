#pragma once

#include <vector>

#include "present/document/blocks.hpp"

namespace gpuscope {

/// Lays a table out with exactly one line for each row, however narrow the terminal is. Minor columns are left out and
/// names are cut to make room, and a wide terminal gets bars.
class TableLines {
public:
    /// The table must outlive it.
    TableLines(const doc::Table& table, int width);

    [[nodiscard]] Line heading() const;
    [[nodiscard]] Line row(const doc::Table::Row& row) const;

private:
    struct Room {
        int text = 0; ///< 0 for a column that is left out
        int bar = 0;  ///< with the space after it
    };

    [[nodiscard]] int used() const;
    void add(Line& line, std::size_t column, const doc::Cell& cell, int depth = 0) const;

    const doc::Table& table_;
    int width_;
    int gap_;
    std::vector<Room> rooms_;
};

} // namespace gpuscope
