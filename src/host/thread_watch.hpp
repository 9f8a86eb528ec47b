#pragma once

#include <atomic>
#include <vector>

#include "model/thread_use.hpp"
#include "platform/host_root.hpp"

namespace gpuscope {

/// Looks at the threads of these processes and their present descendants, again and again, until `stop` is set. Gives
/// the main threads and those that were busy or blocked on a device: the blocked and the busiest first.
std::vector<ThreadUse> watch_threads(const HostRoot& root, std::vector<int> pids, const std::atomic<bool>& stop);

} // namespace gpuscope
