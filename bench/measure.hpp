#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/failure.hpp"
#include "base/time.hpp"

namespace gpuscope::bench {

struct Tool {
    std::string name;
    std::vector<std::string> command;
    bool serves = false; ///< It prints a URL, and is measured with an event stream open, as a page has.
};

struct Spread {
    double median = 0;
    double least = 0;
    double most = 0;
};

Spread spread_of(std::vector<double> values);

struct MonitorCost {
    std::string name;
    std::vector<double> cpu_percent; ///< of one core, in each window
    double bytes_per_second = 0;     ///< to its terminal, or on its event stream
    double rss_mib = 0;
};

struct MonitorResults {
    std::vector<MonitorCost> costs; ///< in the order given, without peers that quit
    double pss_mib = 0;             ///< gpuscope's, once no peer shares the driver's library with it
    Spread key_ms;
    Spread key_ms_while_hung;
};

/// Runs all at once, each in a terminal of its own, so that all see the same load. The first is gpuscope.
Result<MonitorResults> measure_monitors(const std::vector<Tool>& tools, Duration warm_up, Duration duration);

/// Milliseconds from start to exit, taking turns. None for a tool that failed.
std::vector<std::optional<Spread>> measure_snapshots(const std::vector<Tool>& tools, int runs);

} // namespace gpuscope::bench
