#include "inputs/logs/layout.hpp"

#include <algorithm>
#include <numeric>

#include "base/lists.hpp"
#include "inputs/logs/names.hpp"

namespace gpuscope::logs {
namespace {

constexpr std::size_t most_opening_lines = 200;

/// What the lines ahead show of a table's columns, from its header on. Counts the rows too.
std::vector<Values> survey(Layout& layout, std::size_t width, std::span<const Line> lines) {
    std::vector<Values> values(width);
    Cells cells;
    for (const Line& line : lines) {
        split_cells(line.number > layout.header_line ? unwrapped(line.text) : "", layout.separator, cells);
        if (cells.size() < width || filled(cells) > width || line.text == layout.header) {
            continue;
        }
        if (std::ranges::any_of(cells, starts_with_digit)) {
            ++layout.rows;
            for (std::size_t i = 0; i < width; ++i) {
                values[i].add(cells[i], layout.separator);
            }
        } else if (layout.rows > 0 && layout.header_line > 0 && filled(cells) > 1 && !contains(line.text, "N/A")) {
            break; // another table
        }
    }
    return values;
}

Content content_of(const Layout& layout) {
    const auto is_more_than_memory = [](const Column& column) {
        return column.role == Role::metric && column.metric != GpuMetric("memory_used_bytes");
    };
    const Column* const metric = layout.find(Role::metric);
    if (metric == nullptr && !layout.find(Role::clock_reason)) {
        return layout.find(Role::time) && layout.find(Role::step) ? Content::steps : Content::other;
    }
    if (!layout.find(Role::pid) || metric == nullptr ||
        (!layout.dmon && std::ranges::any_of(layout.columns, is_more_than_memory))) {
        return Content::gpus;
    }
    const bool is_cudamons =
        key_of(metric->name) == "usedgpumemorybytes" && layout.find(Role::time) && layout.find(Role::index);
    return is_cudamons ? Content::job_processes : Content::processes;
}

Layout with_names(Layout layout, const Cells& names, std::span<const Line> lines) {
    layout.dmon = std::ranges::any_of(names, is_dmon_name) || (layout.separator == ' ' && layout.header.empty());
    layout.columns = name_columns(names, survey(layout, names.size(), lines), layout.dmon);
    std::vector<Column>& columns = layout.columns;
    std::vector<std::size_t> by_rank(columns.size());
    std::iota(by_rank.begin(), by_rank.end(), 0);
    std::ranges::stable_sort(by_rank, {}, [&](std::size_t i) { return std::pair(columns[i].role, columns[i].rank); });
    // Of the tools' own columns for one metric, the next fills in where the first has no value.
    std::set<std::tuple<Role, std::size_t, int>> taken;
    for (const std::size_t i : by_rank) {
        Column& column = columns[i];
        const bool is_new = taken.emplace(column.role, column.metric.row(), column.gpu).second;
        if (column.role == Role::ignored || (!is_new && (column.role < Role::metric || column.rank >= 100))) {
            column.role = Role::ignored;
            continue;
        }
        layout.order.push_back(i);
        if (column.role >= Role::metric) {
            layout.gpus.insert(column.gpu);
        }
    }
    layout.content = content_of(layout);
    return layout;
}

std::string columns_option(const std::vector<std::string>& names) {
    return (names.front().starts_with('-') ? "--columns=" : "--columns ") + join(names, ",");
}

/// The separator and width of most lines that look like rows, and the first of them.
std::optional<std::tuple<char, std::size_t, std::int64_t>> typical_row(std::span<const Line> lines) {
    std::map<std::pair<std::size_t, char>, std::pair<std::size_t, std::int64_t>> shapes;
    Cells cells;
    for (const Line& line : lines) {
        // Decimal commas and the spaces in "71 W" make more cells than there are, so the rarer separator comes first.
        for (const char separator : {'\t', ';', ',', ' '}) {
            split_cells(unwrapped(line.text), separator, cells);
            const auto values = static_cast<std::size_t>(std::ranges::count_if(cells, [](std::string_view cell) {
                return !cell.empty() && (parse_quantity(cell, {}, ',').form != Form::unreadable || parse_stamp(cell));
            }));
            const std::size_t width = filled(cells);
            const bool plausible =
                separator == ' ' ? values == width && !parse_stamp(trim(line.text)) : width > 1 && values * 3 >= width;
            const bool is_one_value =
                separator == ' ' && parse_quantity(trim(line.text), {}, ',').form == Form::wrong_unit;
            if (is_one_value || (plausible && std::ranges::any_of(cells, starts_with_digit))) {
                const auto shape =
                    is_one_value || width == 1 ? std::pair<std::size_t, char>(1, ',') : std::pair(width, separator);
                ++shapes.try_emplace(shape, 0, line.number).first->second.first;
                break;
            }
        }
    }
    const auto best =
        std::ranges::max_element(shapes, {}, [](const auto& each) { return std::pair(each.second.first, each.first); });
    return shapes.empty() ? std::nullopt
                          : std::optional(std::tuple(best->first.second, best->first.first, best->second.second));
}

Result<Layout> guessed_layout(Layout layout, std::size_t width, Place place, Output& out) {
    Guess guess = guess_columns(survey(layout, width, out.ahead), layout.separator);
    if (with_names(layout, {guess.names.begin(), guess.names.end()}, {}).content != Content::gpus) {
        guess.names.back() = "utilization.gpu";
    }
    const std::string option = columns_option(guess.names);
    if (!guess.looks_like_log) {
        return no_log(place.path, "it has no header that names a GPU metric",
                      formatted("If it is a log, name its {}, for example with {}.",
                                counted(width, "column", "columns"), option));
    }
    if (!guess.doubt.empty()) {
        return fail(formatted("{} has no header with known names, and line {} is ambiguous: {}.", place.path,
                              place.line, guess.doubt),
                    formatted("Name the columns as they were given to nvidia-smi, perhaps {}.", option));
    }
    for (const auto& [column, choices] : guess.unsure) {
        guess.names[column] = "-";
        out.notes.add(
            formatted("Column {} is ambiguous, and was left out: it could be {}. If it is the first of these, pass {}.",
                      column + 1, choices, option));
    }
    out.notes.add(formatted("The log has no header. Its columns were guessed from their units as {}.",
                            columns_option(guess.names)));
    layout = with_names(layout, {guess.names.begin(), guess.names.end()}, out.ahead);
    return layout.content == Content::gpus
               ? Result<Layout>(layout)
               : fail(formatted("{} has no header, and its columns are ambiguous.", place.path),
                      formatted("Name them, perhaps with {}.", option));
}

} // namespace

const Column* Layout::find(Role role) const {
    const auto found = std::ranges::find(order, role, [&](std::size_t i) { return columns[i].role; });
    return found == order.end() ? nullptr : &columns[*found];
}

std::string_view Layout::cell(const Cells& cells, Role role) const {
    const Column* const column = find(role);
    return column != nullptr ? cells[static_cast<std::size_t>(column - columns.data())] : "";
}

bool Layout::fits(const Cells& cells) const {
    const bool may_have_spaces = separator == ' ' && columns.back().role == Role::program;
    return cells.size() >= columns.size() && (filled(cells) <= columns.size() || may_have_spaces);
}

std::string Layout::suggestion(Role skipped) const {
    return columns_option(transformed(columns, [&](const Column& column) {
        std::string name = column.role == Role::ignored ? column.clearer_name
                           : column.role == skipped     ? ""
                                                        : column.name;
        name = contains(name, ".") ? std::string(trim(name.substr(0, name.find(" ["))))
                                   : name + (contains(name, "%") ? "pct" : "");
        std::ranges::replace_if(name, [](char c) { return !is_letter(c) && !is_digit(c) && c != '.'; }, '_');
        return name.empty() ? "-" : name;
    }));
}

std::optional<Layout> header_layout(const Line& line, const Output& out) {
    std::string_view text = trim(unwrapped(line.text));
    const bool commented = text.starts_with('#');
    text = commented ? text.substr(1) : unwrapped(line.text);
    std::optional<Layout> best;
    Cells names;
    // A script's echoed command line names the columns too, and so may a page of notes.
    for (const char separator : std::string_view(contains(text, "--query") || contains(text, "`") ? "" : ",;\t ")) {
        split_cells(text, separator, names);
        names.resize(filled(names));
        if (names.empty() || names.size() > most_columns ||
            std::ranges::count_if(names, starts_with_digit) * 4 > std::ssize(names)) {
            continue;
        }
        const Layout bare{.header = line.text, .header_line = line.number, .separator = separator};
        const Layout named = with_names(bare, names, {});
        const bool is_promising =
            named.content != Content::other || named.order.size() > 1 || named.find(Role::pid) ||
            std::ranges::any_of(named.columns, [](const Column& each) { return !each.clearer_name.empty(); });
        // Between spaces, the words of a title or an error message could pass for names.
        const bool is_clear = named.dmon ? named.find(Role::index) && (commented || named.order.size() > 2)
                                         : named.order.size() == names.size() && contains(text, "_");
        if (is_promising && (separator != ' ' || is_clear)) {
            Layout layout = with_names(bare, names, out.ahead);
            if (layout.content < Content::job_processes && names.size() == out.options.columns.size()) {
                layout = with_names(bare, {out.options.columns.begin(), out.options.columns.end()}, out.ahead);
            }
            best = !best || layout.order.size() > best->order.size() ? layout : best;
        }
    }
    return best;
}

Result<Layout> first_layout(Output& out) {
    const auto lines = std::span(out.ahead).first(std::min(out.ahead.size(), most_opening_lines));
    const std::string_view path = out.place.path;
    const auto worth = [](const Layout& each) {
        return std::tuple(each.content != Content::other, each.rows > 0, each.content != Content::processes);
    };
    std::optional<Layout> header;
    for (std::set<std::string_view> seen; const Line& line : lines) {
        const bool is_settled = header && worth(*header) == std::tuple(true, true, true);
        const auto layout = is_settled || !seen.insert(line.text).second ? std::nullopt : header_layout(line, out);
        header = layout && (!header || worth(*layout) > worth(*header)) ? layout : header;
    }
    const std::vector<std::string>& names = out.options.columns;
    const bool is_usable = header && header->content != Content::other;
    if (is_usable &&
        (names.empty() || names.size() == header->columns.size() || header->content >= Content::job_processes)) {
        return *header;
    }
    // A capture without a header may have come before one that has it.
    const auto row =
        typical_row(is_usable && header->header_line > 2
                        ? lines.first(std::min(lines.size(), static_cast<std::size_t>(header->header_line)))
                        : lines);
    if (!row && !is_usable) {
        return no_log(path, formatted("there is no header or data row in its first {} lines, which begin {}",
                                      most_opening_lines, excerpt(lines.front().text)));
    }
    const auto [separator, width, line] = row.value_or(std::tuple(',', 0, 0));
    if (names.empty()) {
        auto guessed = width > most_columns ? no_log(path, "it has too many columns")
                                            : guessed_layout({.separator = separator}, width, {path, line}, out);
        const bool has_hint =
            header && header->rows > 0 &&
            std::ranges::any_of(header->columns, [](const Column& each) { return !each.clearer_name.empty(); });
        return guessed || !has_hint ? guessed
                                    : fail(formatted("The columns of {} are ambiguous: their names and values do not "
                                                     "show their units, or that they are the GPU's.",
                                                     path),
                                           formatted("Name them, perhaps with {}.", header->suggestion()));
    }
    if (width != names.size()) {
        return fail(formatted("--columns names {}, but {} has {}.", counted(names.size(), "column", "columns"),
                              Place{path, is_usable ? header->header_line : line}.text(),
                              is_usable ? header->columns.size() : width),
                    "Name each column in order, and write - for a column to skip.");
    }
    const Layout layout = with_names({.separator = separator}, {names.begin(), names.end()}, out.ahead);
    return layout.content != Content::other
               ? Result<Layout>(layout)
               : fail(formatted("--columns names no metric that gpuscope knows, so {} has nothing to show.", path),
                      "Use nvidia-smi's field names, such as utilization.gpu, or dmon's column names.");
}

} // namespace gpuscope::logs
