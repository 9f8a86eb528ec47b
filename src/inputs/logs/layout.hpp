#pragma once

#include "inputs/logs/format.hpp"

namespace gpuscope::logs {

/// The meaning of the cells of a table's rows.
struct Layout {
    std::string header; ///< empty if it has none
    std::int64_t header_line = 0;
    char separator = ',';
    bool dmon = false;
    Content content = Content::other;
    std::vector<Column> columns;
    std::vector<std::size_t> order; ///< the positions of those that are used, the preferred first
    std::set<int> gpus;             ///< as in Column::gpu
    std::size_t rows = 0;           ///< that were seen while looking ahead

    [[nodiscard]] const Column* find(Role role) const;
    /// Empty if there is no such column.
    [[nodiscard]] std::string_view cell(const Cells& cells, Role role) const;
    [[nodiscard]] bool fits(const Cells& cells) const;
    /// A --columns option that reads the ambiguous columns in their likeliest way, and skips the one with that role.
    [[nodiscard]] std::string suggestion(Role skipped = Role::ignored) const;
};

/// Nothing if the line is no header. With as many names in --columns as it has, those are taken instead.
std::optional<Layout> header_layout(const Line& line, const Output& out);
/// From the first header. Without one, it comes from --columns, or from rows that leave no doubt.
Result<Layout> first_layout(Output& out);

} // namespace gpuscope::logs
