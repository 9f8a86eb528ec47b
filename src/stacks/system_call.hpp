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

enum class CallKind : std::uint8_t {
    other,
    futex,
    sleep,
    descriptor,
    poll,
    select,
    epoll,
    child,
    file,
    file_lock,
    memory
};

/// The system call that a thread is in.
struct SystemCall {
    using Arguments = std::array<std::uint64_t, 6>;

    /// From the text of /proc/PID/task/TID/syscall, which is empty if it is unknown.
    explicit SystemCall(std::string_view text);

    /// The first few of those that it waits for.
    [[nodiscard]] std::vector<int> descriptors(const Caller& caller) const;
    /// Whether it waits for a lock that other processes can use too, as multiprocessing's are.
    [[nodiscard]] bool is_on_shared_lock() const;

    long number = -1;
    Arguments arguments{};
    CallKind kind = CallKind::other;
};

} // namespace gpuscope::stacks
