#include "cli/display.hpp"

#include <clocale>

#include <unistd.h>

#include "base/text.hpp"
#include "platform/environment.hpp"

namespace gpuscope::cli {
namespace {

Option theme_option(tui::Theme& theme) {
    return {"--theme", "auto|dark|light", "Colours for a dark or a light background (default: auto)",
            [&theme](const std::string& name) -> Result<void> {
                if (name != "auto" && name != "dark" && name != "light") {
                    return fail(formatted("There is no theme '{}'.", name), "Give auto, dark or light.");
                }
                const tui::Theme fixed = name == "light" ? tui::Theme::light : tui::Theme::dark;
                theme = name == "auto" ? tui::Theme::automatic : fixed;
                return {};
            }};
}

} // namespace

void add_display_options(std::vector<Option>& options, Display& display) {
    options.insert(
        options.end(),
        {theme_option(display.appearance.theme),
         flag("--ascii", "Draw with ASCII only, for fonts that lack Braille characters", display.ascii),
         flag("--no-mouse", "Do not capture the mouse, so that you can select text", display.appearance.mouse, false)});
}

bool prepare_display(const Display& display) {
    if (display.ascii) {
        std::setlocale(LC_CTYPE, "C");
    }
    return isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0 && environment_variable("TERM") != "dumb";
}

} // namespace gpuscope::cli
