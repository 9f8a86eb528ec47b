// The recordings of a job's tasks, read as one.

#include "model/team.hpp"

#include "present/document/figures.hpp"
#include "support/tasks.hpp"

namespace gpuscope::test {
namespace {

using namespace testing;

TEST(Assignment, TheInnermostLauncherGivesTheRankAndTheSchedulerTheJob) {
    std::map<std::string, std::string> environment{{"SLURM_JOB_ID", "7"},
                                                   {"SLURM_PROCID", "1"},
                                                   {"SLURM_STEP_NUM_TASKS", "40"},
                                                   {"SLURM_STEP_TASKS_PER_NODE", "16(x2),8"}};
    const auto told = [&] {
        const Assignment own = Assignment::of(environment);
        return formatted("{} {}/{} {}", own.job, own.rank.value_or(-1), own.size.value_or(-1), own.neighbours);
    };
    EXPECT_EQ(told(), "7 1/40 16");
    environment.insert({{"RANK", "9"}, {"WORLD_SIZE", "16"}, {"LOCAL_WORLD_SIZE", "8"}, {"TORCHELASTIC_RUN_ID", "x"}});
    EXPECT_EQ(told(), "7 9/16 8");
    environment = {{"RANK", "-3"}, {"WORLD_SIZE", "99999999999"}, {"TORCHELASTIC_RUN_ID", "none"}};
    EXPECT_EQ(told(), " -1/-1 1");
    EXPECT_EQ(ranks_text({0, 1, 2, 5, 7, 8}), "ranks 0-2, 5, 7-8");
}

TEST_F(Tasks, AGpuThatSeveralSawCountsOnceAndTheOthersAreNoStrangers) {
    launch(4);
    ranks[1]->shift = 300ms;
    diagnose();
    EXPECT_THAT(labels(), ElementsAre("node0:0", "node0:1", "node1:0", "node1:1"));
    EXPECT_THAT(report.gpus[3].device.ranks, ElementsAre(3));
    EXPECT_NEAR(report.usage.energy_joules.value(), 4 * 625 * 70, 625 * 2);
    EXPECT_NEAR(report.usage.job["cpu_percent"].mean.value(), 8, 0.1);
    EXPECT_EQ(report.usage.job["memory_limit_bytes"].max, 128 * gibibyte);
    EXPECT_EQ(report.usage.job["allowed_cpus"].max, 32.0);
    EXPECT_EQ(report.processes.size(), 4) << "the same PIDs on two hosts are four processes";
    EXPECT_EQ(report.diagnosis.assessment.verdict, Verdict::gpu_compute);
    EXPECT_THAT(found(), IsEmpty());
    EXPECT_THAT(report.info.notes, IsEmpty());
    EXPECT_TRUE(report.info.complete);
    EXPECT_EQ(report.info.exit_code, 0);
}

TEST_F(Tasks, ThoseThatShareAGpuAreNoContentionButAStrangerIs) {
    launch(4);
    share_gpus();
    for (Rank* const rank : {ranks[2], ranks[3]}) {
        rank->change = [shared = rank->change](Sample& sample, double seconds) {
            shared(sample, seconds);
            add_stranger(sample.gpus[0], 50);
        };
    }
    diagnose();
    EXPECT_EQ(report.usage.gpus[0].job_memory_bytes.max, 20 * gibibyte);
    EXPECT_EQ(report.usage.gpus[0].others_memory_bytes.max, 0.0);
    EXPECT_EQ(report.usage.gpus[2].others_memory_bytes.max, gibibyte);
    EXPECT_THAT(finding(report.diagnosis, "contention").gpus, ElementsAre(Field(&Device::host, "node1")));
}

TEST_F(Tasks, AnotherTaskTakesOverAGpuWithoutCountingItsEnergyTwice) {
    launch(2);
    share_gpus();
    ranks[0]->own.facts.end = start + 33s;
    EXPECT_NEAR(diagnose().usage.gpus[0].energy_joules.value(), 625 * 70, 1);
}

TEST_F(Tasks, EachThatSeesOnlyItsOwnGpuHasAnIndexOfItsOwn) {
    launch(2);
    for (Rank* const rank : ranks) {
        rank->change = [rank](Sample& sample, double) {
            sample.gpus.erase(sample.gpus.begin() + 1 - rank->gpu);
            sample.gpus[0].device.index = 0;
            properties_of(sample.gpus[0]).minor_number = 6 - rank->gpu;
        };
    }
    diagnose();
    EXPECT_THAT(labels(), ElementsAre("5", "6"));
    EXPECT_THAT(report.gpus[0].device.ranks, ElementsAre(1));
}

TEST_F(Tasks, AWrongClockIsToldAndSetRight) {
    for (const Duration skew : {Duration(-1h), Duration(2s)}) {
        for (const bool marks : {false, true}) {
            collection = {.from_folder = true};
            ranks.clear();
            launch(6, 20s);
            ranks[0]->shift = ranks[1]->shift = skew;
            for (std::size_t i = 0; marks && i < ranks.size(); ++i) {
                ranks[i]->mark("train", 5s, 15s);
            }
            diagnose();
            EXPECT_THAT(report.info.notes, ElementsAre(AllOf(HasSubstr("Clock skew"), HasSubstr("node0"))));
            EXPECT_EQ(report.info.team->tasks[1].clock_skew, skew);
            EXPECT_EQ(report.to - report.from, 20s);
            EXPECT_EQ(report.unmarked, marks ? 10s : 20s);
            EXPECT_THAT(found(), IsEmpty());
        }
    }
    std::vector<TraceLane::Process> lanes;
    ASSERT_TRUE(merged->read_trace(TraceVisitor([&](const TraceSum& sum) {
        EXPECT_EQ(sum.from, start);
        lanes.push_back(sum.lane.process());
    })));
    EXPECT_THAT(lanes, AllOf(SizeIs(6), Contains(FieldsAre(100, "python", "node2", 5))));
}

TEST_F(Tasks, StacksGetOneTableAndOneClock) {
    launch(6, 20s);
    ranks[0]->shift = ranks[1]->shift = 40s;
    for (std::size_t i = 0; i < ranks.size(); ++i) {
        const Frame own{.function = formatted("rank{}", i), .file = "train.py", .line = 9};
        ranks[i]->own.add_stack({.pid = 100, .tid = 100}, {{.function = "main"}, own}, 0s, 20s, ThreadState::pipe, 1s);
        ranks[i]->own.stacks.table.sources = {{"train.py", "same"}, {"config.py", formatted("rank = {}", i)}};
    }
    const auto table = merge().stack_table().value();
    EXPECT_THAT(table->sources, ElementsAre(testing::Pair("train.py", "same")));
    EXPECT_EQ(table->frames.size(), 7);
    std::vector<Duration> times;
    const auto take = [&](const StackSample& sample) {
        const SampledThread& thread = table->threads.at(sample.thread);
        EXPECT_EQ(table->frames_of(sample.stack).back()->function, formatted("rank{}", thread.rank.value()));
        EXPECT_EQ(merged->info().team->hosts.at(static_cast<std::size_t>(thread.host)),
                  formatted("node{}", *thread.rank / 2));
        times.push_back(sample.time - start);
    };
    ASSERT_TRUE(merged->read_stacks(start + 3s, never, {.sample = take}));
    ASSERT_EQ(times.size(), 6 * 18);
    EXPECT_TRUE(std::ranges::is_sorted(times) && times.front() == 3s && times.back() == 20s);
}

TEST_F(Tasks, ALateStartAndASlowRankAreNoSkew) {
    launch(6);
    for (const std::size_t i : {2U, 3U}) {
        ranks[i]->shift = 10s;
        ranks[i]->own.facts.end -= 10s;
    }
    ranks[0]->own.facts.end += 30s;
    diagnose();
    EXPECT_THAT(report.info.notes, IsEmpty());
    EXPECT_EQ(finding(report.diagnosis, "imbalance").form, "task");
    EXPECT_EQ(figure(finding(report.diagnosis, "imbalance"), "straggler_rank"), Reading(0.0));
}

TEST_F(Tasks, UnderOneKernelTheSkewIsKnown) {
    launch(3);
    for (Rank* const rank : ranks) {
        rank->own.facts.machine.insert({{"boot_id", "one"}, {"uptime_seconds", rank == ranks[2] ? "520" : "500"}});
    }
    ranks[1]->shift = 400ms;
    ranks[2]->shift = 20s;
    const std::vector<Task>& tasks = merge().info().team->tasks;
    EXPECT_EQ(tasks[1].clock_skew, 400ms);
    EXPECT_EQ(tasks[2].clock_skew, 0s) << "it did start and end later";
}

TEST_F(Tasks, MissingIncompleteAndFailedRanksAreTold) {
    launch(8);
    collection.parts.erase(collection.parts.begin() + 6, collection.parts.end());
    collection.parts.erase(collection.parts.begin() + 1);
    ranks[2]->own.facts.complete = false;
    ranks[2]->own.facts.exit_code.reset();
    ranks[2]->own.facts.end = start + 30s;
    ranks[4]->own.facts.exit_code = 1;
    ranks[5]->own.facts.exit_code = 137;
    ranks[5]->own.facts.signal = 9;
    ranks[5]->own.facts.end -= 1s;
    diagnose();
    EXPECT_THAT(report.info.notes,
                ElementsAre(HasSubstr("ranks 1, 6-7 is missing"), HasSubstr("rank 2 on node1 is incomplete"),
                            HasSubstr("first to end was rank 5 on node2")));
    EXPECT_FALSE(report.info.complete);
    EXPECT_EQ(report.info.signal, 9);
    ASSERT_EQ(found().at(0), "job-died");
    EXPECT_EQ(figure(report.diagnosis.findings[0], "end_seconds"), 69.0);
    EXPECT_EQ(fact_of<std::vector<Task>>(report.diagnosis.findings[0], "task").at(0).rank, 5);
    EXPECT_EQ(report.to - report.from, 70s);
}

TEST_F(Tasks, RunsThatOnlyShareAFolderAreSaidToBeThat) {
    launch(2);
    for (Rank* const rank : ranks) {
        rank->own.facts.environment.clear();
    }
    ranks[1]->own.facts.command = "sleep 70";
    EXPECT_THAT(merge().info().notes, Contains(HasSubstr("may not be one job")));
}

TEST_F(Tasks, TheTimeBetweenLaunchesHasNoSamplesAndNoEnergy) {
    launch(2);
    launch(2);
    ranks[0]->own.facts.exit_code = 1;
    for (Rank* const rank : {ranks[2], ranks[3]}) {
        rank->own.facts.environment["SLURM_RESTART_COUNT"] = "1";
        rank->shift = 240h;
    }
    diagnose();
    EXPECT_EQ(report.info.team->launches.size(), 2);
    EXPECT_EQ(report.info.exit_code, 0) << "the restart succeeded";
    EXPECT_NEAR(report.usage.energy_joules.value(), 4 * 625 * 70, 625 * 3);
    EXPECT_EQ(samples_of(*merged).size(), 2 * 71);
}

TEST_F(Tasks, AnErrorThatAllHeardIsOneEvent) {
    launch(4);
    for (const std::size_t i : {2U, 3U}) {
        for (const Duration time : {Duration(10s), Duration(10500ms)}) {
            ranks[i]->own.happened.push_back({start + time + (i == 2 ? 0ms : 700ms), 1, EventKind::xid, 31});
        }
    }
    EXPECT_THAT(merge().events(), AllOf(SizeIs(2), Each(Field(&Event::gpu_index, 3))));
}

TEST_F(Tasks, EachSampleIsReadOnceAndPiecesAreLikeTheWhole) {
    launch(8, 30s);
    for (std::size_t i = 0; i < ranks.size(); ++i) {
        ranks[i]->shift = static_cast<int>(i) * 37ms;
    }
    merge();
    const long before = ranks[3]->own.samples_read;
    const std::vector<Sample> whole = samples_of(*merged);
    EXPECT_EQ(whole.size(), 32) << "one for each tick, however many tasks there are";
    EXPECT_EQ(ranks[3]->own.samples_read - before, 31);
    for (const std::size_t tick : {20U, 21U, 5U, 31U}) {
        const std::vector<Sample> piece = samples_of(*merged, whole[tick].time - 1ms, whole[tick].time);
        ASSERT_EQ(piece.size(), 1);
        EXPECT_EQ(piece[0].gpus[7].read_at, whole[tick].gpus[7].read_at);
        EXPECT_TRUE(piece[0].job.readings == whole[tick].job.readings);
    }
}

TEST_F(Tasks, APeakBetweenTwoTicksIsKept) {
    launch(2);
    ranks[0]->own.facts.interval = 250ms;
    ranks[0]->change = [](Sample& sample, double seconds) { hold_memory(sample.gpus[0], seconds == 9.25 ? 50 : 10); };
    EXPECT_EQ(diagnose().usage.gpus[0].metrics["memory_used_bytes"].max, 50 * gibibyte);
}

TEST_F(Tasks, WhileTheyAreRecordedItReachesAsFarAsAllHaveCome) {
    launch(2, 10s);
    for (Rank* const rank : ranks) {
        rank->own.facts.complete = false;
        rank->own.growth = rank == ranks[0] ? 6s : 5s;
    }
    EXPECT_EQ(samples_of(merge()).size(), 11);
    EXPECT_TRUE(merged->refresh().value());
    EXPECT_EQ(merged->info().end, start + 15s);
    EXPECT_EQ(samples_of(*merged, start + 10001ms).size(), 5);
    EXPECT_FALSE(merged->refresh().value());
}

TEST_F(Tasks, ThoseOfDifferentJobsAreRefusedAndDamageIsTold) {
    launch(2);
    ranks[1]->own.facts.environment["SLURM_JOB_ID"] = "124";
    EXPECT_THAT(tasks::combine(std::move(collection)).error().cause, HasSubstr("different jobs: 123, 124"));
    collection = {};
    launch(2);
    ranks[3]->own.damaged_at = 20s;
    EXPECT_EQ(make_report(merge()).error().cause, "The file is damaged.");
}

/// As torchrun starts them outside a scheduler.
void start_by_torchrun(const std::vector<Rank*>& ranks, int restart_of_second) {
    for (int i = 0; i < std::ssize(ranks); ++i) {
        Rank& rank = *ranks[static_cast<std::size_t>(i)];
        rank.own.facts.pid = 100 + i;
        rank.own.facts.environment = {{"RANK", std::to_string(i % 2)},
                                      {"WORLD_SIZE", "2"},
                                      {"TORCHELASTIC_RUN_ID", "none"},
                                      {"TORCHELASTIC_RESTART_COUNT", std::to_string(i < 2 ? 0 : restart_of_second)}};
        rank.own.facts.exit_code = i < 2 ? 1 : 0;
        rank.shift = i < 2 ? 0s : 100s;
    }
}

TEST_F(Tasks, TwoRunsInOneFolderAreNotMerged) {
    launch(2);
    launch(2);
    start_by_torchrun(ranks, 0);
    const Failure failure = tasks::combine(std::move(collection)).error();
    EXPECT_THAT(failure.cause, AllOf(HasSubstr("2 separate runs"), HasSubstr("one that failed")));
    EXPECT_THAT(failure.remedy, EndsWith(": 3.gpuscope 4.gpuscope"));
}

TEST_F(Tasks, TorchrunsRestartsAreOneRun) {
    launch(2);
    launch(2);
    start_by_torchrun(ranks, 1);
    EXPECT_EQ(merge().info().team->launches.size(), 2);
}

TEST_F(Tasks, ARestartIsCountedOnlyByTheNodeThatCausedIt) {
    for (int round = 0; round < 3; ++round) {
        launch(2);
    }
    start_by_torchrun(ranks, 1);
    ranks[3]->own.facts.environment["TORCHELASTIC_RESTART_COUNT"] = "0";
    ranks[3]->own.facts.exit_code = 1;
    ranks[4]->shift = ranks[5]->shift = 200s;
    EXPECT_EQ(merge().info().team->launches.size(), 3);
    EXPECT_EQ(merged->info().exit_code, 0);
}

TEST_F(Tasks, ARestartDoesNotMakeUpForAnotherStepsFailure) {
    for (int round = 0; round < 3; ++round) {
        launch(1);
        ranks.back()->shift = round * 100s;
        ranks.back()->own.facts.exit_code = round < 2 ? 1 : 0;
        ranks.back()->own.facts.environment["SLURM_STEP_ID"] = round == 0 ? "0" : "1";
        ranks.back()->own.facts.environment["TORCHELASTIC_RESTART_COUNT"] = round == 2 ? "1" : "0";
    }
    EXPECT_EQ(merge().info().exit_code, 1);
}

TEST_F(Tasks, RerunsOnAnotherHostAndElementsOfAnLsfArrayAreSeparateRuns) {
    for (const bool array : {false, true}) {
        collection = {.from_folder = true};
        for (const std::string number : {"1", "2"}) {
            launch(1);
            RecordingInfo& facts = ranks.back()->own.facts;
            facts.pid = 100;
            facts.hostname = "pod" + number;
            facts.environment.clear();
            if (array) {
                facts.environment = {{"LSB_JOBID", "9"}, {"LSB_JOBINDEX", number}};
            }
        }
        ranks.back()->shift = array ? 0s : 100s;
        EXPECT_FALSE(tasks::combine(std::move(collection)).has_value()) << array;
    }
}

TEST_F(Tasks, OnlyARestartMakesUpForAFailedLaunch) {
    for (const int size : {1, 2}) {
        for (const std::string variable : {"SLURM_STEP_ID", "SLURM_RESTART_COUNT", "TORCHELASTIC_RESTART_COUNT"}) {
            collection = {.from_folder = true};
            ranks.clear();
            launch(size);
            launch(size);
            ranks.front()->own.facts.exit_code = 1;
            for (Rank* const rank : std::span(ranks).last(static_cast<std::size_t>(size))) {
                rank->own.facts.environment[variable] = "1";
                rank->own.facts.exit_code = 0;
                rank->shift = 100s;
            }
            EXPECT_EQ(merge().info().exit_code, variable == "SLURM_STEP_ID" ? 1 : 0) << variable << size;
        }
    }
}

TEST_F(Tasks, OfCopiesOfARecordingOnlyTheLongestCounts) {
    launch(1, 70s);
    launch(1, 30s);
    ranks[0]->own.facts.pid = ranks[1]->own.facts.pid = 100;
    const RecordingInfo& info = merge().info();
    EXPECT_EQ(info.team, nullptr);
    EXPECT_EQ(info.end - info.start.instant, 70s);
}

TEST_F(Tasks, ARequeuedJobHasOneGpuAtATime) {
    for (const bool same_host : {true, false}) {
        collection = {.from_folder = true};
        ranks.clear();
        launch(1);
        launch(1);
        ranks[1]->own.facts.environment["SLURM_RESTART_COUNT"] = "1";
        ranks[1]->own.facts.hostname = same_host ? "node0" : "node1";
        ranks[1]->gpu = 1;
        ranks[1]->shift = 100s;
        for (Rank* const rank : ranks) {
            rank->change = [busy = rank->gpu == 0 ? 100 : 60](Sample& sample, double) {
                for (GpuSample& gpu : sample.gpus) {
                    run_kernels(gpu, busy);
                    gpu.readings["power_watts"] = 625;
                }
            };
        }
        diagnose();
        EXPECT_NEAR(gpu_figures(report.usage, report).power_watts.value(), 625, 1);
        EXPECT_NEAR(report.usage.energy_joules.value(), 625 * 140, 625 * 3);
        EXPECT_THAT(found(), Not(testing::Contains("imbalance")));
    }
}

TEST_F(Tasks, AnXidIsOneThoughATaskThatNeglectsThatGpuHearsItLate) {
    launch(2);
    ranks[0]->own.happened = {{start + 10s, 0, EventKind::xid, 31}, {start + 40s, 0, EventKind::xid, 31}};
    ranks[1]->own.happened = {{start + 19s, 0, EventKind::xid, 31}, {start + 49s, 0, EventKind::xid, 31}};
    EXPECT_THAT(merge().events(), ElementsAre(Field(&Event::time, start + 10s), Field(&Event::time, start + 40s)));
}

} // namespace
} // namespace gpuscope::test
