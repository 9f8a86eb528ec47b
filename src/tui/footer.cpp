#include "present/wording/glyphs.hpp"
#include "tui/panels.hpp"
#include "tui/player.hpp"
#include "tui/screen.hpp"
#include "tui/widgets.hpp"

namespace gpuscope::tui {
namespace {

struct Hint {
    std::string_view key;
    std::string_view label;
    Action action;
};

void add_replay_keys(std::vector<Hint>& keys, const State& state, const Player& player) {
    keys.push_back({"p", player.paused() ? "play " : "pause", Verb::pause});
    if (state.page != Page::properties) {
        // In ASCII the arrows would look like the next keys.
        keys.push_back({displayable(U'←') == U'←' ? "←→" : "Left/Right", "seek", {Verb::seek_forward, Stride::small}});
    }
    keys.push_back({"<>", "jump", {Verb::seek_forward, Stride::tenth}});
    if (!player.steps().empty()) {
        keys.push_back({"Nn", "step", {Verb::seek_step, 1}});
    }
    keys.push_back({"[]", "speed", {Verb::change_speed, 1}});
    keys.push_back({"gG", "ends", {Verb::seek_to, 0}});
}

/// The most useful first: those that do not fit are left out.
std::vector<Hint> keys_for(const State& state, const Data& data) {
    const Sample& sample = data.sample;
    if (state.menu == Menu::confirm_signal) {
        return {{"y", "send", Verb::send_signal}, {"n", "cancel", Verb::close}};
    }
    if (state.menu != Menu::none) {
        return {{"↑↓", "choose"}, {"Enter", "select", Verb::confirm}, {"Esc", "cancel", Verb::close}};
    }
    std::vector<Hint> keys{{"q", "quit", Verb::quit}, {"?", "help", {Verb::open_page, Page::help}}};
    const auto add = [&](bool wanted, Hint key) {
        if (wanted) {
            keys.push_back(key);
        }
    };
    if (const Page page = shown_page(state, sample); page != Page::none) {
        add(state.page != Page::none, {"Esc", "back", Verb::close});
        add(page != Page::process, {"↑↓", "scroll"});
        add((page == Page::properties || (page == Page::why && !state.replay)) && sample.gpus.size() > 1,
            {"←→", "GPU", {Verb::cycle_gpu, 1}});
        add(page == Page::process || page == Page::why, {"+-", "zoom"});
        add(page == Page::process && !state.readonly, {"F9", "signal", Verb::choose_signal});
    }
    add(!state.host.empty() && state.page == Page::none, {"Esc", "all hosts", Verb::close});
    add(shown_page(state, sample) == Page::none, {"w", "why", {Verb::open_page, Page::why}});
    if (data.replay != nullptr) {
        add_replay_keys(keys, state, *data.replay);
    }
    if (shown_page(state, sample) != Page::none) {
        return keys;
    }
    add(!state.recording_to.empty(), {"R", "stop recording", Verb::toggle_recording});
    add(true, {"Tab", "panel", {Verb::cycle_focus, 1}});
    add(state.focus == Panel::devices, {"Space", "watch", {Verb::toggle_watch, -1}});
    add(state.focus == Panel::devices, {"o", "only", Verb::watch_only});
    add(state.focus == Panel::devices, {"a", "all", Verb::watch_all});
    add(state.focus == Panel::processes, {"Enter", "history", Verb::confirm});
    add(true, {"/", "filter", Verb::edit_filter});
    add(true, {"F6", "sort", Verb::choose_sort});
    add(!state.readonly, {"F9", "signal", Verb::choose_signal});
    add(!state.replay && state.host.empty() && state.recording_to.empty(), {"R", "record", Verb::toggle_recording});
    add(true, {"F5", "tree", Verb::toggle_tree});
    add(!state.replay, {"p", state.paused ? "resume" : "pause", Verb::pause});
    add(true, {"i", "properties", {Verb::open_page, Page::properties}});
    add(true, {"e", "events", {Verb::open_page, Page::events}});
    add(true, {"z", state.maximized ? "restore" : "enlarge", Verb::maximize});
    return keys;
}

} // namespace

bool draw_prompt(Frame& frame, Rect area, const State& state) {
    if (state.editing_filter) {
        Rect rest = frame.grid.write_line(
            area, {{" Filter: ", Tone::accent}, {state.filter, Tone::strong}, {"_", Tone::accent}});
        draw_tag(frame, rest, hint("Esc", "clear"), Align::right, Verb::close);
        draw_tag(frame, rest, hint("Enter", "keep"), Align::right, Verb::confirm);
    } else if (!state.message.text.empty()) {
        frame.grid.write(area.inset(1, 0), state.message);
    }
    return state.editing_filter || !state.message.text.empty();
}

void draw_footer(Frame& frame, Rect area, const State& state, const Data& data) {
    const Sample& sample = data.sample;
    if (draw_prompt(frame, area, state)) {
        return;
    }
    if (!state.replay && sample.failure && !sample.gpus.empty() && state.page == Page::none &&
        state.menu == Menu::none) {
        draw_tag(frame, area, hint("d", "doctor"), Align::right, {Verb::open_page, Page::doctor});
        frame.grid.write(area.inset(1, 0), sample.failure->cause, Tone::bad);
    } else {
        for (const Hint& key : keys_for(state, data)) {
            draw_tag(frame, area, hint(key.key, key.label), Align::left, key.action);
        }
    }
}

} // namespace gpuscope::tui
