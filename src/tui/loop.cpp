#include "tui/loop.hpp"

#include <algorithm>

#include <unistd.h>

#include "platform/environment.hpp"
#include "platform/helper.hpp"
#include "tui/keys.hpp"
#include "tui/layout.hpp"
#include "tui/palette.hpp"
#include "tui/terminal.hpp"

namespace gpuscope::tui {
namespace {

bool starts_light(Theme theme) {
    return theme == Theme::automatic ? is_light_colorfgbg(environment_variable("COLORFGBG").value_or(""))
                                     : theme == Theme::light;
}

/// Nothing in it waits for the driver or for /proc, so keys are always answered.
class Loop {
public:
    Loop(Feed& feed, State state, Terminal& terminal, const SignalQueue& signals)
        : feed_(feed), state_(std::move(state)), terminal_(terminal), signals_(signals) {}

    Result<int> run() {
        while (!quit_) {
            if (std::exchange(redraw_, false)) {
                draw();
            }
            PollSet poll;
            poll.watch(STDIN_FILENO);
            poll.watch(signals_.fd());
            feed_.watch(poll);
            poll.wait();
            if (const int signal = poll.ready(signals_.fd()) ? take_signals() : 0) {
                return signal;
            }
            if (poll.hung_up(STDIN_FILENO)) {
                return 0; // The terminal has gone, with or without a SIGHUP.
            }
            // Keys first: they refer to what is on the screen.
            if (poll.ready(STDIN_FILENO)) {
                take_input();
            }
            const Result<bool> changed = feed_.advance(poll, state_);
            RETURN_IF_FAILED(changed);
            redraw_ = redraw_ || *changed;
        }
        return 0;
    }

private:
    void draw() {
        frame_ = feed_.draw(terminal_.size(), state_);
        state_.scroll = frame_.scroll;
        terminal_.present(std::exchange(frame_.grid, Grid()), state_.light);
    }

    int take_signals() {
        while (const auto signal = signals_.take()) {
            redraw_ = true;
            if (signal == SIGTSTP) {
                terminal_.suspend();
            } else if (signal == SIGWINCH || signal == SIGCONT) {
                terminal_.adopt_new_size();
            } else {
                return *signal;
            }
        }
        return 0;
    }

    void take_input() {
        while (const auto input = quit_ ? std::nullopt : next_input()) {
            if (input->key == Key::light_background || input->key == Key::dark_background) {
                state_.light = input->key == Key::light_background;
                redraw_ = true;
                continue;
            }
            if (input->key == Key::repaint) {
                terminal_.adopt_new_size();
            }
            const bool is_wheel = input->key == Key::wheel_up || input->key == Key::wheel_down;
            if (redraw_ && (is_wheel || input->key == Key::click)) {
                draw(); // The targets must be those of the screen that the earlier input made.
            }
            if (is_wheel && state_.menu == Menu::none) {
                act(frame_.focus_at(input->x, input->y));
            }
            act(input->key == Key::click ? frame_.action_at(input->x, input->y)
                                         : action_for(*input, state_, std::max(terminal_.size().height - 6, 1)));
        }
    }

    void act(Action action) {
        redraw_ = true;
        quit_ = feed_.act(action, state_) == Effect::quit;
    }

    Feed& feed_;
    State state_;
    Terminal& terminal_;
    const SignalQueue& signals_;
    Frame frame_;
    bool redraw_ = true;
    bool quit_ = false;
};

} // namespace

SignalQueue loop_signals() {
    return SignalQueue{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGCONT, SIGWINCH};
}

Result<int> run_loop(Feed& feed, State state, const Appearance& appearance, const SignalQueue& signals) {
    const auto terminal = Terminal::open({.colour = colour_allowed(),
                                          .mouse = appearance.mouse,
                                          .ask_background = appearance.theme == Theme::automatic});
    RETURN_IF_FAILED(terminal);
    state.light = starts_light(appearance.theme);
    state.focus = first_focus((*terminal)->size(), state);
    return Loop(feed, std::move(state), **terminal, signals).run();
}

void pass_on(int signal) {
    if (signal != 0 && signal != SIGINT) {
        finish_helpers();
        take_default_action(signal);
    }
}

} // namespace gpuscope::tui
