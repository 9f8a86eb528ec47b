// The diagnosis of a job whose tasks ran on several hosts.

#include "support/tasks.hpp"

namespace gpuscope::test {
namespace {

using namespace testing;

TEST_F(Tasks, TheStragglerIsNamedAcrossHosts) {
    launch(16, 20s);
    for (Rank* const rank : ranks) {
        rank->change = [=, this](Sample& sample, double) {
            run_kernels(sample.gpus[static_cast<std::size_t>(rank->gpu)], 100, rank == ranks[11] ? 0.95 : 0.4);
        };
    }
    const Finding& imbalance = finding(diagnose().diagnosis, "imbalance");
    EXPECT_EQ(fact_of<std::vector<Device>>(imbalance, "straggler").at(0).label(), "node5:1");
    EXPECT_EQ(figure(imbalance, "straggler_rank"), 11.0);
    EXPECT_THAT(fact_of<std::vector<fact::GpuShare>>(imbalance, "work"), SizeIs(16));
}

TEST_F(Tasks, OneRanksWaitForStorageIsNotTheOthers) {
    launch(4);
    for (Rank* const rank : ranks) {
        rank->change = [=, this](Sample& sample, double) {
            run_kernels(sample.gpus[static_cast<std::size_t>(rank->gpu)], 20);
            sample.job.readings["blocked_threads"] = rank == ranks[2] ? 1 : 0;
        };
    }
    diagnose();
    EXPECT_EQ(report.diagnosis.gpus[2].assessment.verdict, Verdict::host_io);
    EXPECT_EQ(report.diagnosis.gpus[3].assessment.verdict, Verdict::host_wait);
}

TEST_F(Tasks, MarksNameTheRankThatTheOthersWaitForAndNotThoseThatWait) {
    launch(2);
    share_gpus();
    for (Duration round = 0s; round < 70s; round += 10s) {
        ranks[0]->mark("compute", round, round + 1s);
        ranks[0]->mark("reduce", round + 1s, round + 10s);
        ranks[1]->mark("compute", round, round + 9s);
        ranks[1]->mark("reduce", round + 9s, round + 10s);
    }
    const Finding& imbalance = finding(diagnose().diagnosis, "imbalance");
    EXPECT_EQ(imbalance.form, "task");
    EXPECT_EQ(figure(imbalance, "straggler_rank"), 1.0);
    EXPECT_EQ(imbalance.step, "compute");
    EXPECT_EQ(imbalance.cost_seconds, 56.0);
    EXPECT_EQ(step_named(report, "compute").count, 7);
    EXPECT_EQ(step_named(report, "compute").writers, 2);
}

void kill(Rank& rank, Duration at) {
    rank.own.facts.end = start + at;
    rank.own.facts.signal = 9;
    rank.own.facts.exit_code = 137;
}

void count_oom_kill(Rank& rank, double at) {
    rank.change = [=](Sample& sample, double seconds) { sample.job.readings["oom_kills"] = seconds >= at ? 1 : 0; };
}

TEST_F(Tasks, ADeathIsExplainedThoughTheOthersHangOn) {
    launch(4, 200s);
    kill(*ranks[2], 30s);
    count_oom_kill(*ranks[2], 30);
    EXPECT_EQ(finding(diagnose().diagnosis, "job-died").form, "host-memory");
}

TEST_F(Tasks, WhatBefallsTheOthersLaterIsNotTheCauseOfADeath) {
    launch(4, 200s);
    kill(*ranks[2], 30s);
    count_oom_kill(*ranks[0], 199);
    for (Rank* const rank : ranks) {
        rank->own.facts.environment["SLURM_JOB_END_TIME"] =
            formatted("{:.0f}", to_seconds(rank->own.facts.start.to_unix(start + 200s)));
    }
    EXPECT_EQ(finding(diagnose().diagnosis, "job-died").form, "killed");
}

TEST_F(Tasks, AllHostsMemoryIsNotHeldAgainstTheLimitOfTheLastOneLeft) {
    launch(8);
    for (Rank* const rank : ranks) {
        rank->change = [](Sample& sample, double) { sample.job.readings["host_memory_bytes"] = 10 * gibibyte; };
        kill(*rank, rank->own.facts.hostname == "node3" ? 70s : 68s);
    }
    EXPECT_EQ(finding(diagnose().diagnosis, "job-died").form, "killed");
}

/// The two tasks of node1 come near its limit of 64 GiB, and the others hold little.
void fill_the_second_host(const std::vector<Rank*>& ranks) {
    for (Rank* const rank : ranks) {
        const double bytes = (rank->own.facts.hostname == "node1" ? 31.9 : 2) * gibibyte;
        rank->change = [=](Sample& sample, double) {
            sample.job.readings["host_memory_bytes"] = bytes;
            sample.job.processes.front().readings["host_memory_bytes"] = bytes;
        };
    }
}

TEST_F(Tasks, OneHostAtItsLimitIsNotLostInTheSumOfAll) {
    launch(8);
    fill_the_second_host(ranks);
    kill(*ranks[3], 60s);
    const Finding& death = finding(diagnose().diagnosis, "job-died");
    EXPECT_EQ(death.form, "host-memory");
    EXPECT_EQ(fact_of<std::string>(death, "host"), "node1");
    EXPECT_EQ(figure(death, "held_bytes"), 63.8 * gibibyte);
    EXPECT_EQ(figure(death, "limit_bytes"), 64 * gibibyte);
    EXPECT_EQ(figure(death, "largest_bytes"), 31.9 * gibibyte);
}

TEST_F(Tasks, AFullHostDoesNotExplainAKillOnAnother) {
    launch(8);
    fill_the_second_host(ranks);
    kill(*ranks[6], 60s);
    EXPECT_EQ(finding(diagnose().diagnosis, "job-died").form, "killed");
}

TEST_F(Tasks, ACountedKillIsOfTheFailedTasksHostThoughAnotherIsFuller) {
    launch(8);
    fill_the_second_host(ranks);
    kill(*ranks[6], 60s);
    count_oom_kill(*ranks[6], 60);
    EXPECT_EQ(fact_of<std::string>(finding(diagnose().diagnosis, "job-died"), "host"), "node3");
}

TEST_F(Tasks, ASpinOnOneHostIsOfThatHostsGpus) {
    launch(4);
    ranks[2]->change = [](Sample& sample, double) {
        sample.gpus[0].processes.front().readings["cpu_percent"] = 100;
        sample.job.processes.front().readings["cpu_percent"] = 100;
        sample.job.readings["cpu_percent"] = 100;
    };
    EXPECT_THAT(finding(diagnose().diagnosis, "cpu-spin").gpus, AllOf(SizeIs(2), Each(Field(&Device::host, "node1"))));
}

TEST_F(Tasks, TheSamePidsOnTwoHostsAreFourProcessesWithCoresOfTheirOwn) {
    launch(4);
    for (Rank* const rank : ranks) {
        rank->change = [=](Sample& sample, double) {
            GpuSample& gpu = sample.gpus[static_cast<std::size_t>(rank->gpu)];
            run_kernels(gpu, 20);
            gpu.processes.front().readings["cpu_percent"] = 100;
            sample.job.processes.front().readings["cpu_percent"] = 100;
            sample.job.readings["cpu_percent"] = 100;
            sample.job.readings["allowed_cpus"] = 1;
        };
    }
    const Assessment& assessment = diagnose().diagnosis.assessment;
    EXPECT_EQ(figure(assessment, "used_cores"), 1.0);
    const fact::CpuUser& users = fact_of<std::vector<fact::CpuUser>>(assessment, "cpu_users").at(0);
    EXPECT_THAT(users.threads, SizeIs(4));
    EXPECT_NEAR(users.cores, 4, 0.05);
    const Finding& quota = finding(report.diagnosis, "cpu-quota");
    EXPECT_EQ(quota.confidence, Confidence::likely);
    EXPECT_FALSE(quota.facts.has("busy_threads"));
}

} // namespace
} // namespace gpuscope::test
