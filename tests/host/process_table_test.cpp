#include <csignal>

#include <sys/wait.h>

#include "base/text.hpp"
#include "host/device_holders.hpp"
#include "host/job_tree.hpp"
#include "host/process_table.hpp"
#include "host/send_signal.hpp"
#include "support/samples.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

class Processes : public testing::Test {
protected:
    Process describe(int pid, Duration patience = 30s) {
        if (!table) {
            table.emplace(sandbox.root(), ProcessTable::Scope(), MapReaders(), UserNames(look_up));
        }
        std::vector<GpuSample> gpus(1);
        gpus[0].processes = {{.pid = pid}};
        table.value().describe(gpus, time += 1s, patience);
        return gpus[0].processes[0];
    }

    Sandbox sandbox;
    UserNames::LookUp look_up = [](unsigned) { return "someone"; };
    std::optional<ProcessTable> table;
    Instant time = start;
};

TEST_F(Processes, AreDescribedFromProc) {
    sandbox.add_process({.pid = 50, .name = "bash"});
    sandbox.add_process(
        {.name = "a) b (c", .parent = 50, .cgroup = "0::/system.slice/slurmstepd.scope/job_77/step_0\n"});
    sandbox.write("/proc/100/io", "rchar: 100\nwchar: 0\n");
    const ProcessIdentity identity = *describe(100).identity;
    EXPECT_EQ(identity.name, "a) b (c");
    EXPECT_EQ(identity.command, "python train.py");
    EXPECT_EQ(identity.user, "someone");
    EXPECT_EQ(identity.slurm_job, "77");
    EXPECT_EQ(identity.ancestors.at(0).name, "bash");
    sandbox.add_process({.name = "a) b (c", .parent = 50, .cpu_ticks = 150});
    sandbox.write("/proc/100/io", "rchar: 600\nwchar: 0\n");
    const ProcessReadings readings = describe(100).readings;
    EXPECT_EQ(readings["cpu_percent"], Reading(150));
    EXPECT_EQ(readings["read_bytes_per_second"], Reading(500));
    EXPECT_EQ(readings["elapsed_seconds"], Reading(997));
}

TEST_F(Processes, OfSlurm26HaveTheirJobsNumberOrElseItsSluid) {
    const std::string cgroup = "0::/system.slice/slurmstepd.scope/s5K1ABCDEFGH00/step_batch/user/task_0\n";
    sandbox.add_process({.cgroup = cgroup});
    EXPECT_EQ(describe(100).identity->slurm_job, "s5K1ABCDEFGH00");
    sandbox.add_process({.pid = 50, .name = "slurmstepd", .command = "slurmstepd: [4711.batch]"});
    sandbox.add_process({.pid = 101, .parent = 50, .cgroup = cgroup});
    EXPECT_EQ(describe(101).identity->slurm_job, "4711");
}

TEST_F(Processes, T1_ALongNameIsWholeAndALongCommandIsCut) {
    sandbox.add_process({.name = "a-very-long-pro",
                         .command = std::string("/bin/a-very-long-program\0", 25) + std::string(640'000, 'x')});
    const ProcessIdentity identity = *describe(100).identity;
    EXPECT_EQ(identity.name, "a-very-long-program");
    EXPECT_EQ(identity.command.size(), 4096U);
}

TEST_F(Processes, ACommandThatChangesIsReadAgain) {
    sandbox.add_process({});
    describe(100);
    sandbox.add_process({.command = "python eval.py"});
    time += 30s;
    EXPECT_TRUE(eventually([&] { return describe(100).identity->command == "python eval.py"; }));
}

TEST_F(Processes, W1_AHostPidBorrowsNoNameInAContainer) {
    sandbox.enter_container();
    sandbox.add_process({.pid = 100, .name = "bystander", .holds_gpu = false});
    sandbox.add_process({.pid = 101});
    EXPECT_EQ(describe(100).identity, nullptr);
    EXPECT_EQ(describe(100).readings["cpu_percent"], Reading(Reason::not_visible));
    EXPECT_EQ(describe(4242).identity, nullptr);
    EXPECT_NE(describe(101).identity, nullptr);
}

TEST_F(Processes, W4_OnlyWhatCannotBeReadIsUnknown) {
    sandbox.add_process({});
    sandbox.remove("/proc/100/status");
    sandbox.remove("/proc/100/cmdline");
    const Process process = describe(100);
    EXPECT_EQ(process.identity->name, "python");
    EXPECT_EQ(process.identity->uid, std::nullopt);
    EXPECT_TRUE(process.readings["host_memory_bytes"].known());
    EXPECT_FALSE(process.readings["read_bytes_per_second"].known());
    sandbox.write("/proc/100/stat", "100 (pyth");
    EXPECT_EQ(describe(100).identity, nullptr);
}

TEST_F(Processes, W4_AReusedPidIsANewProcess) {
    sandbox.add_process({.cpu_ticks = 10});
    describe(100);
    sandbox.add_process({.name = "other", .cpu_ticks = 9000, .start_ticks = 90'000});
    const Process process = describe(100);
    EXPECT_EQ(process.key().start_ticks, 90'000U);
    EXPECT_EQ(process.identity->name, "other");
    EXPECT_FALSE(process.readings["cpu_percent"].known());
}

TEST_F(Processes, W6_ASlowDirectoryServiceStallsNothingAndIsAskedOnce) {
    std::promise<void> answer;
    const auto questions = std::make_shared<std::atomic<int>>(0);
    look_up = [questions, answered = answer.get_future().share()](unsigned) {
        ++*questions;
        answered.wait();
        return "from-ldap";
    };
    sandbox.add_process({.uid = 51234});
    EXPECT_EQ(describe(100, 1ms).identity->user, "51234");
    EXPECT_EQ(describe(100).identity->user, "51234");
    answer.set_value();
    EXPECT_TRUE(eventually([&] { return describe(100).identity->user == "from-ldap"; }));
    EXPECT_EQ(*questions, 1);
}

TEST_F(Processes, T4_OnlyListedProcessesAreKept) {
    for (int pid = 2; pid < 100'002; ++pid) {
        describe(pid);
    }
    EXPECT_EQ(table.value().size(), 1U);
}

TEST_F(Processes, W3_HoldersOfTheDeviceAreFound) {
    sandbox.add_process({.pid = 100, .name = "worker"});
    sandbox.add_process({.pid = 101, .holds_gpu = false});
    sandbox.add_process({.pid = 102, .name = "gpuscope-nvml"});
    const std::vector<DeviceHolder> holders = find_device_holders(sandbox.root());
    ASSERT_EQ(holders.size(), 1U);
    EXPECT_EQ(holders[0].name, "worker");
    EXPECT_THAT(holders[0].nodes, ElementsAre("/dev/nvidia0"));
}

TEST(JobTree, DropsNonsenseInAStatOfAProcessOrThread) {
    const Sandbox sandbox;
    const auto set_stat = [&](std::uint64_t ticks, std::uint64_t threads) {
        for (const char* path : {"/proc/100/stat", "/proc/100/task/100/stat"}) {
            sandbox.write(path,
                          formatted("100 (R) S 1 1 1 0 -1 0 0 0 0 0 {} 0 0 0 20 0 {} 0 500 0 256", ticks, threads));
        }
    };
    set_stat(0, 1);
    JobTree tree(sandbox.root(), {.pid = 100});
    tree.read(start);
    set_stat(UINT64_MAX, UINT64_MAX);
    tree.read(start + 20s);
    const JobProcess& process = tree.sample().processes.at(0);
    EXPECT_EQ(tree.sample().readings["thread_count"], Reason::implausible);
    EXPECT_EQ(process.readings["thread_count"], Reason::implausible);
    EXPECT_EQ(process.readings["cpu_percent"], Reason::implausible);
    EXPECT_EQ(process.threads.at(0).readings["cpu_percent"], Reason::implausible);
    EXPECT_TRUE(process.readings["host_memory_bytes"].known());
}

TEST(JobTree, MemoryIsUnknownOnceAFirstThreadHasLeftTheOthers) {
    const Sandbox sandbox;
    sandbox.write("/proc/100/stat", "100 (solver) Z 1 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 4 0 500 0 0");
    JobTree tree(sandbox.root(), {.pid = 100});
    tree.read(start);
    EXPECT_EQ(tree.sample().readings["process_count"], Reading(1));
    EXPECT_EQ(tree.sample().readings["host_memory_bytes"], Reason::not_visible);
    EXPECT_EQ(tree.sample().processes.at(0).readings["host_memory_bytes"], Reason::not_visible);
}

TEST(Placement, KnowsContainersAndSlurm) {
    const std::string id = "3f4e8a1b2c5d" + std::string(52, '0');
    EXPECT_EQ(parse_placement("0::/system.slice/docker-" + id + ".scope\n", "").container, "docker:3f4e8a1b2c5d");
    EXPECT_EQ(parse_placement("4:cpu:/docker/" + id + "\n", "").container, "docker:3f4e8a1b2c5d");
    EXPECT_EQ(parse_placement("0::/kubepods.slice/p.slice/cri-containerd-" + id + ".scope", "").container,
              "k8s:3f4e8a1b2c5d");
    EXPECT_EQ(parse_placement("0::/machine.slice/libpod-" + id + ".scope/container", "").container,
              "podman:3f4e8a1b2c5d");
    EXPECT_EQ(parse_placement("5:cpuset:/slurm/uid_1000/job_42/step_batch\n", "").slurm_job, "42");
    EXPECT_EQ(parse_placement("0::/../../../../job_80/step_0/user/task_0\n", "").slurm_job, "80");
    const std::string environment("SLURM_JOB_ID=9\0APPTAINER_CONTAINER=/x/r.sif\0", 44);
    EXPECT_EQ(parse_placement("0::/\n", environment).slurm_job, "9");
    EXPECT_EQ(parse_placement("0::/\n", environment).container, "apptainer:r.sif");
    EXPECT_EQ(parse_placement("0::/user.slice/job_1/docker.service\n", "").container, "");
    EXPECT_EQ(parse_placement("0::/user.slice/job_1/docker.service\n", "").slurm_job, "");
}

TEST(SendSignal, W4_ReachesOnlyTheVeryProcess) {
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        pause();
        _exit(0);
    }
    const std::uint64_t started = parse_proc_stat(read_value(HostRoot().process(child, "stat"))).value().start_ticks;
    EXPECT_THAT(send_signal({child, started - 1}, SIGKILL).error().cause, HasSubstr("has ended"));
    EXPECT_TRUE(send_signal({child, started}, SIGTERM));
    int status = 0;
    waitpid(child, &status, 0);
    EXPECT_EQ(WTERMSIG(status), SIGTERM);
}

} // namespace
} // namespace gpuscope::test
