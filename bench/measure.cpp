#include "measure.hpp"

#include <algorithm>
#include <csignal>
#include <deque>
#include <thread>

#include "base/text.hpp"
#include "child.hpp"
#include "client.hpp"
#include "platform/clock.hpp"
#include "platform/poll_set.hpp"
#include "process_tree.hpp"

namespace gpuscope::bench {
namespace {

constexpr int window_count = 5;
constexpr int key_count = 20;

struct Running {
    explicit Running(const Tool& tool)
        : child({.command = tool.command,
                 .environment = {{"TERM", "xterm-256color"}, {"LC_ALL", "C.UTF-8"}, {"NO_COLOR", std::nullopt}},
                 .terminal = true}),
          cost{tool.name} {}

    Child child;
    MonitorCost cost;
    std::optional<Client> events;
    std::size_t bytes = 0;
    double cpu_before = 0;
    bool quit = false;
};

void open_events(Running& server) {
    const auto served = Served::parse(server.child.read_until("Ctrl-C", 30s).value_or(""));
    if (served) {
        server.events.emplace(served->port).get("/api/events?token=" + served->token);
    }
    server.quit = !served;
}

/// Plays the terminals' part for a while, and the page's.
void read_all(std::deque<Running>& monitors, Duration duration) {
    for (const Instant end = now() + duration; now() < end;) {
        PollSet poll;
        for (const Running& monitor : monitors) {
            poll.watch(monitor.quit ? -1 : monitor.child.fd());
            poll.watch(monitor.quit || !monitor.events ? -1 : monitor.events->fd());
        }
        poll.wake_by(end);
        poll.wait();
        for (Running& monitor : monitors) {
            monitor.quit = monitor.quit || poll.hung_up(monitor.child.fd());
            monitor.bytes += poll.ready(monitor.child.fd()) ? monitor.child.read(0s).size() : 0;
            if (monitor.events && poll.ready(monitor.events->fd())) {
                monitor.bytes += monitor.events->read(0s).size();
                monitor.quit = monitor.quit || monitor.events->closed();
            }
        }
    }
}

/// Opens and closes the help, which redraws the whole screen.
Result<Spread> measure_keys(const Child& monitor) {
    std::vector<double> milliseconds;
    for (int i = 0; i < key_count; ++i) {
        for (const Instant pause_end = now() + 70ms; now() < pause_end;) {
            std::ignore = monitor.read(pause_end - now());
        }
        const Instant start = now();
        monitor.type("?");
        if (!monitor.read_until(i % 2 == 0 ? "Everywhere" : "Activity", 5s)) {
            return fail("gpuscope shows no GPU, or did not answer a key.", "Run `gpuscope doctor`.");
        }
        milliseconds.push_back(to_seconds(now() - start) * 1000);
    }
    return spread_of(milliseconds);
}

/// To the monitor, a stopped helper is a driver call that never returns.
Result<Spread> measure_keys_while_hung(const Child& monitor) {
    for (const int pid : process_tree(monitor.pid())) {
        kill(pid, pid == monitor.pid() ? 0 : SIGSTOP);
    }
    if (!monitor.read_until("answered", 10s)) {
        return fail("gpuscope did not notice that its driver had stopped answering.", "");
    }
    return measure_keys(monitor);
}

} // namespace

Spread spread_of(std::vector<double> values) {
    std::ranges::sort(values);
    return {values.at(values.size() / 2), values.front(), values.back()};
}

Result<MonitorResults> measure_monitors(const std::vector<Tool>& tools, Duration warm_up, Duration duration) {
    std::deque<Running> monitors;
    for (const Tool& tool : tools) {
        monitors.emplace_back(tool);
        if (tool.serves) {
            open_events(monitors.back());
        }
        read_all(monitors, 1230ms); // Apart, so that their ticks do not meet in the driver.
    }
    read_all(monitors, warm_up);
    for (Running& monitor : monitors) {
        monitor.bytes = 0;
    }
    for (int window = 0; window < window_count; ++window) {
        for (Running& monitor : monitors) {
            monitor.cpu_before = cpu_seconds(monitor.child.pid());
        }
        const Instant start = now();
        read_all(monitors, duration / window_count);
        for (Running& monitor : monitors) {
            const double used = cpu_seconds(monitor.child.pid()) - monitor.cpu_before;
            monitor.cost.cpu_percent.push_back(100 * used / to_seconds(now() - start));
        }
    }
    if (monitors.front().quit) {
        return fail("gpuscope quit.", "Run it alone to see why.");
    }
    MonitorResults results;
    for (Running& monitor : monitors) {
        monitor.cost.bytes_per_second = static_cast<double>(monitor.bytes) / to_seconds(duration);
        monitor.cost.rss_mib = memory_mib(monitor.child.pid(), "Rss:");
        if (!monitor.quit) {
            results.costs.push_back(monitor.cost);
        }
    }
    while (monitors.size() > 1) {
        monitors.pop_back();
    }
    const Child& ours = monitors.front().child;
    results.pss_mib = memory_mib(ours.pid(), "Pss:");
    return measure_keys(ours)
        .and_then([&](Spread keys) {
            results.key_ms = keys;
            return measure_keys_while_hung(ours);
        })
        .map([&](Spread keys) {
            results.key_ms_while_hung = keys;
            return results;
        });
}

std::vector<std::optional<Spread>> measure_snapshots(const std::vector<Tool>& tools, int runs) {
    std::vector<std::vector<double>> milliseconds(tools.size());
    for (int run = 0; run < runs; ++run) {
        for (std::size_t i = 0; i < tools.size(); ++i) {
            std::this_thread::sleep_for(20ms); // The driver may still be cleaning up after the last one.
            const Instant start = now();
            const auto ending = Child({.command = tools[i].command}).finish(30s);
            if (ending && ending->status == 0) {
                milliseconds[i].push_back(to_seconds(now() - start) * 1000);
            }
        }
    }
    std::vector<std::optional<Spread>> spreads;
    spreads.reserve(tools.size());
    for (const std::vector<double>& times : milliseconds) {
        spreads.push_back(std::ssize(times) == runs ? std::optional(spread_of(times)) : std::nullopt);
    }
    return spreads;
}

} // namespace gpuscope::bench
