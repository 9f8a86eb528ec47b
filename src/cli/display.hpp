#pragma once

// What the commands that take over the terminal share.

#include <vector>

#include "cli/command.hpp"
#include "cli/input.hpp"
#include "tui/appearance.hpp"

namespace gpuscope::cli {

struct Display {
    tui::Appearance appearance;
    bool ascii = false;
};

std::vector<Option> display_options(Display& display);

/// Applies --ascii. False if there is no terminal to draw on.
bool prepare_display(const Display& display);

/// Replays the input in the terminal. Where there is none, it prints the report.
Result<int> run_view(const Input& input, const Display& display);

} // namespace gpuscope::cli
