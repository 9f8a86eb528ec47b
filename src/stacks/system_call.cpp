#include "stacks/system_call.hpp"

#include <algorithm>

#include <linux/futex.h>
#include <poll.h>
#include <sys/syscall.h>

#include "base/lists.hpp"
#include "base/text.hpp"

namespace gpuscope::stacks {
namespace {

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
    {SYS_flock, CallKind::file_lock},
    {SYS_fcntl, CallKind::file_lock}, // Its other commands do not wait.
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

std::vector<int> polled(const Caller& caller, const SystemCall::Arguments& arguments) {
    std::vector<pollfd> entries(std::min<std::uint64_t>(arguments[1], most_waited_for));
    entries.resize(caller.read(arguments[0], std::as_writable_bytes(std::span(entries))) / sizeof(pollfd));
    return transformed(entries, [](const pollfd& entry) { return entry.fd; });
}

std::vector<int> selected(const Caller& caller, const SystemCall::Arguments& arguments) {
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

} // namespace

SystemCall::SystemCall(std::string_view text)
    : number(parse_number<long>(take_word(text)).value_or(-1)),
      kind(look_up(call_kinds, number).value_or(CallKind::other)) {
    constexpr int hexadecimal = 16;
    for (std::uint64_t& argument : arguments) {
        std::string_view word = take_word(text);
        take_until(word, 'x');
        argument = parse_number<std::uint64_t>(word, hexadecimal).value_or(0);
    }
    // Python slept in `select` before 3.11.
    if ((kind == CallKind::poll && arguments[1] == 0) || (kind == CallKind::select && arguments[0] == 0)) {
        kind = CallKind::sleep;
    }
}

std::vector<int> SystemCall::descriptors(const Caller& caller) const {
    const int first = static_cast<int>(arguments[0]);
    std::vector<int> fds;
    if (kind == CallKind::descriptor || kind == CallKind::file_lock || number == SYS_fsync || number == SYS_fdatasync ||
        number == SYS_getdents64) {
        fds = {first};
    } else if (kind == CallKind::poll) {
        fds = polled(caller, arguments);
    } else if (kind == CallKind::select) {
        fds = selected(caller, arguments);
    } else if (kind == CallKind::epoll) {
        fds = watched_by_epoll(caller, first);
    }
    fds.resize(std::min(fds.size(), most_waited_for));
    return fds;
}

bool SystemCall::is_on_shared_lock() const {
    return kind == CallKind::futex && (arguments[1] & FUTEX_PRIVATE_FLAG) == 0;
}

} // namespace gpuscope::stacks
