#include "inputs/logs/layout.hpp"

#include <algorithm>
#include <utility>

#include "base/lists.hpp"
#include "base/text.hpp"

namespace gpuscope::logs {

Layout::Layout(const std::vector<std::string>& names, char separator)
    : separator_(separator), dmon_(separator == ' ' || std::ranges::any_of(names, is_dmon_name)) {
    columns_ = transformed(names, [&](const std::string& name) { return find_column(name, dmon_); });
    assign_roles();
    content_ = find_content();
    if (content_ == Content::gpus) {
        for (const Role role : {Role::pid, Role::tracked_pid, Role::process_memory, Role::step}) {
            if (const auto unused = std::exchange(positions_[static_cast<std::size_t>(role)], std::nullopt)) {
                columns_[*unused].role = Role::ignored;
            }
        }
    }
}

void Layout::assign_roles() {
    for (std::size_t i = 0; i < columns_.size(); ++i) {
        const Column& column = columns_[i];
        if (column.role == Role::metric || column.role == Role::clock_reason) {
            measures_.push_back(i);
        } else if (column.role != Role::ignored) {
            auto& holder = positions_[static_cast<std::size_t>(column.role)];
            const std::size_t rival = holder.value_or(i);
            holder = column.rank < columns_[rival].rank ? i : rival;
            if (rival != i) {
                columns_[holder == i ? rival : i].role = Role::ignored;
            }
        }
    }
    std::ranges::sort(measures_, {}, [&](std::size_t i) { return std::pair(columns_[i].rank, i); });
}

Content Layout::find_content() const {
    const bool has_pid = position(Role::pid).has_value();
    if (!measures_.empty()) {
        // `nvidia-smi pmon` has dmon's names, for figures of single processes.
        return dmon_ && has_pid ? Content::other : Content::gpus;
    }
    if (!position(Role::time)) {
        return Content::other;
    }
    if (has_pid && position(Role::index) && position(Role::process_memory)) {
        return Content::processes;
    }
    return position(Role::step) ? Content::steps : Content::other;
}

std::size_t Layout::known_columns() const {
    return columns_.size() - static_cast<std::size_t>(std::ranges::count(columns_, Role::ignored, &Column::role));
}

std::optional<Layout> Layout::of_header(std::string_view line) {
    // A script's echoed command line names the columns too, and so may a page of notes.
    if (contains(line, "--query") || contains(line, "`")) {
        return std::nullopt;
    }
    const bool commented = trim(line).starts_with('#');
    if (commented) {
        line.remove_prefix(line.find('#') + 1);
    }
    std::optional<Layout> best;
    for (const char separator : separators) {
        const Cells cells(line, separator);
        if (cells.has_number()) {
            continue;
        }
        const std::vector<std::string> names(cells.begin(), cells.begin() + static_cast<long>(cells.filled()));
        // Between spaces, the words of a title or an error message could pass for names.
        if (separator == ' ' && !std::ranges::any_of(names, is_dmon_name)) {
            continue;
        }
        Layout layout(names, separator);
        const bool enough = separator == ' ' ? layout.position(Role::index) && (commented || layout.known_columns() > 2)
                                             : layout.known_columns() > 1 || layout.position(Role::pid) ||
                                                   layout.content() != Content::other;
        if (enough && (!best || layout.known_columns() > best->known_columns())) {
            best = std::move(layout);
        }
    }
    return best;
}

bool Layout::take_units(const Cells& cells) {
    const auto unit_of = [](std::string_view cell) {
        const bool bracketed = cell.size() > 2 && (cell.starts_with('[') || cell.starts_with('('));
        return parse_unit(bracketed ? cell.substr(1, cell.size() - 2) : cell);
    };
    if (!std::ranges::all_of(cells, [&](std::string_view cell) { return cell.empty() || unit_of(cell); })) {
        return false;
    }
    for (const std::size_t i : measures_) {
        const auto scale = i < cells.size() ? unit_of(cells[i]) : std::nullopt;
        if (scale && scale->unit == columns_[i].scale.unit) {
            columns_[i].scale = *scale;
        }
    }
    return true;
}

} // namespace gpuscope::logs
