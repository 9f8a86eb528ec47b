// Tables with a row on each line: nvidia-smi's CSV, dmon and pmon, CudaMon's files, and those of people's own scripts.

#include <boost/algorithm/string/replace.hpp>

#include "inputs/logs/layout.hpp"

namespace gpuscope::logs {
namespace {

constexpr std::size_t most_layouts = 64;
constexpr std::size_t longest_step_name = 1024;

constexpr NoteKind other_lines{"line that is not a data row was skipped", "lines that are not data rows were skipped"};
constexpr NoteKind cut_lines{"line that was cut short was skipped", "lines that were cut short were skipped"};
constexpr NoteKind timeless_rows{"row with an unreadable time was skipped", "rows with unreadable times were skipped"};
constexpr NoteKind foreign_rows{"row from a different kind of table was skipped",
                                "rows from other tables were skipped"};
constexpr NoteKind early_rows{"row above the first header was read with that header's columns",
                              "rows above the first header were read with that header's columns"};
constexpr NoteKind broken_cells{"cell has several lines, of which the first was read",
                                "cells have several lines, of which the first was read"};
constexpr NoteKind doubtful_cells{"number was left out because its line is unfinished, so digits may be missing",
                                  "numbers were left out because their lines are unfinished, so digits may be missing"};

class Csv : public Format {
public:
    explicit Csv(Output& output) : Format(output) {
        auto first = first_layout(out);
        if (!first) {
            out.failure = first.error();
            return;
        }
        layout_ = &layouts_.emplace_back(std::move(*first));
        out.content = layout_->content;
        before_header_ = !layout_->header.text.empty();
        // One date at the top says nothing about the rows' times.
        const auto is_date_line = [&](const Line& line) {
            split_cells(line.text, layout_->separator, cells_);
            return may_be_date_line(line.text) && find_stamp(line.text);
        };
        has_date_lines_ = !is_timed() && std::ranges::count_if(out.ahead, is_date_line) > 1;
    }

    void take(const Line& line) override {
        if (line.too_long) {
            const auto why = formatted("line {} is longer than the limit of {} bytes", line.number, longest_line);
            return out.refuse(no_log(out.place.path, why));
        }
        // A quoted cell may hold line ends. But a line that was cut inside quotes must not swallow the next row.
        const bool is_row =
            !unclosed_.text.empty() && split_cells(line.text, layout_->separator, cells_) && layout_->fits(cells_);
        if (unclosed_.text.empty() || is_row || unclosed_.text.size() > longest_line) {
            drop_unclosed();
            return take_line(line, unwrapped(line.text));
        }
        const Line joined{std::exchange(unclosed_.text, "") + "\n" + line.text, unclosed_.number, line.ended};
        out.place.line = joined.number;
        take_line(joined, joined.text);
    }

    void finish() override {
        drop_unclosed();
        if (!has_rows_ && out.content < Content::job_processes) {
            note_misfit("it has a header, but no row", "Check that the program that writes it was running.");
            out.failure = first_misfit_;
        }
    }

private:
    void drop_unclosed() {
        if (!unclosed_.text.empty()) {
            out.notes.count(cut_lines, {out.place.path, unclosed_.number}, std::exchange(unclosed_.text, ""));
        }
    }

    [[nodiscard]] bool is_timed() const { return layout_->find(Role::time) || layout_->find(Role::date); }

    [[nodiscard]] Quantity quantity_at(std::size_t i) const {
        return parse_quantity(cells_[i], layout_->columns[i].scale, layout_->separator);
    }

    /// Empty if there is no such column.
    [[nodiscard]] std::string_view cell_of(Role role) const {
        const Column* const column = layout_->find(role);
        return column != nullptr ? cells_[static_cast<std::size_t>(column - layout_->columns.data())] : "";
    }

    [[nodiscard]] bool is_readable() const {
        const auto holds_its_kind = [&](std::size_t i) {
            const Role role = layout_->columns[i].role;
            const bool is_reason = role == Role::clock_reason && cells_[i].ends_with("Active");
            return role < Role::metric || is_reason || (!cells_[i].empty() && quantity_at(i).readable());
        };
        return layout_->fits(cells_) && std::ranges::all_of(layout_->order, holds_its_kind);
    }

    /// A longer line with a time is a message, unless it is the title that `watch` gives its screen.
    [[nodiscard]] bool may_be_date_line(std::string_view text) const {
        return (text.size() < 80 || text.starts_with("Every ")) && !is_readable();
    }

    void take_line(const Line& line, std::string_view text) {
        if (is_blank(text)) {
            return;
        }
        const bool closed = split_cells(text, layout_->separator, cells_);
        const bool has_number = std::ranges::any_of(cells_, starts_with_digit);
        if (cells_.size() > most_columns) {
            out.refuse(fail(formatted("The columns on {} exceed the limit of {}.", out.place.text(), most_columns),
                            "Keep only the columns that you need, for example with `cut`."));
        } else if (!closed && (has_number || cells_.size() == 1)) {
            unclosed_ = {std::string(text), line.number};
        } else if (take_header(line, text, has_number) ||
                   (has_date_lines_ && may_be_date_line(text) && out.take_time(text))) {
            return;
        } else if (cells_[0].starts_with('#') || (!has_number && !is_readable())) {
            out.notes.count(other_lines, out.place, text);
        } else if (layout_->content != out.content) {
            out.notes.count(foreign_rows, out.place, text);
        } else if (const auto stamp = layout_->fits(cells_) ? read_stamp() : std::nullopt;
                   !layout_->fits(cells_) || (is_timed() && !stamp) || (before_header_ && !is_readable())) {
            take_misfit(line, text);
        } else if (is_cut(line, text)) {
            out.notes.count(cut_lines, out.place, text);
        } else {
            std::ranges::for_each(layout_->gpus, [&](int gpu) { take_row(stamp, gpu, text); });
        }
    }

    /// True if the line is a header, or belongs to one.
    bool take_header(const Line& line, std::string_view text, bool has_number) {
        auto known = std::ranges::find(layouts_, text, [](const Layout& each) { return unwrapped(each.header.text); });
        if (known == layouts_.end()) {
            if (has_number || (layout_->dmon && text.starts_with('#') && contains(text, "Idx")) || take_units()) {
                return !has_number;
            }
            // A broken driver gives the same message at every tick, and a job's messages mostly hold numbers.
            static const Pattern number(R"([ =:]\d)");
            const bool is_new =
                line.ended && !before_header_ && !number.is_in(text) && std::exchange(last_message_, text) != text;
            auto layout = is_new ? header_layout({std::string(text), line.number}, out) : std::nullopt;
            // A header that fits no row, or whose names say nothing, leaves the layout that was found without it.
            const bool is_useless = layout && !has_rows_ && (layout->content == Content::other || !layout->has_rows);
            if (!layout || is_useless || (layout->columns.size() == 1 && !layout->has_rows)) {
                return is_useless;
            }
            layouts_.resize(std::min(layouts_.size(), most_layouts));
            known = layouts_.insert(layouts_.end(), std::move(*layout));
        }
        noted_ = noted_ && layout_ == &*known;
        layout_ = &*known;
        before_header_ = had_unit_ = false;
        out.block_is_new = true;
        widest_cell_ = 0;
        return true;
    }

    /// A spreadsheet may have the units in a row below the header.
    bool take_units() {
        const auto is_unit = [](std::string_view cell) { return cell.empty() || parse_unit(unbracketed(cell)); };
        if (!out.block_is_new || !std::ranges::all_of(cells_, is_unit)) {
            return false;
        }
        for (std::size_t i = 0; i < std::min(cells_.size(), layout_->columns.size()); ++i) {
            Scale& scale = layout_->columns[i].scale;
            const Scale given = parse_unit(unbracketed(cells_[i])).value_or(scale);
            scale = given.unit == scale.unit ? given : scale;
        }
        return true;
    }

    [[nodiscard]] std::optional<Stamp> read_stamp() const {
        const std::string_view date = cell_of(Role::date);
        const std::string_view time = cell_of(Role::time);
        if (const Column* const column = layout_->find(Role::time); column && column->scale.unit == Unit::seconds) {
            return parse_elapsed(time, column->scale.factor);
        }
        // Beside a date, the time may be a whole stamp or only the time of day.
        const bool has_own_date = date.empty() || parse_stamp(time).value_or(Stamp()).day;
        return has_own_date ? parse_stamp(time) : parse_stamp(trim(formatted("{} {}", date, time)));
    }

    /// A logger that is killed stops anywhere, but an editor also drops a file's last line end. So this compares the
    /// last cell with those before. A number that may have lost digits is blanked.
    bool is_cut(const Line& line, std::string_view text) {
        const Column& column = layout_->columns.back();
        std::string_view& cell = cells_[layout_->columns.size() - 1];
        const bool is_number = column.role == Role::metric && starts_with_digit(cell);
        const bool has_unit = is_number && !is_digit(cell.back());
        const bool lost_unit = std::exchange(had_unit_, has_unit) && is_number && !has_unit;
        const bool is_narrow = std::exchange(widest_cell_, std::max(widest_cell_, cell.size())) > cell.size();
        const bool full_width = layout_->separator == ' ' &&
                                (std::exchange(last_length_, text.size()) == text.size() || text.ends_with(' '));
        if (line.ended || lost_unit || full_width || cells_.size() > layout_->columns.size() || text.ends_with('"')) {
            last_cell_ = cell;
            return lost_unit;
        }
        if (cell.empty() || column.role != Role::metric) {
            const bool identifies = column.role <= Role::bus || column.role == Role::pid;
            return cell.empty() ? !last_cell_.empty() : is_narrow && identifies;
        }
        const Quantity quantity = quantity_at(layout_->columns.size() - 1);
        if (quantity.form == Form::bare && !is_whole_number(column, cell, quantity.reading.value())) {
            out.notes.count(doubtful_cells, out.place, std::exchange(cell, ""));
        }
        return !quantity.readable();
    }

    /// Whether no further digit can have followed.
    [[nodiscard]] bool is_whole_number(const Column& column, std::string_view cell, double value) const {
        const MetricInfo& info = column.metric.info();
        if (info.unit == Unit::clock_reasons || contains(cell, "e")) { // as 0x0000000000000004 or 8e+09
            return cell.size() == 18 || (contains(cell, "e+") && cell.size() - cell.find("e+") >= 4);
        }
        if (info.kind == Kind::state && cell == last_cell_ && info.unit != Unit::count) {
            return true;
        }
        // nvidia-smi gives watts two decimals, and nothing else any.
        const bool has_decimals = info.unit == Unit::watts && column.scale.factor == 1 && !layout_->dmon;
        if (has_decimals || decimals_of(cell) > 0 || decimals_of(last_cell_) > 0) {
            return has_decimals && decimals_of(cell) >= std::max<std::size_t>(2, decimals_of(last_cell_));
        }
        const auto others = std::span(layout_->columns).first(layout_->columns.size() - 1);
        const auto total = std::ranges::find(others, GpuMetric("memory_total_bytes"), &Column::metric);
        const bool has_total = info.unit == Unit::bytes && total != others.end();
        const auto most = has_total ? quantity_at(static_cast<std::size_t>(total - others.begin())).reading : info.max;
        return value == 0 || value * 10 > most.value_or(info.max);
    }

    void take_row(const std::optional<Stamp>& stamp, int gpu, std::string_view text) {
        const Layout& layout = *layout_;
        Row row = out.new_row();
        for (const std::size_t i : layout.order) {
            const Column& column = layout.columns[i];
            if (const std::size_t end = cells_[i].find('\n'); end < cells_[i].size() && column.role != Role::step) {
                out.notes.count(broken_cells, out.place, std::exchange(cells_[i], trim(cells_[i].substr(0, end))));
            }
            // With no time to vouch for it, a line that starts with a word for a number is a title or a total.
            const bool is_title = i == 0 && !stamp && column.role == Role::metric && !quantity_at(i).readable();
            const bool is_used = !is_title && (column.role < Role::metric || column.gpu == gpu);
            const bool is_wrong = is_used && out.set(row, column, cells_[i], layout.separator) == Form::wrong_unit;
            if (is_title || is_wrong || (column.role == Role::index && !row.index && !layout.find(Role::uuid))) {
                out.notes.count(other_lines, out.place, text);
                note_misfit(formatted("{} on line {} {} the column {}", excerpt(cells_[i]), out.place.line,
                                      is_wrong ? "is in the wrong unit for" : "does not fit", excerpt(column.name)));
                out.block_is_new = row.starts_block;
                return;
            }
        }
        row.index = gpu >= 0 ? gpu : row.index;
        row.stamp = stamp ? stamp : row.stamp;
        row.has_old_stamp = row.has_old_stamp || text == echo_.text;
        row.starts_block = row.starts_block || (!echo_.text.empty() && !row.has_old_stamp);
        row.from_dmon = layout.dmon && out.content == Content::gpus;
        if (out.content == Content::steps) { // R escapes a quote with a backslash unless it is told to double it.
            row.name = cell_of(Role::step).substr(0, longest_step_name);
            boost::replace_all(row.name, contains(row.name, "\\\"") ? "\\\"" : "\"\"", "\"");
        } else if (out.content != Content::gpus) {
            take_process(row);
        }
        if (before_header_) {
            out.notes.count(early_rows, out.place);
        }
        row_time_ = stamp && layout.columns[0].role == Role::time && cells_[0].size() >= 8 ? cells_[0] : "";
        if (!std::exchange(noted_, true)) {
            note_columns();
        }
        has_rows_ = true;
        out.rows.push_back(std::move(row));
    }

    void take_process(Row& row) const {
        const Reading bytes = row.readings["memory_used_bytes"];
        add_process(row, cell_of(Role::pid), cell_of(Role::program), cell_of(Role::process_type), bytes);
        const std::string_view tracked = cell_of(Role::tracked_pid);
        const Owner owner = tracked == "TRUE" || parse_whole(tracked) > 0 ? Owner::job : Owner::stranger;
        for (Process& process : *row.processes) {
            process.readings["utilization_percent"] = row.readings["utilization_percent"];
            process.owner = out.content == Content::job_processes ? owner : Owner::unknown;
        }
    }

    void note_columns() {
        const bool has_mask = std::ranges::count(layout_->columns, Scale{Unit::clock_reasons}, &Column::scale) > 0;
        for (const Column& column : layout_->columns) {
            if (column.is_ambiguous()) {
                out.notes.add(formatted("The column {} is ambiguous, and was left out. If it means {}, pass {}.",
                                        excerpt(column.name), excerpt(column.clearer_name), layout_->suggestion()));
            } else if (column.role == Role::ignored && column.name.size() > 1) {
                out.notes.ignore_column(column.name);
            } else if (column.role == Role::clock_reason && !has_mask) {
                out.notes.add("The log names only some of the reasons that lower the clocks. The others are unknown.");
            }
        }
    }

    void take_misfit(const Line& line, std::string_view text) {
        const std::size_t width = layout_->columns.size();
        // A logger that is killed and started again with >> goes on in the middle of the line that it left.
        for (const std::string& start : {layout_->header.text, std::string("timestamp,"), row_time_.substr(0, 8)}) {
            if (const std::size_t at = text.rfind(start); at < text.size() && !is_blank(text.substr(0, at))) {
                out.notes.count(cut_lines, out.place, text.substr(0, at));
                return take_line(line, text.substr(at));
            }
        }
        // `echo "$(date),$(nvidia-smi ...)"` gives only the first GPU's row a time.
        if (cells_.size() + 1 == width && !row_time_.empty() && line.ended && !parse_stamp(cells_[0]) &&
            &line != &echo_) {
            echo_ = {formatted("\"{}\"{}{}", row_time_, layout_->separator, text), line.number};
            return take_line(echo_, echo_.text);
        }
        // The same, where nvidia-smi was asked for the time too.
        if (cells_.size() == width + 1 && contains(cells_[1], ":") && parse_stamp(cells_[0]) &&
            parse_stamp(cells_[1])) {
            return take_line(line, text.substr(text.find(layout_->separator) + 1));
        }
        const bool fits = layout_->fits(cells_);
        const bool is_short = cells_.size() < width && starts_with_digit(cells_[0]);
        const NoteKind& kind = fits ? timeless_rows : cut_lines;
        out.notes.count(!before_header_ && (fits || is_short) ? kind : other_lines, out.place, text);
        if (!before_header_ && !first_misfit_ && fits) {
            note_misfit(formatted("the time on line {} cannot be read", line.number),
                        formatted("To do without the times, pass {}.", layout_->suggestion(Role::time)));
        } else if (!before_header_ && !first_misfit_) {
            note_misfit(formatted("line {} has {} cells for {} columns", line.number, cells_.size(), width));
        }
    }

    void note_misfit(const std::string& why, const std::string& remedy = "Name the actual columns with --columns.") {
        first_misfit_ =
            first_misfit_.value_or(Failure{formatted("Cannot import {}: {}.", out.place.path, why), remedy});
    }

    std::deque<Layout> layouts_;
    Layout* layout_ = nullptr;
    bool before_header_ = false;
    bool has_date_lines_ = false;
    bool has_rows_ = false;
    bool noted_ = false; ///< the layout's unused columns
    Cells cells_;
    Line unclosed_;            ///< It ends inside quotes.
    Line echo_;                ///< the last line that was given the time of the row before
    std::string last_message_; ///< the last line that proved to be no header
    std::optional<Failure> first_misfit_;
    // Of the rows before.
    std::string row_time_; ///< if that is their first cell
    std::string last_cell_;
    std::size_t last_length_ = 0;
    std::size_t widest_cell_ = 0;
    bool had_unit_ = false;
};

} // namespace

const NewFormat csv_format = new_format<Csv>;

} // namespace gpuscope::logs
