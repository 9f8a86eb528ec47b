#include "diagnosis/window_diagnosis.hpp"
#include "support/composed.hpp"

namespace gpuscope::test {
namespace {

using namespace testing;
using enum Verdict;

class Verdicts : public Composed {
protected:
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
    EXPECT_NEAR(assessment().ledger[Use::working], 60, 0.01);
}

TEST_F(Verdicts, OneAllowedCpuUnderSlurm) {
    compose(60s, 1, [](Sample& sample, double) {
        run_kernels(sample.gpus[0], 6);
        use_cpu(sample, 0, 34);
        add_worker(sample, 201, "reader", 33);
        add_worker(sample, 202, "reader", 33);
        sample.job.readings["allowed_cpus"] = 1;
    });
    EXPECT_FALSE(finding(diagnose(), "cpu-quota").under_slurm);
    recording->facts.environment["SLURM_JOB_ID"] = "7";
    diagnose();
    EXPECT_EQ(verdict(), host_cpu);
    EXPECT_THAT(found(), ElementsAre("cpu-quota"));
    EXPECT_EQ(figure(the("cpu-quota"), "allowed_cores"), 1.0);
    EXPECT_EQ(figure(the("cpu-quota"), "machine_cores"), 96.0);
    EXPECT_EQ(the("cpu-quota").remedy, Remedy::more_cores);
    EXPECT_TRUE(the("cpu-quota").under_slurm);
}

TEST_F(Verdicts, TimeStoppedByAQuotaIsNoSleep) {
    diagnose(60s, 1, [](Sample& sample, double) {
        run_kernels(sample.gpus[0], 6);
        use_cpu(sample, 0, 25);
        sample.job.readings["cpu_limit_percent"] = 25;
        sample.job.readings["throttled_percent"] = 95;
    });
    EXPECT_EQ(verdict(), host_cpu);
    EXPECT_EQ(the("cpu-quota").confidence, Confidence::confirmed);
}

TEST_F(Verdicts, ThreadsBlockedOnStorage) {
    diagnose(60s, 1, [](Sample& sample, double seconds) {
        run_kernels(sample.gpus[0], 4);
        use_cpu(sample, 0, 9);
        sample.job.readings["blocked_threads"] = static_cast<int>(seconds) % 4 == 0 ? 0 : 3;
    });
    EXPECT_EQ(verdict(), host_io);
    EXPECT_EQ(assessment().confidence, Confidence::likely);
    EXPECT_EQ(assessment().ledger.largest_wait(), Use::storage_wait);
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

TEST_F(Verdicts, MigIsNeverIdle) {
    diagnose(30s, 1, [](Sample& sample, double) { add_slices(sample.gpus[0], 2); });
    EXPECT_EQ(verdict(), unknown);
    EXPECT_TRUE(assessment().facts.has("mig"));
    EXPECT_THAT(found(), IsEmpty());
}

TEST_F(Verdicts, WithoutGpuReadingsItIsUnknown) {
    diagnose(30s, 0, [](Sample& sample, double) { add_worker(sample, 100, "python", 100); });
    EXPECT_EQ(verdict(), unknown);
    EXPECT_TRUE(assessment().facts.has("no_readings"));
    EXPECT_THAT(found(), IsEmpty());
}

TEST_F(Verdicts, AnIdleGpuIsNotCalledUnusedWhileTheJobMayStillBeStarting) {
    compose(30s, 1, [](Sample& sample, double) {
        use_cpu(sample, 0, 100);
        run_kernels(sample.gpus[0], 0);
    });
    diagnose();
    EXPECT_THAT(found(), testing::Contains("gpu-unused"));
    diagnose(Instant(), recording->info().start.instant + 20s);
    EXPECT_THAT(found(), Not(testing::Contains("gpu-unused")));
}

TEST_F(Verdicts, AJobThatFailedEarlyIsNotToldToUseTheGpu) {
    for (const auto& [length, status, is_told] : {std::tuple(30s, 1, false), {30s, 0, true}, {300s, 1, true}}) {
        compose(length, 1, [](Sample& sample, double) {
            use_cpu(sample, 0, 100);
            leave(sample.gpus[0]);
            sample.gpus[0].used_by_job = false;
            load_frameworks(sample, "jax");
        });
        recording->facts.exit_code = status;
        diagnose();
        EXPECT_EQ(std::ranges::count(found(), "gpu-unused") > 0, is_told) << length.count() << " s, status " << status;
    }
}

TEST_F(Verdicts, AJobThatNeverUsedTheGpuIsToldSoFirst) {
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
    EXPECT_EQ(assessment().ledger[Use::working], 0);
    EXPECT_THAT(found(), ElementsAre("gpu-unused"));
    EXPECT_TRUE(the("gpu-unused").comes_first());
    EXPECT_TRUE(the("gpu-unused").facts.has("cpu_only_pytorch"));
}

TEST_F(Verdicts, AGivenGpuThatAStrangerLoadsIsNotSaidToDoNothing) {
    diagnose(30s, 1, [](Sample& sample, double) {
        use_cpu(sample, 0, 100);
        GpuSample& gpu = sample.gpus[0];
        leave(gpu);
        gpu.given_to_job = true;
        add_stranger(gpu, 95);
        run_kernels(gpu, 95);
    });
    EXPECT_NEAR(figure(assessment(), "others_percent").value(), 95, 0.01);
    EXPECT_EQ(assessment().ledger[Use::working], 0);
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
    EXPECT_NEAR(assessment().ledger[Use::startup], 40, 0.01);
    EXPECT_NEAR(assessment().ledger.total(), 200, 0.01);
    EXPECT_TRUE(report.diagnosis.aside.has("startup_seconds"));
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
    EXPECT_NEAR(epoch.ledger[Use::startup], 25, 0.01);
    EXPECT_NEAR(epoch.ledger[Use::shutdown], 2, 0.01);
    EXPECT_NEAR(epoch.ledger.total(), 65, 0.01);
    EXPECT_EQ(step_named(report, "all").diagnosis.assessment.verdict, gpu_compute);
    const Assessment& load = step_named(report, "load").diagnosis.assessment;
    EXPECT_EQ(load.verdict, host_cpu);
    EXPECT_EQ(load.ledger[Use::startup], 0);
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
    EXPECT_NEAR(train.ledger[Use::startup], 1500, 0.01);
}

TEST_F(Verdicts, MemoryThatIsClearedAtTheExitIsNoWork) {
    diagnose(20s, 1, [](Sample& sample, double seconds) {
        compute_on_the_host(sample);
        if (seconds == 20) {
            run_kernels(sample.gpus[0], 90, 0);
            hold_memory(sample.gpus[0], 0.5);
        }
    });
    EXPECT_EQ(assessment().ledger[Use::working], 0);
}

TEST_F(Verdicts, AnHourOnTheHostIsNoStartUp) {
    diagnose(1h, 1, [](Sample& sample, double seconds) {
        if (seconds < 3580) {
            compute_on_the_host(sample);
        }
    });
    EXPECT_EQ(verdict(), host_cpu);
    EXPECT_EQ(assessment().ledger[Use::startup], 0);
}

TEST_F(Verdicts, HoursOfCyclesKeepFewPhases) {
    diagnose(6h, 1, [](Sample& sample, double seconds) {
        if (static_cast<int>(seconds) % 20 >= 8) {
            compute_on_the_host(sample);
        }
    });
    EXPECT_EQ(verdict(), host_cpu);
    EXPECT_NEAR(assessment().ledger.share(Use::working), 0.4, 0.01);
    EXPECT_THAT(phases(), SizeIs(Le(3)));
}

TEST_F(Verdicts, TimeAtAPromptIsSetAside) {
    diagnose(20min, 1, [](Sample& sample, double seconds) {
        const bool typing = static_cast<int>(seconds) % 300 >= 30;
        sample.job.readings["prompt_percent"] = typing ? 100 : 0;
        run_kernels(sample.gpus[0], typing ? 0 : 100);
    });
    EXPECT_EQ(verdict(), gpu_compute);
    EXPECT_NEAR(assessment().ledger[Use::prompt], 1080, 2);
    EXPECT_TRUE(report.diagnosis.aside.has("prompt_seconds"));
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
    EXPECT_NEAR(rest.ledger[Use::unknown], 19, 2.1);
    EXPECT_NEAR(rest.ledger.total(), 30, 0.01);
    EXPECT_NEAR(assessment().ledger[Use::unknown], 20, 0.01);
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
    EXPECT_EQ(assessment().category, Category::unexplained);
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
    EXPECT_EQ(figure(minute.gpus.at(1).assessment, "children_cores"), 2.0);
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
    EXPECT_NEAR(late.ledger[Use::startup], 35, 0.01);
    EXPECT_NEAR(late.ledger[Use::vacant], 10, 0.01);
}

TEST_F(Verdicts, WorkersAreBlamedOnlyIfTheyAreFlatOut) {
    const auto with = [&](int workers, double worker_percent) {
        diagnose(30s, 1, [=](Sample& sample, double) {
            run_kernels(sample.gpus[0], 30);
            use_cpu(sample, 0, 100);
            for (int i = 0; i < workers; ++i) {
                add_worker(sample, 200 + i, "loader", worker_percent);
            }
        });
        EXPECT_EQ(verdict(), host_cpu);
        return assessment().category;
    };
    EXPECT_EQ(with(2, 98), Category::workers);
    EXPECT_EQ(with(8, 12), Category::host_code);
    EXPECT_EQ(with(8, 0), Category::host_code);
    EXPECT_EQ(with(0, 0), Category::host_code);
}

TEST_F(Verdicts, AJobThatDiesAtItsFirstKernelWasStartingUp) {
    compose(14s, 1, [](Sample& sample, double seconds) {
        seconds == 13 ? run_kernels(sample.gpus[0], 30) : compute_on_the_host(sample);
    });
    recording->facts.interval = 1s;
    recording->facts.exit_code = 1;
    diagnose();
    EXPECT_EQ(verdict(), unknown);
    EXPECT_NEAR(assessment().ledger[Use::startup], 12, 0.01);
    EXPECT_FALSE(assessment().gain_seconds().known());
}

TEST_F(Verdicts, AGpuThatCouldNotBeReadWasNotUnused) {
    for (const GpuStatus status : {GpuStatus::stale, GpuStatus::lost}) {
        diagnose(15s, 1, [=](Sample& sample, double seconds) {
            GpuSample& gpu = sample.gpus[0];
            leave(gpu);
            gpu.used_by_job = false;
            gpu.status = seconds > 3 ? status : GpuStatus::ok;
        });
        EXPECT_EQ(verdict(), unknown);
        EXPECT_THAT(found(), Not(Contains("gpu-unused")));
    }
    diagnose(15s, 1, [](Sample& sample, double) {
        GpuSample& gpu = sample.gpus[0];
        leave(gpu);
        gpu.used_by_job = false;
        gpu.mig = true; // Its slices cannot be listed.
        gpu.readings["utilization_percent"] = Reason::mig;
    });
    EXPECT_EQ(verdict(), unknown);
    EXPECT_THAT(found(), IsEmpty());
}

TEST_F(Verdicts, AThreadThatQueuesForACoreDoesNotSleep) {
    const auto with = [&](Reading waiting, double pressure) {
        diagnose(30s, 1, [=](Sample& sample, double) {
            run_kernels(sample.gpus[0], 15);
            use_cpu(sample, 0, 16);
            sample.job.readings["cpu_wait_percent"] = waiting;
            sample.job.readings["cpu_pressure_percent"] = pressure;
        });
        return assessment().category;
    };
    EXPECT_EQ(with(84.0, 99), Category::cores_taken);
    EXPECT_EQ(verdict(), host_cpu);
    EXPECT_EQ(with(0.0, 99), Category::sleep) << "the pressure is another program's";
    EXPECT_EQ(with(Reason::not_recorded, 99), Category::cores_taken);
    EXPECT_EQ(assessment().confidence, Confidence::possible);
}

TEST_F(Verdicts, ASlowTotalOfTheJobIsNotHeldAgainstTheNextStep) {
    compose(60s, 1, [](Sample& sample, double seconds) {
        const auto computes = [](double at) { return static_cast<int>(at - 1) % 12 < 9; };
        run_kernels(sample.gpus[0], 10);
        use_cpu(sample, 0, computes(seconds) ? 100 : 0);
        const double read_at = std::floor(seconds / 3) * 3; // It then tells of the three seconds before.
        sample.job.read_at = start + from_seconds(read_at);
        sample.job.readings["cpu_percent"] = computes(read_at) ? 100 : 0;
    });
    for (Duration time = 0s; time < 60s; time += 12s) {
        recording->add_step("compute", time, time + 9s);
        recording->add_step("sleep", time + 9s, time + 12s);
    }
    diagnose();
    EXPECT_EQ(step_named(report, "compute").diagnosis.assessment.verdict, host_cpu);
    EXPECT_EQ(step_named(report, "sleep").diagnosis.assessment.verdict, host_wait);
}

TEST_F(Verdicts, ABusyEncoderIsWork) {
    diagnose(30s, 1, [](Sample& sample, double) {
        run_kernels(sample.gpus[0], 7);
        sample.gpus[0].readings["encoder_percent"] = 100;
    });
    EXPECT_EQ(verdict(), gpu_video);
    EXPECT_NEAR(assessment().gain_seconds().value(), 0, 0.01);
}

TEST_F(Verdicts, ShortPausesAreAtAPromptOnATerminalButNotInANotebook) {
    const auto prompt_seconds = [&](bool always_at_prompt) {
        compose(30s, 1, [=](Sample& sample, double seconds) {
            const bool pauses = std::lround(seconds * 5) % 10 >= 7;
            run_kernels(sample.gpus[0], pauses ? 0 : 100);
            sample.job.readings["prompt_percent"] = pauses || always_at_prompt ? 100 : 0;
        });
        recording->facts.interval = 200ms;
        return diagnose().assessment.ledger[Use::prompt];
    };
    EXPECT_NEAR(prompt_seconds(false), 9, 1);
    EXPECT_EQ(prompt_seconds(true), 0);
}

TEST_F(Verdicts, ALogSaysWhatItShowsAndNoMore) {
    const auto of = [&](bool has_memory, double (*percent)(double)) -> const Ledger& {
        compose(40min, 1, [=](Sample& sample, double seconds) {
            sample.job = {};
            GpuSample& gpu = sample.gpus[0];
            gpu.processes.clear();
            gpu.processes_unknown = Reason::not_recorded;
            gpu.readings.fill(Reason::not_recorded);
            gpu.readings["utilization_percent"] = percent(seconds);
            gpu.readings["memory_used_bytes"] = has_memory ? Reading(gibibyte) : Reason::not_recorded;
        });
        recording->facts.subject = Subject::log;
        return diagnose().assessment.ledger;
    };
    EXPECT_GT(of(true, [](double seconds) { return seconds < 180 ? 60.0 : 0; }).share(Category::inactive), 0.85);
    EXPECT_EQ(verdict(), idle);
    EXPECT_EQ(of(false, [](double seconds) { return seconds > 60 && seconds < 2300 ? 95.0 : 0; })[Use::vacant], 0);
    EXPECT_EQ(verdict(), gpu_busy);
    of(true, [](double seconds) { return static_cast<int>(seconds) % 5 == 0 ? 100.0 : 0; });
    EXPECT_EQ(verdict(), unknown) << "short pauses between batches are not idleness";
}

} // namespace
} // namespace gpuscope::test
