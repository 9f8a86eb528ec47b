#include "tui/grid.hpp"

#include "present/wording/glyphs.hpp"

namespace gpuscope::tui {

Rect Rect::take_left(int columns) {
    const Rect part{x, y, std::clamp(columns, 0, width), height};
    x += part.width;
    width -= part.width;
    return part;
}

Rect Rect::take_right(int columns) {
    const int taken = std::clamp(columns, 0, width);
    width -= taken;
    return {right(), y, taken, height};
}

Rect Rect::take_top(int rows) {
    const Rect part{x, y, width, std::clamp(rows, 0, height)};
    y += part.height;
    height -= part.height;
    return part;
}

Rect Rect::take_bottom(int rows) {
    const int taken = std::clamp(rows, 0, height);
    height -= taken;
    return {x, bottom(), width, taken};
}

std::uint8_t shade_at(int at, int count) {
    return static_cast<std::uint8_t>(shade_count - 1 - ((count - 1 - at) * shade_count / std::max(count, shade_count)));
}

Grid::Grid(Size size) : size_(size), cells_(offset(0, size.height)) {}

std::size_t Grid::offset(int x, int y) const {
    return (static_cast<std::size_t>(y) * static_cast<std::size_t>(size_.width)) + static_cast<std::size_t>(x);
}

std::span<const Cell> Grid::row(int y) const {
    return std::span(cells_).subspan(offset(0, y), static_cast<std::size_t>(size_.width));
}

std::span<Cell> Grid::make_room(int x, int y, int width) {
    const int from = std::max(x, 0);
    const int to = std::min(x + width, size_.width);
    if (from >= to || y < 0 || y >= size_.height) {
        return {};
    }
    const std::size_t first = offset(from, y);
    const std::size_t end = offset(to, y);
    // Half of a wide character cannot be shown, so its other half goes too.
    if (from > 0 && cells_[first].code == Cell::second_half) {
        cells_[first - 1].code = U' ';
    }
    if (to < size_.width && cells_[end].code == Cell::second_half) {
        cells_[end].code = U' ';
    }
    return std::span(cells_).subspan(first, end - first);
}

void Grid::put(int x, int y, char32_t code, Style style) {
    for (Cell& cell : make_room(x, y, 1)) {
        cell = {code, style};
    }
}

void Grid::fill(Rect area, char32_t code, Style style) {
    for (int y = area.y; y < area.bottom(); ++y) {
        std::ranges::fill(make_room(area.x, y, area.width), Cell{code, style});
    }
}

void Grid::select(Rect area) {
    for (int y = std::max(area.y, 0); y < std::min(area.bottom(), size_.height); ++y) {
        for (int x = std::max(area.x, 0); x < std::min(area.right(), size_.width); ++x) {
            cells_[offset(x, y)].style.selected = true;
        }
    }
}

Rect Grid::write(Rect area, std::string_view text, Tone tone, Align align) {
    area.width = std::min(area.width, size_.width - area.x);
    if (area.empty()) {
        return {area.x, area.y, 0, 0};
    }
    const auto is_plain = [](char byte) { return byte >= ' ' && byte <= '~'; };
    if (area.x >= 0 && std::ssize(text) <= area.width && std::ranges::all_of(text, is_plain)) { // as nearly all is
        const auto width = static_cast<int>(text.size());
        area.take_left(align == Align::right ? area.width - width : 0);
        const std::span<Cell> cells = make_room(area.x, area.y, width);
        std::ranges::transform(text.substr(0, cells.size()), cells.begin(), [&](char byte) {
            return Cell{static_cast<char32_t>(byte), {byte == ' ' ? Tone::plain : tone}};
        });
        area.take_left(width);
        return area;
    }
    // No character is wider than it has bytes, so short text needs no measuring.
    const bool may_overflow = std::ssize(text) > area.width;
    const std::string cut = may_overflow ? shortened(text, area.width) : "";
    const std::string_view fitted = may_overflow ? cut : text;
    if (align == Align::right) {
        area.take_left(area.width - text_width(fitted));
    }
    for (std::string_view rest = fitted; !rest.empty();) {
        const Glyph glyph = take_glyph(rest);
        if (glyph.width == 2) {
            put(area.x + 1, area.y, U' ', {tone});
        }
        if (glyph.width > 0) {
            put(area.x, area.y, glyph.code, {glyph.code == U' ' ? Tone::plain : tone});
        }
        if (glyph.width == 2 && area.x >= 0 && area.y >= 0 && area.y < size_.height) {
            cells_[offset(area.x + 1, area.y)].code = Cell::second_half;
        }
        area.take_left(glyph.width);
    }
    return area;
}

Rect Grid::write_line(Rect area, const Line& line) {
    for (const Span& span : line) {
        area = write(area, span);
    }
    return area;
}

} // namespace gpuscope::tui
