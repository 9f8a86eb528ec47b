#include "diagnosis/advice.hpp"
#include "diagnosis/window_diagnosis.hpp"
#include "support/composed.hpp"

namespace gpuscope::test {
namespace {

using namespace testing;
using enum Verdict;

class Verdicts : public Composed {
protected:
    [[nodiscard]] const Assessment& assessment() const { return report.diagnosis.assessment; }
    [[nodiscard]] std::vector<std::pair<std::string, Verdict>> phases() const {
        std::vector<std::pair<std::string, Verdict>> all;
        all.reserve(report.diagnosis.phases.size());
        for (const Phase& phase : report.diagnosis.phases) {
            all.emplace_back(phase.name, phase.assessment.verdict);
        }
        return all;
    }
};

void compute_on_the_host(Sample& sample) {
    run_kernels(sample.gpus[0], 0);
    use_cpu(sample, 0, 100);
}

TEST_F(Verdicts, AHealthyRunHasNoFinding) {
    diagnose(60s, 4, [](Sample&, double) {});
    EXPECT_EQ(verdict(), gpu_compute);
    EXPECT_EQ(assessment().confidence, Confidence::confirmed);
    EXPECT_THAT(found(), IsEmpty());
    EXPECT_NEAR(assessment().budget[Use::working], 60, 0.01);
}

TEST_F(Verdicts, C1_OneAllowedCpuUnderSlurm) {
    compose(60s, 1, [](Sample& sample, double) {
        run_kernels(sample.gpus[0], 6);
        use_cpu(sample, 0, 34);
        add_worker(sample, 201, "reader", 33);
        add_worker(sample, 202, "reader", 33);
        sample.job.readings["allowed_cpus"] = 1;
    });
    EXPECT_THAT(finding(diagnose(), "cpu-quota").advice, Not(HasSubstr("Slurm")));
    recording->facts.environment["SLURM_JOB_ID"] = "7";
    diagnose();
    EXPECT_EQ(verdict(), host_cpu);
    EXPECT_THAT(found(), ElementsAre("cpu-quota"));
    EXPECT_THAT(the("cpu-quota").evidence, HasSubstr("1 core of the machine's 96"));
    EXPECT_THAT(the("cpu-quota").advice, HasSubstr("--cpus-per-task"));
}

TEST_F(Verdicts, C1_TimeStoppedByAQuotaIsNoSleep) {
    diagnose(60s, 1, [](Sample& sample, double) {
        run_kernels(sample.gpus[0], 6);
        use_cpu(sample, 0, 25);
        sample.job.readings["cpu_limit_percent"] = 25;
        sample.job.readings["throttled_percent"] = 95;
    });
    EXPECT_EQ(verdict(), host_cpu);
    EXPECT_EQ(the("cpu-quota").confidence, Confidence::confirmed);
}

TEST_F(Verdicts, C2_ThreadsBlockedOnStorage) {
    diagnose(60s, 1, [](Sample& sample, double seconds) {
        run_kernels(sample.gpus[0], 4);
        use_cpu(sample, 0, 9);
        sample.job.readings["blocked_threads"] = static_cast<int>(seconds) % 4 == 0 ? 0 : 3;
    });
    EXPECT_EQ(verdict(), host_io);
    EXPECT_EQ(assessment().confidence, Confidence::likely);
    EXPECT_EQ(assessment().budget.largest_wait(), Use::storage_wait);
}

TEST_F(Verdicts, AnotherProgramsIoPressureIsNotTheJobs) {
    diagnose(60s, 1, [](Sample& sample, double) {
        run_kernels(sample.gpus[0], 20);
        sample.job.readings["io_pressure_percent"] = 90;
        sample.job.readings["disk_read_bytes_per_second"] = 0.0;
    });
    EXPECT_EQ(verdict(), host_wait);
}

TEST_F(Verdicts, SamplesTellWorkInTheGapsFromSpinningAndSleep) {
    const auto half_and_half = [&](Reading in_driver) {
        diagnose(30s, 1, [=](Sample& sample, double) {
            run_kernels(sample.gpus[0], 50);
            use_cpu(sample, 0, 50).readings["driver_percent"] = in_driver;
        });
        return std::pair(verdict(), assessment().confidence);
    };
    EXPECT_EQ(half_and_half(1.0), std::pair(host_cpu, Confidence::likely));
    EXPECT_EQ(half_and_half(99.0), std::pair(host_wait, Confidence::likely));
    EXPECT_EQ(half_and_half(Reason::not_recorded), std::pair(host_wait, Confidence::possible));
}

TEST_F(Verdicts, SmallKernelsBetweenCpuWorkAreNotLaunchBound) {
    diagnose(30s, 1, [](Sample& sample, double) {
        run_kernels(sample.gpus[0], 20, 0.01);
        use_cpu(sample, 0, 100);
        sample.gpus[0].readings["pcie_rx_bytes_per_second"] = 3 * mebibyte;
    });
    EXPECT_EQ(verdict(), host_cpu);
}

TEST_F(Verdicts, PowerIsJudgedByTheCardsOwnLimit) {
    const auto at = [&](double watts, double limit) {
        diagnose(30s, 1, [=](Sample& sample, double) {
            GpuSample& gpu = sample.gpus[0];
            drop_gpm(gpu);
            gpu.readings["memory_utilization_percent"] = 2;
            gpu.readings["power_watts"] = watts;
            gpu.readings["power_limit_watts"] = limit;
        });
        return verdict();
    };
    EXPECT_EQ(at(68, 70), gpu_busy);
    EXPECT_EQ(at(68, 400), underfilled);
}

TEST_F(Verdicts, G1_MigIsNeverIdle) {
    diagnose(30s, 1, [](Sample& sample, double) { add_slices(sample.gpus[0], 2); });
    EXPECT_EQ(verdict(), unknown);
    EXPECT_THAT(assessment().evidence, HasSubstr("MIG"));
    EXPECT_THAT(found(), IsEmpty());
}

TEST_F(Verdicts, WithoutGpuReadingsItIsUnknown) {
    diagnose(30s, 0, [](Sample& sample, double) { add_worker(sample, 100, "python", 100); });
    EXPECT_EQ(verdict(), unknown);
    EXPECT_THAT(assessment().advice, HasSubstr("gpuscope doctor"));
    EXPECT_THAT(found(), IsEmpty());
}

TEST_F(Verdicts, W5_AJobThatNeverUsedTheGpuIsToldSoFirst) {
    diagnose(30s, 1, [](Sample& sample, double) {
        use_cpu(sample, 0, 100);
        GpuSample& gpu = sample.gpus[0];
        leave(gpu);
        gpu.used_by_job = false;
        add_stranger(gpu, 90);
        run_kernels(gpu, 90);
        load_frameworks(sample, "pytorch");
    });
    EXPECT_EQ(verdict(), host_cpu);
    EXPECT_EQ(assessment().budget[Use::working], 0);
    EXPECT_THAT(found(), ElementsAre("gpu-unused"));
    EXPECT_THAT(text_of(report), StartsWith("Warning   The job never used a GPU"));
    EXPECT_THAT(the("gpu-unused").evidence, HasSubstr("without CUDA"));
}

TEST_F(Verdicts, W5_AGivenGpuThatAStrangerLoadsIsNotSaidToDoNothing) {
    diagnose(30s, 1, [](Sample& sample, double) {
        use_cpu(sample, 0, 100);
        GpuSample& gpu = sample.gpus[0];
        leave(gpu);
        gpu.given_to_job = true;
        add_stranger(gpu, 95);
        run_kernels(gpu, 95);
    });
    EXPECT_THAT(assessment().evidence, HasSubstr("The GPU worked only for other programs."));
}

TEST_F(Verdicts, AnUnmarkedJobIsCutIntoPhases) {
    diagnose(200s, 1, [](Sample& sample, double seconds) {
        if (seconds <= 40 || (seconds > 140 && seconds <= 160) || seconds > 198) {
            compute_on_the_host(sample);
        } else if (seconds > 160) {
            run_kernels(sample.gpus[0], 100, 0.02);
        }
    });
    EXPECT_THAT(phases(), ElementsAre(Pair("start-up", host_cpu), Pair("phase 1", gpu_compute),
                                      Pair("phase 2", host_cpu), Pair("phase 3", underfilled), Pair("shut-down", _)));
    EXPECT_EQ(report.diagnosis.phases[2].from, start + 140s);
    EXPECT_NEAR(assessment().budget[Use::startup], 40, 0.01);
    EXPECT_NEAR(assessment().budget.total(), 200, 0.01);
    EXPECT_THAT(report.diagnosis.beside, HasSubstr("Start-up took 40.0 s"));
}

TEST_F(Verdicts, AStepThatIsMostlyWorkHasItsStartUpSetAside) {
    compose(100s, 1, [](Sample& sample, double seconds) {
        if (seconds <= 60 || seconds > 98) {
            compute_on_the_host(sample);
        }
    });
    recording->add_step("all", 0s, 100s);
    recording->add_step("load", 0s, 65s);
    recording->add_step("epoch", 35s, 100s);
    diagnose();
    const Assessment& epoch = step_named(report, "epoch").diagnosis.assessment;
    EXPECT_EQ(epoch.verdict, gpu_compute);
    EXPECT_NEAR(epoch.budget[Use::startup], 25, 0.01);
    EXPECT_NEAR(epoch.budget[Use::shutdown], 2, 0.01);
    EXPECT_NEAR(epoch.budget.total(), 65, 0.01);
    EXPECT_THAT(text_of(report), testing::ContainsRegex("\nepoch [^\n]* 25.0 s"));
    EXPECT_EQ(step_named(report, "all").diagnosis.assessment.verdict, gpu_compute);
    const Assessment& load = step_named(report, "load").diagnosis.assessment;
    EXPECT_EQ(load.verdict, host_cpu);
    EXPECT_EQ(load.budget[Use::startup], 0);
}

TEST_F(Verdicts, AStepHasAllOfALongStartUpSetAside) {
    compose(1h, 1, [](Sample& sample, double seconds) {
        if (seconds <= 1500) {
            compute_on_the_host(sample);
        }
    });
    recording->add_step("train", 0s, 1h);
    diagnose();
    const Assessment& train = step_named(report, "train").diagnosis.assessment;
    EXPECT_EQ(train.verdict, gpu_compute);
    EXPECT_NEAR(train.budget[Use::startup], 1500, 0.01);
}

TEST_F(Verdicts, MemoryThatIsClearedAtTheExitIsNoWork) {
    diagnose(20s, 1, [](Sample& sample, double seconds) {
        compute_on_the_host(sample);
        if (seconds == 20) {
            run_kernels(sample.gpus[0], 90, 0);
            hold_memory(sample.gpus[0], 0.5);
        }
    });
    EXPECT_EQ(assessment().budget[Use::working], 0);
}

TEST_F(Verdicts, AnHourOnTheHostIsNoStartUp) {
    diagnose(1h, 1, [](Sample& sample, double seconds) {
        if (seconds < 3580) {
            compute_on_the_host(sample);
        }
    });
    EXPECT_EQ(verdict(), host_cpu);
    EXPECT_EQ(assessment().budget[Use::startup], 0);
}

TEST_F(Verdicts, HoursOfCyclesKeepFewPhases) {
    diagnose(6h, 1, [](Sample& sample, double seconds) {
        if (static_cast<int>(seconds) % 20 >= 8) {
            compute_on_the_host(sample);
        }
    });
    EXPECT_EQ(verdict(), host_cpu);
    EXPECT_NEAR(assessment().budget.share(Use::working), 0.4, 0.01);
    EXPECT_THAT(phases(), SizeIs(Le(3)));
}

TEST_F(Verdicts, TimeAtAPromptIsSetAside) {
    diagnose(20min, 1, [](Sample& sample, double seconds) {
        const bool typing = static_cast<int>(seconds) % 300 >= 30;
        sample.job.readings["prompt_percent"] = typing ? 100 : 0;
        run_kernels(sample.gpus[0], typing ? 0 : 100);
    });
    EXPECT_EQ(verdict(), gpu_compute);
    EXPECT_NEAR(assessment().budget[Use::prompt], 1080, 2);
    EXPECT_THAT(report.diagnosis.beside, HasSubstr("at a prompt"));
    EXPECT_THAT(found(), IsEmpty());
}

TEST_F(Verdicts, StepsShorterThanAReadingAreUnknownAndGapsAreNoIdleness) {
    compose(60s, 1, [](Sample&, double) {});
    for (Duration time = 0s; time < 30s; time += 500ms) {
        recording->add_step("forward", time, time + 200ms);
    }
    recording->add_step("rest", 30s, 60s);
    recording->shape = [shape = recording->shape](Sample& sample, Duration offset) {
        return shape(sample, offset) && (offset <= 35s || offset > 55s);
    };
    diagnose();
    EXPECT_EQ(step_named(report, "forward").diagnosis.assessment.verdict, unknown);
    const Assessment& rest = step_named(report, "rest").diagnosis.assessment;
    EXPECT_EQ(rest.verdict, gpu_compute);
    EXPECT_NEAR(rest.budget[Use::unknown], 19, 2.1);
    EXPECT_NEAR(rest.budget.total(), 30, 0.01);
    EXPECT_NEAR(assessment().budget[Use::unknown], 20, 0.01);
}

TEST_F(Verdicts, ALogWithoutTheHostDoesNotGuessAtIt) {
    const auto at = [&](double percent) {
        compose(60s, 1, [=](Sample& sample, double) {
            sample.job = {};
            GpuSample& gpu = sample.gpus[0];
            run_kernels(gpu, percent);
            drop_gpm(gpu);
            gpu.processes.clear();
            gpu.processes_unknown = Reason::not_recorded;
        });
        recording->facts.subject = Subject::log;
        return diagnose().assessment.verdict;
    };
    EXPECT_EQ(at(95), gpu_busy);
    EXPECT_EQ(at(0), idle);
    EXPECT_EQ(at(30), unknown);
    EXPECT_THAT(assessment().advice, HasSubstr("gpuscope run"));
}

TEST_F(Verdicts, TheLiveWindowForgetsWhatLiesBeforeItAndSeesWorkers) {
    compose(30min, 2, [](Sample& sample, double seconds) {
        sample.job = {};
        for (GpuSample& gpu : sample.gpus) {
            Process& process = gpu.processes[0];
            process.owner = Owner::unknown;
            if (gpu.device.index == 1 && seconds > 1700) {
                run_kernels(gpu, 10);
                process.readings["children_cpu_percent"] = 200;
                process.readings["blocked_processes"] = 0.0;
            }
        }
    });
    WindowDiagnosis live(1s);
    ASSERT_TRUE(recording->read(start, never, [&](const Sample& sample) { live.add(sample); }));
    const Diagnosis minute = live.diagnose(start + 30min, 1min);
    EXPECT_EQ(minute.gpus.at(0).assessment.verdict, gpu_compute);
    EXPECT_EQ(minute.gpus.at(1).assessment.verdict, host_cpu);
    EXPECT_THAT(minute.gpus.at(1).assessment.evidence, HasSubstr("their children 2 cores"));
    EXPECT_THAT(minute.findings, IsEmpty()); // Unrelated jobs are not out of balance.
    EXPECT_EQ(live.diagnose(start + 30min, 1min, {0}).assessment.verdict, host_cpu);
    EXPECT_EQ(live.diagnose(start + 30min, 20min).gpus.at(1).assessment.verdict, gpu_compute);
}

TEST_F(Verdicts, EachGpuOfAMachineHasItsOwnStartUp) {
    compose(60s, 2, [](Sample& sample, double seconds) {
        sample.job = {};
        if (seconds <= 10) {
            leave(sample.gpus[1]);
        } else if (seconds <= 45) {
            run_kernels(sample.gpus[1], 0);
        }
    });
    recording->facts.subject = Subject::machine;
    const Assessment& late = diagnose().gpus.at(1).assessment;
    EXPECT_EQ(late.verdict, gpu_compute);
    EXPECT_NEAR(late.budget[Use::startup], 35, 0.01);
    EXPECT_NEAR(late.budget[Use::vacant], 10, 0.01);
}

TEST(Advice, IsForTheFrameworkThatIsLoaded) {
    const auto on_launches = [](std::string_view ids) {
        return advice_on(Topic::launch, Frameworks::parse(ids), false);
    };
    EXPECT_THAT(on_launches("pytorch cuda"), HasSubstr("torch.compile"));
    EXPECT_THAT(on_launches("jax cuda"), HasSubstr("jax.jit"));
    EXPECT_THAT(on_launches("cupy rapids cuda"), HasSubstr("cupy.fuse"));
    EXPECT_THAT(on_launches("matlab cuda"), HasSubstr("arrayfun"));
    EXPECT_THAT(on_launches("r pytorch cuda"), AllOf(HasSubstr("With R:"), Not(HasSubstr("torch.compile"))));
    EXPECT_THAT(on_launches("cuda from-a-later-release"), HasSubstr("cudaGraphLaunch"));
    for (int topic = 0; topic <= static_cast<int>(Topic::one_process); ++topic) {
        EXPECT_THAT(advice_on(static_cast<Topic>(topic), {}, false), EndsWith("."));
    }
}

} // namespace
} // namespace gpuscope::test
