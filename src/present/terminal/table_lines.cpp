#include "present/terminal/table_lines.hpp"

#include <cmath>
#include <ranges>

#include "present/wording/glyphs.hpp"

namespace gpuscope {
namespace {

constexpr int widest_short_text = 32;
constexpr int least_short_text = 10;
constexpr int least_last_column = 12;
constexpr int wanted_last_column = 24;
constexpr int bar_room = 9;
constexpr int least_width_for_wide_gaps = 100;
/// A load comes and goes, and "100%" must not move the columns.
constexpr int least_figure_with_bar = 4;

std::string repeated_glyph(std::string_view glyph, long count) {
    std::string text;
    for (; count > 0; --count) {
        text += glyph;
    }
    return text;
}

} // namespace

TableLines::TableLines(const doc::Table& table, int width)
    : table_(table), width_(width), gap_(width >= least_width_for_wide_gaps ? 2 : 1), rooms_(table.columns.size()) {
    if (rooms_.empty()) {
        return;
    }
    const std::size_t last = rooms_.size() - 1;
    std::vector<bool> has_bar(rooms_.size());
    for (std::size_t i = 0; i < last; ++i) {
        int widest = text_width(table.columns[i].title);
        for (const doc::Table::Row& row : table.rows) {
            const doc::Cell& cell = row.cells.at(i);
            widest = std::max(
                {widest, text_width(cell.text) + (i == 0 ? 2 * row.depth : 0), cell.share ? least_figure_with_bar : 0});
            has_bar[i] = has_bar[i] || cell.share;
        }
        rooms_[i].text = width == TextLines::unlimited ? widest : std::min(widest, widest_short_text);
    }
    for (std::size_t i = last; i-- > 0;) {
        rooms_[i].text = table.columns[i].is_minor && width - used() < wanted_last_column ? 0 : rooms_[i].text;
    }
    // The widest name gives way first. Figures are never cut.
    const auto name_width = [&](std::size_t i) {
        return table.columns[i].kind == doc::Kind::number ? 0 : rooms_[i].text;
    };
    while (last > 0 && width - used() < least_last_column) {
        const std::size_t widest = std::ranges::max(std::views::iota(std::size_t{0}, last), {}, name_width);
        if (name_width(widest) <= least_short_text) {
            break;
        }
        --rooms_[widest].text;
    }
    for (std::size_t i = 0; i < last && width != TextLines::unlimited; ++i) {
        rooms_[i].bar =
            has_bar[i] && !table.columns[i].is_minor && width - used() >= wanted_last_column + bar_room ? bar_room : 0;
    }
    rooms_[last].text = std::max(width - used(), 0);
}

int TableLines::used() const {
    int used = 0;
    for (const Room& room : rooms_) {
        used += room.text > 0 ? room.text + room.bar + gap_ : 0;
    }
    return used;
}

void TableLines::add(Line& line, std::size_t column, const doc::Cell& cell, int depth) const {
    const auto [room, bar] = rooms_[column];
    if (room == 0) {
        return;
    }
    if (bar > 0 && cell.share) {
        const long lit = std::lround(std::clamp(*cell.share, 0.0, 1.0) * (bar - 1));
        line.insert(line.end(),
                    {{repeated_glyph("■", lit), cell.tone}, {repeated_glyph("·", bar - 1 - lit), Tone::faint}, {" "}});
    } else {
        line.push_back({padded("", bar)});
    }
    const std::string text = shortened(padded("", 2 * depth) + cell.text, room);
    const Align align = table_.columns[column].kind == doc::Kind::number ? Align::right : Align::left;
    line.push_back({column + 1 == rooms_.size() ? text : padded(text, room, align) + padded("", gap_), cell.tone});
}

Line TableLines::heading() const {
    Line line;
    for (std::size_t i = 0; i < rooms_.size(); ++i) {
        add(line, i, {table_.columns[i].title, Tone::muted});
    }
    return line;
}

Line TableLines::row(const doc::Table::Row& row) const {
    Line line;
    const bool has_remark = !row.remark.text.empty();
    for (std::size_t i = 0; i < (has_remark ? 1 : rooms_.size()); ++i) {
        add(line, i, row.cells.at(i), i == 0 ? row.depth : 0);
    }
    if (has_remark) {
        line.push_back({shortened(row.remark.text, width_ - line_width(line)), row.remark.tone});
    }
    return line;
}

} // namespace gpuscope
