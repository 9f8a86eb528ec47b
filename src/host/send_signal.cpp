#include "host/send_signal.hpp"

#include <cerrno>
#include <csignal>

#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.hpp"
#include "host/proc_stat.hpp"
#include "platform/file.hpp"
#include "platform/host_root.hpp"

namespace gpuscope {
namespace {

// The same on every architecture, and newer than the headers of the oldest glibc that we build for.
constexpr long pidfd_send_signal_call = 424;
constexpr long pidfd_open_call = 434;

} // namespace

Result<void> send_signal(ProcessKey process, int signal) {
    // The descriptor is taken before the check, so the PID cannot change hands after it. Kernels
    // before 5.3 have none, and leave the microseconds between the check and kill().
    const Descriptor handle(static_cast<int>(syscall(pidfd_open_call, process.pid, 0)));
    // Always our own /proc, whatever GPUSCOPE_HOST_ROOT says: that is where the PID is used.
    const auto stat = parse_proc_stat(read_file(HostRoot().process(process.pid, "stat")).value_or(""));
    int error = ESRCH;
    if (stat && stat->start_ticks == process.start_ticks) {
        const long status = handle.valid() ? syscall(pidfd_send_signal_call, handle.get(), signal, nullptr, 0)
                                           : kill(process.pid, signal);
        error = status == 0 ? 0 : errno;
    }
    if (error == ESRCH) {
        return fail(formatted("Process {} has ended, so no signal was sent.", process.pid), "");
    }
    if (error != 0) {
        return fail(formatted("Process {} could not be signalled: {}.", process.pid, error_text(error)),
                    "Only its owner and root can send it signals.");
    }
    return {};
}

} // namespace gpuscope
