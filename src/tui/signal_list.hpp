#pragma once

#include <array>
#include <csignal>
#include <string_view>

namespace gpuscope::tui {

struct SignalChoice {
    int number;
    std::string_view name;
    std::string_view effect;
};

inline constexpr auto signal_choices = std::to_array<SignalChoice>({
    {SIGTERM, "SIGTERM", "ask it to end"},
    {SIGINT, "SIGINT", "interrupt it, like Ctrl-C"},
    {SIGKILL, "SIGKILL", "end it at once"},
    {SIGHUP, "SIGHUP", "hang up"},
    {SIGSTOP, "SIGSTOP", "freeze it; it keeps its memory"},
    {SIGCONT, "SIGCONT", "resume it"},
    {SIGUSR1, "SIGUSR1", "defined by the program"},
    {SIGUSR2, "SIGUSR2", "defined by the program"},
});

} // namespace gpuscope::tui
