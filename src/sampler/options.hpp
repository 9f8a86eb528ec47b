#pragma once

#include <vector>

#include "base/time.hpp"
#include "model/vendor.hpp"
#include "platform/host_root.hpp"

namespace gpuscope {

struct SamplerOptions {
    Duration interval = 1s;
    /// How long the driver may take to start. Without persistence mode that is a second or two for each GPU.
    Duration start_timeout = 10s;
    bool gpm = true;
    /// Whose GPUs are read at all.
    Vendors vendors = Vendors::parse(environment_variable("GPUSCOPE_VENDORS").value_or(""));
    /// Read the other vendors' only if NVIDIA's driver shows no GPU.
    bool prefers_nvidia = false;
    /// Whose GPUs are read even if they are asleep, which wakes them.
    Vendors wake;
    /// Unless it is empty, the others are listed but never read.
    std::vector<int> only_gpus;
    HostRoot root = HostRoot::from_environment();
};

} // namespace gpuscope
