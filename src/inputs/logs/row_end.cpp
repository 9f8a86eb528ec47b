#include "inputs/logs/row_end.hpp"

#include <algorithm>

namespace gpuscope::logs {
namespace {

std::string_view last_cell(const Cells& cells, const Layout& layout) {
    return cells[layout.columns().size() - 1];
}

std::size_t decimals_of(std::string_view number) {
    const std::size_t mark = number.find_last_of(".,");
    return mark == std::string_view::npos ? 0 : number.size() - mark - 1;
}

/// The most that the row's last cell could have held.
double upper_bound(const Cells& cells, const Layout& layout) {
    const Column& last = layout.columns().back();
    if (last.scale.unit == Unit::bytes) {
        for (const std::size_t i : layout.measures()) {
            const Column& column = layout.columns()[i];
            if (&column != &last && column.metric == GpuMetric("memory_total_bytes")) {
                return parse_quantity(cells[i], column.scale, layout.separator()).reading.value_or(most_bytes);
            }
        }
    }
    return last.metric.info().max;
}

} // namespace

Ending RowEnd::judge(const Line& line, const Cells& cells, const Layout& layout) {
    const std::string_view cell = last_cell(cells, layout);
    const bool is_number = layout.columns().back().role == Role::metric && !cell.empty() && is_digit(cell.front());
    const bool has_unit = is_number && !is_digit(cell.back()) && !after_number(cell).value_or("").empty();
    Ending ending = Ending::whole;
    if (is_number && had_unit_ && !has_unit) {
        ending = Ending::cut;
    } else if (!line.ended) {
        ending = judge_unended(line, cells, layout);
    }
    had_unit_ = has_unit;
    last_cell_ = cell;
    last_length_ = line.text.size();
    widest_cell_ = std::max(widest_cell_, cell.size());
    return ending;
}

Ending RowEnd::judge_unended(const Line& line, const Cells& cells, const Layout& layout) const {
    const Column& column = layout.columns().back();
    const std::string_view cell = last_cell(cells, layout);
    const bool closed = cells.size() > layout.columns().size() || line.text.ends_with('"');
    // dmon's columns have fixed widths.
    const bool full_width = layout.separator() == ' ' && (line.text.size() == last_length_ || line.text.ends_with(' '));
    if (closed || full_width) {
        return Ending::whole;
    }
    if (cell.empty()) {
        return !last_cell_.empty() ? Ending::cut : Ending::whole;
    }
    switch (column.role) {
    case Role::metric:
        break;
    case Role::time:
    case Role::date:
    case Role::index:
    case Role::uuid:
    case Role::bus:
    case Role::pid:
        return cell.size() < widest_cell_ ? Ending::cut : Ending::whole;
    case Role::process_memory:
        return is_digit(cell.front()) ? Ending::doubtful : Ending::whole;
    default:
        return Ending::whole;
    }
    const Quantity quantity = parse_quantity(cell, column.scale, layout.separator());
    if (!quantity.readable()) {
        return Ending::cut;
    }
    return quantity.form != Form::bare || is_whole_number(cells, layout) ? Ending::whole : Ending::doubtful;
}

/// Whether no further digit can have followed.
bool RowEnd::is_whole_number(const Cells& cells, const Layout& layout) const {
    const Column& column = layout.columns().back();
    const std::string_view cell = last_cell(cells, layout);
    if (column.scale.unit == Unit::clock_reasons) {
        return cell.size() == std::string_view("0x0000000000000000").size();
    }
    if (column.metric.info().kind == Kind::state && cell == last_cell_ && column.scale.unit != Unit::count) {
        return true;
    }
    if (const std::size_t exponent = cell.find_first_of("eE"); exponent != std::string_view::npos) {
        return cell.size() - exponent >= std::string_view("e+09").size();
    }
    // nvidia-smi gives watts two decimals, and nothing else any.
    const bool has_decimals = column.scale.unit == Unit::watts && column.scale.factor == 1 && !layout.is_dmon();
    if (has_decimals || decimals_of(cell) > 0 || decimals_of(last_cell_) > 0) {
        return has_decimals && decimals_of(cell) >= std::max<std::size_t>(2, decimals_of(last_cell_));
    }
    const double value = parse_quantity(cell, column.scale, layout.separator()).reading.value();
    return value == 0 || value * 10 > upper_bound(cells, layout);
}

} // namespace gpuscope::logs
