#pragma once

#include "model/stacks.hpp"
#include "platform/host_root.hpp"

namespace gpuscope::stacks {

struct KnownChild {
    int pid = 0;
    std::string name;
};

/// What tells whether a wait may be for a child that has died.
struct ChildClues {
    bool is_shared = false;           ///< A fork has the pipe or the lock too.
    bool is_deserted = false;         ///< It is a pipe that no other process has any more.
    bool in_multiprocessing = false;  ///< The thread is in that module of Python's.
    bool in_pool = false;             ///< It is in multiprocessing.Pool, which replaces a worker that dies.
    std::optional<KnownChild> reaped; ///< the last child that has gone
};

/// Those that one thread has started.
std::vector<int> children_of_thread(const HostRoot& root, int pid, int tid);

/// The child whose death would explain the thread's wait. Its PID is 0 if it was replaced before we could see it.
std::optional<KnownChild> dead_child(const HostRoot& root, const SampledThread& thread, const ChildClues& clues);

} // namespace gpuscope::stacks
