#include "tui/keys.hpp"

namespace gpuscope::tui {
namespace {

constexpr int all_the_way = 1'000'000;

Action for_character(char32_t code, const State& state) {
    if (code >= U'1' && code < U'1' + static_cast<char32_t>(state.plots_count())) {
        return {Verb::show_plots, static_cast<int>(code - U'1')};
    }
    switch (code) {
    case U'q':
        return Verb::quit;
    case U'?':
    case U'h':
        return {Verb::open_page, Page::help};
    case U'd':
        return {Verb::open_page, Page::doctor};
    case U'i':
        return {Verb::open_page, Page::properties};
    case U'e':
        return {Verb::open_page, Page::events};
    case U'w':
        return {Verb::open_page, Page::why};
    case U' ':
        return {Verb::toggle_watch, -1};
    case U'a':
        return Verb::watch_all;
    case U'o':
        return Verb::watch_only;
    case U'+':
    case U'=':
        return {Verb::zoom, -1};
    case U'-':
        return {Verb::zoom, 1};
    case U'p':
    case U'Z':
        return Verb::pause;
    case U'z':
        return Verb::maximize;
    case U'/':
        return Verb::edit_filter;
    case U't':
        return Verb::toggle_tree;
    case U's':
    case U'>':
    case U'<':
        return Verb::choose_sort;
    case U'I':
    case U'r':
        return Verb::reverse_sort;
    case U'k':
        return Verb::choose_signal;
    case U'b':
        return Verb::toggle_theme;
    case U'R':
        return state.replay ? Action(Verb::open_page, Page::recording) : Verb::toggle_recording;
    default:
        return {};
    }
}

Action for_function_key(char32_t number) {
    switch (number) {
    case 1:
        return {Verb::open_page, Page::help};
    case 3:
    case 4:
        return Verb::edit_filter;
    case 5:
        return Verb::toggle_tree;
    case 6:
        return Verb::choose_sort;
    case 9:
        return Verb::choose_signal;
    case 10:
        return Verb::quit;
    default:
        return {};
    }
}

/// The keys that mean the same everywhere.
Action for_navigation(Key key, int page_rows) {
    switch (key) {
    case Key::up:
    case Key::wheel_up:
        return {Verb::move, -1};
    case Key::down:
    case Key::wheel_down:
        return {Verb::move, 1};
    case Key::page_up:
        return {Verb::move, -page_rows};
    case Key::page_down:
        return {Verb::move, page_rows};
    case Key::home:
        return {Verb::move, -all_the_way};
    case Key::end:
        return {Verb::move, all_the_way};
    case Key::enter:
        return Verb::confirm;
    case Key::escape:
        return Verb::close;
    default:
        return {};
    }
}

Action for_replay_character(char32_t code, const State& state) {
    switch (code) {
    case U' ':
        return state.focus == Panel::devices && state.page == Page::none ? Verb::none : Verb::pause;
    case U',':
        return {Verb::seek_back, Stride::window};
    case U'.':
        return {Verb::seek_forward, Stride::window};
    case U'<':
        return {Verb::seek_back, Stride::tenth};
    case U'>':
        return {Verb::seek_forward, Stride::tenth};
    case U'g':
    case U'G':
        return {Verb::seek_to, code == U'g' ? 0 : whole_recording};
    case U'N':
    case U'n':
        return {Verb::seek_step, code == U'n' ? 1 : -1};
    case U'{':
    case U'}':
        return {Verb::seek_outer_step, code == U'}' ? 1 : -1};
    case U'[':
    case U']':
        return {Verb::change_speed, code == U']' ? 1 : -1};
    default:
        return {};
    }
}

/// The keys that a replay adds or takes over. A page of text keeps those that it needs.
Action for_replay(const Input& input, const State& state) {
    const bool on_text = state.page != Page::none && state.page != Page::process;
    if ((input.key == Key::left || input.key == Key::right) && state.page != Page::properties) {
        return {input.key == Key::left ? Verb::seek_back : Verb::seek_forward, Stride::small};
    }
    if ((input.key == Key::home || input.key == Key::end) && !on_text) {
        return {Verb::seek_to, input.key == Key::home ? 0 : whole_recording};
    }
    return input.key == Key::character ? for_replay_character(input.code, state) : Action();
}

} // namespace

Action action_for(const Input& input, const State& state, int page_rows) {
    const bool is_character = input.key == Key::character;
    if (state.menu == Menu::confirm_signal) {
        // Not Enter: pressed twice by habit, it would be no confirmation.
        return is_character && (input.code == U'y' || input.code == U'Y') ? Verb::send_signal : Verb::close;
    }
    if (state.menu != Menu::none) {
        return is_character && input.code == U'q' ? Verb::close : for_navigation(input.key, page_rows);
    }
    if (state.editing_filter && is_character) {
        return {Verb::type, static_cast<int>(input.code)};
    }
    if (state.editing_filter) {
        const bool erases = input.key == Key::backspace || input.key == Key::erase_line;
        return erases ? Action(Verb::erase, input.key == Key::backspace ? 1 : all_the_way)
                      : for_navigation(input.key, page_rows);
    }
    if (const Action action = state.replay ? for_replay(input, state) : Action(); action.verb != Verb::none) {
        return action;
    }
    const bool on_plots = state.page == Page::none && state.focus == Panel::activity;
    switch (input.key) {
    case Key::character:
        return for_character(input.code, state);
    case Key::function:
        return for_function_key(input.code);
    case Key::left:
    case Key::right:
        return {on_plots ? Verb::cycle_plots : Verb::cycle_gpu, input.key == Key::left ? -1 : 1};
    case Key::tab:
    case Key::back_tab:
        return {Verb::cycle_focus, input.key == Key::tab ? 1 : -1};
    default:
        return for_navigation(input.key, page_rows);
    }
}

} // namespace gpuscope::tui
