#pragma once

#include "host/placement.hpp"
#include "model/process.hpp"
#include "platform/host_root.hpp"

namespace gpuscope {

/// From the process's cgroup and `environment`, the command lines of the runtimes above it, and our own pod if it is in
/// that. It can block.
Placement read_placement(const HostRoot& root, const ProcessIdentity& process, std::string_view environment);

/// The name of a process's container within its pod, from its mounts, which anyone may read. Empty if it has none.
std::string container_name_in_pod(const HostRoot& root, int pid);

} // namespace gpuscope
