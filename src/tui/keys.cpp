#include "tui/keys.hpp"

#include "base/lists.hpp"

namespace gpuscope::tui {
namespace {

constexpr int all_the_way = 1'000'000;

using Binding = std::pair<char32_t, Action>;

constexpr auto characters = std::to_array<Binding>({
    {U'q', Verb::quit},
    {U'?', {Verb::open_page, Page::help}},
    {U'h', {Verb::open_page, Page::help}},
    {U'd', {Verb::open_page, Page::doctor}},
    {U'i', {Verb::open_page, Page::properties}},
    {U'e', {Verb::open_page, Page::events}},
    {U'w', {Verb::open_page, Page::why}},
    {U' ', {Verb::toggle_watch, -1}},
    {U'a', Verb::watch_all},
    {U'o', Verb::watch_only},
    {U'+', {Verb::zoom, -1}},
    {U'=', {Verb::zoom, -1}},
    {U'-', {Verb::zoom, 1}},
    {U'p', Verb::pause},
    {U'Z', Verb::pause},
    {U'z', Verb::maximize},
    {U'/', Verb::edit_filter},
    {U't', Verb::toggle_tree},
    {U's', Verb::choose_sort},
    {U'>', Verb::choose_sort},
    {U'<', Verb::choose_sort},
    {U'I', Verb::reverse_sort},
    {U'r', Verb::reverse_sort},
    {U'k', Verb::choose_signal},
    {U'b', Verb::toggle_theme},
    {U'R', Verb::toggle_recording},
});

constexpr auto replay_characters = std::to_array<Binding>({
    {U',', {Verb::seek_back, Stride::window}},
    {U'.', {Verb::seek_forward, Stride::window}},
    {U'<', {Verb::seek_back, Stride::tenth}},
    {U'>', {Verb::seek_forward, Stride::tenth}},
    {U'g', {Verb::seek_to, 0}},
    {U'G', {Verb::seek_to, whole_recording}},
    {U'N', {Verb::seek_step, -1}},
    {U'n', {Verb::seek_step, 1}},
    {U'{', {Verb::seek_outer_step, -1}},
    {U'}', {Verb::seek_outer_step, 1}},
    {U'[', {Verb::change_speed, -1}},
    {U']', {Verb::change_speed, 1}},
    {U'R', {Verb::open_page, Page::recording}},
});

constexpr auto function_keys = std::to_array<Binding>({
    {1, {Verb::open_page, Page::help}},
    {3, Verb::edit_filter},
    {4, Verb::edit_filter},
    {5, Verb::toggle_tree},
    {6, Verb::choose_sort},
    {9, Verb::choose_signal},
    {10, Verb::quit},
});

Action for_character(char32_t code, const State& state) {
    if (code >= U'1' && code < U'1' + static_cast<char32_t>(state.plots_count())) {
        return {Verb::show_plots, static_cast<int>(code - U'1')};
    }
    return look_up(characters, code).value_or(Action());
}

/// The keys that mean the same everywhere.
Action for_navigation(Key key, int page_rows) {
    const auto keys = std::to_array<std::pair<Key, Action>>({
        {Key::up, {Verb::move, -1}},
        {Key::wheel_up, {Verb::move, -1}},
        {Key::down, {Verb::move, 1}},
        {Key::wheel_down, {Verb::move, 1}},
        {Key::page_up, {Verb::move, -page_rows}},
        {Key::page_down, {Verb::move, page_rows}},
        {Key::home, {Verb::move, -all_the_way}},
        {Key::end, {Verb::move, all_the_way}},
        {Key::enter, Verb::confirm},
        {Key::escape, Verb::close},
    });
    return look_up(keys, key).value_or(Action());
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
    if (input.key == Key::character && input.code == U' ') {
        return state.focus == Panel::devices && state.page == Page::none ? Verb::none : Verb::pause;
    }
    return input.key == Key::character ? look_up(replay_characters, input.code).value_or(Action()) : Action();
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
        return look_up(function_keys, input.code).value_or(Action());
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
