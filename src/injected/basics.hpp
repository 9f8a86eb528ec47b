#pragma once

// This folder is the library that `run` loads into a job. The job comes first: it writes nothing to the job's streams,
// keeps no descriptor open, takes no signal, lets no exception out, and bounds all that it holds.

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <mutex>
#include <string>
#include <thread>

#include <pthread.h>

namespace gpuscope::injected {

using Nanos = std::int64_t;

inline constexpr Nanos microsecond = 1000;
inline constexpr Nanos millisecond = 1000 * microsecond;
inline constexpr Nanos second = 1000 * millisecond;
inline constexpr Nanos forever = INT64_MAX;

/// By default on the recorder's clock.
inline Nanos now(clockid_t clock = CLOCK_BOOTTIME) {
    timespec time{};
    clock_gettime(clock, &time);
    return (time.tv_sec * second) + time.tv_nsec;
}

struct Interval {
    Nanos from = 0;
    Nanos to = 0;

    [[nodiscard]] Nanos length() const { return to - from; }
};

/// Empty if it is not set.
inline std::string variable(const char* name) {
    const char* const value = std::getenv(name);
    return value == nullptr ? "" : value;
}

/// Runs `work` on a new thread, which takes none of the job's signals. Returns false if no thread can be made.
bool run_on_new_thread(const auto& work) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before); // The thread inherits the mask.
    bool started = true;
    try {
        std::thread([work] {
            pthread_setname_np(pthread_self(), "gpuscope");
            work();
        }).detach();
    } catch (const std::exception&) {
        started = false;
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return started;
}

/// Something that happens once, and that other threads can wait for.
class Latch {
public:
    void set() {
        const std::scoped_lock lock(mutex_);
        set_ = true;
        changed_.notify_all();
    }
    [[nodiscard]] bool is_set() const { return set_; }
    /// True if it is set.
    bool wait(Nanos timeout) {
        return wait(timeout, [] { return false; });
    }
    /// It also ends when `or_else` holds, which `nudge` makes it look at.
    bool wait(Nanos timeout, const auto& or_else) {
        std::unique_lock lock(mutex_);
        changed_.wait_for(lock, std::chrono::nanoseconds(timeout), [&] { return is_set() || or_else(); });
        return is_set();
    }
    void nudge() {
        const std::scoped_lock lock(mutex_);
        changed_.notify_all();
    }

private:
    std::mutex mutex_;
    std::condition_variable changed_;
    std::atomic<bool> set_ = false;
};

} // namespace gpuscope::injected
