#include "stacks/waits.hpp"

#include <algorithm>

#include <sys/xattr.h>

#include "base/lists.hpp"
#include "base/text.hpp"

namespace gpuscope::stacks {
namespace {

ThreadState wait_on(const Caller& caller, int fd) {
    const std::string link = caller.root.process(caller.pid, formatted("fd/{}", fd));
    const std::string target = read_link(link);
    if (target.starts_with("socket:")) {
        std::array<char, 32> protocol{};
        getxattr(link.c_str(), "system.sockprotoname", protocol.data(), protocol.size() - 1);
        const std::string_view name = protocol.data();
        return name.starts_with("UNIX")                         ? ThreadState::pipe
               : contains(name, "TCP") || contains(name, "UDP") ? ThreadState::network
                                                                : ThreadState::blocked;
    }
    if (target.starts_with("pipe:") || contains(target, "pidfd")) {
        return ThreadState::pipe;
    }
    return target.starts_with('/') && !target.starts_with("/dev/") ? ThreadState::storage : ThreadState::blocked;
}

/// An event loop has a pipe of its own beside its sockets, and CUDA waits on pipes beside its device.
ThreadState wait_on_any(const Caller& caller, const std::vector<int>& fds) {
    const auto states = transformed(fds, [&](int fd) { return wait_on(caller, fd); });
    if (std::ranges::count(states, ThreadState::network) > 0) {
        return ThreadState::network;
    }
    return !states.empty() && std::ranges::count(states, ThreadState::pipe) == std::ssize(states)
               ? ThreadState::pipe
               : ThreadState::blocked;
}

} // namespace

ThreadState wait_of(const Caller& caller, std::string_view text, char state) {
    if (state != 'S' && state != 'D' && state != 'I') { // It is stopped.
        return ThreadState::blocked;
    }
    const SystemCall call(text);
    switch (call.kind) {
    case CallKind::futex:
        return call.is_on_shared_lock()           ? ThreadState::pipe
               : caller.is_gil(call.arguments[0]) ? ThreadState::gil
                                                  : ThreadState::lock;
    case CallKind::sleep:
        return ThreadState::sleeping;
    case CallKind::descriptor:
        return wait_on(caller, static_cast<int>(call.arguments[0]));
    case CallKind::poll:
    case CallKind::select:
    case CallKind::epoll:
        return wait_on_any(caller, call.descriptors(caller));
    case CallKind::child:
        return ThreadState::pipe;
    case CallKind::file:
        return ThreadState::storage;
    case CallKind::memory:
        return ThreadState::blocked;
    case CallKind::file_lock:
    case CallKind::other:
        break;
    }
    return state == 'D' ? ThreadState::storage : ThreadState::blocked;
}

} // namespace gpuscope::stacks
