#include "cli/display.hpp"

#include <clocale>

#include <unistd.h>

#include "cli/common.hpp"
#include "platform/environment.hpp"

namespace gpuscope::cli {

std::vector<Option> display_options(Display& display) {
    return {
        choice_option<tui::Theme>("--theme", "auto|dark|light",
                                  "Colours for a dark or a light background (default: auto)", display.appearance.theme),
        flag("--ascii", "Draw with ASCII only, for fonts that lack Braille characters", display.ascii),
        flag("--no-mouse", "Do not capture the mouse, so that you can select text", display.appearance.mouse, false)};
}

bool prepare_display(const Display& display) {
    if (display.ascii) {
        std::setlocale(LC_CTYPE, "C");
    }
    return isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0 && environment_variable("TERM") != "dumb";
}

} // namespace gpuscope::cli
