#pragma once

// What the monitor says of its window's diagnosis: a line that is always there, and a page.

#include "tui/frame.hpp"

namespace gpuscope::tui {

/// Into the lowest of the frame's free borders, so that it costs no row; findings that do not fit go into another.
/// It holds no figures, so it is sent to the terminal only when the answer changes.
void draw_why_line(Frame& frame, const State& state, const Data& data);

void write_why(TextLines& out, const State& state, const Data& data);

} // namespace gpuscope::tui
