#pragma once

#include <vector>

#include "base/time.hpp"
#include "platform/host_root.hpp"

namespace gpuscope {

struct SamplerOptions {
    Duration interval = 1s;
    /// How long the driver may take to start. Without persistence mode that is a second or two for each GPU.
    Duration start_timeout = 10s;
    bool gpm = true;
    /// Read a GPU that is asleep, which wakes it.
    bool wake = false;
    /// Unless it is empty, the others are listed but never read.
    std::vector<int> only_gpus;
    HostRoot root = HostRoot::from_environment();
};

} // namespace gpuscope
