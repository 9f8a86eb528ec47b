#pragma once

#include <string_view>

#include "model/reading.hpp"
#include "tui/frame.hpp"

namespace gpuscope::tui {

/// A box with a title in its border.
struct Box {
    Rect inside;
    Rect top;    ///< what is free of the top border
    Rect bottom; ///< and of the bottom one
};

Box draw_box(Grid& grid, Rect area, std::string_view title, bool focused);

/// Sets a label into one end of a border and takes its room out of `border`. One that does not fit
/// is left out. Returns where it is.
Rect draw_tag(Frame& frame, Rect& border, const Line& label, Align side, Action action = {});

/// Takes its room out of `area`.
void draw_badge(Grid& grid, Rect& area, std::string_view text, Tone tone);

/// "z zoom": a key and what it does, the latter bright while it is on.
Line hint(std::string_view key, std::string_view label, bool on = false);

/// Whose a process is, in a recording of a job; empty elsewhere.
Span owner_label(Owner owner);

/// Draws up to `most` lines, and takes them and a blank one off the top of `area`.
void draw_text(Grid& grid, Rect& area, const TextLines& text, int most);
void draw_meter(Grid& grid, Rect area, Reading percent, Tone tone);
void draw_centered(Grid& grid, Rect area, const Span& text);

/// The first line to show of `count`, in room for `rows`, as near `first` as keeps `cursor` in view.
int scrolled_to(int first, int cursor, int count, int rows);
/// "3-10 of 56" in a border, if not all lines are shown.
void draw_position(Frame& frame, Rect& border, int first, int count, int rows);
/// A page of text, from its line `scroll` on. It sets the frame's scrolling.
void draw_scrolled(Frame& frame, Box& box, const TextLines& out, int scroll, int columns = 1);

} // namespace gpuscope::tui
