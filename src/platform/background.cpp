#include "platform/background.hpp"

#include <csignal>
#include <system_error>
#include <thread>
#include <vector>

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace gpuscope {

bool try_detached(const std::function<void()>& work) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    // A fault while its signal is blocked would skip the handler that restores the terminal.
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
        sigdelset(&all, fault);
    }
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = true;
    try {
        std::thread(work).detach();
    } catch (const std::system_error&) {
        started = false;
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return started;
}

void run_detached(const std::function<void()>& work) {
    if (!try_detached(work)) {
        work();
    }
}

void ask_for_short_turns() {
    struct { // sched_attr, which older headers lack
        std::uint32_t size, policy;
        std::uint64_t flags, priorities, runtime_ns, deadline_ns, period_ns;
    } attributes{};
    constexpr std::uint64_t turn_ns = 600'000; // The kernel's own is 0.7 ms at the least.
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) == 0 && attributes.policy == SCHED_OTHER) {
        attributes.runtime_ns = turn_ns;
        syscall(SYS_sched_setattr, 0, &attributes, 0);
    }
}

void run_on_threads(std::size_t count, const std::function<void()>& work) {
    std::vector<std::jthread> helpers;
    try {
        while (helpers.size() + 1 < count) {
            helpers.emplace_back(work);
        }
    } catch (const std::system_error&) { // NOLINT(bugprone-empty-catch): fewer threads only take longer.
    }
    work();
}

} // namespace gpuscope
