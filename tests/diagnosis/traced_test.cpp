#include <nlohmann/json.hpp>

#include "compare/comparison.hpp"
#include "present/json/report_json.hpp"
#include "support/corpus.hpp"
#include "support/traced.hpp"

namespace gpuscope::test {
namespace {

using enum Confidence;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using Trace = TracedRecording;

class Traced : public Composed {
protected:
    /// Makes the report of the job that was composed last, with a new trace.
    void trace(const std::function<void(Trace&)>& fill) {
        Trace traced(*recording);
        fill(traced);
        report = make_report(traced).value();
        shown_.emplace(__FILE__, __LINE__, text_of(report));
    }

private:
    std::optional<testing::ScopedTrace> shown_;
};

void healthy(Sample& /*sample*/, double /*seconds*/) {}

/// Utilisation reads 100%, and there are no SM counters that could contradict a trace.
void busy(Sample& sample, double /*seconds*/) {
    std::ranges::for_each(sample.gpus, drop_gpm);
}

void full_kernels(Trace& traced) {
    traced.launch("gemm", 3000, 30);
}

void full_kernels_without_waits(Trace& traced) {
    full_kernels(traced);
    traced.add(TraceKind::setup, "allocation", {1, 0.001});
}

void place_on_two_hosts(Sample& sample) {
    for (GpuSample& gpu : sample.gpus) {
        gpu.device.host = formatted("node{}", gpu.device.index);
        gpu.device.host_index = 0;
        gpu.device.ranks = {gpu.device.index};
    }
}

void launching(Sample& sample, double /*seconds*/) {
    run_kernels(sample.gpus[0], 30, 0.1);
    sample.gpus[0].readings["pcie_rx_bytes_per_second"] = 100 * mebibyte;
    use_cpu(sample, 0, 100);
}

TEST_F(Traced, LaunchIsConfirmedByShortGapsAndGoesWithLongOnes) {
    diagnose(30s, 1, launching);
    ASSERT_EQ(verdict(), Verdict::launch);
    const auto with = [&](double kernels) {
        trace([&](Trace& traced) {
            traced.launch("add", kernels, 6, 2);
            traced.spend({{"gaps", 24}});
        });
        return verdict();
    };
    EXPECT_EQ(with(3e6), Verdict::launch);
    EXPECT_EQ(assessment().confidence, confirmed);
    EXPECT_NEAR(figure(assessment(), "kernel_rate_count").value(), 1e5, 1);
    EXPECT_NEAR(figure(assessment(), "gap_seconds").value(), 8e-6, 1e-8);
    EXPECT_EQ(report.diagnosis.gpus[0].assessment.confidence, confirmed);
    EXPECT_EQ(with(3000), Verdict::host_cpu);
}

TEST_F(Traced, ALongWaitWithNoTracedWorkIsNotTakenForAnIdleGpu) {
    diagnose(30s, 1, healthy);
    const Verdict polled = verdict();
    trace([](Trace& traced) { // Each short kernel launches long ones itself.
        traced.launch("parent", 2e6, 2, 1);
        traced.spend({{"gaps", 28}});
        traced.add(TraceKind::blocked, "", {100, 29});
    });
    EXPECT_EQ(verdict(), polled);
    EXPECT_NEAR(assessment().ledger[Use::working], 30, 0.01);
    EXPECT_NEAR(report.trace->unexplained_wait_seconds(), 27, 0.1);
}

TEST_F(Traced, TheWindowsOfAnOldRecordingStandForTheTimeBetweenThem) {
    compose(30s, 1, launching);
    trace([](Trace& traced) {
        traced.spend({{"untraced", 29}});
        traced.during(10s, 11s);
        traced.next.sampled = true;
        traced.launch("add", 1e5, 0.2, 2);
        traced.spend({{"gaps", 0.8}});
    });
    EXPECT_EQ(verdict(), Verdict::launch);
    EXPECT_EQ(assessment().confidence, likely);
    EXPECT_NEAR(assessment().ledger[Use::working], 6, 0.01);
}

TEST_F(Traced, TheBudgetIsTheTracesAndTheAdviceIsForTheDirectionOfTheCopies) {
    compose(30s, 1, [](Sample& sample, double) {
        run_kernels(sample.gpus[0], 55);
        use_cpu(sample, 0, 100);
    });
    trace([](Trace& traced) {
        traced.launch("gemm", 100, 15);
        traced.add(TraceKind::copy, "out_pageable", {100, 12, 12 * gibibyte});
        traced.spend({{"copies_out", 12}, {"gaps", 3}});
    });
    EXPECT_EQ(assessment().category, Category::pageable_download);
    EXPECT_NEAR(assessment().ledger[Use::working], 15, 0.01);
    EXPECT_NEAR(assessment().gain_seconds().value(), 12, 0.01);
    EXPECT_EQ(the("pageable-copies").remedy, Remedy::pin_downloads);
}

TEST_F(Traced, GapsThatUtilisationCountsAsWorkAreTheHostsUnlessTheCountersSawKernelsInThem) {
    const auto with_fill = [&](double fill) {
        compose(30s, 1, [=](Sample& sample, double) {
            run_kernels(sample.gpus[0], 90, fill);
            use_cpu(sample, 0, 100);
        });
        trace([](Trace& traced) {
            traced.launch("gemm", 100, 15);
            traced.spend({{"gaps", 15}});
        });
        return verdict();
    };
    EXPECT_EQ(with_fill(0.55), Verdict::host_cpu);
    EXPECT_EQ(with_fill(1), Verdict::gpu_compute);
}

TEST_F(Traced, WithoutCountersTheGridSettlesWhetherTheChipIsFull) {
    diagnose(30s, 1, [](Sample& sample, double) {
        run_kernels(sample.gpus[0], 100, 0.05);
        drop_gpm(sample.gpus[0]);
    });
    ASSERT_EQ(verdict(), Verdict::underfilled);
    trace([](Trace& traced) { traced.launch("scan", 300, 30, 4); });
    EXPECT_EQ(verdict(), Verdict::underfilled);
    EXPECT_EQ(assessment().confidence, confirmed);
    EXPECT_NEAR(figure(assessment(), "grid_percent").value(), 4, 0.01);
    trace(full_kernels);
    EXPECT_EQ(verdict(), Verdict::gpu_busy);
    trace([](Trace& traced) { // Twenty streams fill the chip together.
        traced.add(TraceKind::kernel, "scan", {6000, 600, 24'000, 24});
        traced.spend({{"kernels", 30}});
    });
    EXPECT_EQ(verdict(), Verdict::gpu_busy);
    trace([](Trace& traced) { traced.spend({{"kernels", 2}, {"copies_in", 28}}); });
    EXPECT_EQ(verdict(), Verdict::transfer);
    trace([](Trace& traced) { traced.spend({{"kernels", 10}, {"collectives", 20}}); });
    EXPECT_EQ(verdict(), Verdict::communication);
}

TEST_F(Traced, AStepTooShortForPollingGetsAVerdict) {
    compose(30s, 1, healthy);
    recording->add_step("sort", 10s, 10500ms);
    EXPECT_EQ(diagnose().assessment.verdict, Verdict::gpu_compute);
    ASSERT_EQ(report.steps[0].diagnosis.assessment.verdict, Verdict::unknown);
    trace([](Trace& traced) {
        traced.launch("gemm", 3000, 29.5);
        traced.during(10s, 10500ms, {"sort"});
        traced.launch("scan", 5, 0.5, 1);
    });
    EXPECT_EQ(verdict(), Verdict::gpu_compute);
    EXPECT_EQ(report.steps[0].diagnosis.assessment.verdict, Verdict::underfilled);
}

TEST_F(Traced, ASpinIsConfirmedByTimeInSynchroniseCallsAndGoesWithout) {
    diagnose(30s, 1, [](Sample& sample, double) { use_cpu(sample, 0, 100); });
    ASSERT_EQ(the("cpu-spin").confidence, possible);
    trace([](Trace& traced) {
        full_kernels(traced);
        traced.add(TraceKind::blocked, "", {300, 29});
    });
    EXPECT_EQ(the("cpu-spin").confidence, confirmed);
    EXPECT_EQ(figure(the("cpu-spin"), "blocked_count"), 300.0);
    trace(full_kernels_without_waits);
    EXPECT_THAT(found(), IsEmpty());
    trace(full_kernels); // With no call at all in the trace, the waits are unknown.
    EXPECT_EQ(the("cpu-spin").confidence, possible);
}

TEST_F(Traced, ASpinIsHeldAgainstTheProcessOfItsOwnHost) {
    compose(30s, 1, [](Sample& sample, double) { use_cpu(sample, 0, 100); });
    trace([](Trace& traced) {
        traced.launch("gemm", 3000, 29);
        traced.add(TraceKind::blocked, "", {300, 29});
        traced.next.lane = {100, "python (on another host)", "GPU-far", 100};
        full_kernels(traced);
    });
    EXPECT_EQ(figure(the("cpu-spin"), "blocked_seconds"), 29.0);
}

TEST_F(Traced, ASpinIsHeldAgainstTheProcessOfItsOwnRank) {
    compose(30s, 2, [](Sample& sample, double) {
        place_on_two_hosts(sample);
        use_cpu(sample, 1, 100);
        for (JobProcess& process : sample.job.processes) {
            auto identity = std::make_shared<ProcessIdentity>(*process.identity);
            identity->rank = identity->key.pid - 100;
            process.identity = identity;
        }
    });
    trace([](Trace& traced) {
        traced.next.lane = {101, "python", "GPU-0abc", 100, "node0", 0};
        full_kernels(traced);
        traced.next.lane = {101, "python", "GPU-1abc", 100, "node1", 1};
        traced.launch("gemm", 3000, 29);
        traced.add(TraceKind::blocked, "", {300, 29});
    });
    EXPECT_EQ(figure(the("cpu-spin"), "blocked_seconds"), 29.0);
}

TEST_F(Traced, AThreadThatSamplesShowInTheDriverSpinsWithoutSynchronising) {
    compose(30s, 1, [](Sample& sample, double) { use_cpu(sample, 0, 100).readings["driver_percent"] = 99; });
    trace(full_kernels_without_waits);
    EXPECT_EQ(the("cpu-spin").form, "polls");
}

/// Recorded on an H100 by a gpuscope that got no calls from CUPTI 12.4. Both jobs call cudaDeviceSynchronize.
TEST(TracedRecordings, CallsThatCuptiDidNotGiveAreUnknown) {
    for (const char* name : {"option_pricer", "video_soften"}) {
        const Report report = corpus_report(formatted("{}-cupti-12.4", name));
        const auto shown = nlohmann::json::parse(report_json(report));
        EXPECT_TRUE(shown["trace"]["budget"]["blocked_seconds"].is_null());
        EXPECT_TRUE(shown["trace"]["processes"][0]["budget"]["blocked_count"].is_null());
        EXPECT_THAT(shown["trace"]["notes"].dump(), HasSubstr("unknown, not zero"));
        for (const Finding& each : report.diagnosis.findings) {
            EXPECT_TRUE(each.form != "polls" && !each.facts.has("blocked_seconds"));
        }
    }
}

TEST(AchievedShares, JsonHasThoseOfPeakWhereThereAreCounters) {
    const auto shown = [](const char* name) { return nlohmann::json::parse(report_json(corpus_report(name))); };
    const auto tensor = shown("tensor");
    for (const auto& part : {tensor, tensor["steps"].back(), tensor["gpus"][0]}) {
        EXPECT_EQ(part.at("achieved")["arithmetic_unit"], "tensor");
        EXPECT_GT(part.at("achieved")["arithmetic_percent"], 90);
        EXPECT_GT(part.at("achieved")["sm_percent"], 90);
    }
    EXPECT_NEAR(shown("stencil")["achieved"]["memory_bandwidth_percent"].get<double>(), 75, 1);
    EXPECT_EQ(shown("resnet-no-gpm")["achieved"], nlohmann::json::parse(R"({"arithmetic_percent": null,
        "arithmetic_unit": null, "memory_bandwidth_percent": null, "sm_percent": null})"));
}

/// Half of this job's forward kernels are missing, and the recording has no count of its launches to show it.
TEST(TracedRecordings, OneThatWasTracedInWindowsSaysThatKernelsMayBeMissing) {
    const auto shown = nlohmann::json::parse(report_json(corpus_report("finetune-tuned-22-steps-traced")));
    EXPECT_THAT(shown["trace"]["notes"].dump(), HasSubstr("could lose kernels"));
    EXPECT_NE(shown["trace"]["kernels"][0]["basis"], "exact");
}

TEST(TracedRecordings, OneThatWasTracedInWindowsIsNoBaselineForAWholeTrace) {
    const Report in_windows = corpus_report("finetune-tuned-22-steps-traced");
    const Report whole = corpus_report("stencil-traced");
    const auto warns = [](auto side) {
        return Contains(AllOf(Field(&Caveat::kind, Caveat::Kind::traced_in_windows), Field(&Caveat::side, side)));
    };
    EXPECT_THAT(compare(in_windows, whole).caveats, warns(Side::before));
    EXPECT_THAT(compare(whole, in_windows).caveats, warns(Side::after));
    EXPECT_THAT(compare(in_windows, in_windows).caveats, Not(warns(testing::_)));
    EXPECT_THAT(compare(whole, whole).caveats, Not(warns(testing::_)));
}

TEST_F(Traced, ATraceWithHolesRefutesNothing) {
    compose(30s, 1, [](Sample& sample, double) { use_cpu(sample, 0, 100); });
    trace([](Trace& traced) {
        full_kernels(traced);
        traced.add(TraceKind::dropped, "buffers were full", {500});
    });
    EXPECT_EQ(the("cpu-spin").confidence, possible);
    trace([](Trace& traced) { traced.spend({{"kernels", 3}, {"untraced", 27}}); });
    EXPECT_EQ(the("cpu-spin").confidence, possible);
    compose(30s, 2, [](Sample& sample, double) { use_cpu(sample, 0, 100); });
    trace(full_kernels); // The second rank was not traced.
    EXPECT_EQ(the("cpu-spin").confidence, possible);
    compose(30s, 2, [](Sample& sample, double) { // Nor is it taken for traced where another host has its PID.
        use_cpu(sample, 0, 100);
        Process& far = sample.gpus[1].processes.front();
        auto identity = std::make_shared<ProcessIdentity>(*far.identity);
        far.pid = identity->key.pid = 100;
        far.host = identity->key.host = 1;
        far.identity = sample.job.processes[1].identity = identity;
    });
    trace(full_kernels);
    EXPECT_EQ(the("cpu-spin").confidence, possible);
}

TEST_F(Traced, PageableCopiesAreConfirmedOrGo) {
    diagnose(30s, 1, [](Sample& sample, double) {
        run_kernels(sample.gpus[0], 12, 0.1);
        sample.gpus[0].readings["pcie_rx_bytes_per_second"] = 6 * gibibyte;
        use_cpu(sample, 0, 100);
    });
    ASSERT_EQ(the("pageable-copies").confidence, likely);
    const auto with = [&](const char* route, double seconds) {
        trace([&](Trace& traced) {
            traced.add(TraceKind::copy, route, {180, seconds, 180 * gibibyte});
            traced.spend({{"copies_in", seconds}, {"gaps", 30 - seconds}});
        });
        return found();
    };
    ASSERT_THAT(with("in_pageable", 27), ElementsAre("pageable-copies"));
    EXPECT_EQ(the("pageable-copies").confidence, confirmed);
    EXPECT_EQ(figure(the("pageable-copies"), "pageable_bytes"), 180 * gibibyte);
    EXPECT_EQ(the("pageable-copies").cost_seconds, assessment().gain_seconds());
    EXPECT_EQ(assessment().confidence, confirmed);
    EXPECT_THAT(with("in_pinned", 4), IsEmpty());
    EXPECT_EQ(verdict(), Verdict::host_cpu);
    trace([](Trace& traced) {
        traced.launch("gemm", 100, 28);
        traced.spend({{"copies_in", 2}});
    });
    EXPECT_EQ(verdict(), Verdict::gpu_busy);
}

TEST_F(Traced, PageableCopiesThatPollingMissedAreFoundInTheirStepUnlessTheyAreTiny) {
    compose(30s, 1, busy);
    recording->add_step("fetch", 28s, 30s);
    const auto with = [&](double bytes) {
        trace([&](Trace& traced) {
            traced.launch("gemm", 100, 28);
            traced.during(28s, 30s, {"fetch"});
            traced.add(TraceKind::copy, "out_pageable", {1000, 2, 1000 * bytes});
            traced.spend({{"copies_out", 2}});
        });
        return found();
    };
    ASSERT_THAT(with(8 * mebibyte), ElementsAre("pageable-copies"));
    EXPECT_EQ(the("pageable-copies").step, "fetch");
    EXPECT_EQ(the("pageable-copies").severity, Severity::info);
    EXPECT_THAT(with(4), IsEmpty());
}

TEST_F(Traced, AStepsStartUpIsNotWeighedAgainstItsWorkAlone) {
    compose(30s, 1, [](Sample& sample, double seconds) { run_kernels(sample.gpus[0], seconds > 24 ? 100 : 0); });
    recording->add_step("train", 0s, 30s);
    trace([](Trace& traced) {
        traced.during(0s, 24s, {"train"});
        traced.add(TraceKind::copy, "in_pageable", {10, 2, 10 * gibibyte});
        traced.spend({{"copies_in", 2}, {"gaps", 22}});
        traced.during(24s, 30s, {"train"});
        traced.launch("gemm", 100, 6);
    });
    EXPECT_THAT(found(), IsEmpty());
    const Assessment& train = step_named(report, "train").diagnosis.assessment;
    EXPECT_EQ(train.verdict, Verdict::gpu_compute);
    EXPECT_EQ(train.ledger[Use::copying], 0);
}

TEST_F(Traced, MigrationIsNotBlamedOnAFewPageableCopies) {
    compose(30s, 1, busy);
    trace([](Trace& traced) {
        traced.launch("gemm", 100, 20);
        traced.add(TraceKind::copy, "in_pageable", {2, 0.01, 64 * mebibyte});
        traced.add(TraceKind::migration, "in", {5000, 9.99, 100 * gibibyte});
        traced.spend({{"copies_in", 10}});
    });
    EXPECT_THAT(found(), IsEmpty());
}

TEST_F(Traced, UnattributedMemoryIsTheJobsManagedMemoryOrSomebodyElses) {
    compose(30s, 1, [](Sample& sample, double) { hold_memory(sample.gpus[0], 10, 20); });
    const auto with = [&](double managed_gib, bool sampled) -> const Finding& {
        trace([&](Trace& traced) {
            full_kernels(traced);
            traced.next.sampled = sampled;
            traced.add(TraceKind::memory, "device", {.amount = 10 * gibibyte});
            traced.add(TraceKind::memory, "managed", {.amount = managed_gib * gibibyte});
        });
        return the("memory-unattributed");
    };
    EXPECT_EQ(with(20, false).form, "managed");
    EXPECT_EQ(with(20, true).confidence, confirmed);
    EXPECT_EQ(with(0, false).form, "foreign");
    EXPECT_EQ(with(0, false).severity, Severity::warning);
    EXPECT_EQ(with(0, true).confidence, likely);
}

TEST_F(Traced, MemoryOfAProcessThatTheDriverDoesNotListIsNotUnattributed) {
    diagnose(30s, 1, [](Sample& sample, double) { hold_memory(sample.gpus[0], 0, 20); });
    ASSERT_THAT(found(), ElementsAre("memory-unattributed"));
    trace([](Trace& traced) {
        full_kernels(traced);
        traced.add(TraceKind::memory, "device", {.amount = 20 * gibibyte});
    });
    EXPECT_THAT(found(), IsEmpty());
}

void two_ranks(Trace& traced, std::array<double, 2> kernels, std::array<double, 2> collectives) {
    for (const std::size_t rank : {0U, 1U}) {
        traced.on_rank(static_cast<int>(rank));
        traced.launch("gemm", 100, kernels.at(rank));
        traced.spend({{"collectives", collectives.at(rank)}, {"gaps", 30 - kernels.at(rank) - collectives.at(rank)}});
    }
}

TEST_F(Traced, TheStragglerIsTheOneThatWaitsLeastInCollectives) {
    diagnose(30s, 2, [](Sample& sample, double) { run_kernels(sample.gpus[0], 100, 0.5); });
    ASSERT_EQ(the("imbalance").confidence, likely);
    trace([](Trace& traced) { two_ranks(traced, {14, 29}, {16, 1}); });
    ASSERT_THAT(found(), ElementsAre("imbalance"));
    EXPECT_EQ(the("imbalance").confidence, confirmed);
    EXPECT_EQ(figure(the("imbalance"), "wait_seconds"), Reading(15));
    EXPECT_EQ(the("imbalance").form, "uneven");
    trace([](Trace& traced) { two_ranks(traced, {28, 28}, {2, 2}); });
    EXPECT_THAT(found(), IsEmpty());
    compose(30s, 2, [](Sample& sample, double seconds) {
        busy(sample, seconds);
        place_on_two_hosts(sample);
    });
    trace([](Trace& traced) { two_ranks(traced, {14, 14}, {1, 16}); });
    EXPECT_EQ(figure(the("imbalance"), "straggler_index"), Reading(0));
    EXPECT_EQ(the("imbalance").form, "starved");
}

TEST_F(Traced, AStragglerIsNotTakenForTheGpuOfItsIndexOnAnotherHost) {
    compose(30s, 2, [](Sample& sample, double) {
        run_kernels(sample.gpus[0], 100, 0.5);
        place_on_two_hosts(sample);
    });
    trace([](Trace& traced) { two_ranks(traced, {14, 29}, {16, 1}); });
    EXPECT_EQ(the("imbalance").form, "uneven");
    EXPECT_EQ(figure(the("imbalance"), "straggler_index"), Reading(0));
    EXPECT_EQ(figure(the("imbalance"), "straggler_rank"), Reading(1));
    const auto busiest = nlohmann::json::parse(report_json(report))["trace"]["gpus"][0];
    EXPECT_EQ(busiest["uuid"], "GPU-1abc");
    EXPECT_EQ(busiest["index"], 0);
    compose(30s, 2, [](Sample& sample, double seconds) {
        busy(sample, seconds);
        place_on_two_hosts(sample);
    });
    trace([](Trace& traced) { two_ranks(traced, {14, 14}, {1, 16}); });
    EXPECT_EQ(the("imbalance").form, "starved");
    EXPECT_EQ(figure(the("imbalance"), "straggler_rank"), Reading(0));
}

TEST_F(Traced, AStragglerThatWorksLessThanMostIsNotGivenLess) {
    compose(30s, 4, busy);
    trace([](Trace& traced) {
        int rank = 0;
        for (const auto& [kernels, collectives] : {std::pair(18.0, 0.5), {6.0, 24.0}, {28.0, 2.0}, {28.0, 2.0}}) {
            traced.on_rank(rank++);
            traced.launch("gemm", 100, kernels);
            traced.spend({{"collectives", collectives}, {"gaps", 30 - kernels - collectives}});
        }
    });
    EXPECT_EQ(the("imbalance").form, "starved");
    EXPECT_EQ(figure(the("imbalance"), "straggler_index"), Reading(0.0));
    EXPECT_GT(the("imbalance").cost_seconds.value(), 0);
}

TEST_F(Traced, TheKernelsThatAreQuotedRanOnTheGpuThatTheJobWaitsFor) {
    compose(30s, 2, busy);
    trace([](Trace& traced) {
        traced.launch("gemm", 3000, 14);
        traced.spend({{"collectives", 16}});
        traced.on_rank(1);
        traced.launch("gather", 600, 12);
        traced.spend({{"collectives", 1}, {"gaps", 17}});
    });
    ASSERT_EQ(figure(the("imbalance"), "straggler_index"), Reading(1));
    EXPECT_EQ(fact_of<std::string>(assessment(), "kernel"), "gather");
    EXPECT_NEAR(figure(assessment(), "kernel_rate_count").value(), 20, 0.1);
}

TEST_F(Traced, RanksThatRepeatSideBySideLoseTheSameTime) {
    compose(30s, 8, busy);
    const auto with = [&](int ranks, double seconds) {
        trace([&](Trace& traced) {
            for (int rank = 0; rank < 8; ++rank) {
                const double own = rank < ranks ? seconds : 0;
                traced.on_rank(rank);
                traced.launch("gemm", 100, 30 - own);
                traced.spend({{"setup", own}});
                traced.add(TraceKind::setup, "allocation", {900, own / 2});
                traced.add(TraceKind::setup, "free", {900, own / 2});
            }
        });
        return found().empty() ? 0 : the("repeated-setup").cost_seconds.value();
    };
    EXPECT_NEAR(with(8, 10), 10, 1e-6);
    EXPECT_NEAR(with(1, 10), 10, 1e-6);
    EXPECT_EQ(with(8, 0.5), 0);
}

TEST_F(Traced, WhatIsMadeOverAndOverIsNamed) {
    compose(30s, 1, busy);
    const auto with = [&](std::initializer_list<std::pair<const char*, TraceTotals>> calls, Duration from = 0s) {
        trace([&](Trace& traced) {
            traced.launch("gemm", 100, 20);
            traced.spend({{"setup", 10}});
            traced.during(from, 30s);
            for (const auto& [name, totals] : calls) {
                traced.add(TraceKind::setup, name, totals);
            }
        });
        return join(report.diagnosis.findings, " ", [](const Finding& each) { return std::string(each.form); });
    };
    EXPECT_EQ(with({{"context", {1, 0.4}}, {"module", {300, 4}}, {"thread", {40}}, {"allocation", {900, 3}}}), "");
    EXPECT_EQ(with({{"context", {25, 8}}, {"module", {25, 2}}}), "contexts");
    EXPECT_EQ(with({{"module", {300, 4}}, {"module_end", {299, 1}}}), "modules");
    EXPECT_EQ(the("repeated-setup").cost_seconds, Reading(5));
    EXPECT_EQ(with({{"module", {300, 4}}}, 10s), "modules");
    EXPECT_EQ(with({{"allocation", {900, 3}}, {"free", {900, 3}}, {"thread", {500}}}), "allocations threads");
}

TEST_F(Traced, RanksThatStartTogetherRepeatNothing) {
    compose(30s, 8, healthy);
    trace([](Trace& traced) {
        for (int rank = 0; rank < 8; ++rank) {
            traced.on_rank(rank);
            full_kernels(traced);
            traced.add(TraceKind::setup, "context", {2, 3});
        }
    });
    EXPECT_THAT(found(), IsEmpty());
}

} // namespace
} // namespace gpuscope::test
