#pragma once

#include <algorithm>
#include <set>

#include "inputs/logs/format.hpp"

namespace gpuscope::logs {

/// What a column's first cells hold. Unknown ones do not count.
struct Values {
    std::string first;
    std::string last;
    std::optional<Scale> unit; ///< that they are written with
    int numbers = 0;
    int texts = 0;
    int falls = 0; ///< numbers below the one before
    double least = std::numeric_limits<double>::infinity();
    double most = 0;
    double last_number = 0;
    bool whole = true;
    bool repeats = false; ///< A cell equals the one before.

    void add(std::string_view cell, char separator);
    [[nodiscard]] bool is_text() const { return texts > numbers; }
};

/// The meaning of the cells of a table's rows.
struct Layout {
    Line header; ///< empty if it has none
    char separator = ',';
    bool dmon = false;
    Content content = Content::other;
    std::vector<Column> columns;
    std::vector<std::size_t> order; ///< the positions of those that are used, the preferred first
    std::set<int> gpus;             ///< as in Column::gpu
    std::vector<Values> values;     ///< of the lines that were looked ahead at
    bool has_rows = false;          ///< among those

    /// Fills `values` from the rows below the header.
    void survey(std::size_t width, std::span<const Line> lines);
    void name(const Cells& names, std::span<const Line> lines);

    [[nodiscard]] const Column* find(Role role) const;
    [[nodiscard]] bool fits(const Cells& cells) const;
    [[nodiscard]] bool has_doubts() const { return std::ranges::any_of(columns, &Column::is_ambiguous); }
    /// A --columns option that reads the ambiguous columns in their likeliest way, and skips the one with that role.
    [[nodiscard]] std::string suggestion(Role skipped = Role::ignored) const;
};

/// `values` has an entry for each name. A column whose meaning or unit stays in doubt is ignored.
std::vector<Column> name_columns(const Cells& names, const std::vector<Values>& values, bool dmon);
/// For a table without a header, which has been surveyed. It fails unless the cells' units leave no doubt.
Result<Layout> guess_layout(Layout layout, Place place, Output& out);
/// Nothing if the line is no header. With as many names in --columns as it has, those are taken instead.
std::optional<Layout> header_layout(const Line& line, const Output& out);
/// From the first header, or else from --columns or a guess.
Result<Layout> first_layout(Output& out);

} // namespace gpuscope::logs
