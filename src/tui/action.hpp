#pragma once

#include <cstdint>

namespace gpuscope::tui {

enum class Verb : std::uint8_t {
    none,
    quit,
    close,   ///< the innermost thing that is open
    confirm, ///< Enter
    move,    ///< the cursor, by `argument` rows
    focus,
    cycle_focus,
    maximize,
    open_page,
    select_device,
    select_gpu,
    cycle_gpu,
    toggle_watch, ///< of the GPU with index `argument`; -1 for the selected one
    watch_all,
    watch_only,
    show_plots,
    cycle_plots,
    zoom,
    pause,
    select_process,
    select_row, ///< of a list on the screen of several hosts
    edit_filter,
    type,  ///< the character `argument` into the filter
    erase, ///< that many characters of the filter
    toggle_tree,
    choose_sort,
    sort_by,
    reverse_sort,
    choose_signal,
    select_item, ///< of the open menu
    send_signal,
    toggle_theme,
    toggle_recording,
    seek_back, ///< by a Stride
    seek_forward,
    seek_to,   ///< `argument` parts of `whole_recording`
    seek_step, ///< the next for 1, the previous for -1
    seek_outer_step,
    change_speed, ///< by `argument` doublings
};

enum class Stride : std::uint8_t { small, window, tenth };

inline constexpr int whole_recording = 1 << 30;

/// What a key or a click asks for.
struct Action {
    Verb verb = Verb::none;
    int argument = 0;

    Action() = default;
    constexpr Action(Verb what, int with = 0) : verb(what), argument(with) {}
    template <class Enum> constexpr Action(Verb what, Enum with) : verb(what), argument(static_cast<int>(with)) {}
};

} // namespace gpuscope::tui
