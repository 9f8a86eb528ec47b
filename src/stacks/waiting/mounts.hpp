#pragma once

#include "platform/host_root.hpp"

namespace gpuscope::stacks {

/// Where a path of a process is mounted, and from what: "/data (nfs4, files:/export)". It goes by the text of the path
/// alone. Empty if it is unknown.
std::string mount_of(const HostRoot& root, int pid, std::string_view path);

} // namespace gpuscope::stacks
