#include <atomic>
#include <thread>

#include <dlfcn.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include "base/text.hpp"
#include "host/driver_share.hpp"
#include "host/job_tree.hpp"
#include "support/samples.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

/// Installs a filter that takes `action` in the place of one system call, for the calling thread.
void filter_system_call(std::uint32_t call, std::uint32_t action) {
    std::array<sock_filter, 4> rules{{{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
                                      {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, call},
                                      {BPF_RET | BPF_K, 0, 0, action},
                                      {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW}}};
    const sock_fprog filter{rules.size(), rules.data()};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

/// A real thread, sampled by the real kernel.
class DriverShares : public testing::Test {
protected:
    enum class Doing : std::uint8_t { work, spin, yield };

    void SetUp() override {
        if (const auto sampler = InstructionSampler::open(0, 1s); !sampler) {
            GTEST_SKIP() << "THIS KERNEL FORBIDS perf_event_open: " << error_text(sampler.error());
        }
    }
    ~DriverShares() override {
        done = true;
        if (worker.joinable()) {
            worker.join();
        }
    }

    void begin(Doing doing) {
        void* const library = dlopen(FAKE_DRIVER_FOLDER "/spinner/libcuda.so", RTLD_NOW);
        ASSERT_NE(library, nullptr);
        const auto spin = reinterpret_cast<void (*)(const std::atomic<bool>&, bool)>(dlsym(library, "spin"));
        std::promise<int> started;
        auto tid = started.get_future();
        worker = std::thread([this, doing, spin, started = std::move(started)]() mutable {
            if (doing == Doing::yield) {
                // The call returns 0 at once. On a busy machine, a thread that did yield would get no CPU time.
                filter_system_call(SYS_sched_yield, SECCOMP_RET_ERRNO);
            }
            started.set_value(static_cast<int>(syscall(SYS_gettid)));
            while (!done) {
                if (doing != Doing::work) {
                    spin(done, doing == Doing::yield);
                }
            }
        });
        thread.tid = tid.get();
        map = read_memory_map("/proc/self/maps");
    }
    /// Lets the thread have this much CPU time, however busy the machine is.
    void let_run(Duration span) {
        clockid_t clock{};
        pthread_getcpuclockid(worker.native_handle(), &clock);
        const auto used = [&] {
            timespec value{};
            clock_gettime(clock, &value);
            return std::chrono::seconds(value.tv_sec) + std::chrono::nanoseconds(value.tv_nsec);
        };
        const auto goal = used() + span;
        EXPECT_TRUE(eventually([&] { return used() >= goal; }, 10min));
    }
    Reading next_second(double cpu_percent = 100) {
        thread.readings = {};
        thread.readings["cpu_percent"] = cpu_percent;
        shares.update({{&thread, &map}}, time += 1s);
        return thread.readings["driver_percent"];
    }
    static bool is_sampling() { return contains(read_file("/proc/self/maps", SIZE_MAX).value(), "[perf_event]"); }

    std::atomic<bool> done = false;
    std::thread worker;
    BusyThread thread;
    MemoryMap map;
    DriverShare shares{HostRoot()};
    Instant time = start;
};

TEST_F(DriverShares, ASpinningThreadIsInTheDriverAndOnlyEnoughSamplesCount) {
    begin(Doing::spin);
    EXPECT_EQ(next_second(), Reason::not_read);
    for (int round = 0; round < 3; ++round) { // more than the ring holds
        let_run(700ms);
        EXPECT_GT(next_second().value_or(0), 90);
    }
    done = true;
    EXPECT_EQ(next_second(), Reason::not_read);
}

TEST_F(DriverShares, AWorkingThreadIsNot) {
    begin(Doing::work);
    next_second();
    let_run(400ms);
    EXPECT_EQ(next_second(), 0.0);
}

TEST_F(DriverShares, AYieldThatTheDriverCallsIsTheDrivers) {
    begin(Doing::yield);
    Reading share = next_second();
    // No sample is taken in the kernel, so how long it takes to get enough depends on the cost of a system call.
    for (Duration span = 1s; !share.known() && span <= 16s; span *= 2) {
        let_run(span);
        share = next_second();
    }
    EXPECT_GT(share.value_or(0), 60) << share;
}

TEST_F(DriverShares, SamplingBacksOffAndBeginsAgainWhenAThreadTurnsBusy) {
    begin(Doing::work);
    const auto sampled_of = [&](int seconds) {
        int count = 0;
        for (int i = 0; i < seconds; ++i) {
            next_second();
            count += is_sampling() ? 1 : 0;
        }
        return count;
    };
    EXPECT_EQ(sampled_of(5), 5);
    EXPECT_EQ(sampled_of(100), 20);
    sampled_of(60);
    EXPECT_EQ(sampled_of(300), 10);
    next_second(10);
    EXPECT_FALSE(is_sampling());
    EXPECT_EQ(sampled_of(1), 1);
    map.managed_bytes = 2 * mebibyte;
    EXPECT_EQ(sampled_of(5), 5);
    shares.update({}, time += 1s);
    EXPECT_FALSE(is_sampling());
}

TEST_F(DriverShares, NothingIsSampledWithoutTheDriverOrLeaveOrOurOwnProc) {
    begin(Doing::work);
    const MemoryMap with_driver = std::exchange(map, {});
    EXPECT_EQ(next_second(), Reason::not_read);
    EXPECT_FALSE(is_sampling());
    map = with_driver;
    shares = DriverShare(Sandbox().root());
    EXPECT_EQ(next_second(), Reason::not_visible);
    setenv("GPUSCOPE_NO_PERF", "1", 1);
    shares = DriverShare(HostRoot());
    unsetenv("GPUSCOPE_NO_PERF");
    EXPECT_EQ(next_second(), Reason::switched_off);
    EXPECT_FALSE(is_sampling());
}

TEST_F(DriverShares, AJobsTreeGivesItWithTheFrameworks) {
    begin(Doing::spin);
    JobTree tree(HostRoot(), {.pid = getpid()});
    // In our own time the thread is busy, whatever share of a core it gets.
    ASSERT_TRUE(eventually([&] {
        let_run(400ms);
        tree.read(time += 1s);
        return std::ranges::any_of(tree.sample().processes.at(0).threads, [&](const BusyThread& each) {
            return each.tid == thread.tid && each.readings["driver_percent"].value_or(0) > 90;
        });
    }));
    EXPECT_TRUE(tree.sample().processes[0].identity->frameworks.has(Framework::cuda));
}

/// Exits with the errno of an attempt to sample, under a filter that kills for it.
[[noreturn]] void sample_under_a_filter() {
    filter_system_call(SYS_perf_event_open, SECCOMP_RET_KILL_PROCESS);
    const auto sampler = InstructionSampler::open(getpid(), 10ms);
    _exit(sampler ? 0 : sampler.error());
}

TEST(InstructionSampling, OutlivesAFilterThatKillsForIt) {
    GTEST_FLAG_SET(death_test_style, "threadsafe"); // a fresh process, which has not asked yet
    EXPECT_EXIT(sample_under_a_filter(), testing::ExitedWithCode(EPERM), "");
}

} // namespace
} // namespace gpuscope::test
