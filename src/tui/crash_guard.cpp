#include "tui/crash_guard.hpp"

#include <array>
#include <csignal>

#include <unistd.h>

namespace gpuscope::tui {
namespace {

constexpr std::array crashes{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};

/// Prepared beforehand: a signal handler can neither allocate nor call ncurses.
struct SavedTerminal {
    termios modes;
    std::array<char, 256> reset;
    std::size_t reset_size;
};

constinit SavedTerminal rescue{};

void on_crash(int signal) {
    tcsetattr(STDIN_FILENO, TCSANOW, &rescue.modes);
    [[maybe_unused]] const ssize_t written = write(STDOUT_FILENO, rescue.reset.data(), rescue.reset_size);
    raise(signal);
}

void handle_crashes_with(void (*handler)(int)) {
    struct sigaction action{};
    action.sa_handler = handler;
    action.sa_flags = static_cast<int>(SA_RESETHAND);
    for (const int signal : crashes) {
        sigaction(signal, &action, nullptr);
    }
}

} // namespace

void restore_terminal_on_crash(const termios& modes, std::string_view reset) {
    rescue.modes = modes;
    rescue.reset_size = reset.copy(rescue.reset.data(), rescue.reset.size());
    handle_crashes_with(on_crash);
}

void stop_restoring_terminal_on_crash() {
    handle_crashes_with(SIG_DFL);
}

} // namespace gpuscope::tui
