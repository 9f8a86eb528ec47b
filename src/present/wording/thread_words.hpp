#pragma once

#include "model/thread_use.hpp"

namespace gpuscope::wording {

/// "running", "waiting", "blocked" or "stopped".
std::string_view state_word(const ThreadUse& thread);
/// What the kernel function that it waits in means, such as "a timer". Empty if that is unknown.
std::string_view waits_for(const ThreadUse& thread);

} // namespace gpuscope::wording
