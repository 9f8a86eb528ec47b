#pragma once

#include "stacks/memory.hpp"
#include "stacks/system_call.hpp"
#include "stacks/waiting/dead_children.hpp"
#include "stacks/waiting/open_files.hpp"

namespace gpuscope::stacks {

/// A thread that is off the CPU, and has stood in one place for some time.
struct Sleeper {
    const SampledThread& thread;
    const python::Stack& stack; ///< empty if it is unknown
    char state = 'S';           ///< the letter in its stat file
    std::optional<Instant> fell_asleep;
    bool polls = false; ///< It wakes now and then, and comes back to the same place.
    std::optional<KnownChild> reaped;
};

/// What it waits on. The times, the thread and the stack are not set. It costs up to milliseconds, and can block.
Wait find_wait(const Access& access, OpenFileIndex& index, const Sleeper& sleeper);

} // namespace gpuscope::stacks
