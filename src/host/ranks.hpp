#pragma once

#include <map>

#include "host/identity.hpp"

namespace gpuscope {

/// Sets the ranks of these processes, which are given by PID. A process's variables alone do not tell its rank, since
/// they are inherited: a launcher may have them from an outer one, and a worker has its parent's.
void settle_ranks(const std::map<int, IdentityReader*>& processes);

} // namespace gpuscope
