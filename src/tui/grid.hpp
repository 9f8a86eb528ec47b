#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "present/document/text_lines.hpp"

namespace gpuscope::tui {

struct Size {
    int width = 0;
    int height = 0;

    bool operator==(const Size&) const = default;
};

struct Rect {
    int x = 0;
    int y = 0;
    int width = 0;
    int height = 0;

    [[nodiscard]] int right() const { return x + width; }
    [[nodiscard]] int bottom() const { return y + height; }
    [[nodiscard]] bool empty() const { return width <= 0 || height <= 0; }
    [[nodiscard]] bool contains(int px, int py) const { return px >= x && px < right() && py >= y && py < bottom(); }
    [[nodiscard]] Rect inset(int dx, int dy) const {
        return {x + dx, y + dy, std::max(width - (2 * dx), 0), std::max(height - (2 * dy), 0)};
    }
    /// Its nth line; empty if it has none.
    [[nodiscard]] Rect line(int n) const { return {x, y + n, width, n >= 0 && n < height ? 1 : 0}; }

    /// Each removes up to that much from one side, and returns it.
    Rect take_left(int columns);
    Rect take_right(int columns);
    Rect take_top(int rows);
    Rect take_bottom(int rows);
};

/// Meters and plots run from the dimmest shade of their tone to the brightest.
inline constexpr int shade_count = 4;

struct Style {
    Tone tone = Tone::plain;
    std::uint8_t shade = shade_count - 1;
    bool selected = false;
    std::uint8_t padding = 0; ///< so that rows of cells can be compared as bytes

    bool operator==(const Style&) const = default;
};

/// The shade for place `at` of `count`.
std::uint8_t shade_at(int at, int count);

struct Cell {
    static constexpr char32_t second_half = 0; ///< of a wide character

    char32_t code = U' ';
    Style style;

    bool operator==(const Cell&) const = default;
};

/// The screen as cells. Whatever is drawn outside it is clipped.
class Grid {
public:
    explicit Grid(Size size = {});

    [[nodiscard]] Size size() const { return size_; }
    [[nodiscard]] std::span<const Cell> row(int y) const;

    /// `code` must be one column wide.
    void put(int x, int y, char32_t code, Style style);
    void fill(Rect area, char32_t code, Style style);
    /// Marks the cells as selected and keeps their text.
    void select(Rect area);

    /// Writes on the first line of `area`, ending in an ellipsis if it is too long. Returns the rest of the line.
    Rect write(Rect area, std::string_view text, Tone tone = Tone::plain, Align align = Align::left);
    Rect write(Rect area, const Span& span, Align align = Align::left) {
        return write(area, span.text, span.tone, align);
    }
    Rect write_line(Rect area, const Line& line);

private:
    [[nodiscard]] std::size_t offset(int x, int y) const;
    /// Those of `width` cells in a row that are on the screen, for the caller to overwrite.
    std::span<Cell> make_room(int x, int y, int width);

    Size size_;
    std::vector<Cell> cells_;
};

} // namespace gpuscope::tui
