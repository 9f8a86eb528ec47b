#pragma once

#include "gpu/backend.hpp"

namespace gpuscope::nvml {

/// Loads and initialises NVML.
gpu::Driver load_driver();

inline constexpr gpu::Backend backend{
    .helper_role = "gpuscope-nvml",
    .vendor = "NVIDIA",
    .hang_remedy = "If it is only slow to start, raise --timeout or turn persistence mode on. If it hangs, look for "
                   "Xid lines in `dmesg`: the machine may need a reboot.",
    .crash_remedy = "If that happens again, check whether `nvidia-smi` works, and reinstall the driver if it does not.",
    .load = load_driver};

} // namespace gpuscope::nvml
