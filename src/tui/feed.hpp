#pragma once

#include "platform/poll_set.hpp"
#include "tui/frame.hpp"
#include "tui/screen.hpp"
#include "tui/update.hpp"

namespace gpuscope::tui {

/// Where the event loop's samples come from: this machine, several hosts, or a recording. No call may take long.
class Feed {
public:
    virtual ~Feed() = default;

    [[nodiscard]] virtual Data data(const State& state) const = 0;

    virtual void watch(PollSet& poll) = 0;
    /// Takes in what the wait has brought. True if the screen must be drawn again.
    virtual Result<bool> advance(const PollSet& poll, State& state) = 0;

    virtual Frame draw(Size size, State& state) {
        will_draw(state);
        Frame frame = draw_screen(size, state, data(state));
        did_draw(state, frame);
        return frame;
    }

    virtual Effect act(Action action, State& state) {
        const Effect effect = update(state, action, data(state).sample);
        perform(effect, action, state);
        return effect;
    }

protected:
    /// Does what `update` has left to the world outside the state.
    virtual void perform(Effect /*effect*/, Action /*action*/, State& /*state*/) {}

    /// Told before and after each drawing, so that expensive data is fetched only while it is on the screen.
    virtual void will_draw(const State& /*state*/) {}
    virtual void did_draw(const State& /*state*/, const Frame& /*frame*/) {}
};

} // namespace gpuscope::tui
