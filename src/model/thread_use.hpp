#pragma once

#include <optional>
#include <string>

namespace gpuscope {

/// What /proc showed of one thread over some seconds. It takes no permission to read the process's memory.
struct ThreadUse {
    int pid = 0;
    int tid = 0;
    std::string name;
    double cpu_percent = 0;
    char state = 'R';       ///< the kernel's letter for the state that it was mostly in
    double state_share = 0; ///< of the looks at it, from 0 to 1
    std::string waits_in;   ///< the kernel function in which it mostly waited; empty if it did not, or that is hidden
    std::optional<int> rank;
};

} // namespace gpuscope
