#pragma once

#include <memory>

#include "base/failure.hpp"
#include "base/time.hpp"
#include "tui/grid.hpp"

struct screen; // ncurses's SCREEN

namespace gpuscope::tui {

/// The terminal on standard input and output. ncurses sets its modes and parses its input. It is given back as it was
/// found on every way out: destruction, suspension and a crash. There can be one at a time.
class Terminal {
public:
    struct Options {
        bool colour = true;
        bool mouse = true;
        bool ask_background = true; ///< the answer comes later, as input
    };

    static Result<std::unique_ptr<Terminal>> open(const Options& options);

    Terminal(screen* handle, const Options& options);
    Terminal(const Terminal&) = delete;
    Terminal& operator=(const Terminal&) = delete;
    ~Terminal();

    [[nodiscard]] Size size() const { return size_; }
    /// Writes what differs from the last grid.
    void present(Grid grid, bool light);

    /// Clears the screen too.
    void adopt_new_size();
    /// Stops the process, as Ctrl-Z does, and returns when it is continued.
    void suspend();

private:
    void give_back() const;

    screen* screen_;
    bool mouse_;
    int colours_ = 0;
    bool light_ = false;
    Size size_;
    Grid shown_;
    Instant repainted_at_;
};

} // namespace gpuscope::tui
