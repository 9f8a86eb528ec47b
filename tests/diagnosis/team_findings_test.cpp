// Jobs on several GPUs.

#include "support/composed.hpp"

namespace gpuscope::test {
namespace {

using namespace testing;

using TeamFindings = Composed;

std::vector<int> indices(const Finding& finding) {
    std::vector<int> all;
    std::ranges::transform(finding.gpus, std::back_inserter(all), &Device::index);
    return all;
}

void hang(GpuSample& gpu) {
    run_kernels(gpu, 100, 0.03);
    gpu.readings["memory_utilization_percent"] = 0.0;
}

TEST_F(TeamFindings, TwoOfEightGpusBusy) {
    diagnose(60s, 8, [](Sample& sample, double) {
        for (GpuSample& gpu : std::span(sample.gpus).subspan(2)) {
            run_kernels(gpu, 0);
            if (gpu.device.index >= 5) { // The others have a context, and no more.
                leave(gpu);
                gpu.used_by_job = false;
            }
        }
    });
    EXPECT_EQ(verdict(), Verdict::gpu_compute);
    ASSERT_THAT(found(), ElementsAre("gpu-unused"));
    EXPECT_THAT(indices(the("gpu-unused")), ElementsAre(2, 3, 4, 5, 6, 7));
    EXPECT_EQ(the("gpu-unused").severity, Severity::warning);
}

TEST_F(TeamFindings, GpusThatWereNotGivenAreNotUnused) {
    diagnose(60s, 2, [](Sample& sample, double) {
        leave(sample.gpus[1]);
        sample.gpus[1].used_by_job = sample.gpus[1].given_to_job = false;
    });
    EXPECT_THAT(found(), IsEmpty());
}

TEST_F(TeamFindings, TheSameThingOnManyGpusIsOneFinding) {
    diagnose(60s, 4, [](Sample& sample, double seconds) {
        for (GpuSample& gpu : std::span(sample.gpus).first(3)) {
            hold_memory(gpu, seconds < 30 ? 10 : 78);
        }
    });
    ASSERT_THAT(found(), ElementsAre("memory-near-full"));
    EXPECT_THAT(indices(the("memory-near-full")), ElementsAre(0, 1, 2));
    EXPECT_THAT(gpus_of(the("memory-near-full"), "also_gpus"), ElementsAre(1, 2));
}

TEST_F(TeamFindings, AHangHasItsTimeAndPointsAtTheGpuThatDiffers) {
    for (const bool has_gpm : {true, false}) {
        diagnose(30min, 4, [=](Sample& sample, double seconds) {
            for (GpuSample& gpu : sample.gpus) {
                if (seconds > 600) {
                    gpu.device.index == 2 ? run_kernels(gpu, 0) : hang(gpu);
                }
                if (!has_gpm) {
                    drop_gpm(gpu);
                }
            }
        });
        const Finding& stalled = report.diagnosis.findings.at(0);
        EXPECT_EQ(stalled.id, "stalled");
        EXPECT_EQ(stalled.from, start + 10min);
        EXPECT_EQ(fact_of<std::vector<fact::GpuShare>>(stalled, "odd_gpus").at(0).gpu.index, 2);
        EXPECT_EQ(verdict(), Verdict::unknown);
        EXPECT_THAT(found(), Not(Contains("imbalance")));
    }
}

TEST_F(TeamFindings, MarksShowProgress) {
    compose(10min, 1, [](Sample& sample, double) { hang(sample.gpus[0]); });
    recording->facts.exit_code = 143;
    EXPECT_EQ(finding(diagnose(), "stalled").confidence, Confidence::possible);
    for (Duration time = 0s; time < 5min; time += 30s) {
        recording->add_step("iteration", time, time + 30s);
    }
    EXPECT_EQ(std::chrono::floor<std::chrono::seconds>(finding(diagnose(), "stalled").from - start), 5min);
    for (Duration time = 5min; time < 10min; time += 30s) {
        recording->add_step("iteration", time, time + 30s);
    }
    EXPECT_THAT(ids_of(diagnose().findings), ElementsAre("job-died", "small-grid"));
    EXPECT_EQ(verdict(), Verdict::underfilled);
}

TEST_F(TeamFindings, AJobThatFallsAsleepUntilItIsEndedHasStalled) {
    compose(1h, 1, [](Sample& sample, double seconds) { run_kernels(sample.gpus[0], seconds > 600 ? 0 : 100); });
    EXPECT_THAT(ids_of(diagnose().findings), ElementsAre("memory-idle"));
    recording->facts.exit_code = 143;
    EXPECT_EQ(finding(diagnose(), "stalled").from, start + 10min);
}

TEST_F(TeamFindings, FastGpusSpinForAThrottledOne) {
    for (const bool has_gpm : {true, false}) {
        diagnose(60s, 4, [=](Sample& sample, double) {
            for (GpuSample& gpu : sample.gpus) {
                run_kernels(gpu, 100, gpu.device.index == 3 ? 1 : 0.5);
                if (!has_gpm) {
                    drop_gpm(gpu);
                }
            }
            sample.gpus[3].readings["clock_reasons_mask"] = 0x20;
        });
        const Finding& imbalance = the("imbalance");
        EXPECT_EQ(figure(imbalance, "straggler_index"), Reading(3));
        EXPECT_NEAR(figure(imbalance, "wait_seconds").value(), 30, 2);
        EXPECT_EQ(figure(imbalance, "clock_reasons_mask"), Reading(0x20));
        EXPECT_TRUE(imbalance.facts.has("faster_without"));
        EXPECT_EQ(verdict(), Verdict::peer_wait);
    }
}

TEST_F(TeamFindings, WhenSevenGpusWaitForOneTheWaitingIsTheVerdict) {
    for (const Subject subject : {Subject::command, Subject::machine}) {
        compose(60s, 8, [=](Sample& sample, double) {
            for (GpuSample& gpu : sample.gpus) {
                gpu.processes = {make_process(100 + gpu.device.index, "python", 10, {{50, "torchrun"}})};
                gpu.processes[0].owner = subject == Subject::command ? Owner::job : Owner::unknown;
                run_kernels(gpu, gpu.device.index == 5 ? 100 : 40);
            }
        });
        recording->facts.subject = subject;
        diagnose();
        EXPECT_EQ(verdict(), Verdict::peer_wait);
        EXPECT_EQ(report.diagnosis.gpus[0].assessment.verdict, Verdict::peer_wait);
        EXPECT_EQ(report.diagnosis.gpus[5].assessment.verdict, Verdict::gpu_compute);
        EXPECT_NEAR(the("imbalance").cost_seconds.value(), 31.5, 0.01);
        EXPECT_NEAR(assessment().gain_seconds().value(), subject == Subject::command ? 31.5 : 36, 0.01);
    }
}

TEST_F(TeamFindings, UnrelatedJobsAreNotOutOfBalanceButRanksAre) {
    const auto under = [&](const char* parent) {
        compose(60s, 2, [=](Sample& sample, double) {
            sample.job = {};
            for (GpuSample& gpu : sample.gpus) {
                gpu.processes = {make_process(100 + gpu.device.index, "python", 10, {{50, parent}})};
                run_kernels(gpu, 100, gpu.device.index == 0 ? 1 : 0.5);
            }
        });
        recording->facts.subject = Subject::machine;
        return ids_of(diagnose().findings);
    };
    EXPECT_THAT(under("bash"), IsEmpty());
    EXPECT_THAT(under("torchrun"), ElementsAre("imbalance"));
}

TEST_F(TeamFindings, TheSplitFollowsTheSpeedsAndASlowCardMayBeBetterLeftOut) {
    const auto with_fast_card_busy = [&](double percent) {
        diagnose(60s, 2, [=](Sample& sample, double) {
            run_kernels(sample.gpus[0], percent);
            sample.gpus[1].device.name = "NVIDIA T4";
            sample.gpus[1].readings["pcie_generation"] = properties_of(sample.gpus[1]).max_pcie_generation = 3;
        });
        return the("imbalance");
    };
    const Finding quarter = with_fast_card_busy(25);
    EXPECT_EQ(figure(quarter, "wait_seconds"), 45.0);
    EXPECT_TRUE(quarter.facts.has("model") && quarter.facts.has("link_bytes_per_second"));
    EXPECT_NEAR(fact_of<std::vector<fact::GpuShare>>(quarter, "split").at(0).share.value(), 0.8, 0.01);
    EXPECT_NEAR(figure(quarter, "balanced_speedup").value(), 2.5, 0.01);
    EXPECT_NEAR(figure(quarter, "without_straggler_speedup").value(), 2, 0.01);
    EXPECT_FALSE(with_fast_card_busy(70).facts.has("faster_without"));
}

TEST_F(TeamFindings, ASharedSwitchIsNamedWhicheverGpuKnowsOfItButNotAcrossHosts) {
    const auto is_named = [&](std::size_t knowing, const std::string& second_host) {
        diagnose(60s, 2, [=](Sample& sample, double) {
            run_kernels(sample.gpus[0], 50);
            sample.gpus[0].device.pci_address = "0000:01:00.0";
            sample.gpus[1].device.pci_address = "0000:02:00.0";
            sample.gpus[1].device.host = second_host;
            sample.gpus[1].readings["pcie_rx_bytes_per_second"] = 20e9;
            properties_of(sample.gpus[knowing]).pcie_peers = {
                {sample.gpus[1 - knowing].device.pci_address, PciePath::one_switch}};
        });
        return the("imbalance").facts.has("shares_switch");
    };
    EXPECT_TRUE(is_named(0, ""));
    EXPECT_TRUE(is_named(1, ""));
    EXPECT_FALSE(is_named(1, "node2"));
}

TEST_F(TeamFindings, AStrangerMakesAStraggler) {
    diagnose(60s, 2, [](Sample& sample, double) {
        run_kernels(sample.gpus[0], 50);
        sample.gpus[1].processes[0].readings["utilization_percent"] = 50;
        add_stranger(sample.gpus[1], 50);
    });
    EXPECT_THAT(found(), UnorderedElementsAre("contention", "imbalance"));
    EXPECT_EQ(figure(the("imbalance"), "others_percent"), 50.0);
    EXPECT_EQ(verdict(), Verdict::gpu_busy);
}

TEST_F(TeamFindings, ARankThatWaitsForItsHostIsTheStragglerThoughItIsLeastBusy) {
    diagnose(60s, 3, [](Sample& sample, double) {
        for (GpuSample& gpu : sample.gpus) {
            gpu.device.index == 0 ? run_kernels(gpu, 40) : run_kernels(gpu, 100, 0.45);
            use_cpu(sample, gpu.device.index, 100);
        }
    });
    EXPECT_EQ(figure(the("imbalance"), "straggler_index"), Reading(0.0));
    EXPECT_EQ(verdict(), Verdict::host_cpu);
}

TEST_F(TeamFindings, SmallKernelsWithNvlinkTrafficAreCollectives) {
    diagnose(60s, 2, [](Sample& sample, double) {
        for (GpuSample& gpu : sample.gpus) {
            run_kernels(gpu, 100, 0.25);
            gpu.readings["nvlink_tx_bytes_per_second"] = 200 * gibibyte;
        }
    });
    EXPECT_EQ(verdict(), Verdict::communication);
    EXPECT_THAT(found(), IsEmpty());
}

TEST_F(TeamFindings, GpusOfOneProcessThatTakeTurnsAreNotHostBound) {
    diagnose(60s, 4, [](Sample& sample, double) {
        use_cpu(sample, 0, 100);
        for (GpuSample& gpu : sample.gpus) {
            gpu.processes = sample.gpus[0].processes;
            run_kernels(gpu, 24);
        }
    });
    EXPECT_EQ(verdict(), Verdict::peer_wait);
    EXPECT_EQ(the("imbalance").form, "turns");
}

} // namespace
} // namespace gpuscope::test
