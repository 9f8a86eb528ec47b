#pragma once

#include <string>

#include "model/excerpt.hpp"
#include "tui/appearance.hpp"
#include "tui/line_finder.hpp"
#include "tui/player.hpp"
#include "tui/state.hpp"

namespace gpuscope::tui {

/// How a replay opens: on the job's GPUs, with a window that suits its length.
State first_state(const Player& player);

/// Replays a recording in the monitor until the user quits. `name` stands on every screen. `lines` names
/// the same excerpt.
Result<void> run_replay(const Excerpt& excerpt, std::string name, const Appearance& appearance,
                        const LinesQuestion& lines);

} // namespace gpuscope::tui
