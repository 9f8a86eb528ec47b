#include "inputs/logs/opening.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "inputs/logs/guess.hpp"
#include "inputs/logs/stamp.hpp"

namespace gpuscope::logs {
namespace {

/// A line that looks like a row.
struct Candidate {
    Cells cells;
    char separator = ',';
    std::size_t values = 0;
    std::int64_t line = 0;
};

std::size_t count_values(const Cells& cells) {
    return static_cast<std::size_t>(std::ranges::count_if(cells, [](std::string_view cell) {
        const Form form = parse_quantity(cell, {}, ',').form;
        return !cell.empty() && (form != Form::unreadable || parse_stamp(cell));
    }));
}

std::optional<Candidate> as_row(const Opening::HeldLine& line) {
    std::optional<Candidate> best;
    // Decimal commas and the spaces in "71 W" make more cells than there are, so the rarer separator comes first.
    for (const char separator : {'\t', ';', ',', ' '}) {
        Candidate row{.cells = Cells(unwrapped(line.text), separator), .separator = separator, .line = line.number};
        row.values = count_values(row.cells);
        const std::size_t width = row.cells.filled();
        const bool plausible = separator == ' ' ? row.values == width : row.values * 3 >= width;
        if (row.values > 0 && plausible && row.cells.has_number() &&
            (!best || (best->cells.filled() == 1 && width > 1))) {
            best = std::move(row);
        }
    }
    return best;
}

/// Of the rows with the commonest width, the first with no unknown cell if there is one.
std::optional<Candidate> typical_row(const std::vector<Opening::HeldLine>& lines) {
    std::vector<Candidate> rows;
    for (const Opening::HeldLine& line : lines) {
        if (auto row = as_row(line)) {
            rows.push_back(std::move(*row));
        }
    }
    std::optional<Candidate> best;
    std::tuple<long, std::size_t, long> best_score;
    for (const Candidate& row : rows) {
        const std::size_t width = row.cells.filled();
        const std::tuple score(
            std::ranges::count(rows, width, [](const Candidate& other) { return other.cells.filled(); }), width,
            std::ranges::count_if(row.cells, [](std::string_view cell) { return after_number(cell).has_value(); }));
        if (!best || score > best_score) {
            best = row;
            best_score = score;
        }
    }
    return best;
}

tl::unexpected<Failure> miscounted(const Options& options, Place place, std::size_t width) {
    return fail(formatted("--columns names {}, but {} has {}.", counted(options.columns.size(), "column", "columns"),
                          place.text(), width),
                "Name each column in order, and write - for a column to skip.");
}

Result<Layout> named_layout(const Candidate& row, const Options& options, Place place) {
    Layout layout(options.columns, row.separator);
    if (!layout.fits(row.cells)) {
        return miscounted(options, place, row.cells.filled());
    }
    if (layout.content() != Content::gpus) {
        return fail(formatted("--columns names no metric that gpuscope knows, so {} has nothing to show.", place.path),
                    "Use nvidia-smi's field names, such as utilization.gpu, or dmon's column names.");
    }
    return layout;
}

Result<Layout> guessed_layout(const Candidate& row, Place place, Notes& notes) {
    const Guess guess = guess_columns(row.cells, row.separator);
    const std::string flag = "--columns " + join(guess.names, ",");
    if (!guess.looks_like_log) {
        return no_log(place.path, "it has no header that names a GPU metric",
                      formatted("If it is a log without a header, name its {}, for example with {}.",
                                counted(guess.names.size(), "column", "columns"), flag));
    }
    if (!guess.doubt.empty()) {
        return fail(formatted("{} has no header with known names, and line {} is ambiguous: {}.", place.path,
                              place.line, guess.doubt),
                    formatted("Name the columns as they were given to nvidia-smi{}, perhaps {}.",
                              contains(flag, "memory.total") ? " (memory.total and memory.free look alike)" : "",
                              flag));
    }
    std::vector<std::string> names = guess.names;
    for (const std::string& name : guess.unsure) {
        const auto column = std::ranges::find(names, name);
        *column = "-";
        notes.add(
            formatted("Column {} is ambiguous, and was left out: it could be {}. If it is the first of these, pass {}.",
                      column - names.begin() + 1,
                      name == "memory.used"  ? "memory.used, memory.free or memory.total"
                      : name == "power.draw" ? "power.draw or power.limit"
                                             : "clocks.sm or clocks.mem",
                      flag));
    }
    notes.add(formatted("The log has no header. Its columns were guessed from their units as --columns {}.",
                        join(names, ",")));
    return Layout(names, row.separator);
}

bool is_binary(const Opening::HeldLine& line) {
    // A captured terminal has escapes, bells and backspaces, but none of the first control characters.
    return std::ranges::any_of(line.text, [](unsigned char c) { return c < '\a'; });
}

Result<Layout> headerless_layout(const std::string& path, const Opening& opening, const Options& options,
                                 Notes& notes) {
    const auto first = std::ranges::find_if_not(opening.lines, is_blank, &Opening::HeldLine::text);
    if (first == opening.lines.end() || std::ranges::any_of(opening.lines, is_binary)) {
        return no_log(path, "it is not text");
    }
    const auto row = typical_row(opening.lines);
    if (!row) {
        return no_log(path, formatted("there is no header or data row in its first {} lines, which begin {}",
                                      most_opening_lines, excerpt(first->text)));
    }
    const Place place{path, row->line};
    if (row->cells.size() > most_columns) {
        return too_many_columns(place);
    }
    return options.columns.empty() ? guessed_layout(*row, place, notes) : named_layout(*row, options, place);
}

/// Reads on until a header that gpuscope can use. Returns whether a list of processes came by.
Result<bool> hold_lines(LineReader& reader, const Options& options, Opening& opening) {
    bool lists_processes = false;
    Line line;
    while (opening.lines.size() < most_opening_lines && !opening.ends_with_header) {
        auto more = reader.next(line);
        RETURN_IF_FAILED(more);
        if (!*more) {
            break;
        }
        opening.lines.push_back({std::string(line.text), line.number, line.ended});
        auto layout = header_layout(unwrapped(line.text), options);
        if (layout && layout->columns().size() > most_columns) {
            return too_many_columns({reader.path(), line.number});
        }
        lists_processes = lists_processes || (layout && layout->position(Role::pid));
        if (layout && layout->content() != Content::other) {
            opening.layout = std::move(layout);
            opening.ends_with_header = true;
        }
    }
    return lists_processes;
}

} // namespace

Result<Opening> read_opening(LineReader& reader, const Options& options, Notes& notes) {
    Opening opening;
    const auto lists_processes = hold_lines(reader, options, opening);
    RETURN_IF_FAILED(lists_processes);
    if (opening.ends_with_header) {
        // A capture without a header may have come before this one.
        const auto row = options.columns.empty() ? std::nullopt : typical_row(opening.lines);
        if (row && row->cells.filled() == options.columns.size() && opening.layout->content() == Content::gpus) {
            opening.layout = Layout(options.columns, row->separator);
            opening.ends_with_header = false;
        } else if (!options.columns.empty() && opening.layout->content() == Content::gpus &&
                   opening.layout->columns().size() != options.columns.size()) {
            return miscounted(options, {reader.path(), opening.lines.back().number}, opening.layout->columns().size());
        }
        return opening;
    }
    if (*lists_processes) {
        return no_log(
            reader.path(),
            "it lists processes instead of GPUs, like the output of `nvidia-smi pmon` or --query-compute-apps");
    }
    if (opening.lines.size() < most_opening_lines &&
        std::ranges::all_of(opening.lines, is_blank, &Opening::HeldLine::text)) {
        return opening;
    }
    auto layout = headerless_layout(reader.path(), opening, options, notes);
    RETURN_IF_FAILED(layout);
    opening.layout = std::move(*layout);
    return opening;
}

std::optional<Layout> header_layout(std::string_view line, const Options& options) {
    auto layout = Layout::of_header(line);
    const bool of_gpus = layout && layout->content() != Content::processes && layout->content() != Content::steps;
    if (of_gpus && layout->columns().size() == options.columns.size()) {
        return Layout(options.columns, layout->separator());
    }
    return layout;
}

tl::unexpected<Failure> too_many_columns(Place place) {
    return fail(formatted("There are more columns on {} than the limit of {}.", place.text(), most_columns),
                "Keep only the columns that you need, for example with `cut`.");
}

} // namespace gpuscope::logs
