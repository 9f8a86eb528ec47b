#include "diagnosis/gpu_processes.hpp"

#include "support/tasks.hpp"

namespace gpuscope::test {
namespace {

using testing::Pair;

/// GPUs in a container, whose driver gives the host's PIDs. PIDs 10 and 11 have contexts, and 12 is a worker.
lines::GpuProcesses found_in_container(const std::vector<std::vector<int>>& ranks_by_gpu) {
    const RecordingInfo info{.subject = Subject::command};
    Setting setting(info, evidence::Observer(info, true, {}));
    Sample sample;
    sample.job.processes_read_at = start;
    for (const std::vector<int>& ranks : ranks_by_gpu) {
        GpuSample& gpu = sample.gpus.emplace_back();
        gpu.device = {.index = static_cast<int>(setting.cards.size()), .ranks = ranks};
        gpu.processes = {{.pid = 12, .owner = Owner::presumed_job}};
        setting.cards.emplace_back(gpu.device).counts = true;
    }
    for (const int pid : {10, 11, 12}) {
        sample.job.processes.push_back({std::make_shared<const ProcessIdentity>(
            ProcessIdentity{.key = {pid}, .rank = pid % 2, .has_context = pid < 12})});
    }
    GpuProcessFinder finder;
    finder.add(sample);
    return finder.finish(setting);
}

TEST(GpuProcesses, WhereTheDriversPidsMeanNothingAContextTells) {
    EXPECT_THAT(found_in_container({{}}), ElementsAre(Pair(ProcessKey{10}, 0), Pair(ProcessKey{11}, 0)));
    EXPECT_THAT(found_in_container({{1}, {0}}), ElementsAre(Pair(ProcessKey{10}, 1), Pair(ProcessKey{11}, 0)));
    EXPECT_THAT(found_in_container({{}, {}}), IsEmpty()) << "their cards are unknown";
}

TEST_F(Tasks, OneThatIsALauncherKeepsItsRanksAndIsNoneItself) {
    launch(2, 5s);
    for (Rank* const task : ranks) {
        task->change = [gpu = task->gpu](Sample& sample, double) {
            sample.gpus[static_cast<std::size_t>(gpu)].device.ranks = {8 + gpu};
            JobProcess& process = sample.job.processes.front();
            ProcessIdentity child = *process.identity;
            child.key.pid += 10;
            child.rank = 8 + gpu;
            sample.job.processes.push_back({std::make_shared<const ProcessIdentity>(child)});
        };
    }
    diagnose();
    EXPECT_THAT(report.gpus[1].device.ranks, ElementsAre(9));
    std::map<int, std::optional<int>> by_pid;
    for (const ProcessReport& process : report.processes) {
        by_pid[process.pid] = process.identity->rank;
    }
    EXPECT_THAT(by_pid, ElementsAre(Pair(100, std::nullopt), Pair(101, std::nullopt), Pair(110, 8), Pair(111, 9)));
}

} // namespace
} // namespace gpuscope::test
