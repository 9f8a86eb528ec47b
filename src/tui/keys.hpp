#pragma once

#include "present/document/text_lines.hpp"
#include "tui/action.hpp"
#include "tui/input.hpp"
#include "tui/state.hpp"

namespace gpuscope::tui {

/// What a key means in this state. `page_rows` is how far Page Down goes.
Action action_for(const Input& input, const State& state, int page_rows);

void write_help(TextLines& out, const State& state);
/// For the screen of several hosts.
void write_overview_help(TextLines& out);

} // namespace gpuscope::tui
