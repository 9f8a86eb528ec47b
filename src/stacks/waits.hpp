#pragma once

#include "model/stacks.hpp"
#include "platform/host_root.hpp"
#include "stacks/python/interpreter.hpp"

namespace gpuscope::stacks {

/// What it takes to make sense of a process's system calls.
struct Caller {
    const HostRoot& root;
    int pid = 0;
    python::ReadMemory read;
    std::function<bool(std::uint64_t address)> is_gil;
};

/// What a thread that is off the CPU waits for. `call` is the text of its /proc/PID/task/TID/syscall, and empty if that
/// is unknown. `state` is the letter in its stat file.
ThreadState wait_of(const Caller& caller, std::string_view call, char state);

} // namespace gpuscope::stacks
