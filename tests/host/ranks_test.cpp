#include "host/ranks.hpp"

#include "base/text.hpp"
#include "platform/clock.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

/// `variables` are separated by spaces.
std::string as_environ(std::string variables) {
    std::ranges::replace(variables, ' ', '\0');
    return variables;
}

TEST(Assignment, EachLauncherIsUnderstood) {
    const std::string script = "SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_CPUS_ON_NODE=4 ";
    const std::string node = "SLURM_PROCID=1 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=2 SLURM_NNODES=2 ";
    const std::vector<std::pair<std::string, std::string>> cases{
        {"RANK=5 WORLD_SIZE=8 LOCAL_RANK=1 LOCAL_SIZE=4", "5 of 8"},
        {script + "OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_SIZE=4 PMIX_RANK=3", "3 of 4"},
        {"MV2_COMM_WORLD_RANK=2 MV2_COMM_WORLD_SIZE=4", "2 of 4"},
        {node + "PMI_RANK=6 PMI_SIZE=8", "6 of 8"},
        {"PALS_RANKID=0 PALS_LOCAL_SIZE=4", "0 of 0"},
        {script + "PMIX_RANK=2", "2 of 0"},
        {node + "PMIX_RANK=1 PMIX_NAMESPACE=slurm.pmix.7.0", "1 of 2"},
        {script + "LOCAL_RANK=0 NODE_RANK=0 WORLD_SIZE=4", "0 of 4"},
        {node + "LOCAL_RANK=2 NODE_RANK=1 WORLD_SIZE=8", "6 of 8"},
        {node + "LOCAL_RANK=0 WORLD_SIZE=2", "1 of 2"},
        {"LOCAL_RANK=2 NODE_RANK=1 WORLD_SIZE=8", "none"},
        {script, "none"},
        {"RANK=0 WORLD_SIZE=1 LOCAL_RANK=0", "none"},
        {"RANK=captain WORLD_SIZE=4", "none"},
        {"LOCAL_RANK=-1 WORLD_SIZE=4", "none"},
    };
    for (const auto& [variables, expected] : cases) {
        const Assignment own = Assignment::parse(as_environ(variables));
        EXPECT_EQ(own.is_one_of_several() ? formatted("{} of {}", own.rank.value_or(-1), own.size.value_or(0)) : "none",
                  expected)
            << variables;
    }
    EXPECT_FALSE(Assignment::reads("HF_TOKEN") || Assignment::reads(""));
}

class SettledRanks : public testing::Test {
protected:
    void start(int pid, int parent, const std::string& variables) {
        sandbox.add_process({.pid = pid, .parent = parent});
        sandbox.write(formatted("/proc/{}/environ", pid), as_environ(variables));
        readers[pid].notice(sandbox.root(), pid, read_proc_stat(sandbox.root(), pid).value_or(ProcStat()));
        ContainerDirectory containers;
        readers[pid].complete(sandbox.root(), users, containers, Instant(), now() + 30s);
    }
    /// In the order of their PIDs.
    std::string ranks() {
        std::map<int, IdentityReader*> all;
        for (auto& [pid, reader] : readers) {
            all[pid] = &reader;
        }
        settle_ranks(all);
        return join(readers, " ", [](const auto& each) {
            const auto rank = each.second.get()->rank;
            return rank ? std::to_string(*rank) : "-";
        });
    }

    Sandbox sandbox;
    UserNames users{[](unsigned) { return "someone"; }};
    std::map<int, IdentityReader> readers;
    const std::string task = "SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 ";
};

TEST_F(SettledRanks, ALauncherAndItsHelpersHaveNoneAndAWorkerHasItsParents) {
    start(10, 1, task);
    start(11, 10, task);
    start(12, 11, task);
    EXPECT_EQ(ranks(), "1 1 1");
    start(13, 11, task + "RANK=2 WORLD_SIZE=4");
    start(14, 11, task);
    readers[14].learn(Assignment::parse(as_environ("RANK=3 WORLD_SIZE=4")));
    start(15, 14, task);
    start(16, 13, "");
    EXPECT_EQ(ranks(), "- - - 2 3 3 2");
    std::erase_if(readers, [](const auto& each) { return each.first > 12; });
    EXPECT_EQ(ranks(), "- - -") << "after the ranks have ended";
}

TEST_F(SettledRanks, LightningsParentIsARankToo) {
    start(10, 1, "SLURM_PROCID=0 SLURM_CPUS_ON_NODE=4");
    EXPECT_EQ(ranks(), "-");
    start(11, 10, "LOCAL_RANK=1 NODE_RANK=0 WORLD_SIZE=2");
    EXPECT_EQ(ranks(), "- 1");
    readers[10].learn(Assignment::parse(as_environ("LOCAL_RANK=0 NODE_RANK=0 WORLD_SIZE=2")));
    EXPECT_EQ(ranks(), "0 1");
}

TEST_F(SettledRanks, WithoutASizeRankZeroNeedsASibling) {
    start(10, 5, "PMIX_RANK=0");
    EXPECT_EQ(ranks(), "-");
    start(11, 5, "PMIX_RANK=1");
    EXPECT_EQ(ranks(), "0 1");
}

} // namespace
} // namespace gpuscope::test
