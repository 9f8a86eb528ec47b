#include "inputs/logs/layout.hpp"

#include <numeric>

namespace gpuscope::logs {
namespace {

constexpr std::size_t most_opening_lines = 200;

Content content_of(const Layout& layout) {
    const Column* const metric = layout.find(Role::metric);
    if (metric == nullptr && !layout.find(Role::clock_reason)) {
        return layout.find(Role::time) && layout.find(Role::step) ? Content::steps : Content::other;
    }
    const auto is_of_gpu = [](auto& each) { return each.role == Role::metric && each.scale.unit != Unit::bytes; };
    if (!layout.find(Role::pid) || !metric || (!layout.dmon && std::ranges::any_of(layout.columns, is_of_gpu))) {
        return Content::gpus;
    }
    const bool is_cudamons = key_of(metric->name) == "usedgpumemorybytes" && layout.find(Role::index);
    return is_cudamons && layout.find(Role::time) ? Content::job_processes : Content::processes;
}

/// The width and separator of a line that looks like a row. Others have no width.
using Shape = std::pair<std::size_t, char>;

Shape shape_of(std::string_view line) {
    const auto is_value = [](std::string_view cell) {
        return !cell.empty() && (parse_quantity(cell, {}, ',').form != Form::unreadable || parse_stamp(cell));
    };
    // Decimal commas and the spaces in "71 W" make more cells than there are, so the rarer separator comes first.
    for (Cells cells; const char separator : {'\t', ';', ',', ' '}) {
        split_cells(line, separator, cells);
        const auto values = static_cast<std::size_t>(std::ranges::count_if(cells, is_value));
        const bool is_plausible = separator == ' ' ? values == cells.size() : values * 3 >= filled(cells);
        if (filled(cells) > 1 && is_plausible && std::ranges::any_of(cells, starts_with_digit) &&
            !find_stamp(separator == ' ' && values < 3 ? line : "")) {
            return {filled(cells), separator};
        }
    }
    return {starts_with_digit(trim(line)) && is_value(trim(line)) && !contains(line, ":") ? 1U : 0U, ','};
}

/// The shape of most rows, and the first line that has it.
std::tuple<std::size_t, char, std::int64_t> typical_row(std::span<const Line> lines) {
    std::map<Shape, std::pair<int, std::int64_t>> shapes;
    std::pair<int, Shape> best;
    for (const Line& line : lines) {
        const Shape shape = shape_of(unwrapped(line.text));
        const int count = ++shapes.try_emplace(shape, 0, line.number).first->second.first;
        best = shape.first > 0 && shape.first <= most_columns ? std::max(best, {count, shape}) : best;
    }
    return {best.second.first, best.second.second, shapes[best.second].second};
}

} // namespace

void Layout::survey(std::size_t width, std::span<const Line> lines) {

    values.assign(width, {});
    std::size_t described = 2;
    for (Cells cells; const Line& line : lines) {
        split_cells(line.number > header.number ? unwrapped(line.text) : "", separator, cells);
        // MSI Afterburner has a line for each column, from the third on, with its name and its unit.
        const bool gives_unit = cells.size() > 3 && cells[0] == "03" && header.text.starts_with("02,");
        if (gives_unit && described < width) {
            values[described++].unit = parse_unit(cells[3]);
        }
        if (gives_unit || cells.size() < width || filled(cells) > width || line.text == header.text) {
            continue;
        }
        const bool is_total = starts_with_digit(values[0].first) && !cells[0].empty() && is_letter(cells[0].front());
        if (!is_total && std::ranges::any_of(cells, starts_with_digit)) {
            has_rows = true;
            for (std::size_t i = 0; i < width; ++i) {
                values[i].add(cells[i], separator);
            }
        } else if (has_rows && header.number > 0 && filled(cells) > 1 && !contains(line.text, "N/A")) {
            break; // another table
        }
    }
}

void Layout::name(const Cells& names, std::span<const Line> lines) {
    survey(names.size(), lines);
    dmon = std::ranges::any_of(names, is_dmon_name) || (separator == ' ' && header.text.empty());
    columns = name_columns(names, values, dmon);
    order.resize(columns.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::size_t i) { return std::pair(columns[i].role, columns[i].rank); });
    // Of the tools' own columns for one metric, the next fills in where the first has no value.
    gpus = {-1};
    for (std::set<std::tuple<Role, std::size_t, int>> taken; const std::size_t i : order) {
        Column& column = columns[i];
        const bool is_new = taken.emplace(column.role, column.metric.row(), column.gpu).second;
        const bool is_repeated = column.role == Role::metric && std::ranges::count(names, column.name) > 1;
        if (!is_new && (column.role < Role::metric || column.rank >= first_rank_by_words || is_repeated)) {
            column.role = Role::ignored;
        }
        gpus.insert(column.gpu);
    }
    std::erase_if(order, [&](std::size_t i) { return columns[i].role == Role::ignored; });
    gpus.erase(gpus.size() > 1 ? -1 : 0);
    content = content_of(*this);
}

const Column* Layout::find(Role role) const {
    const auto found = std::ranges::find(order, role, [&](std::size_t i) { return columns[i].role; });
    return found == order.end() ? nullptr : &columns[*found];
}

bool Layout::fits(const Cells& cells) const {
    const bool may_have_spaces = separator == ' ' && columns.back().role == Role::program;
    return cells.size() >= columns.size() && (filled(cells) <= columns.size() || may_have_spaces);
}

std::string Layout::suggestion(Role skipped) const {
    const std::string names = join(columns, ",", [&](const Column& column) {
        std::string name = column.role == Role::ignored || column.role == skipped ? column.clearer_name : column.name;
        const Column field = find_column(name.substr(0, name.find(" [")), dmon);
        const bool needs_no_unit = contains(name, ".") && field.role == Role::metric && field.scale == column.scale;
        name = needs_no_unit ? field.name : name + (contains(name, "%") ? "pct" : "");
        const int high = name.find_first_of("\xE4\xE5\xE6\xE7") < name.size() ? 0x80 : 0; // in Chinese
        const auto is_kept = [&](char c) { return is_letter(c) || is_digit(c) || c == '.' || (c & high) != 0; };
        std::ranges::replace_if(name, std::not_fn(is_kept), '_');
        return name.empty() ? "-" : name;
    });
    return (names.starts_with('-') ? "--columns=" : "--columns ") + names;
}

std::optional<Layout> header_layout(const Line& line, const Output& out) {
    const bool commented = trim(line.text).starts_with('#');
    const std::string_view text = commented ? trim(line.text).substr(1) : unwrapped(line.text);
    std::optional<Layout> best;
    // A script's echoed command line names the columns too, and so may a page of notes.
    for (Cells names; const char separator : {',', ';', '\t', ' '}) {
        split_cells(contains(text, "--query") || contains(text, "`") ? "" : text, separator, names);
        names.resize(filled(names));
        if (names.size() > most_columns || std::ranges::count_if(names, starts_with_digit) * 4 >= std::ssize(names)) {
            continue;
        }
        Layout layout{line, separator};
        layout.name(names, {});
        const std::size_t used = layout.order.size();
        // Between spaces, the words of a title or an error message could pass for names.
        const bool is_clear = layout.dmon ? layout.find(Role::index) && (commented || used > 2)
                                          : used > 1 && used + 1 >= names.size() && contains(text, "_");
        if (separator == ' ' ? is_clear : layout.content != Content::other || used > 1 || layout.has_doubts()) {
            const std::vector<std::string>& given = out.options.columns;
            const bool is_renamed = layout.content < Content::job_processes && names.size() == given.size();
            layout.name(is_renamed ? Cells(given.begin(), given.end()) : names, out.ahead);
            // A script may put the time in front of each row, but not of the header.
            if (!layout.has_rows && !layout.find(Role::time) && separator != ' ' && !is_renamed) {
                Layout timed = layout;
                names.insert(names.begin(), "timestamp");
                timed.name(names, out.ahead);
                layout = parse_stamp(timed.values[0].first) ? timed : layout;
            }
            best = !best || layout.order.size() > best->order.size() ? layout : best;
        }
    }
    return best;
}

Result<Layout> first_layout(Output& out) {
    auto lines = std::span(out.ahead).first(std::min(out.ahead.size(), most_opening_lines));
    const std::string_view path = out.place.path;
    const auto worth = [](const Layout& each) {
        return std::tuple(each.content != Content::other, each.has_rows, each.content != Content::processes);
    };
    Layout found;
    for (std::set<std::string_view> seen; const Line& line : lines) {
        if (worth(found) != std::tuple(true, true, true) && seen.insert(line.text).second) {
            found = std::ranges::max(found, header_layout(line, out).value_or(found), {}, worth);
        }
    }
    const Cells given(out.options.columns.begin(), out.options.columns.end());
    const bool is_usable = found.content != Content::other;
    if (is_usable && (given.empty() || given.size() == found.columns.size() || found.content > Content::processes)) {
        return found;
    }
    // A capture without a header may have come before one that has it.
    const auto above = std::min(lines.size(), static_cast<std::size_t>(found.header.number));
    const auto [width, separator, line] = typical_row(is_usable && above > 2 ? lines.first(above) : lines);
    if (width == 0 && !is_usable) {
        return no_log(path, formatted("it has no header or row of readings, and begins {}", excerpt(lines[0].text)));
    }
    Layout layout{.separator = separator};
    if (given.empty()) {
        layout.survey(width, out.ahead);
        auto guessed = guess_layout(layout, {path, line}, out);
        const auto unclear = fail(formatted("The names in {} leave their units or meaning open.", path),
                                  formatted("Name the columns, perhaps with {}.", found.suggestion()));
        return guessed || !found.has_doubts() ? guessed : unclear;
    }
    if (width != given.size()) {
        return fail(formatted("--columns names {}, but {} has {}.", counted(given.size(), "column", "columns"),
                              Place{path, is_usable ? found.header.number : line}.text(),
                              is_usable ? found.columns.size() : width),
                    "Name each column in order, and write - for a column to skip.");
    }
    if (layout.name(given, out.ahead); layout.content == Content::other) {
        return fail(formatted("--columns names no metric that gpuscope knows, so {} has nothing to show.", path),
                    "Use nvidia-smi's field names, such as utilization.gpu, or dmon's column names.");
    }
    return layout;
}

} // namespace gpuscope::logs
