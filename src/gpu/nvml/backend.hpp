#pragma once

#include "gpu/backend.hpp"
#include "host/host_facts.hpp"

namespace gpuscope::nvml {

/// Everywhere but on a Jetson. Under WSL and in sandboxes, only trying the library shows whether there is a GPU.
bool is_present(const HostRoot& root);
/// Loads and initialises NVML.
gpu::Driver load_driver();

inline constexpr gpu::Backend backend{
    .helper_role = "gpuscope-nvml",
    .vendor = Vendor::nvidia,
    .hang_remedy = "If it is only slow to start, raise --timeout or turn persistence mode on. If it hangs, look for "
                   "Xid lines in `dmesg`: the machine may need a reboot.",
    .crash_remedy = "If that happens again, check whether `nvidia-smi` works, and reinstall the driver if it does not.",
    .is_present = is_present,
    .load = load_driver,
    .woken_by_loading = driven_gpus};

} // namespace gpuscope::nvml
