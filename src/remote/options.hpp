#pragma once

#include <string>
#include <vector>

#include "base/time.hpp"

namespace gpuscope::remote {

/// Which hosts to read, and how.
struct Options {
    std::vector<std::string> hosts; ///< from `add_hosts`
    Duration interval = 1s;
    Duration timeout = 10s; ///< for a host's first sample
    bool once = false;      ///< Each host sends one sample, and ends.
    bool counters = false;  ///< in that one sample
    bool gpm = true;
    bool wake = false;
};

} // namespace gpuscope::remote
