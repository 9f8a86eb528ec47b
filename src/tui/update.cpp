#include "tui/update.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "tui/rows.hpp"
#include "tui/screen.hpp"
#include "tui/signal_list.hpp"

namespace gpuscope::tui {
namespace {

constexpr std::size_t longest_filter = 256;

int cycled(int at, int step, int count) {
    return count > 0 ? (at + step + count) % count : 0;
}

void open_page(State& state, Page page) {
    // The doctor examines this machine, which a recording is not of.
    page = state.replay && page == Page::doctor ? Page::recording : page;
    state.page = state.page == page ? Page::none : page;
    state.scroll.page = 0;
}

void select_device(State& state, int row, const Sample& sample) {
    const std::vector<DeviceRow> rows = device_rows(state, sample);
    state.device_cursor = std::clamp(row, 0, static_cast<int>(rows.size()));
    if (state.device_cursor < std::ssize(rows)) {
        state.selected_gpu = rows[static_cast<std::size_t>(state.device_cursor)].gpu->device.index;
    }
}

void select_gpu(State& state, int index, const Sample& sample) {
    const std::vector<DeviceRow> rows = device_rows(state, sample);
    const auto row = std::ranges::find(rows, index, [](const DeviceRow& each) { return each.gpu->device.index; });
    select_device(state, static_cast<int>(row - rows.begin()), sample);
}

/// The selected GPU's place among the sample's. A recording may hold only some of a machine's indices.
int selected_place(const State& state, const Sample& sample) {
    return static_cast<int>(std::ranges::count_if(
        sample.gpus, [&](const GpuSample& gpu) { return gpu.device.index < state.selected_gpu; }));
}

void select_place(State& state, int place, const Sample& sample) {
    if (!sample.gpus.empty()) {
        const int within = std::clamp(place, 0, static_cast<int>(sample.gpus.size()) - 1);
        select_gpu(state, sample.gpus[static_cast<std::size_t>(within)].device.index, sample);
    }
}

void select_process(State& state, int row, const Sample& sample) {
    const std::vector<ProcessRow> rows = process_rows(state, sample);
    if (!rows.empty()) {
        state.process_cursor = std::clamp(row, 0, static_cast<int>(rows.size()) - 1);
        state.followed = rows[static_cast<std::size_t>(state.process_cursor)].id;
    }
}

void move(State& state, int step, const Sample& sample) {
    if (state.menu != Menu::none) {
        const auto count = state.menu == Menu::sort ? std::ssize(sort_names) : std::ssize(signal_choices);
        state.menu_cursor = std::clamp(state.menu_cursor + step, 0, static_cast<int>(count) - 1);
    } else if (shown_page(state, sample) != Page::none) {
        state.scroll.page = std::max(state.scroll.page + step, 0);
    } else if (state.focus == Panel::devices) {
        select_device(state, state.device_cursor + step, sample);
    } else if (state.focus == Panel::processes) {
        select_process(state, cursor_in(process_rows(state, sample), state) + step, sample);
    } else {
        select_place(state, selected_place(state, sample) + step, sample);
    }
}

/// Makes the row under the cursor the subject, and returns its kind; none if there is no row.
std::optional<RowId::Kind> take_subject(State& state, const Sample& sample) {
    const std::vector<ProcessRow> rows = process_rows(state, sample);
    if (rows.empty()) {
        return std::nullopt;
    }
    const ProcessRow& row = rows[static_cast<std::size_t>(cursor_in(rows, state))];
    state.followed = row.id;
    state.subject_gpu = row.id.gpu_index;
    state.subject = row.process != nullptr ? *row.process : Process();
    return row.id.kind;
}

void sort_by(State& state, SortKey key) {
    state.reversed = key == state.sort && !state.reversed;
    state.sort = key;
}

void confirm(State& state, const Sample& sample) {
    if (state.menu == Menu::sort) {
        state.menu = Menu::none;
        sort_by(state, static_cast<SortKey>(state.menu_cursor));
    } else if (state.menu == Menu::signal) {
        state.menu = Menu::confirm_signal;
    } else if (state.editing_filter) {
        state.editing_filter = false;
    } else if (state.page != Page::none) {
        state.page = Page::none;
    } else if (state.focus == Panel::processes) {
        if (const auto kind = take_subject(state, sample); kind && kind != RowId::Kind::ancestor) {
            open_page(state, kind == RowId::Kind::process ? Page::process : Page::unattributed);
        }
    } else if (state.focus == Panel::activity) {
        state.maximized = !state.maximized;
    } else {
        const bool on_doctor =
            state.focus == Panel::devices && state.device_cursor >= std::ssize(device_rows(state, sample));
        open_page(state, on_doctor ? Page::doctor : Page::properties);
    }
}

void close(State& state) {
    if (state.menu != Menu::none) {
        state.menu = Menu::none;
    } else if (state.page != Page::none) {
        state.page = Page::none;
    } else if (state.editing_filter || !state.filter.empty()) {
        state.editing_filter = false;
        state.filter.clear();
    } else {
        state.maximized = false;
    }
}

void choose_signal(State& state, const Sample& sample) {
    const auto refuse = [&](std::string why) { state.message = {std::move(why), Tone::warning}; };
    if (state.readonly) {
        refuse(state.replay          ? "No signal can be sent: this is a replay."
               : !state.host.empty() ? formatted("No signal can be sent from here. Use `ssh {} kill PID`.", state.host)
                                     : "No signal can be sent: gpuscope was started with --readonly.");
        return;
    }
    if (state.page != Page::process) {
        state.page = Page::none;
        state.focus = Panel::processes;
        if (take_subject(state, sample) != RowId::Kind::process) {
            refuse("Select a GPU process first.");
            return;
        }
    }
    if (!state.subject.identity) {
        refuse(formatted("Process {} is not visible from here, so it cannot be signalled.", state.subject.pid));
        return;
    }
    state.menu = Menu::signal;
    state.menu_cursor = 0;
}

void watch(State& state, Action action, const Sample& sample) {
    const int index = action.verb == Verb::toggle_watch && action.argument >= 0 ? action.argument : state.selected_gpu;
    if (action.verb == Verb::toggle_watch) {
        if (state.unwatched.erase(index) == 0) {
            state.unwatched.insert(index);
        }
    } else {
        state.unwatched.clear();
        state.asked_for = {};
        for (const GpuSample& gpu : sample.gpus) {
            if (action.verb == Verb::watch_only && gpu.device.index != index) {
                state.unwatched.insert(gpu.device.index);
            }
        }
    }
    select_gpu(state, index, sample); // Slices have come or gone above the cursor.
}

void show(State& state, Panel panel) {
    state.page = Page::none;
    state.focus = panel;
}

void show_plots(State& state, int plots) {
    state.plots = static_cast<Plots>(plots);
    const bool hidden = state.maximized || state.focus == Panel::properties;
    show(state, hidden ? Panel::activity : state.focus);
}

} // namespace

void watch_selected(State& state, const VisibleDevices& selected, const Sample& sample) {
    state.unwatched.clear();
    state.asked_for = selected;
    for (const GpuSample& gpu : sample.gpus) {
        if (!selected.includes({gpu.device.index})) {
            state.unwatched.insert(gpu.device.index);
        }
    }
    if (!selected.devices.empty()) {
        Span unread = std::move(state.message); // Only the user's own action dismisses it.
        update(state, {Verb::select_gpu, selected.devices.front().gpu_index}, sample);
        state.message = std::move(unread);
    }
}

Effect update(State& state, Action action, const Sample& sample) {
    const int argument = action.argument;
    state.message = {};
    switch (action.verb) {
    case Verb::none:
    case Verb::select_row:
        break;
    case Verb::quit:
        return Effect::quit;
    case Verb::close:
        close(state);
        break;
    case Verb::select_item:
        state.menu_cursor = argument;
        [[fallthrough]];
    case Verb::confirm:
        confirm(state, sample);
        break;
    case Verb::move:
        move(state, argument, sample);
        break;
    case Verb::focus:
        show(state, static_cast<Panel>(argument));
        break;
    case Verb::cycle_focus:
        show(state, static_cast<Panel>(cycled(static_cast<int>(state.focus), argument, panel_count)));
        break;
    case Verb::maximize:
        state.maximized = !state.maximized;
        break;
    case Verb::open_page:
        open_page(state, static_cast<Page>(argument));
        break;
    case Verb::select_device:
        state.focus = Panel::devices;
        select_device(state, argument, sample);
        break;
    case Verb::select_gpu:
        select_gpu(state, argument, sample);
        break;
    case Verb::cycle_gpu:
        select_place(state, cycled(selected_place(state, sample), argument, static_cast<int>(sample.gpus.size())),
                     sample);
        break;
    case Verb::toggle_watch:
    case Verb::watch_all:
    case Verb::watch_only:
        watch(state, action, sample);
        break;
    case Verb::show_plots:
        show_plots(state, argument);
        break;
    case Verb::cycle_plots:
        show_plots(state, cycled(static_cast<int>(state.plots), argument, state.plots_count()));
        break;
    case Verb::zoom:
        state.window = static_cast<std::size_t>(
            std::clamp(static_cast<int>(state.window) + argument, 0, static_cast<int>(windows.size()) - 1));
        break;
    case Verb::pause:
        if (state.replay) {
            return Effect::control_replay;
        }
        state.paused = state.paused ? std::nullopt : std::optional(sample);
        break;
    case Verb::select_process:
        state.focus = Panel::processes;
        select_process(state, argument, sample);
        break;
    case Verb::edit_filter:
        show(state, Panel::processes);
        state.editing_filter = true;
        break;
    case Verb::type:
        if (state.filter.size() < longest_filter) {
            append_utf8(state.filter, static_cast<char32_t>(argument));
        }
        break;
    case Verb::erase:
        for (int i = 0; i < argument && !state.filter.empty(); ++i) {
            remove_last_code_point(state.filter);
        }
        break;
    case Verb::toggle_tree:
        take_subject(state, sample); // The cursor stays on its process as ancestors come and go.
        show(state, Panel::processes);
        state.tree = !state.tree;
        break;
    case Verb::choose_sort:
        show(state, Panel::processes);
        state.menu = Menu::sort;
        state.menu_cursor = static_cast<int>(state.sort);
        break;
    case Verb::sort_by:
        sort_by(state, static_cast<SortKey>(argument));
        break;
    case Verb::reverse_sort:
        state.reversed = !state.reversed;
        break;
    case Verb::choose_signal:
        choose_signal(state, sample);
        break;
    case Verb::send_signal:
        return std::exchange(state.menu, Menu::none) == Menu::confirm_signal ? Effect::send_signal : Effect::none;
    case Verb::toggle_theme:
        state.light = !state.light;
        break;
    case Verb::toggle_recording:
        return Effect::toggle_recording;
    case Verb::seek_back:
    case Verb::seek_forward:
    case Verb::seek_to:
    case Verb::seek_step:
    case Verb::seek_outer_step:
    case Verb::change_speed:
        return Effect::control_replay;
    }
    return Effect::none;
}

} // namespace gpuscope::tui
