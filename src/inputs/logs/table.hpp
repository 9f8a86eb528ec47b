#pragma once

#include <optional>
#include <string>

#include "inputs/logs/log_clock.hpp"
#include "inputs/logs/opening.hpp"
#include "inputs/logs/row_end.hpp"

namespace gpuscope::logs {

/// The rows of one file, each with a cell for every column and a time if the file has times. Whatever else the file
/// holds is passed over and noted. `options` and `notes` must outlive it.
class Table {
public:
    static Result<Table> open(const std::string& path, const Options& options, Notes& notes);

    /// Nothing for an empty file.
    [[nodiscard]] std::optional<Content> content() const { return content_; }
    [[nodiscard]] const std::string& path() const { return reader_.path(); }

    /// Moves to the next row. False at the end.
    Result<bool> next();

    // These describe the present row.
    [[nodiscard]] const Layout& layout() const { return layout_; }
    [[nodiscard]] Place place() const { return {path(), line_.number}; }
    [[nodiscard]] const std::optional<RowTime>& moment() const { return moment_; }
    [[nodiscard]] bool follows_header() const { return rows_since_header_ == 1; }
    /// Empty where it cannot be trusted.
    [[nodiscard]] std::string_view cell(std::size_t position) const {
        return last_cell_doubtful_ && position + 1 == layout_.columns().size() ? "" : cells_[position];
    }
    /// Empty if there is no such column.
    [[nodiscard]] std::string_view cell(Role role) const {
        const auto position = layout_.position(role);
        return position ? cell(*position) : "";
    }

    /// For a line that the caller finds is not a data row after all.
    void skip_row();
    /// Why the file gave no row.
    [[nodiscard]] tl::unexpected<Failure> without_rows() const;

private:
    Table(LineReader reader, Opening opening, const Options& options, Notes& notes);

    Result<bool> read_line();
    Result<void> join_quoted_lines();
    Result<bool> take_line();
    Result<bool> take_header();
    Result<bool> take_row();
    Result<bool> take_misfit();
    void begin_section();
    void note_layout();
    std::optional<Stamp> read_stamp();
    [[nodiscard]] bool has_readable_measures() const;
    void skip(const NoteKind& kind);

    LineReader reader_;
    Opening opening_;
    std::size_t replayed_ = 0; ///< of its lines
    const Options* options_;
    Notes* notes_;
    LogClock clock_;
    std::optional<Content> content_;

    Layout layout_;
    std::string header_;
    std::string last_message_; ///< the last line that proved to be no header
    bool before_header_ = false;
    bool layout_noted_ = false;
    std::int64_t rows_since_header_ = 0;

    Line line_;
    std::string joined_lines_;
    Cells cells_;
    std::string stamp_text_;
    std::string row_start_; ///< how the last row began, if that was with its time
    RowEnd row_end_;
    bool last_cell_doubtful_ = false;
    std::optional<RowTime> moment_;
    std::string first_misfit_; ///< a clause, in case no row fits
};

} // namespace gpuscope::logs
