#pragma once

// What a report or a comparison says, before it is laid out. blocks_text.hpp lays it out for a terminal, and the page
// gets it as JSON. Any text in it may hold users' bytes. In sentences, code stands between backticks.

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "model/notice.hpp"
#include "present/document/text_lines.hpp"

namespace gpuscope::doc {

/// A part of the run that the page can show in its plots.
struct Place {
    double from_seconds = 0;
    double to_seconds = 0;
    std::optional<int> gpu; ///< a Device::index
};

/// A line whose source file the page can show.
struct SourcePlace {
    std::string file; ///< a Frame::file
    int line = 0;
};

struct Cell {
    /// How the page draws it. A `change` is a percentage, which gets a bar to the left or right.
    enum class Look : std::uint8_t { plain, badge, code, change };

    std::string text;
    Tone tone = Tone::plain;
    Look look = Look::plain;
    std::optional<double> value; ///< what a table is sorted by
    std::optional<double> share; ///< from 0 to 1, for a small bar
    std::string tooltip;
    std::optional<Place> place;
    std::map<std::string, std::string> link; ///< a "host" or "job" to open, or a "user" or "namespace" to show
    std::vector<std::pair<std::string_view, double>> bar; ///< beside it: shares of its length, by a fleet's states
    std::optional<SourcePlace> source;
};

/// A remark on the block before it.
struct Footnote {
    std::string text;
};

/// Something that the reader must know to read the figures rightly.
struct Note {
    std::string text;
    Severity severity = Severity::info;
};

/// Values with labels.
struct Facts {
    std::vector<std::pair<std::string, Cell>> items;
    bool are_totals = false; ///< a few short figures, which are shown side by side

    /// Does nothing if the value is empty.
    void add(std::string label, Cell value);
};

/// A whole and its parts.
struct Shares {
    struct Part {
        std::string_view key; ///< lets the page give it the same colour everywhere
        std::string label;
        std::string text;
        double value = 0;
    };

    std::string title;
    std::vector<Part> parts;
    std::string footnote;
    double scale = 1; ///< the length of the bar; 0 for none, where the parts do not add up to the whole
    std::optional<Place> place;

    /// "GPU worked 4.4 s · Start-up 13.0 s".
    [[nodiscard]] std::string text() const;
};

/// A line of the user's code.
struct Quote {
    Cell place; ///< "train.py:27"; empty if there is no line
    std::string code;
};

/// A line of code, and what it costs.
struct LineEntry {
    std::string headline; ///< a sentence that names the place
    Quote line;
    std::string remark;
    Quote awaited_at; ///< if it ran in a worker; the remark names this place
};

struct FindingEntry {
    Severity severity = Severity::info;
    std::string title;
    std::vector<std::string> tags; ///< its id, confidence, GPUs, step and cost
    std::string gpus;              ///< "GPU 5", as among the tags
    std::string evidence;
    std::string advice;
    Cell mark; ///< in a comparison, the run that it belongs to
    Place place;
    Quote location;
    std::string inside; ///< the library function under that line
    std::string label;  ///< "Cause 1", or else its severity
};

/// A conclusion, with its evidence and what to do about it.
struct Answer {
    Cell badge;
    std::string confidence;
    std::string headline; ///< one sentence, without its full stop
    std::string evidence;
    Shares budget;
    std::string advice_label;
    std::string advice;
    std::optional<Place> place;
    std::string pace;                 ///< "Each iteration took 26.7 ms."
    std::vector<FindingEntry> causes; ///< the costliest first; they follow the headline
    std::vector<LineEntry> lines;     ///< the costliest of those that no cause explains
};

/// Keeps the same advice from standing twice on one screen. Give it the blocks from the top down.
class AdviceOnce {
public:
    void drop_repeats(FindingEntry& finding);
    void drop_repeats(Answer& answer);
    /// The advice, or where it was given before.
    std::string once(const std::string& advice, const std::string& title);
    [[nodiscard]] bool has(const std::string& advice) const { return given_.contains(advice); }

private:
    std::map<std::string, std::string> given_; ///< with the title that it was given under
};

struct Table {
    struct Column {
        /// A `name` takes the room that the others leave. A `long_name`, such as a kernel's, does too, but in a
        /// terminal it comes last and is wrapped. An `owner` is a short name, which a terminal cuts at a fixed width.
        enum class Kind : std::uint8_t { number, text, owner, name, long_name };

        std::string title;
        Kind kind = Kind::number;
        std::string help;
        bool is_key = false;   ///< It tells the rows apart, so it is repeated where a terminal splits the table.
        bool is_minor = false; ///< A narrow window leaves it out.
    };

    struct Row {
        std::vector<Cell> cells;      ///< Missing ones at the end are empty.
        int depth = 0;                ///< by which its first cell is indented
        bool extra = false;           ///< shown only with `--all`, or on the page after a click
        std::optional<Answer> detail; ///< what the page opens under it
        Cell remark;                  ///< If it has text, it stands in place of all cells but the first.
    };

    std::string title; ///< for screen readers
    std::vector<Column> columns;
    std::vector<Row> rows;

    /// Removes the columns that have no text in any row, and gives every row a cell for each of the others.
    void drop_empty_columns();
};

using Kind = Table::Column::Kind;
using Block = std::variant<Footnote, Note, Facts, Shares, Answer, FindingEntry, Table, LineEntry>;

struct Section {
    /// Only a `card` and a `side` show their titles. Two sides stand next to each other on the page, `plots` is
    /// where it puts its plots, and `flames` its flame graph.
    enum class Style : std::uint8_t { card, side, alarm, answer, notes, plots, flames };

    std::string title;
    Style style = Style::card;
    std::vector<Block> blocks;
    /// The same subject for one step, GPU or process. The page has a menu of them, and `--all` prints them.
    std::vector<Section> parts;

    /// Does nothing if the block is empty, and then gives false.
    bool add(Block block);
};

/// Under the table's title. It is empty if the table is.
Section section_of(Table table);

struct Document {
    /// The page's heading. A terminal begins with the answer, so the sections must hold these facts too.
    Cell title;
    std::string byline;
    Cell badge;
    std::vector<Section> sections;
    AdviceOnce advice;

    /// Does nothing if the section is empty. Advice that an earlier block has given is left out.
    void add(Section section);
};

/// For each item, whether it is not among the `most` that have the greatest `weight`.
std::vector<bool> beyond_the_top(const auto& items, std::size_t most, const auto& weight) {
    std::vector<std::size_t> order(items.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) { return std::invoke(weight, items[i]); });
    std::vector<bool> beyond(items.size());
    for (std::size_t rank = most; rank < order.size(); ++rank) {
        beyond[order[rank]] = true;
    }
    return beyond;
}

} // namespace gpuscope::doc
