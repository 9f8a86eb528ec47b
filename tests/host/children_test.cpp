#include <unistd.h>

#include "base/text.hpp"
#include "host/job_tree.hpp"
#include "host/process_table.hpp"
#include "support/samples.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

struct Member {
    int pid = 100;
    int ticks = 0;
    std::string children;
    int reaped_ticks = 0;
    char state = 'S';
    int start_ticks = 500;
};

/// Process 100 is on a GPU that waits.
class Children : public testing::Test {
protected:
    void set(const Member& member) const {
        sandbox.write(formatted("/proc/{}/stat", member.pid),
                      formatted("{} (python) {} 1 1 1 0 -1 0 0 0 0 0 {} 0 {} 0 20 0 1 0 {} 1000 256\n", member.pid,
                                member.state, member.ticks, member.reaped_ticks, member.start_ticks));
        sandbox.write(formatted("/proc/{0}/task/{0}/children", member.pid), member.children);
    }
    /// Its children's CPU, and how many are blocked.
    std::vector<Reading> after(Duration later, double utilization = 30) {
        std::vector<GpuSample> gpus(1);
        gpus[0].readings["utilization_percent"] = utilization;
        gpus[0].processes = processes;
        table.describe(gpus, time += later, 0s);
        const ProcessReadings& readings = gpus[0].processes[0].readings;
        return {readings["children_cpu_percent"], readings["blocked_processes"]};
    }

    Sandbox sandbox;
    ProcessTable table{sandbox.root(), {.maps = false, .children = true}};
    std::vector<Process> processes{{.pid = 100, .compute = true}};
    Instant time = start;
};

TEST_F(Children, AreSummedWithTheirOwnAndHeldBetweenReads) {
    set({.children = "101 102 "});
    set({101, 1000, "103 "});
    set({.pid = 102, .state = 'D'});
    set({103});
    EXPECT_THAT(after(0s), ElementsAre(Reason::not_read, 1));
    set({.ticks = 77, .children = "101 102 ", .state = 'D'});
    set({101, 1100, "103 "});
    set({103, 50});
    EXPECT_THAT(after(1s), ElementsAre(150, 2));
    set({103, 350});
    EXPECT_THAT(after(1s), ElementsAre(150, 2));
    EXPECT_THAT(after(2s), ElementsAre(100, 2));
}

TEST_F(Children, ThatComeAndGoCountWithAllTheirTime) {
    set({.children = "101 "});
    set({101, 1000});
    after(0s);
    sandbox.remove("/proc/101");
    set({.children = "102 999 ", .reaped_ticks = 1000 + 100 + 50}); // 50 of one that was never seen
    set({.pid = 102, .ticks = 150, .start_ticks = 100'100});
    EXPECT_THAT(after(3s), ElementsAre(100, 0.0));
}

TEST_F(Children, ThatAreOnAGpuThemselvesNeverCount) {
    processes.push_back({.pid = 101, .compute = true});
    set({.children = "101 "});
    set({101, 1000, "102 "});
    set({.pid = 102, .state = 'D'});
    EXPECT_THAT(after(0s), ElementsAre(0.0, 0.0));
    processes.pop_back();
    set({.reaped_ticks = 1200});
    EXPECT_THAT(after(3s), ElementsAre(0.0, 0.0));
}

TEST_F(Children, AreUnknownUnlessTheyAreRead) {
    set({});
    EXPECT_THAT(after(0s, 85), ElementsAre(Reason::not_read, Reason::not_read));
    EXPECT_THAT(after(1s), ElementsAre(0.0, 0.0));
    sandbox.remove("/proc/100/task");
    EXPECT_THAT(after(3s), ElementsAre(Reason::unsupported, Reason::unsupported));
    processes = {{.pid = 100, .graphics = true}};
    EXPECT_THAT(after(3s), ElementsAre(Reason::not_read, Reason::not_read));
}

TEST_F(Children, AreReadUpToALimit) {
    std::string pids;
    for (int pid = 101; pid < 400; ++pid) {
        set({.pid = pid, .state = 'D'});
        pids += formatted("{} ", pid);
    }
    set({.children = pids});
    EXPECT_EQ(after(0s)[1], 127);
}

TEST_F(Children, ThoseThatAnotherThreadStartedCountToo) {
    set({.children = "101 "});
    sandbox.write("/proc/100/task/105/children", "102 ");
    set({101});
    set({102});
    after(0s);
    set({101, 10});
    set({102, 100});
    EXPECT_THAT(after(1s), ElementsAre(110, 0));
}

TEST(JobTree, InTheHostsProcNeitherOurLatestPidNorOurSystemCallsAreTrusted) {
    const Sandbox sandbox;
    const int pid = getpid(); // There it is another process's number.
    sandbox.link("/proc/self", std::to_string(pid + 1));
    sandbox.write("/proc/loadavg", "0.00 0.00 0.00 1/900 77\n");
    sandbox.add_process({.pid = pid});
    JobTree tree(sandbox.root(), {.pid = pid});
    tree.read(start, true);
    sandbox.add_process({.pid = pid + 2, .parent = pid});
    tree.read(start + 1s, true);
    EXPECT_THAT(tree.pids(), ElementsAre(pid, pid + 2));
    EXPECT_FALSE(tree.sample().readings["allowed_cpus"].known());
}

} // namespace
} // namespace gpuscope::test
