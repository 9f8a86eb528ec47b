#pragma once

#include <span>

#include "platform/host_root.hpp"

namespace gpuscope::record {

/// The recordings that `gpuscope run` is making of these processes or their descendants, as paths that we can open.
/// Those of other users are left out. It looks at files, so it can block.
std::vector<std::string> growing_files(const HostRoot& root, std::span<const int> pids);

} // namespace gpuscope::record
