#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "inputs/logs/cells.hpp"
#include "inputs/logs/columns.hpp"

namespace gpuscope::logs {

/// What a table's rows are of.
enum class Content : std::uint8_t { gpus, processes, steps, other };

/// The meaning of the cells of a row.
class Layout {
public:
    Layout() = default;
    Layout(const std::vector<std::string>& names, char separator);

    /// Nothing if the line is no header.
    static std::optional<Layout> of_header(std::string_view line);

    [[nodiscard]] char separator() const { return separator_; }
    [[nodiscard]] Content content() const { return content_; }
    [[nodiscard]] bool is_dmon() const { return dmon_; }
    [[nodiscard]] const std::vector<Column>& columns() const { return columns_; }
    /// The positions of the metrics and clock reasons, the preferred first.
    [[nodiscard]] const std::vector<std::size_t>& measures() const { return measures_; }
    [[nodiscard]] std::optional<std::size_t> position(Role role) const {
        return positions_[static_cast<std::size_t>(role)];
    }
    [[nodiscard]] bool fits(const Cells& cells) const {
        return cells.size() >= columns_.size() && cells.filled() <= columns_.size() && !cells.ends_inside_quotes();
    }

    /// Takes the units from a row below the header, or returns false if it holds anything else.
    bool take_units(const Cells& cells);

private:
    void assign_roles();
    [[nodiscard]] Content find_content() const;
    [[nodiscard]] std::size_t known_columns() const;

    char separator_ = ',';
    bool dmon_ = false;
    Content content_ = Content::other;
    std::vector<Column> columns_;
    std::vector<std::size_t> measures_;
    std::array<std::optional<std::size_t>, static_cast<std::size_t>(Role::metric)> positions_;
};

} // namespace gpuscope::logs
