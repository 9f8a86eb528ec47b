#pragma once

#include <string>
#include <vector>

#include "model/host_facts.hpp"
#include "platform/host_root.hpp"

namespace gpuscope {

/// Reads nothing that wakes a sleeping GPU.
HostFacts read_host_facts(const HostRoot& root);

/// The GPUs that NVIDIA's driver is bound to, in the order of the bus, which is NVML's.
std::vector<PciGpu> driven_gpus(const HostRoot& root);
/// Whether the machine has an NVIDIA GPU that NVIDIA's driver ought to show.
bool expects_nvml(const HostRoot& root);
bool is_asleep(const HostRoot& root, const std::string& pci_address);

/// Whether a PID that the driver gives may mean another process here than it does to the driver.
bool driver_pids_may_be_foreign(const HostRoot& root);

} // namespace gpuscope
