#pragma once

#include <vector>

#include "tui/action.hpp"
#include "tui/grid.hpp"
#include "tui/state.hpp"

namespace gpuscope::tui {

/// One drawn screen, and what the drawing found out on the way.
struct Frame {
    struct Target {
        Rect area;
        Action action;
    };

    Grid grid;
    std::vector<Target> targets;    ///< later ones lie on top
    Scroll scroll;                  ///< the state's, brought into range
    std::vector<Rect> free_borders; ///< what the panels have left of their bottom borders, the lowest last
    bool shows_properties = false;

    void on_click(Rect area, Action action) { targets.push_back({area, action}); }
    void leave_border(Rect free) {
        if (free.height > 0) {
            free_borders.push_back(free);
        }
    }

    [[nodiscard]] Action action_at(int x, int y) const {
        Action action;
        for (const Target& target : targets) {
            action = target.area.contains(x, y) ? target.action : action;
        }
        return action;
    }

    /// The action that focuses the panel at this place.
    [[nodiscard]] Action focus_at(int x, int y) const {
        const auto found = std::ranges::find_if(targets, [&](const Target& target) {
            return target.action.verb == Verb::focus && target.area.contains(x, y);
        });
        return found == targets.end() ? Action() : found->action;
    }
};

} // namespace gpuscope::tui
