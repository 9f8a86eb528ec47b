#include "present/document/text_lines.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "present/wording/glyphs.hpp"

namespace gpuscope {
namespace {

/// Only the terminal's own colours, which suit its background, whatever that is.
constexpr std::array<std::string_view, tone_count> ansi{"",   "1",  "2",  "2",  "36", "32", "33",
                                                        "31", "36", "32", "35", "33", "33"};

constexpr int narrowest_paragraph = 12;
constexpr int column_gap = 2;
/// Of the text in a last column, less than this tells nothing.
constexpr int narrowest_cut = 8;

/// Whether the space at `place` stands between a number and its unit.
bool is_before_unit(std::string_view text, std::size_t place) {
    const std::string_view word = text.substr(place + 1, text.find_first_of(" .,;)/", place + 1) - place - 1);
    return place > 0 && text[place - 1] >= '0' && text[place - 1] <= '9' &&
           is_one_of(word, "s ms µs min h B KiB MiB GiB TiB W J kJ MJ MHz");
}

/// Removes as many whole words as fit `width`, or the part that fits of a word that does not. Of a list with dots
/// between its items, it takes whole items.
std::string_view take_line(std::string_view& text, int width) {
    constexpr std::string_view dot = " · ";
    std::size_t end = 0;
    std::size_t last_space = 0;
    int used = 0;
    for (std::string_view rest = text; !rest.empty(); end = text.size() - rest.size()) {
        last_space = rest.front() == ' ' && !is_before_unit(text, end) ? end : last_space;
        used += take_glyph(rest).width;
        if (used > width) {
            const std::size_t last_dot = text.substr(0, end + 1).rfind(dot);
            end = last_dot != std::string_view::npos ? last_dot + dot.size() - 1 : (last_space > 0 ? last_space : end);
            break;
        }
    }
    const std::string_view line = text.substr(0, end);
    text = trim(text.substr(end));
    return line;
}

} // namespace

void TextLines::heading(std::string text) {
    if (!lines_.empty()) {
        add();
    }
    add({{std::move(text), Tone::strong}});
}

void TextLines::paragraph(const Span& body, const Line& lead, int widest) {
    const int indent = line_width(lead);
    const int room = std::max(std::min(width_, widest) - indent, narrowest_paragraph);
    std::string_view rest = body.text;
    for (bool first = true; first || !rest.empty(); first = false) {
        Line line = first ? lead : Line{{padded("", indent)}};
        line.push_back({std::string(take_line(rest, width_ == unlimited ? unlimited : room)), body.tone});
        add(std::move(line));
    }
}

std::string TextLines::to_text(bool colour) const {
    std::string text;
    for (const Line& line : lines_) {
        for (const Span& span : line) {
            const std::string_view code = ansi.at(static_cast<std::size_t>(span.tone));
            const bool styled = colour && !code.empty() && !trim(span.text).empty();
            text += styled ? formatted("\x1b[{}m{}\x1b[m", code, printable(span.text)) : printable(span.text);
        }
        text.erase(text.find_last_not_of(' ') + 1);
        text += '\n';
    }
    return text;
}

void write_labelled(TextLines& out, std::string_view label, const Span& text) {
    if (text.text.empty()) {
        return;
    }
    const bool fits = text_width(label) < label_width;
    if (!fits) {
        out.paragraph({std::string(label), Tone::muted});
    }
    out.paragraph(text, {{padded(fits ? label : "", label_width), Tone::muted}});
}

std::string padded(std::string_view text, int width, Align align) {
    std::string fill(static_cast<std::size_t>(std::max(width - text_width(text), 0)), ' ');
    return align == Align::left ? fill.insert(0, text) : fill.append(text);
}

int line_width(const Line& line) {
    int width = 0;
    for (const Span& span : line) {
        width += text_width(span.text);
    }
    return width;
}

TextTable::TextTable(std::vector<Column> columns) : columns_(std::move(columns)) {}

void TextTable::add(Line row) {
    row.resize(columns_.size());
    rows_.push_back(std::move(row));
}

Line TextTable::titles() const {
    return transformed(columns_, [](const Column& column) { return Span{column.title, Tone::muted}; });
}

std::vector<int> TextTable::widths() const {
    std::vector<int> widths(columns_.size());
    for (std::size_t i = 0; i < columns_.size(); ++i) {
        for (const Line& row : rows_) {
            widths[i] = std::max(widths[i], std::min(text_width(row[i].text), columns_[i].most_width));
        }
        widths[i] = widths[i] > 0 ? std::max(widths[i], text_width(columns_[i].title)) : 0;
    }
    return widths;
}

void TextTable::write_to(TextLines& out) const {
    const std::vector<int> all = widths();
    const auto least_width = [&](const std::vector<int>& part) {
        int sum = -column_gap;
        for (std::size_t i = 0; i < part.size(); ++i) {
            const bool may_be_cut = i + 1 == part.size() && columns_[i].align == Align::left;
            sum += part[i] == 0 ? 0 : column_gap + (may_be_cut ? std::min(part[i], narrowest_cut) : part[i]);
        }
        return sum;
    };
    std::vector<int> keys(all.size());
    const bool has_keys = std::ranges::any_of(columns_, &Column::is_key);
    for (std::size_t i = 0; i < all.size(); ++i) {
        keys[i] = (has_keys ? columns_[i].is_key : least_width(keys) < 0) ? all[i] : 0;
    }
    const bool may_split = line_width(titles()) > 0;
    std::vector<int> part = keys;
    bool continued = false;
    for (std::size_t i = 0; i < all.size(); ++i) {
        std::vector<int> wider = part;
        wider[i] = all[i];
        if (may_split && part != keys && part != wider && least_width(wider) > out.width()) {
            write_columns(out, part, keys, std::exchange(continued, true));
            out.add();
            part = keys;
        }
        part[i] = all[i];
    }
    write_columns(out, part, keys, continued);
}

void TextTable::write_columns(TextLines& out, const std::vector<int>& widths, const std::vector<int>& keys,
                              bool continued) const {
    const auto write = [&](const Line& row) {
        Line line;
        int room = out.width();
        for (std::size_t i = 0; i < columns_.size(); ++i) {
            const bool last = i + 1 == columns_.size();
            const int width = last ? std::min(widths[i], room) : widths[i];
            if (width > 0) {
                const std::string cell = shortened(row[i].text, width);
                if (!line.empty()) {
                    line.push_back({padded("", column_gap)});
                }
                line.push_back(
                    {last && columns_[i].align == Align::left ? cell : padded(cell, width, columns_[i].align),
                     row[i].tone});
                room -= width + column_gap;
            }
        }
        out.add(std::move(line));
    };
    if (const Line heading = titles(); line_width(heading) > 0) {
        write(heading);
    }
    for (const Line& row : rows_) {
        bool has_content = !continued;
        for (std::size_t i = 0; i < row.size(); ++i) {
            has_content = has_content || (widths[i] > keys[i] && !row[i].text.empty());
        }
        if (has_content) {
            write(row);
        }
    }
}

} // namespace gpuscope
