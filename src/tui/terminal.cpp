#include "tui/terminal.hpp"

#include <cstdlib>

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.hpp"
#include "platform/clock.hpp"
#include "platform/environment.hpp"
#include "platform/file.hpp"
#include "platform/signals.hpp"
#include "tui/crash_guard.hpp"
#include "tui/curses.hpp"
#include "tui/input.hpp"
#include "tui/painter.hpp"

namespace gpuscope::tui {
namespace {

/// Long enough for the rest of an arrow key's sequence, short enough for Esc to feel instant.
constexpr int escape_delay_ms = 25;
constexpr Duration repaint_period = 30s;
constexpr int largest_side = 2000;
constexpr std::string_view mouse_on = "\033[?1000h\033[?1006h";
constexpr std::string_view mouse_off = "\033[?1006l\033[?1000l";

std::string capability(const char* name) {
    const char* const value = tigetstr(name);
    return value == nullptr ? "" : value;
}

bool has_mouse(const Terminal::Options& options) {
    return options.mouse && !capability("kmous").empty();
}

SCREEN* open_screen() {
    // Our ncurses names its folders differently from the system's, so it reads the descriptions that we ship.
    const std::string shipped = install_prefix() + "/share/gpuscope/terminfo";
    const auto own = environment_variable("TERMINFO_DIRS");
    setenv("TERMINFO_DIRS", (own ? *own + ":" + shipped : shipped).c_str(), 1);
    // Shells export a size that is wrong after the first resize.
    unsetenv("LINES");
    unsetenv("COLUMNS");
    SCREEN* const screen = newterm(nullptr, stdout, stdin);
    return screen != nullptr ? screen : newterm("xterm-256color", stdout, stdin);
}

} // namespace

Result<std::unique_ptr<Terminal>> Terminal::open(const Options& options) {
    termios modes{};
    tcgetattr(STDIN_FILENO, &modes);
    SCREEN* const screen = open_screen();
    if (screen == nullptr) {
        return fail(
            formatted("No description of the terminal was found in {}/share/gpuscope/terminfo.", install_prefix()),
            "Keep gpuscope's bin, lib and share folders together, or use `gpuscope snapshot`.");
    }
    restore_terminal_on_crash(modes, std::string(has_mouse(options) ? mouse_off : "") + capability("sgr0") +
                                         capability("rmkx") + capability("cnorm") + capability("rmcup"));
    return std::make_unique<Terminal>(screen, options);
}

Terminal::Terminal(screen* handle, const Options& options) : screen_(handle), mouse_(has_mouse(options)) {
    cbreak();
    noecho();
    nonl();
    keypad(stdscr, true);
    wtimeout(stdscr, 0);
    set_escdelay(escape_delay_ms);
    curs_set(0);
    // The painter writes no line ends, so the kernel need not look at each byte for them.
    if (termios modes{}; tcgetattr(STDOUT_FILENO, &modes) == 0) {
        modes.c_oflag &= ~tcflag_t{OPOST};
        tcsetattr(STDOUT_FILENO, TCSANOW, &modes);
        def_prog_mode();
    }

    define_extra_keys();
    colours_ = options.colour ? std::max(tigetnum("colors"), 0) : 0;
    adopt_new_size();
    // Only terminals of xterm's family have this many colours, and they ignore a question that they do not know.
    if (options.ask_background && colours_ >= 256) {
        write_all(STDOUT_FILENO, "\033]11;?\033\\");
    }
}

void Terminal::give_back() const {
    write_all(STDOUT_FILENO, mouse_ ? mouse_off : "");
    endwin();
}

Terminal::~Terminal() {
    give_back();
    delscreen(screen_);
    stop_restoring_terminal_on_crash();
}

void Terminal::adopt_new_size() {
    winsize size{};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 && size.ws_col > 0) {
        resize_term(std::min<int>(size.ws_row, largest_side), std::min<int>(size.ws_col, largest_side));
    }
    size_ = {getmaxx(stdscr), getmaxy(stdscr)};
    // ncurses clears the screen, and from then on believes it blank and leaves it alone.
    clearok(curscr, true);
    wrefresh(stdscr);
    write_all(STDOUT_FILENO, mouse_ ? mouse_on : "");
    shown_ = Grid(size_);
    repainted_at_ = now();
}

void Terminal::suspend() {
    give_back();
    take_default_action(SIGTSTP);
    adopt_new_size();
}

void Terminal::present(Grid grid, bool light) {
    if (std::exchange(light_, light) != light) {
        adopt_new_size();
    }
    // Another program may have written to the terminal, so now and then every cell is taken for unknown.
    if (now() - repainted_at_ >= repaint_period) {
        repainted_at_ = now();
        shown_.fill({0, 0, size_.width, size_.height}, U'\x01', {});
    }
    if (grid.size() == size_) {
        write_all(STDOUT_FILENO, paint(shown_, grid, colours_, light));
        shown_ = std::move(grid);
    }
}

} // namespace gpuscope::tui
