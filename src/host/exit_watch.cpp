#include "host/exit_watch.hpp"

#include <array>
#include <csignal>

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

namespace gpuscope {
namespace {

// Older headers have none of these, nor the number of pidfd_open.
struct PidfdInfo {
    std::uint64_t mask = 0;
    std::array<std::uint32_t, 13> ids{};
    std::int32_t exit_status = 0;
};
constexpr std::uint64_t pidfd_info_exit = 8;
constexpr auto pidfd_get_info = _IOWR(0xFF, 11, PidfdInfo);

/// The recording needs descriptors more than this does.
Descriptor open_pidfd(int pid) {
    constexpr long open_call = 434;
    Descriptor file(static_cast<int>(syscall(open_call, pid, 0)));
    rlimit limit{};
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && std::cmp_greater(file.get(), limit.rlim_cur / 4 * 3)
               ? Descriptor()
               : std::move(file);
}

} // namespace

ExitWatch::ExitWatch(const HostRoot& root, int pid)
    : root_(root), pid_(pid), start_ticks_(read_proc_stat(root, pid).value_or(ProcStat()).start_ticks),
      pidfd_(open_pidfd(pid)) {}

ExitWatch::State ExitWatch::look() {
    pollfd event{.fd = pidfd_.get(), .events = POLLIN, .revents = 0};
    const bool has_rung = poll(&event, 1, 0) > 0;
    const auto stat = read_proc_stat(root_, pid_);
    if (!stat || stat->start_ticks != start_ticks_) {
        PidfdInfo info{.mask = pidfd_info_exit};
        if (ioctl(pidfd_.get(), pidfd_get_info, &info) == 0 && (info.mask & pidfd_info_exit) != 0) {
            status_ = info.exit_status;
        }
        return State::gone;
    }
    const bool is_zombie = stat->state == 'Z' || stat->state == 'X';
    const bool is_gone = is_zombie && stat->threads <= 1;
    // A first thread may leave with the status 0 while the others work on. Sandboxes without pidfd always show 0.
    const bool is_dying = is_zombie || stat->is_exiting || stat->exit_status == SIGKILL;
    if ((is_dying && stat->exit_status != 0) || (is_gone && pidfd_.valid())) {
        status_ = stat->exit_status;
    }
    if (has_rung && !is_gone) { // That /proc is another PID namespace's, so the descriptor is another process's.
        pidfd_ = Descriptor();
    }
    return is_gone ? State::gone : status_ ? State::exiting : State::alive;
}

} // namespace gpuscope
