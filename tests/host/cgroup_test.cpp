#include "host/cgroup.hpp"
#include "support/samples.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

class Cgroup : public testing::Test {
protected:
    void write(const std::string& name, const std::string& text) const {
        sandbox.write("/sys/fs/cgroup/" + name, text);
    }

    Sandbox sandbox;
    JobReadings readings;
};

TEST_F(Cgroup, V2GivesTheTightestLimitsAndHowTheyBite) {
    sandbox.add_process({.cgroup = "0::/job/step\n"});
    write("job/step/cpu.max", "max 100000\n");
    write("job/step/memory.max", "9000\n");
    write("job/step/io.pressure", "some avg10=0.00 avg60=0.00 avg300=0.00 total=1000\nfull total=0\n");
    write("job/cpu.max", "150000 100000\n");
    write("job/cpu.stat", "usage_usec 1\nnr_periods 100\nnr_throttled 10\n");
    write("job/memory.max", "4000\n");
    write("job/memory.current", "3000\n");
    write("job/memory.events", "oom 5\noom_kill 2\n");
    CgroupReader reader(sandbox.root(), 100);
    reader.read(start, readings);
    write("job/cpu.stat", "usage_usec 1\nnr_periods 110\nnr_throttled 18\n");
    write("job/memory.events", "oom 5\noom_kill 3\n");
    write("job/step/io.pressure", "some avg10=0.00 avg60=0.00 avg300=0.00 total=251000\nfull total=0\n");
    reader.read(start + 1s, readings);
    EXPECT_EQ(readings["cpu_limit_percent"], 150);
    EXPECT_EQ(readings["throttled_percent"], 80);
    EXPECT_EQ(readings["memory_limit_bytes"], 4000);
    EXPECT_EQ(readings["cgroup_memory_bytes"], 3000);
    EXPECT_EQ(readings["oom_kills"], 1);
    EXPECT_NEAR(readings["io_pressure_percent"].value(), 25, 1e-9);
    EXPECT_EQ(readings["cpu_pressure_percent"], Reason::unsupported);
}

TEST_F(Cgroup, OneThatIsRemovedKeepsItsLimitAndItsKills) {
    sandbox.add_process({.cgroup = "0::/job\n"});
    write("job/memory.max", "4000\n");
    write("job/memory.events", "oom_kill 0\n");
    CgroupReader reader(sandbox.root(), 100);
    reader.read(start, readings);
    write("job/memory.events", "oom_kill 1\n");
    reader.read(start + 1s, readings);
    write("job/memory.events", "");
    sandbox.remove("/sys/fs/cgroup/job");
    reader.read(start + 1min, readings);
    EXPECT_EQ(readings["memory_limit_bytes"], 4000);
    EXPECT_EQ(readings["oom_kills"], 1);
}

TEST_F(Cgroup, V1InAContainerIsFoundAtTheTop) {
    sandbox.add_process({.cgroup = "5:cpuset:/x\n4:cpu,cpuacct:/docker/abc\n3:memory:/docker/abc\n0::/\n"});
    write("cpu/cpu.cfs_quota_us", "50000\n");
    write("cpu/cpu.cfs_period_us", "100000\n");
    write("memory/memory.limit_in_bytes", "9223372036854771712\n");
    write("memory/memory.usage_in_bytes", "77\n");
    CgroupReader(sandbox.root(), 100).read(start, readings);
    EXPECT_EQ(readings["cpu_limit_percent"], 50);
    EXPECT_FALSE(readings["memory_limit_bytes"].known());
    EXPECT_EQ(readings["cgroup_memory_bytes"], 77);
}

TEST_F(Cgroup, V1TellsTheLimitInForceAndV2BesideItThePressure) {
    sandbox.add_process({.cgroup = "4:cpu,cpuacct:/pod/abc\n3:memory:/pod/abc\n0::/a..b\n"});
    write("cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
    write("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    write("memory/memory.limit_in_bytes", "9223372036854771712\n");
    write("memory/memory.stat", "cache 1\nhierarchical_memory_limit 4096\n");
    write("unified/a..b/io.pressure", "some total=0\n");
    CgroupReader reader(sandbox.root(), 100);
    reader.read(start, readings);
    write("unified/a..b/io.pressure", "some total=500000\n");
    reader.read(start + 1s, readings);
    EXPECT_EQ(readings["cpu_limit_percent"], 50);
    EXPECT_EQ(readings["memory_limit_bytes"], 4096);
    EXPECT_NEAR(readings["io_pressure_percent"].value_or(0), 50, 1e-9);
}

TEST_F(Cgroup, AKillIsSeenWithLocalEventsAndWithoutTheControllerInTheLeaf) {
    sandbox.add_process({.cgroup = "0::/job/step/task\n"});
    write("job/step/task/cgroup.procs", "100\n");
    write("job/step/memory.events", "oom_kill 0\n");
    write("job/memory.events", "oom_kill 0\n");
    write("job/memory.max", "4000\n");
    CgroupReader reader(sandbox.root(), 100);
    reader.read(start, readings);
    write("job/step/memory.events", "oom_kill 1\n");
    reader.read(start + 1s, readings);
    EXPECT_EQ(readings["oom_kills"], 1);
}

TEST_F(Cgroup, ALimitThatMovesBringsNoOldKillsOrThrottlingWithIt) {
    sandbox.add_process({.cgroup = "0::/user/job\n"});
    write("user/job/memory.events", "oom_kill 0\n");
    write("user/job/cpu.max", "200000 100000\n");
    write("user/job/cpu.stat", "nr_periods 10\nnr_throttled 0\n");
    write("user/memory.events", "oom_kill 7\n");
    write("user/cpu.stat", "nr_periods 1010\nnr_throttled 900\n");
    CgroupReader reader(sandbox.root(), 100);
    reader.read(start, readings);
    write("user/memory.max", "4000\n");
    write("user/cpu.max", "100000 100000\n");
    reader.read(start + 1min, readings);
    EXPECT_EQ(readings["memory_limit_bytes"], 4000);
    EXPECT_EQ(readings["oom_kills"], 0);
    EXPECT_FALSE(readings["throttled_percent"].known());
}

TEST_F(Cgroup, OneOutsideOurNamespaceDoesNotGetOurLimits) {
    sandbox.add_process({.cgroup = "0::/../other\n"});
    write("memory.max", "4000\n");
    CgroupReader(sandbox.root(), 100).read(start, readings);
    EXPECT_FALSE(readings["memory_limit_bytes"].known());
}

} // namespace
} // namespace gpuscope::test
