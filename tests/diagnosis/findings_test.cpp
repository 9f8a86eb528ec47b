#include <csignal>

#include "support/composed.hpp"

namespace gpuscope::test {
namespace {

using namespace testing;

using Findings = Composed;

TEST_F(Findings, SamplesConfirmOrClearASpin) {
    const auto sampled = [&](Reading in_driver) {
        diagnose(30s, 1, [=](Sample& sample, double seconds) {
            use_cpu(sample, 0, 100).readings["driver_percent"] =
                static_cast<int>(seconds) % 5 == 1 ? in_driver : Reading();
            load_frameworks(sample, "pytorch cuda");
        });
        EXPECT_EQ(verdict(), Verdict::gpu_compute);
        return found();
    };
    EXPECT_THAT(sampled(2.0), IsEmpty());
    ASSERT_THAT(sampled(Reason::not_recorded), ElementsAre("cpu-spin"));
    EXPECT_EQ(the("cpu-spin").confidence, Confidence::possible);
    ASSERT_THAT(sampled(99.0), ElementsAre("cpu-spin"));
    const Finding& spin = the("cpu-spin");
    EXPECT_EQ(spin.confidence, Confidence::confirmed);
    EXPECT_EQ(spin.severity, Severity::info);
    EXPECT_THAT(pids_of(spin, "thread"), ElementsAre(100));
    EXPECT_NEAR(figure(spin, "core_seconds").value(), 29.7, 0.05);
    EXPECT_EQ(spin.remedy, Remedy::blocking_waits);
    EXPECT_TRUE(spin.frameworks.has(Framework::pytorch));
}

TEST_F(Findings, ASpinMattersWhereCoresAreScarceButIsNoBottleneck) {
    diagnose(30s, 1, [](Sample& sample, double) {
        use_cpu(sample, 0, 100);
        add_worker(sample, 201, "loader", 95);
        sample.job.readings["allowed_cpus"] = 2;
    });
    EXPECT_EQ(verdict(), Verdict::gpu_compute);
    ASSERT_THAT(found(), ElementsAre("cpu-spin"));
    EXPECT_EQ(the("cpu-spin").severity, Severity::warning);
    EXPECT_NEAR(figure(the("cpu-spin"), "core_seconds").value(), 30, 0.1); // The worker is on no GPU.
}

TEST_F(Findings, PinnedCopiesBesideCpuWorkAreNotPageable) {
    const auto with = [&](Reading in_driver, double cpu_percent) {
        diagnose(30s, 1, [=](Sample& sample, double) {
            run_kernels(sample.gpus[0], 14, 0.1);
            sample.gpus[0].readings["pcie_rx_bytes_per_second"] = 6 * gibibyte;
            use_cpu(sample, 0, cpu_percent).readings["driver_percent"] = in_driver;
        });
        return found();
    };
    EXPECT_THAT(with(2.0, 100), IsEmpty());
    EXPECT_THAT(with(Reason::not_recorded, 350), IsEmpty());
    EXPECT_EQ(verdict(), Verdict::host_cpu);
    ASSERT_THAT(with(98.0, 100), ElementsAre("pageable-copies"));
    EXPECT_EQ(the("pageable-copies").confidence, Confidence::likely);
}

TEST_F(Findings, ContentionIsAStrangersLoadAndNotItsPresence) {
    const auto beside = [&](Reading percent) {
        diagnose(30s, 1, [=](Sample& sample, double) {
            sample.gpus[0].processes[0].readings["utilization_percent"] = 100 - percent.value_or(0);
            add_stranger(sample.gpus[0], percent);
        });
        return found();
    };
    EXPECT_THAT(beside(2.0), IsEmpty());
    ASSERT_THAT(beside(Reason::unsupported), ElementsAre("contention"));
    EXPECT_EQ(the("contention").severity, Severity::info);
    ASSERT_THAT(beside(45.0), ElementsAre("contention"));
    EXPECT_THAT(pids_of(the("contention"), "stranger"), ElementsAre(900));
    EXPECT_NEAR(the("contention").cost_seconds.value(), 13.5, 0.1);
    EXPECT_EQ(report.diagnosis.assessment.confidence, Confidence::possible);
}

TEST_F(Findings, ASlowLinkCountsOnlyUnderLoad) {
    const auto at_gen = [&](double generation, double width, bool under_load) {
        diagnose(60s, 1, [=](Sample& sample, double seconds) {
            GpuSample& gpu = sample.gpus[0];
            run_kernels(gpu, seconds > 30 ? 100 : 0);
            if ((seconds > 30) == under_load) {
                gpu.readings["pcie_generation"] = generation;
                gpu.readings["pcie_width_lanes"] = width;
            }
        });
        return found();
    };
    EXPECT_THAT(at_gen(1, 16, false), IsEmpty());
    ASSERT_THAT(at_gen(3, 8, true), ElementsAre("pcie-degraded"));
    EXPECT_EQ(the("pcie-degraded").severity, Severity::warning);
    EXPECT_EQ(figure(the("pcie-degraded"), "pcie_generation"), 3.0);
    EXPECT_EQ(figure(the("pcie-degraded"), "pcie_width_lanes"), 8.0);
}

TEST_F(Findings, HeatIsAWarningAndThePowerCapInformation) {
    for (const int mask : {0x20, 0x4}) {
        diagnose(60s, 1, [=](Sample& sample, double) {
            sample.gpus[0].readings["clock_reasons_mask"] = mask;
            sample.gpus[0].readings["sm_clock_mhz"] = 1500;
        });
        EXPECT_EQ(the("throttled").severity, mask == 0x20 ? Severity::warning : Severity::info);
        EXPECT_NEAR(the("throttled").cost_seconds.value(), 15, 0.1);
    }
}

TEST_F(Findings, HeavyFp64EarnsAHintOnlyOnACardThatIsSlowAtIt) {
    const auto on = [&](double major, double minor, bool has_gpm, const char* frameworks) {
        diagnose(30s, 1, [=](Sample& sample, double) {
            GpuSample& gpu = sample.gpus[0];
            properties_of(gpu).capability_major = major;
            properties_of(gpu).capability_minor = minor;
            gpu.readings["fp64_active_percent"] = 95;
            gpu.readings["memory_utilization_percent"] = 3;
            load_frameworks(sample, frameworks);
            if (!has_gpm) {
                drop_gpm(gpu);
            }
        });
        return found();
    };
    EXPECT_THAT(on(9, 0, true, "matlab"), IsEmpty());
    EXPECT_THAT(on(8, 9, false, "pytorch"), IsEmpty());
    EXPECT_THAT(on(12, 0, true, "pytorch"), ElementsAre("slow-fp64"));
    ASSERT_THAT(on(8, 9, false, "matlab"), ElementsAre("slow-fp64"));
    EXPECT_EQ(the("slow-fp64").remedy, Remedy::single_precision);
}

TEST_F(Findings, ManyShortProcessesRepeatTheSetUpButRanksDoNot) {
    diagnose(60s, 1, [](Sample& sample, double seconds) {
        run_kernels(sample.gpus[0], 20);
        sample.gpus[0].processes[0].pid = 1000 + static_cast<int>(seconds);
    });
    EXPECT_THAT(found(), ElementsAre("repeated-setup"));
    diagnose(3s, 1, [](Sample& sample, double) {
        for (int pid = 1; pid < 8; ++pid) {
            sample.gpus[0].processes.push_back({.pid = pid, .compute = true, .owner = Owner::job});
        }
    });
    EXPECT_THAT(found(), IsEmpty());
}

TEST_F(Findings, AreRankedByCostAndBelongToTheirStep) {
    compose(100s, 1, [](Sample& sample, double seconds) {
        GpuSample& gpu = sample.gpus[0];
        if (seconds > 20 && seconds <= 60) {
            run_kernels(gpu, 12, 0.1);
            gpu.readings["pcie_rx_bytes_per_second"] = 6 * gibibyte;
            use_cpu(sample, 0, 100);
        } else if (seconds > 60) {
            gpu.processes[0].readings["utilization_percent"] = 60;
            add_stranger(gpu, 40);
        }
    });
    recording->add_step("fit", 0s, 20s);
    recording->add_step("upload", 20s, 60s);
    recording->add_step("predict", 60s, 100s);
    diagnose();
    ASSERT_THAT(found(), ElementsAre("pageable-copies", "contention"));
    EXPECT_EQ(the("pageable-copies").step, "upload");
    EXPECT_EQ(the("contention").step, "predict");
    EXPECT_EQ(fact_of<std::string>(assessment(), "step"), "upload");
    EXPECT_THAT(step_named(report, "fit").diagnosis.findings, IsEmpty());
    EXPECT_EQ(step_named(report, "upload").diagnosis.assessment.verdict, Verdict::transfer);
}

TEST_F(Findings, GpuErrorsAreThoseOfTheJobsGpusWhileItRan) {
    compose(60s, 2, [](Sample& sample, double) { sample.gpus[1].used_by_job = sample.gpus[1].given_to_job = false; });
    recording->happened = {{start + 5s, 1, EventKind::xid, 79}};
    EXPECT_THAT(diagnose().findings, IsEmpty());
    recording->happened.push_back({start + 9s, 0, EventKind::xid, 31});
    EXPECT_EQ(fact_of<health::XidKind>(finding(diagnose(), "gpu-error"), "xid_kind"), health::XidKind::program);
    diagnose(60s, 1, [](Sample& sample, double seconds) {
        sample.gpus[0].readings["ecc_uncorrected_errors"] = seconds > 30 ? 5 : 3;
    });
    EXPECT_EQ(figure(the("gpu-error"), "ecc_uncorrected_errors"), Reading(2));
    diagnose(60s, 1, [](Sample& sample, double seconds) {
        sample.gpus[0].status = seconds > 30 ? GpuStatus::lost : GpuStatus::ok;
    });
    EXPECT_EQ(the("gpu-error").severity, Severity::critical);
}

class Death : public Composed {
protected:
    const Finding& of(int exit_code, std::optional<int> signal = std::nullopt) {
        recording->facts.exit_code = exit_code;
        recording->facts.signal = signal;
        EXPECT_EQ(diagnose().findings.at(0).id, "job-died");
        return the("job-died");
    }
};

TEST_F(Death, OfAFullGpuNamesTheFirstToGoItsStepAndTheHolders) {
    compose(10min, 2, [](Sample& sample, double seconds) {
        if (seconds > 590) {
            leave(sample.gpus[1]);
            sample.job.processes.pop_back();
        } else if (seconds > 570) {
            hold_memory(sample.gpus[1], 50);
            add_stranger(sample.gpus[1], 0.0, 29);
        }
    });
    recording->add_step("train", 0s, 560s);
    recording->add_step("validate", 560s, 595s);
    recording->add_step("tidy", 595s, 600s);
    const Finding& death = of(1);
    EXPECT_EQ(death.form, "full-gpu");
    EXPECT_EQ(death.step, "validate");
    EXPECT_THAT(pids_of(death, "first_to_go"), ElementsAre(101));
    EXPECT_EQ(fact_of<std::shared_ptr<const MemorySplit>>(death, "holders")->holders.at(1).pid, 900);
}

TEST_F(Death, OfTheCgroupsKiller) {
    compose(10min, 1, [](Sample& sample, double seconds) {
        sample.job.readings["memory_limit_bytes"] = 16 * gibibyte;
        sample.job.readings["oom_kills"] = seconds > 597 ? 1 : 0;
        if (seconds <= 597) {
            add_worker(sample, 201, "loader", 50).readings["host_memory_bytes"] = 14 * gibibyte;
        }
    });
    recording->facts.environment["SLURM_JOB_ID"] = "7";
    EXPECT_EQ(of(137, SIGKILL).confidence, Confidence::confirmed);
    const Finding& death = of(1);
    EXPECT_TRUE(death.facts.has("killed_at"));
    EXPECT_THAT(pids_of(death, "first_to_go"), ElementsAre(201));
    EXPECT_EQ(death.remedy, Remedy::less_host_memory);
}

TEST_F(Death, DoesNotOrderProcessesThatWentTogetherOrBlameAnEarlierStage) {
    compose(60s, 1, [](Sample& sample, double seconds) {
        if (seconds > 45 && seconds <= 50) {
            add_worker(sample, 200, "unpack", 50);
        }
        for (int pid = 201; seconds > 50 && seconds <= 58 && pid <= 202; ++pid) {
            add_worker(sample, pid, "loader", 50);
        }
    });
    EXPECT_THAT(pids_of(of(1), "first_to_go"), ElementsAre(201, 202));
}

TEST_F(Death, OfATimeLimitAnXidOrASignal) {
    compose(10min, 1, [](Sample&, double) {});
    EXPECT_EQ(of(139, SIGSEGV).form, "crashed");
    EXPECT_EQ(of(130, SIGINT).severity, Severity::info);
    EXPECT_EQ(of(2).form, "failed");
    EXPECT_EQ(of(137).form, "killed");
    EXPECT_EQ(of(124).form, "timeout");
    recording->facts.environment = {{"SLURM_JOB_ID", "7"}, {"SLURM_JOB_END_TIME", "1700009000"}};
    EXPECT_EQ(of(143, SIGTERM).form, "terminated");
    recording->facts.environment["SLURM_JOB_END_TIME"] = "1700000590";
    EXPECT_EQ(of(143, SIGTERM).form, "slurm-time-limit");
    recording->happened = {{start + 598s, 0, EventKind::xid, 79}};
    EXPECT_EQ(fact_of<std::vector<fact::TimedEvent>>(of(1), "events").at(0).event.xid, 79);
}

TEST_F(Death, IsNotClaimedOfAGrowingRecordingOrOfItsMiddle) {
    compose(10min, 1, [](Sample&, double) {});
    recording->facts.exit_code = 1;
    EXPECT_THAT(diagnose(start, start + 5min).findings, IsEmpty());
    recording->facts.exit_code.reset();
    recording->facts.complete = false;
    EXPECT_THAT(diagnose().findings, IsEmpty());
}

TEST_F(Death, IsNotBlamedOnAnXidThatWasHarmlessOrThatTheJobOutlived) {
    compose(60s, 1, [](Sample& sample, double seconds) {
        if (seconds < 40) {
            add_stranger(sample.gpus[0], 0.0);
        }
    });
    recording->happened = {{start + 59s, 0, EventKind::xid, 63}};
    EXPECT_EQ(of(1).form, "failed");
    EXPECT_THAT(found(), ElementsAre("job-died"));
    recording->happened = {{start + 40s, 0, EventKind::xid, 31}};
    EXPECT_EQ(of(1).form, "failed");
    EXPECT_EQ(the("gpu-error").severity, Severity::info);
    recording->happened = {{start + 40s, 0, EventKind::xid, 48}};
    EXPECT_EQ(of(1).form, "failed");
    EXPECT_EQ(the("gpu-error").severity, Severity::critical);
    recording->happened = {{start + 59s, 0, EventKind::xid, 32}};
    EXPECT_EQ(of(1).form, "gpu-error");
    EXPECT_EQ(the("gpu-error").severity, Severity::warning);
    EXPECT_FALSE(the("gpu-error").facts.has("spoils_results"));
}

TEST_F(Death, IsNotBlamedOnAnXidFromBeforeTheJobCameToTheGpu) {
    compose(60s, 1, [](Sample& sample, double seconds) {
        run_kernels(sample.gpus[0], 0);
        if (seconds < 45) {
            leave(sample.gpus[0]);
        }
        if (seconds < 40) {
            add_stranger(sample.gpus[0], 0.0);
        }
    });
    recording->happened = {{start + 40s, 0, EventKind::xid, 31}};
    EXPECT_EQ(of(1).form, "failed");
    EXPECT_THAT(found(), Not(testing::Contains("gpu-error")));
}

TEST_F(Death, BeforeAnyGpuWasReachedMayBeOfAFaultThatKeptCudaFromStarting) {
    compose(10s, 1, [](Sample& sample, double) {
        leave(sample.gpus[0]);
        sample.gpus[0].used_by_job = sample.gpus[0].given_to_job = false;
        sample.gpus[0].readings["fabric_state"] = 1;
    });
    EXPECT_EQ(fact_of<std::vector<Notice>>(of(1), "faults").at(0).id, "fabric");
    EXPECT_THAT(found(), testing::Contains("gpu-error"));
}

TEST_F(Death, OfAnXidThatEndedOneOfTwoRanksOnAGpu) {
    compose(60s, 1, [](Sample& sample, double seconds) {
        if (seconds <= 50) {
            sample.gpus[0].processes.push_back({.pid = 7, .compute = true, .owner = Owner::job});
        }
    });
    recording->happened = {{start + 50s, 0, EventKind::xid, 31}};
    EXPECT_EQ(of(1).form, "gpu-error");
}

TEST_F(Death, LongAfterAFatalXidIsBlamedOnItIfTheGpuOnlyHungSince) {
    for (const double percent_after : {0, 100}) {
        compose(11min, 2, [=](Sample& sample, double seconds) {
            for (GpuSample& gpu : sample.gpus) {
                if (seconds > 60) {
                    run_kernels(gpu, gpu.device.index == 0 ? 100 : percent_after, 0.01);
                    gpu.readings["power_watts"] = 120;
                    gpu.readings["memory_utilization_percent"] = 0.0;
                }
                drop_gpm(gpu);
            }
        });
        recording->happened = {{start + 60s, 1, EventKind::xid, 48}};
        EXPECT_EQ(of(134, SIGABRT).form, "gpu-error") << percent_after;
        EXPECT_EQ(the("job-died").confidence, Confidence::possible);
        EXPECT_EQ(assessment().category, Category::hang);
        EXPECT_THAT(found(), Not(testing::Contains("imbalance")));
    }
}

TEST_F(Death, IsNotBlamedOnAnXidThatEndedANeighbourWhileTheJobWasIdle) {
    compose(60s, 1, [](Sample& sample, double seconds) {
        run_kernels(sample.gpus[0], 0);
        if (seconds < 45) {
            add_stranger(sample.gpus[0], 0.0);
        }
    });
    recording->happened = {{start + 45s, 0, EventKind::xid, 31}};
    EXPECT_EQ(of(1).form, "failed");
}

TEST_F(Death, IsNotBlamedOnAnotherSlicesXid) {
    compose(60s, 1, [](Sample& sample, double) {
        add_slices(sample.gpus[0], 2);
        sample.gpus[0].processes[0].slice = 1;
    });
    recording->happened = {{start + 59s, 0, EventKind::xid, 31, 7}};
    EXPECT_EQ(of(1).form, "failed");
    EXPECT_THAT(found(), Not(Contains("gpu-error")));
    recording->happened[0].gpu_instance = 8;
    EXPECT_EQ(of(1).form, "gpu-error");
}

TEST_F(Death, AtTheLimitOfFileSizeIsNamed) {
    compose(60s, 1, [](Sample&, double) {});
    EXPECT_EQ(of(128 + SIGXFSZ, SIGXFSZ).form, "file-size-limit");
}

TEST_F(Death, ByAnExitStatusIsASignalOnlyIfThatCanKill) {
    compose(60s, 1, [](Sample&, double) {});
    for (const int harmless : {SIGWINCH, SIGCHLD, SIGCONT, SIGSTOP, SIGURG}) {
        EXPECT_FALSE(of(128 + harmless).facts.has("signal"));
    }
    EXPECT_EQ(of(143).confidence, Confidence::likely) << "a program can exit so by itself";
    EXPECT_EQ(of(143, SIGTERM).confidence, Confidence::confirmed);
}

TEST_F(Death, AtItsTimeLimitIsNotBlamedOnMemoryThatOnlyLooksFull) {
    compose(10min, 1, [](Sample& sample, double) {
        sample.job.readings["memory_limit_bytes"] = gibibyte;
        sample.job.readings["host_memory_bytes"] = 3.6 * gibibyte;
    });
    recording->facts.environment = {{"SLURM_JOB_ID", "7"}, {"SLURM_JOB_END_TIME", "1700000590"}};
    const Finding& death = of(137, SIGKILL);
    EXPECT_EQ(death.form, "slurm-time-limit");
}

TEST_F(Findings, TheMpsServerThatRunsTheJobsKernelsIsNoRival) {
    diagnose(30s, 1, [](Sample& sample, double) {
        GpuSample& gpu = sample.gpus[0];
        gpu.processes[0].mps_client = true;
        gpu.processes[0].readings["utilization_percent"] = Reason::unsupported;
        add_stranger(gpu, 100).identity = make_process(900, "nvidia-cuda-mps-server", 0).identity;
    });
    EXPECT_EQ(verdict(), Verdict::gpu_compute);
    EXPECT_THAT(found(), IsEmpty());
}

} // namespace
} // namespace gpuscope::test
