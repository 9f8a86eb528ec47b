#include "inputs/logs/table.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace gpuscope::logs {
namespace {

constexpr NoteKind other_lines{"line that is not a data row was skipped", "lines that are not data rows were skipped"};
constexpr NoteKind cut_lines{"line that was cut short was skipped", "lines that were cut short were skipped"};
constexpr NoteKind wide_lines{"row with too many cells was skipped", "rows with too many cells were skipped"};
constexpr NoteKind timeless_rows{"row whose time cannot be read was skipped",
                                 "rows whose time cannot be read were skipped"};
constexpr NoteKind foreign_rows{"row from a different kind of table was skipped",
                                "rows from a different kind of table were skipped"};
constexpr NoteKind early_rows{"row above the first header was read with that header's columns",
                              "rows above the first header were read with that header's columns"};
constexpr NoteKind doubtful_cells{"number was left out because its line is unfinished, so digits may be missing",
                                  "numbers were left out because their lines are unfinished, so digits may be missing"};

} // namespace

Table::Table(LineReader reader, Opening opening, const Options& options, Notes& notes)
    : reader_(std::move(reader)), opening_(std::move(opening)), options_(&options), notes_(&notes),
      clock_(options.date_order, notes), before_header_(opening_.ends_with_header) {
    if (opening_.layout) {
        layout_ = *opening_.layout;
        content_ = layout_.content();
    }
}

Result<Table> Table::open(const std::string& path, const Options& options, Notes& notes) {
    auto reader = LineReader::open(path);
    RETURN_IF_FAILED(reader);
    auto opening = read_opening(*reader, options, notes);
    RETURN_IF_FAILED(opening);
    return Table(std::move(*reader), std::move(*opening), options, notes);
}

Result<bool> Table::next() {
    while (true) {
        auto more = read_line();
        if (more && !*more && content_ == Content::gpus && clock_.runs_backwards()) {
            return fail(formatted("The times in {} run backwards.", path()), "Sort its rows by time, oldest first.");
        }
        if (!more || !*more) {
            return more;
        }
        if (auto taken = take_line(); !taken || *taken) {
            return taken;
        }
    }
}

Result<bool> Table::read_line() {
    if (replayed_ < opening_.lines.size()) {
        const Opening::HeldLine& held = opening_.lines[replayed_++];
        line_ = {held.text, held.number, held.ended};
        return true;
    }
    return reader_.next(line_);
}

/// A step's name may hold line ends. Elsewhere an open quote means a cut line, which must not swallow the next.
Result<void> Table::join_quoted_lines() {
    const std::int64_t first = line_.number;
    joined_lines_ = line_.text;
    while (cells_.ends_inside_quotes()) {
        const auto more = read_line();
        RETURN_IF_FAILED(more);
        if (!*more) {
            break;
        }
        joined_lines_.append("\n").append(line_.text);
        if (joined_lines_.size() > longest_line) {
            return fail(
                formatted("The quote on {} is not closed within {} bytes.", Place{path(), first}.text(), longest_line),
                "Close it, or remove the line.");
        }
        cells_.split(joined_lines_, layout_.separator());
    }
    line_.text = joined_lines_;
    line_.number = first;
    cells_.split(line_.text, layout_.separator());
    return {};
}

/// True if the line is a row.
Result<bool> Table::take_line() {
    line_.text = unwrapped(line_.text);
    if (is_blank(line_.text)) {
        return false;
    }
    if (line_.text == header_) {
        begin_section();
        return false;
    }
    cells_.split(line_.text, layout_.separator());
    if (cells_.size() > most_columns) {
        return too_many_columns(place());
    }
    if (content_ == Content::steps && cells_.ends_inside_quotes()) {
        RETURN_IF_FAILED(join_quoted_lines());
    }
    const bool commented = cells_[0].starts_with('#');
    if (commented && layout_.is_dmon() && contains(line_.text, "Idx")) {
        return false; // dmon's units, which never vary
    }
    if (commented || !cells_.has_number()) {
        if (auto header = take_header(); !header || *header) {
            return header.map([](bool) { return false; });
        }
        if (commented || !layout_.fits(cells_) || !has_readable_measures()) {
            skip(other_lines);
            return false;
        }
    }
    return take_row();
}

/// True if the line is a header, or belongs to one.
Result<bool> Table::take_header() {
    if (rows_since_header_ == 0 && !before_header_ && layout_.take_units(cells_)) {
        return true;
    }
    // A broken driver gives the same message at every tick.
    auto layout = line_.ended && line_.text != last_message_ ? header_layout(line_.text, *options_) : std::nullopt;
    if (!layout) {
        last_message_ = line_.text;
        return false;
    }
    if (layout->columns().size() > most_columns) {
        return too_many_columns(place());
    }
    // A script's own names, which say nothing, leave the layout that was found without them.
    if (opening_.ends_with_header || !header_.empty() || layout_noted_ || layout->content() != Content::other) {
        layout_ = std::move(*layout);
    }
    header_ = line_.text;
    layout_noted_ = false;
    begin_section();
    return true;
}

void Table::begin_section() {
    before_header_ = false;
    rows_since_header_ = 0;
    row_end_ = {};
}

Result<bool> Table::take_row() {
    if (layout_.content() != content_) {
        skip(foreign_rows);
        return false;
    }
    const bool timed = layout_.position(Role::time) || layout_.position(Role::date);
    const auto stamp = timed && layout_.fits(cells_) ? read_stamp() : std::nullopt;
    if (!layout_.fits(cells_) || (timed && !stamp) || (before_header_ && !has_readable_measures())) {
        return take_misfit();
    }
    const Ending ending = row_end_.judge(line_, cells_, layout_);
    if (ending == Ending::cut) {
        skip(cut_lines);
        return false;
    }
    moment_.reset();
    if (stamp) {
        const auto moment = clock_.read(*stamp, stamp_text_, place());
        RETURN_IF_FAILED(moment);
        moment_ = *moment;
        row_start_ = layout_.position(Role::time) == 0U && moment->dated ? cells_[0].substr(0, 5) : "";
    }
    last_cell_doubtful_ = ending == Ending::doubtful;
    if (last_cell_doubtful_) {
        notes_->count(doubtful_cells, place(), cells_[layout_.columns().size() - 1]);
    }
    if (before_header_) {
        notes_->count(early_rows, place());
    }
    note_layout();
    ++rows_since_header_;
    return true;
}

/// A logger that is killed and started again with >> goes on in the middle of the line that it left.
Result<bool> Table::take_misfit() {
    for (const std::string_view start : {std::string_view(header_), {"timestamp,"}, {row_start_}}) {
        const std::size_t at = start.empty() ? 0 : line_.text.rfind(start);
        if (at != std::string_view::npos && at > 0 && !is_blank(line_.text.substr(0, at))) {
            notes_->count(cut_lines, place(), line_.text.substr(0, at));
            line_.text.remove_prefix(at);
            return take_line();
        }
    }
    const std::size_t width = layout_.columns().size();
    const bool starts_as_row = !cells_[0].empty() && is_digit(cells_[0].front());
    if (before_header_ || (!starts_as_row && cells_.filled() != width)) {
        skip(other_lines);
    } else if (layout_.fits(cells_)) {
        skip(timeless_rows);
    } else {
        skip(cells_.filled() > width ? wide_lines : cut_lines);
    }
    if (first_misfit_.empty() && !before_header_) {
        first_misfit_ = layout_.fits(cells_)
                            ? formatted("the time {} on line {} cannot be read", excerpt(stamp_text_), line_.number)
                            : formatted("line {} has {} for {} columns", line_.number,
                                        counted(cells_.size(), "cell", "cells"), width);
    }
    return false;
}

void Table::note_layout() {
    if (std::exchange(layout_noted_, true)) {
        return;
    }
    for (const Column& column : layout_.columns()) {
        if (column.role == Role::ignored && column.name != "-") {
            notes_->ignore_column(column.name);
        }
    }
}

std::optional<Stamp> Table::read_stamp() {
    last_cell_doubtful_ = false;
    const std::string_view date = cell(Role::date);
    const std::string_view time = cell(Role::time);
    if (!date.empty()) {
        stamp_text_.assign(date).append(" ").append(time);
        if (const auto stamp = parse_stamp(trim(stamp_text_))) {
            return stamp;
        }
    }
    stamp_text_ = time;
    const auto stamp = parse_stamp(time);
    return date.empty() || (stamp && stamp->day) ? stamp : std::nullopt;
}

bool Table::has_readable_measures() const {
    return std::ranges::all_of(layout_.measures(), [&](std::size_t i) {
        const Column& column = layout_.columns()[i];
        return !cells_[i].empty() && (column.role == Role::clock_reason
                                          ? cells_[i].ends_with("Active") || cells_[i].starts_with('[')
                                          : parse_quantity(cells_[i], column.scale, layout_.separator()).readable());
    });
}

void Table::skip(const NoteKind& kind) {
    notes_->count(kind, place(), line_.text);
}

void Table::skip_row() {
    if (first_misfit_.empty()) {
        first_misfit_ = formatted("line {}, {}, does not fit the columns", line_.number, excerpt(line_.text));
    }
    skip(other_lines);
}

tl::unexpected<Failure> Table::without_rows() const {
    if (first_misfit_.empty()) {
        return fail(formatted("{} has a header, but no row of readings.", path()),
                    "Check that the program that writes it was running.");
    }
    return fail(formatted("No row of {} can be read: {}.", path(), first_misfit_),
                "If the header is wrong, name the columns with --columns, and write - for a column to skip.");
}

} // namespace gpuscope::logs
