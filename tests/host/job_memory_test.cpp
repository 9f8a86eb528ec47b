#include "host/job_memory.hpp"

#include <unistd.h>

#include "base/text.hpp"
#include "support/samples.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

class JobsMemory : public testing::Test {
protected:
    /// In MiB. PID 1 is the parent of the others. `share` is its PSS, if the kernel tells it.
    void set(int pid, double own, double mapped, bool forked, std::optional<int> share = std::nullopt) {
        const auto pages = [](double mib) {
            return static_cast<std::uint64_t>(mib * mebibyte) / static_cast<std::uint64_t>(getpagesize());
        };
        stats[pid] = {.parent_pid = pid == 1 ? 0 : 1, .forked_only = forked, .resident_pages = pages(own + mapped)};
        sandbox.write(formatted("/proc/{}/statm", pid), formatted("0 {} {}\n", pages(own + mapped), pages(mapped)));
        if (share) {
            stats[pid].minor_faults = pages(*share);
            sandbox.write(formatted("/proc/{}/smaps_rollup", pid), formatted("Rss: 1 kB\nPss: {} kB\n", *share * 1024));
        }
    }
    double read() {
        std::vector<JobMemory::Process> living;
        living.reserve(stats.size());
        for (const auto& [pid, stat] : stats) {
            living.push_back({pid, &stat});
        }
        return memory.read(living, time += 1s).value() / mebibyte;
    }

    Sandbox sandbox;
    JobMemory memory{sandbox.root()};
    std::map<int, ProcStat> stats;
    Instant time = start;
};

TEST_F(JobsMemory, WhatForksInheritOrAllMapCountsOnceFromTheFirstReading) {
    set(1, 400, 20, false);
    EXPECT_EQ(read(), 420);
    for (int pid = 2; pid <= 9; ++pid) {
        set(pid, 400, 2, true);
    }
    EXPECT_EQ(read(), 420);
    for (int pid = 2; pid <= 9; ++pid) {
        set(pid, 410, 1000, true);
    }
    EXPECT_EQ(read(), 400 + (8 * 10) + 1000);
    set(2, 300, 5, false); // It has started another program.
    EXPECT_EQ(read(), 400 + 300 + (7 * 10) + 1000);
}

TEST_F(JobsMemory, PagesThatForksHaveChangedAreFoundByMeasuringAndLeaveWithThem) {
    set(1, 400, 0, false, 300);
    set(2, 400, 0, true, 300);
    set(3, 400, 0, true, 300);
    EXPECT_EQ(read(), 400);
    EXPECT_TRUE(eventually([&] { return read() == 900; }));
    stats.erase(2);
    stats.erase(3);
    EXPECT_EQ(read(), 400);
}

TEST_F(JobsMemory, OneOfFourTasksOnAHostCountsItsShareOfWhatTheyMap) {
    memory = JobMemory(sandbox.root(), 4);
    set(1, 10, 200, false, 110); // Only two of them turn out to map the file.
    EXPECT_EQ(read(), 60);
    EXPECT_TRUE(eventually([&] { return read() == 110; }));
}

TEST_F(JobsMemory, OneForkIsMeasuredForAllThatAreAlike) {
    set(1, 1000, 0, false, 200);
    for (int pid = 2; pid <= 9; ++pid) {
        set(pid, 1000, 0, true, pid == 5 ? 1000 : 300);
        stats[pid].minor_faults = pid == 5 ? 256'000 : 50'000;
    }
    // Measuring all nine could be afforded only after 25 s.
    EXPECT_EQ(read(), 1000);
    EXPECT_TRUE(eventually([&] {
        time = start;
        return read() == 200 + 1000 + (7 * 300);
    }));
}

TEST_F(JobsMemory, AHugeJobIsNotMeasuredBeforeTheTimeForThatHasBeenEarned) {
    set(1, 100000, 0, false, 90000);
    set(2, 100000, 0, true, 90000);
    for (int second = 0; second < 600; ++second) {
        ASSERT_EQ(read(), 100000);
    }
    time += 10min;
    EXPECT_TRUE(eventually([&] { return read() == 180000; }));
}

} // namespace
} // namespace gpuscope::test
