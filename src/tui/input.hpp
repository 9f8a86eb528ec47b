#pragma once

#include <cstdint>
#include <optional>

namespace gpuscope::tui {

enum class Key : std::uint8_t {
    character,
    function, ///< F1 and so on
    up,
    down,
    left,
    right,
    page_up,
    page_down,
    home,
    end,
    enter,
    escape,
    tab,
    back_tab,
    backspace,
    erase_line,
    repaint,
    click,
    wheel_up,
    wheel_down,
    light_background, ///< the terminal's answers when asked for its colour
    dark_background,
};

struct Input {
    Key key = Key::character;
    char32_t code = 0; ///< the character, or the function key's number
    int x = 0;
    int y = 0;
};

/// Teaches ncurses the sequences that terminals send but their descriptions may lack.
void define_extra_keys();

/// The next key, click or answer that ncurses has; none when no more is waiting.
std::optional<Input> next_input();

} // namespace gpuscope::tui
