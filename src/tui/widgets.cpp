#include "tui/widgets.hpp"

#include <cmath>
#include <ranges>

#include "base/text.hpp"
#include "present/wording/glyphs.hpp"

namespace gpuscope::tui {

Box draw_box(Grid& grid, Rect area, std::string_view title, bool focused) {
    if (area.width < 2 || area.height < 2) {
        return {};
    }
    const Style edge{focused ? Tone::accent : Tone::faint, 0};
    const int right = area.right() - 1;
    const int bottom = area.bottom() - 1;
    grid.fill({area.x, area.y, area.width, 1}, U'─', edge);
    grid.fill({area.x, bottom, area.width, 1}, U'─', edge);
    grid.fill({area.x, area.y, 1, area.height}, U'│', edge);
    grid.fill({right, area.y, 1, area.height}, U'│', edge);
    grid.put(area.x, area.y, U'╭', edge);
    grid.put(right, area.y, U'╮', edge);
    grid.put(area.x, bottom, U'╰', edge);
    grid.put(right, bottom, U'╯', edge);
    const Rect borders = area.inset(2, 0);
    // The marker tells the focus where there is no colour.
    Rect top = grid.write(borders.line(0), focused ? " ▶" : "", Tone::accent);
    top = grid.write(top, " " + std::string(title) + " ", Tone::strong);
    top.take_left(1);
    return {.inside = area.inset(2, 1), .top = top, .bottom = borders.line(area.height - 1)};
}

Rect draw_tag(Frame& frame, Rect& border, const Line& label, Align side, Action action) {
    const int width = line_width(label) + 2;
    if (border.empty() || width > border.width || width == 2) {
        return {};
    }
    const Rect area = side == Align::left ? border.take_left(width) : border.take_right(width);
    frame.grid.fill(area, U' ', {});
    frame.grid.write_line(area.inset(1, 0), label);
    if (action.verb != Verb::none) {
        frame.on_click(area, action);
    }
    return area;
}

void draw_badge(Grid& grid, Rect& area, std::string_view text, Tone tone) {
    const Rect badge = area.take_left(text_width(text) + (area.width >= 20 ? 2 : 0));
    grid.write(badge.inset(badge.width > text_width(text) ? 1 : 0, 0), text, tone);
    grid.select(badge);
    area.take_left(1);
}

Line hint(std::string_view key, std::string_view label, bool on) {
    return {{std::string(key), Tone::accent}, {" " + std::string(label), on ? Tone::strong : Tone::muted}};
}

Span owner_label(Owner owner) {
    if (owner == Owner::stranger) {
        return {"other", Tone::warning};
    }
    return owner == Owner::unknown ? Span{} : Span{owner == Owner::job ? "job" : "job?", Tone::good};
}

void draw_text(Grid& grid, Rect& area, const TextLines& text, int most) {
    for (const Line& line : text.lines() | std::views::take(most)) {
        grid.write_line(area.take_top(1), line);
    }
    area.take_top(1);
}

void draw_meter(Grid& grid, Rect area, Reading percent, Tone tone) {
    if (!percent.known() || area.empty()) {
        return;
    }
    const auto lit = static_cast<int>(std::lround(percent.value() / 100 * area.width));
    for (int i = 0; i < area.width; ++i) {
        grid.put(area.x + i, area.y, i < lit ? U'■' : U'·',
                 i < lit ? Style{tone, shade_at(i, area.width)} : Style{Tone::faint});
    }
}

void draw_centered(Grid& grid, Rect area, const Span& text) {
    Rect line = area.line((area.height - 1) / 2);
    line.take_left((line.width - text_width(text.text)) / 2);
    grid.write(line, text);
}

int scrolled_to(int first, int cursor, int count, int rows) {
    first = std::min(std::max(first, cursor - rows + 1), cursor);
    return std::max(std::min(first, count - rows), 0);
}

void draw_position(Frame& frame, Rect& border, int first, int count, int rows) {
    if (count > rows && rows > 0) {
        draw_tag(frame, border,
                 {{formatted("{}-{} of {}", first + 1, std::min(first + rows, count), count), Tone::muted}},
                 Align::right);
    }
}

void draw_scrolled(Frame& frame, Box& box, const TextLines& out, int scroll, int columns) {
    const Rect inside = box.inside;
    const int count = static_cast<int>(out.lines().size());
    const int room = columns * inside.height;
    const int first = std::max(std::min(scroll, count - room), 0);
    frame.scroll.page = first;
    draw_position(frame, box.bottom, first, count, room);
    for (int i = 0; i < std::min(room, count - first); ++i) {
        const int line = first + i;
        frame.grid.write_line(
            {inside.x + (i / inside.height * out.width()), inside.y + (i % inside.height), out.width(), 1},
            out.lines()[static_cast<std::size_t>(line)]);
    }
}

} // namespace gpuscope::tui
