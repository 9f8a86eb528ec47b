#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gpuscope {

/// What a piece of text means. The terminal's palette decides how that looks.
enum class Tone : std::uint8_t {
    plain,
    strong,
    muted,
    faint,
    accent,
    good,
    warning,
    bad,
    utilization,
    sm,
    memory,
    temperature,
    power,
};

inline constexpr std::size_t tone_count = static_cast<std::size_t>(Tone::power) + 1;

/// Its text may be any bytes: they are made inert when they are shown.
struct Span {
    std::string text;
    Tone tone = Tone::plain;
};

using Line = std::vector<Span>;

/// Lines of text, laid out for a width. The commands print one, and the monitor shows one as a page.
class TextLines {
public:
    /// For output that is no terminal: a table's row stays one line.
    static constexpr int unlimited = 10000;
    /// Prose is hard to read in longer lines.
    static constexpr int widest_paragraph = 120;

    explicit TextLines(int width) : width_(width) {}

    [[nodiscard]] int width() const { return width_; }
    [[nodiscard]] const std::vector<Line>& lines() const { return lines_; }

    void add(Line line = {}) { lines_.push_back(std::move(line)); }
    /// With a blank line before it, unless it comes first.
    void heading(std::string text);
    /// Wraps `body` at spaces. `lead` begins the first line, and the others are indented to match.
    void paragraph(const Span& body, const Line& lead = {}, int widest = widest_paragraph);

    /// With ANSI colours, or plain.
    [[nodiscard]] std::string to_text(bool colour) const;

private:
    int width_;
    std::vector<Line> lines_;
};

/// The margin in which labels such as "Why" stand.
inline constexpr int label_width = 10;
/// A label in the margin, and a paragraph beside it. Nothing if the text is empty.
void write_labelled(TextLines& out, std::string_view label, const Span& text);

enum class Align : std::uint8_t { left, right };

/// `text` filled with spaces to `width`.
std::string padded(std::string_view text, int width, Align align = Align::left);
int line_width(const Line& line);

/// Columns as wide as their contents. The last is cut to the width of the lines. Where that is not enough, a table with
/// titles goes on below, with its keys again.
class TextTable {
public:
    struct Column {
        std::string title;
        Align align = Align::left;
        int most_width = TextLines::unlimited;
        bool is_key = false; ///< It tells the rows apart. If none does, the first is taken to.
    };

    explicit TextTable(std::vector<Column> columns);

    /// One span for each column.
    void add(Line row);
    /// Leaves out columns whose every cell is empty, and the heading if every title is.
    void write_to(TextLines& out) const;

private:
    /// 0 for a column that is empty.
    [[nodiscard]] std::vector<int> widths() const;
    /// Those of width 0 are left out, and in a `continued` table the rows that would have nothing but their keys.
    void write_columns(TextLines& out, const std::vector<int>& widths, const std::vector<int>& keys,
                       bool continued) const;
    [[nodiscard]] Line titles() const;

    std::vector<Column> columns_;
    std::vector<Line> rows_;
};

} // namespace gpuscope
