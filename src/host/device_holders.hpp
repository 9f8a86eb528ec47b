#pragma once

#include <string>
#include <vector>

#include "model/process.hpp"
#include "platform/host_root.hpp"

namespace gpuscope {

/// The GPU device nodes that a process has open, sorted. Empty for other users' processes too.
std::vector<std::string> open_device_nodes(const HostRoot& root, int pid);

/// Every visible process that has one open, gpuscope's helpers apart. It reads all of /proc, so it is slow.
std::vector<DeviceHolder> find_device_holders(const HostRoot& root);

} // namespace gpuscope
