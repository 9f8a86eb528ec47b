#pragma once

// What the commands that take over the terminal share.

#include <vector>

#include "cli/command.hpp"
#include "tui/appearance.hpp"

namespace gpuscope::cli {

struct Display {
    tui::Appearance appearance;
    bool ascii = false;
};

void add_display_options(std::vector<Option>& options, Display& display);

/// Applies --ascii. False if there is no terminal to draw on.
bool prepare_display(const Display& display);

} // namespace gpuscope::cli
