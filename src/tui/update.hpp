#pragma once

#include <cstdint>

#include "tui/action.hpp"
#include "tui/state.hpp"

namespace gpuscope::tui {

/// What an action asks of the world outside the state.
enum class Effect : std::uint8_t {
    none,
    quit,
    send_signal, ///< signal_choices[menu_cursor], to the state's subject
    toggle_recording,
    control_replay, ///< the action is the Player's
};

/// Ticks the boxes of those GPUs alone, and selects the first.
void watch_selected(State& state, const VisibleDevices& selected, const Sample& sample);

/// `sample` is the one on the screen.
Effect update(State& state, Action action, const Sample& sample);

} // namespace gpuscope::tui
