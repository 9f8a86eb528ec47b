#include "tui/input.hpp"

#include <array>
#include <string>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "tui/curses.hpp"
#include "tui/palette.hpp"

namespace gpuscope::tui {
namespace {

constexpr int background_report = KEY_MAX + 1000;
// ncurses reads mouse reports only in the form that the terminal's description names. For tmux and
// screen that is the old one, which ends at column 223.
constexpr int mouse_report = background_report + 1;
constexpr int old_mouse_report = background_report + 2;
constexpr std::size_t longest_report = 64;
constexpr wint_t escape = 0x1B;

constexpr auto named_keys = std::to_array<std::pair<wint_t, Key>>({
    {KEY_UP, Key::up},
    {KEY_DOWN, Key::down},
    {KEY_LEFT, Key::left},
    {KEY_RIGHT, Key::right},
    {KEY_PPAGE, Key::page_up},
    {KEY_NPAGE, Key::page_down},
    {KEY_HOME, Key::home},
    {KEY_END, Key::end},
    {KEY_ENTER, Key::enter},
    {KEY_BTAB, Key::back_tab},
    {KEY_BACKSPACE, Key::backspace},
});

constexpr auto control_keys = std::to_array<std::pair<wint_t, Key>>({
    {L'\n', Key::enter},
    {L'\r', Key::enter},
    {L'\t', Key::tab},
    {L'\b', Key::backspace},
    {0x7F, Key::backspace},
    {escape, Key::escape},
    {L'U' - L'@', Key::erase_line},
    {L'L' - L'@', Key::repaint},
});

std::optional<Input> input_of(std::optional<Key> key) {
    return key ? std::optional(Input{*key}) : std::nullopt;
}

/// The rest of a terminal's report, up to one of `ends` or `most` bytes. None of it may be taken for keys.
std::string read_report(std::string_view ends, std::size_t most) {
    constexpr int timeout_ms = 100;
    std::string report;
    wtimeout(stdscr, timeout_ms);
    while (report.size() < most && (report.empty() || !contains(ends, std::string_view(&report.back(), 1)))) {
        const int byte = wgetch(stdscr);
        if (byte == ERR) {
            break;
        }
        report += static_cast<char>(byte);
    }
    wtimeout(stdscr, 0);
    return report;
}

/// Columns and rows count from 1.
std::optional<Input> mouse_input(int button, int column, int row) {
    constexpr auto buttons =
        std::to_array<std::pair<int, Key>>({{0, Key::click}, {64, Key::wheel_up}, {65, Key::wheel_down}});
    const auto key = look_up(buttons, button);
    return key ? std::optional(Input{.key = *key, .x = column - 1, .y = row - 1}) : std::nullopt;
}

/// "0;12;5M" for a press, with an m for a release.
std::optional<Input> read_mouse_report() {
    const std::string report = read_report("Mm", longest_report);
    std::string_view rest = report;
    const auto button = parse_number<int>(take_until(rest, ';'));
    const auto column = parse_number<int>(take_until(rest, ';'));
    const auto row = parse_number<int>(take_until(rest, 'M'));
    return button && column > 0 && row > 0 ? mouse_input(*button, *column, *row) : std::nullopt;
}

/// Three bytes, each 32 more than its number.
std::optional<Input> read_old_mouse_report() {
    const std::string report = read_report("", 3);
    const auto number = [&](std::size_t i) { return static_cast<unsigned char>(report[i]) - ' '; };
    return report.size() == 3 ? mouse_input(number(0), number(1), number(2)) : std::nullopt;
}

std::optional<Input> read_background_report() {
    const auto light = is_light_colour(read_report("\a\\", longest_report));
    return light ? std::optional(Input{*light ? Key::light_background : Key::dark_background}) : std::nullopt;
}

std::optional<Input> translate_key(wint_t code) {
    if (code > KEY_F0 && code <= KEY_F(12)) {
        return Input{Key::function, code - KEY_F0};
    }
    if (code == mouse_report || code == old_mouse_report) {
        return code == mouse_report ? read_mouse_report() : read_old_mouse_report();
    }
    return code == background_report ? read_background_report() : input_of(look_up(named_keys, code));
}

} // namespace

void define_extra_keys() {
    constexpr auto sequences = std::to_array<std::pair<const char*, int>>({
        {"\033[A", KEY_UP},
        {"\033[B", KEY_DOWN},
        {"\033[C", KEY_RIGHT},
        {"\033[D", KEY_LEFT},
        {"\033[H", KEY_HOME},
        {"\033[F", KEY_END},
        {"\033[1~", KEY_HOME},
        {"\033[4~", KEY_END},
        {"\033]11;", background_report},
        {"\033[<", mouse_report},
        {"\033[M", old_mouse_report},
    });
    for (const auto& [sequence, key] : sequences) {
        if (const int known = key_defined(sequence); known == 0 || known == KEY_MOUSE) {
            define_key(sequence, key);
        }
    }
}

std::optional<Input> next_input() {
    wint_t code = 0;
    for (int kind = wget_wch(stdscr, &code); kind != ERR; kind = wget_wch(stdscr, &code)) {
        std::optional<Input> input = kind == KEY_CODE_YES ? translate_key(code) : input_of(look_up(control_keys, code));
        if (!input && kind == OK && code >= L' ') {
            input = Input{Key::character, code};
        }
        if (input) {
            return input;
        }
    }
    return std::nullopt;
}

} // namespace gpuscope::tui
