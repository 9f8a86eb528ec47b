#include "tui/diagnoser.hpp"

namespace gpuscope::tui {

void Diagnoser::update(const WindowDiagnosis& history, const State& state, Instant to, Instant clock) {
    const bool same_choice = state.window == window_ && state.unwatched == unwatched_;
    if (!expired_ && same_choice && (to == to_ || clock < due_)) {
        return;
    }
    diagnosis_ = history.diagnose(to, windows.at(state.window), state.unwatched);
    expired_ = false;
    window_ = state.window;
    unwatched_ = state.unwatched;
    to_ = to;
    due_ = clock + period;
}

} // namespace gpuscope::tui
