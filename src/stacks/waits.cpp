#include "stacks/waits.hpp"

#include <algorithm>

#include <linux/futex.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include "base/lists.hpp"
#include "base/text.hpp"

namespace gpuscope::stacks {
namespace {

enum class CallKind : std::uint8_t { other, futex, sleep, descriptor, poll, select, epoll, child, file, memory };

constexpr auto call_kinds = std::to_array<std::pair<long, CallKind>>({
    {SYS_futex, CallKind::futex},
    {SYS_nanosleep, CallKind::sleep},
    {SYS_clock_nanosleep, CallKind::sleep},
    {SYS_read, CallKind::descriptor},
    {SYS_readv, CallKind::descriptor},
    {SYS_pread64, CallKind::descriptor},
    {SYS_preadv, CallKind::descriptor},
    {SYS_write, CallKind::descriptor},
    {SYS_writev, CallKind::descriptor},
    {SYS_pwrite64, CallKind::descriptor},
    {SYS_pwritev, CallKind::descriptor},
    {SYS_sendfile, CallKind::descriptor},
    {SYS_recvfrom, CallKind::descriptor},
    {SYS_recvmsg, CallKind::descriptor},
    {SYS_recvmmsg, CallKind::descriptor},
    {SYS_sendto, CallKind::descriptor},
    {SYS_sendmsg, CallKind::descriptor},
    {SYS_connect, CallKind::descriptor},
    {SYS_accept, CallKind::descriptor},
    {SYS_accept4, CallKind::descriptor},
    {SYS_ppoll, CallKind::poll},
    {SYS_pselect6, CallKind::select},
    {SYS_epoll_pwait, CallKind::epoll},
    {SYS_wait4, CallKind::child},
    {SYS_waitid, CallKind::child},
    // A file system in user space lets these sleep in the ordinary way.
    {SYS_openat, CallKind::file},
    {SYS_newfstatat, CallKind::file},
    {SYS_statx, CallKind::file},
    {SYS_getdents64, CallKind::file},
    {SYS_fsync, CallKind::file},
    {SYS_fdatasync, CallKind::file},
    // These wait in state D, as storage does, but for a lock in the kernel or in a driver.
    {SYS_ioctl, CallKind::memory},
    {SYS_mmap, CallKind::memory},
    {SYS_munmap, CallKind::memory},
    {SYS_mremap, CallKind::memory},
    {SYS_mprotect, CallKind::memory},
    {SYS_madvise, CallKind::memory},
    {SYS_brk, CallKind::memory},
    {SYS_clone, CallKind::child},
#ifdef SYS_poll // Newer processors lack the old calls.
    {SYS_poll, CallKind::poll},
    {SYS_select, CallKind::select},
    {SYS_epoll_wait, CallKind::epoll},
    {SYS_vfork, CallKind::child},
    {SYS_stat, CallKind::file},
    {SYS_lstat, CallKind::file},
#endif
});

/// Of the descriptors that one call waits for.
constexpr std::size_t most_waited_for = 16;

using CallArguments = std::array<std::uint64_t, 3>;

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
ThreadState wait_on_any(const Caller& caller, std::vector<int> fds) {
    fds.resize(std::min(fds.size(), most_waited_for));
    const auto states = transformed(fds, [&](int fd) { return wait_on(caller, fd); });
    if (std::ranges::count(states, ThreadState::network) > 0) {
        return ThreadState::network;
    }
    return !states.empty() && std::ranges::count(states, ThreadState::pipe) == std::ssize(states)
               ? ThreadState::pipe
               : ThreadState::blocked;
}

std::vector<int> polled(const Caller& caller, const CallArguments& arguments) {
    std::vector<pollfd> entries(std::min<std::uint64_t>(arguments[1], most_waited_for));
    entries.resize(caller.read(arguments[0], std::as_writable_bytes(std::span(entries))) / sizeof(pollfd));
    return transformed(entries, [](const pollfd& entry) { return entry.fd; });
}

std::vector<int> selected(const Caller& caller, const CallArguments& arguments) {
    std::vector<int> fds;
    for (const std::uint64_t address : {arguments[1], arguments[2]}) {
        fd_set set{};
        caller.read(address, std::as_writable_bytes(std::span(&set, 1)));
        for (int fd = 0; fd < FD_SETSIZE && std::cmp_less(fd, arguments[0]); ++fd) {
            if (FD_ISSET(fd, &set)) {
                fds.push_back(fd);
            }
        }
    }
    return fds;
}

std::vector<int> watched_by_epoll(const Caller& caller, int epoll) {
    constexpr std::size_t enough_bytes = 2048;
    std::vector<int> fds;
    const auto info =
        read_file(caller.root.process(caller.pid, formatted("fdinfo/{}", epoll)), enough_bytes).value_or("");
    for (std::string_view line : split(info, '\n')) {
        if (take_word(line) == "tfd:") {
            fds.push_back(parse_number<int>(take_word(line)).value_or(-1));
        }
    }
    return fds;
}

ThreadState wait_on_futex(const Caller& caller, const CallArguments& arguments) {
    if ((arguments[1] & FUTEX_PRIVATE_FLAG) == 0) { // as in multiprocessing's locks
        return ThreadState::pipe;
    }
    return caller.is_gil(arguments[0]) ? ThreadState::gil : ThreadState::lock;
}

} // namespace

ThreadState wait_of(const Caller& caller, std::string_view call, char state) {
    constexpr int hexadecimal = 16;
    if (state != 'S' && state != 'D' && state != 'I') { // It is stopped.
        return ThreadState::blocked;
    }
    const long number = parse_number<long>(take_word(call)).value_or(-1);
    CallArguments arguments{};
    for (std::uint64_t& argument : arguments) {
        std::string_view word = take_word(call);
        take_until(word, 'x');
        argument = parse_number<std::uint64_t>(word, hexadecimal).value_or(0);
    }
    const int fd = static_cast<int>(arguments[0]);
    switch (look_up(call_kinds, number).value_or(CallKind::other)) {
    case CallKind::futex:
        return wait_on_futex(caller, arguments);
    case CallKind::sleep:
        return ThreadState::sleeping;
    case CallKind::descriptor:
        return wait_on(caller, fd);
    case CallKind::poll:
        return arguments[1] == 0 ? ThreadState::sleeping : wait_on_any(caller, polled(caller, arguments));
    case CallKind::select: // Python slept this way before 3.11.
        return arguments[0] == 0 ? ThreadState::sleeping : wait_on_any(caller, selected(caller, arguments));
    case CallKind::epoll:
        return wait_on_any(caller, watched_by_epoll(caller, fd));
    case CallKind::child:
        return ThreadState::pipe;
    case CallKind::file:
        return ThreadState::storage;
    case CallKind::memory:
        return ThreadState::blocked;
    case CallKind::other:
        break;
    }
    return state == 'D' ? ThreadState::storage : ThreadState::blocked;
}

} // namespace gpuscope::stacks
