#pragma once

// The parts of the screen: pure functions from the state and the data to cells. Each has a file of its name.

#include <vector>

#include "tui/frame.hpp"
#include "tui/rows.hpp"

namespace gpuscope::tui {

void draw_header(Frame& frame, Rect area, const State& state, const Data& data);
void draw_devices(Frame& frame, Rect area, const State& state, const Sample& sample,
                  const std::vector<DeviceRow>& rows);
void draw_activity(Frame& frame, Rect area, const State& state, const Data& data);
void draw_properties(Frame& frame, Rect area, const State& state, const Sample& sample);
void draw_processes(Frame& frame, Rect area, const State& state, const std::vector<ProcessRow>& rows,
                    const Sample& sample);
void draw_footer(Frame& frame, Rect area, const State& state, const Data& data);
/// In the footer: the filter that is being typed, or a message. False if there is neither.
bool draw_prompt(Frame& frame, Rect area, const State& state);

/// Only in a replay.
void draw_time_bar(Frame& frame, Rect area, const Player& player);
void draw_job_plots(Grid& grid, Rect area, const State& state, const Data& data, bool with_traffic);
/// In place of the panels, and in job_plots.cpp: the reason, and the job if there is one.
void draw_without_gpus(Frame& frame, Rect area, const State& state, const Data& data);

/// Each page takes the place of all four panels.
void draw_text_page(Frame& frame, Rect area, Page page, const State& state, const Data& data);
void draw_process_page(Frame& frame, Rect area, const State& state, const Data& data);
void draw_menu(Frame& frame, Rect area, const State& state);

// In why.cpp, what the monitor says of its window's diagnosis: a line that is always there, and a page.
/// Into the lowest of the frame's free borders, so that it costs no row; findings that do not fit go into another.
/// It holds no figures, so it is sent to the terminal only when the answer changes.
void draw_why_line(Frame& frame, const State& state, const Data& data);
void write_why(TextLines& out, const State& state, const Data& data);

} // namespace gpuscope::tui
