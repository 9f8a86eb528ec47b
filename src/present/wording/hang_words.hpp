#pragma once

#include <string>

#include "diagnosis/hangs/hang.hpp"

namespace gpuscope::wording {

/// "7 ranks wait in all_reduce at train.py:88; rank 3 is at data.py:52, waiting for a lock on cache.lock, ..."
std::string hang_text(const Hang& hang);
/// One fix, for what the odd one waits on.
std::string hang_remedy(const Hang& hang);

} // namespace gpuscope::wording
