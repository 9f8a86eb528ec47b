#include "stacks/watched_thread.hpp"

#include <cstring>

#include <poll.h>
#include <sys/syscall.h>

#include "base/text.hpp"
#include "stacks/pace.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

using stacks::python::Stack;

/// One thread of a made-up process, and the interpreter that it runs in.
class OneThread : public testing::Test, public stacks::python::Interpreter {
protected:
    OneThread() {
        sandbox.link("/proc/100/fd/3", "pipe:[1]");
        sandbox.link("/proc/100/fd/4", "/data/images.tar");
        sandbox.link("/proc/100/fd/5", "/dev/nvidia0");
        sandbox.write("/proc/100/fdinfo/6", "pos:\t0\ntfd:        3 events:       19 data: 3\n");
        take_turn('R', "running");
        thread.emplace(sandbox.root(), SampledThread{.pid = 100, .tid = 101}, stacks::python::Thread());
        look();
    }

    std::optional<std::vector<stacks::python::Thread>> threads() override { return {}; }
    std::optional<Stack> stack(const stacks::python::Thread& /*thread*/) override {
        ++reads;
        during_read();
        return present;
    }
    std::optional<stacks::python::Count> count(const stacks::python::LiveFrame& /*frame*/,
                                               const stacks::python::Counter& /*counter*/) override {
        return {};
    }
    std::optional<stacks::python::Error> uncaught_error() override { return {}; }
    std::optional<stacks::python::Error> handled_error(const stacks::python::Thread& /*thread*/) override { return {}; }
    [[nodiscard]] bool is_gil(std::uint64_t address) const override { return address == 0xA0; }

    void take_turn(char state, const std::string& call, long queued_ns = 0) {
        queued += queued_ns;
        ++turns;
        sandbox.write("/proc/100/task/101/stat",
                      formatted("101 (a) {} b) {} 1 1 1 0 0 0 0 0 0 0 5 5 0 0 20 0 1 0 500 4096 1\n", "name", state));
        sandbox.write("/proc/100/task/101/schedstat", formatted("{} {} {}\n", turns * 1'000'000, queued, turns));
        sandbox.write("/proc/100/task/101/syscall", call);
    }
    std::optional<StackSample> look() { return thread->look(*this, access, caller); }

    Sandbox sandbox;
    stacks::Access access{sandbox.root()};
    /// At address n, a list for `poll` with the descriptors 3 and n.
    stacks::Caller caller{access.root(), 100,
                          [](std::uint64_t address, std::span<std::byte> into) {
                              const std::array entries{pollfd{.fd = 3}, pollfd{.fd = static_cast<int>(address)}};
                              std::memcpy(into.data(), entries.data(), std::min(into.size(), sizeof entries));
                              return std::min(into.size(), sizeof entries);
                          },
                          [this](std::uint64_t address) { return is_gil(address); }};
    std::optional<Stack> present = Stack{{std::make_shared<const stacks::python::Place>()}};
    std::function<void()> during_read = [] {};
    int reads = 0;
    long turns = 0;
    long queued = 0;
    std::optional<stacks::WatchedThread> thread;
};

TEST_F(OneThread, ItsSystemCallTellsWhatItWaitsFor) {
    using enum ThreadState;
    for (const auto& [letter, number, arguments, state] : std::vector<std::tuple<char, long, std::string, ThreadState>>{
             {'S', SYS_futex, "0xa0 0x89", gil},
             {'S', SYS_futex, "0xb0 0x89", lock},
             {'S', SYS_futex, "0xb0 0x109", pipe},
             {'S', SYS_clock_nanosleep, "0x1", sleeping},
             {'S', SYS_pselect6, "0x0", sleeping},
             {'S', SYS_read, "0x3", pipe},
             {'S', SYS_read, "0x4", storage},
             {'S', SYS_read, "0x5", blocked},
             {'S', SYS_ppoll, "0x3 0x2", pipe},
             {'S', SYS_ppoll, "0x5 0xffffffff", blocked},
             {'S', SYS_epoll_pwait, "0x6", pipe},
             {'S', SYS_wait4, "0x7", pipe},
             {'D', SYS_openat, "0x0", storage},
             {'D', -1, "0x7ffd 0x7f00", storage},
             {'D', SYS_ioctl, "0x5", blocked},
             {'T', SYS_read, "0x3", blocked},
         }) {
        take_turn(letter, formatted("{} {}\n", number, arguments));
        EXPECT_EQ(look().value().state, state) << number << " " << arguments;
    }
    EXPECT_EQ(thread->identity().name, "a) name b");
}

TEST_F(OneThread, WhileItRestsItIsNotReadButStillGivesSamples) {
    take_turn('S', formatted("{} 0x1", SYS_clock_nanosleep));
    const StackSample first = look().value();
    const int before = reads;
    const StackSample second = look().value();
    EXPECT_EQ(reads, before);
    EXPECT_EQ(second.state, ThreadState::sleeping);
    EXPECT_EQ(second.time - second.span, first.time);
    take_turn('R', "running");
    EXPECT_EQ(look().value().state, ThreadState::running);
    look();
    EXPECT_EQ(reads, before + 2);
}

TEST_F(OneThread, ATornReadGivesItsSpanToTheNextGoodOne) {
    const StackSample first = look().value();
    const auto good = std::exchange(present, std::nullopt);
    EXPECT_FALSE(look());
    present = good;
    const StackSample next = look().value();
    EXPECT_EQ(next.span, std::min<Duration>(next.time - first.time, 750ms));
}

TEST_F(OneThread, AStackIsDroppedIfItsThreadWokeWhileItWasRead) {
    take_turn('S', formatted("{} 0x1", SYS_clock_nanosleep));
    during_read = [&] { take_turn('S', formatted("{} 0x3", SYS_read)); };
    EXPECT_FALSE(look());
}

TEST_F(OneThread, ItIsQueuedAsOftenAsTheSchedulerKeptItWaiting) {
    int count = 0;
    for (int i = 0; i < 100; ++i) {
        take_turn('R', "running", 3'000'000);
        count += look().value().state == ThreadState::queued ? 1 : 0;
    }
    EXPECT_NEAR(count, 75, 2);
}

TEST_F(OneThread, WithoutTheKernelsFilesItIsReadEachTime) {
    take_turn('S', "");
    sandbox.write("/proc/100/task/101/schedstat", "0 0 0\n");
    const int before = reads;
    EXPECT_EQ(look().value().state, ThreadState::blocked);
    look();
    EXPECT_EQ(reads, before + 2);
    sandbox.write("/proc/100/task/101/stat", "");
    EXPECT_TRUE(!look() && thread->has_ended());
}

TEST(Pace, SlowsCostlyWorkToItsShareAndRecovers) {
    stacks::Pace pace(100);
    Duration due{};
    const auto spent_in_ten_seconds = [&](Duration cost) {
        Duration spent{};
        for (int tick = 0; tick < 1000; ++tick) {
            pace.advance(10ms);
            const bool is_due = pace.clock() >= due;
            due += is_due ? 10ms : 0ms;
            spent += is_due ? cost : 0ms;
            pace.spend(is_due ? cost : 0ms, 0.01);
        }
        return to_seconds(spent);
    };
    EXPECT_NEAR(spent_in_ten_seconds(1ms), 0.1, 0.03);
    EXPECT_NEAR(spent_in_ten_seconds(50us), 0.05, 0.01);
}

} // namespace
} // namespace gpuscope::test
