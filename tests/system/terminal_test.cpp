#include "base/text.hpp"
#include "product.hpp"
#include "support/samples.hpp"
#include <csignal>
#include <termios.h>

namespace gpuscope::test {
namespace {

constexpr std::string_view leave_screen = "\033[?1049l";

class Terminal : public Product {
protected:
    /// Returns what it wrote up to the end of its first screen.
    std::string start(const Words& arguments = {}) {
        monitor.emplace(launch(arguments, true));
        return until("history");
    }

    /// The footer is written last, so a word that only the first GPU brings is awaited too.
    std::string until(std::string_view last) {
        std::string seen;
        EXPECT_TRUE(
            eventually([&] { return contains(seen += monitor.value().read(20ms), "H200") && contains(seen, last); }));
        return seen;
    }

    bool echoes() {
        termios modes{};
        tcgetattr(monitor.value().fd(), &modes);
        return (modes.c_lflag & (ECHO | ICANON)) == (ECHO | ICANON);
    }

    bool is_restored() {
        termios modes{};
        tcgetattr(monitor.value().fd(), &modes);
        return echoes() && (modes.c_oflag & OPOST) != 0;
    }

    std::optional<Child> monitor;
};

bool is_gone(int pid) {
    const std::string stat = read_value(HostRoot().process(pid, "stat"));
    return stat.empty() || contains(stat, ") Z");
}

TEST_F(Terminal, T3_IsRestoredOnEveryWayOut) {
    for (const int signal : {0, SIGINT, SIGTERM, SIGHUP, SIGSEGV, SIGABRT}) {
        start();
        EXPECT_FALSE(echoes());
        const int helper = bench::process_tree(monitor->pid()).at(1);
        if (signal == 0) {
            monitor->type("q");
        } else {
            kill(monitor->pid(), signal);
        }
        EXPECT_THAT(monitor->read_until(leave_screen, 30s), testing::Optional(HasSubstr("1000l"))) << signal;
        EXPECT_TRUE(eventually([&] { return is_restored(); })) << signal;
        EXPECT_EQ(monitor->finish(30s).value().status, signal == 0 || signal == SIGINT ? 0 : 128 + signal);
        EXPECT_TRUE(eventually([&] { return is_gone(helper); })) << signal;
    }
}

TEST_F(Terminal, T3_ItExitsWhenTheTerminalGoesWithoutASignal) {
    bench::Launch options = launch({"--interval", "1h"}, true);
    options.controlling = false;
    monitor.emplace(options);
    until("history");
    monitor->hang_up();
    EXPECT_EQ(monitor->finish(30s).value().status, 0);
}

TEST_F(Terminal, D2_KeysAndExitWorkWhileTheDriverHangsAtStart) {
    play(R"({"gpus": [{}], "faults": {"nvmlInit": "hang"}})");
    monitor.emplace(launch({"--timeout", "10min"}, true));
    ASSERT_TRUE(monitor->read_until("Waiting", 30s));
    monitor->type("?");
    EXPECT_TRUE(monitor->read_until("Everywhere", 30s));
    monitor->type("q");
    EXPECT_EQ(monitor->finish(30s).value().status, 0);
}

TEST_F(Terminal, T2_LangCIsAsciiAndNoColorHasNoColour) {
    const auto colour = testing::ContainsRegex("\033\\[([0-9]+;)*[34][0-8](;[0-9]+)*m");
    const auto is_ascii = [](const std::string& bytes) {
        return std::ranges::all_of(bytes, [](char c) { return static_cast<unsigned char>(c) < 0x80; });
    };
    const std::string usual = start();
    EXPECT_THAT(usual, colour);
    EXPECT_FALSE(is_ascii(usual));
    environment["LC_ALL"] = "C";
    environment["NO_COLOR"] = "1";
    const std::string plain = start();
    EXPECT_THAT(plain, Not(colour));
    EXPECT_TRUE(is_ascii(plain));
}

TEST_F(Terminal, T2_ATerminalWithoutASizeIsTakenFor80By24) {
    bench::Launch options = launch({}, true);
    options.columns = options.rows = 0;
    monitor.emplace(options);
    EXPECT_THAT(until("history"), HasSubstr("\033[24;2H"));
}

TEST_F(Terminal, ALightBackgroundGetsDarkerColours) {
    EXPECT_THAT(start(), AllOf(HasSubstr("\033]11;?"), HasSubstr("38;5;75m")));
    monitor->type("\033]11;rgb:ffff/ffff/ffff\033\\");
    EXPECT_THAT(until("38;5;25m"), Not(HasSubstr("Filter")));
}

TEST_F(Monitor, T3_CtrlZGivesTheShellItsTerminalBack) {
    tmux({"new-session", "-d", "-x", "80", "-y", "24", "bash", "--norc"});
    press({"'" + program + "'", "Enter"});
    ASSERT_TRUE(shows("H200"));
    press({"C-z"});
    ASSERT_TRUE(shows("Stopped"));
    press({"echo typed$((1 + 1))", "Enter"});
    EXPECT_TRUE(shows("echo typed.*typed2"));
    press({"fg", "Enter"});
    EXPECT_TRUE(shows("H200"));
    press({"F6"});
    EXPECT_TRUE(shows("Sort by"));
}

} // namespace
} // namespace gpuscope::test
