#pragma once

#include "stacks/system_call.hpp"

namespace gpuscope::stacks {

/// What a thread that is off the CPU waits for. `text` is that of its /proc/PID/task/TID/syscall, and empty if that is
/// unknown. `state` is the letter in its stat file.
ThreadState wait_of(const Caller& caller, std::string_view text, char state);

} // namespace gpuscope::stacks
