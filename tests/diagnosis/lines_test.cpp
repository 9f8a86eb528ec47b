// Which lines are blamed, in made-up jobs whose truth is known.

#include "base/lists.hpp"
#include "diagnosis/lines/roles.hpp"
#include "support/composed.hpp"

namespace gpuscope::test::blame {
namespace {

using enum ThreadState;
using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using Stack = std::vector<Frame>;

Frame own(int line, const std::string& expression = "", const std::string& function = "<module>") {
    return {.function = function, .file = "/job/train.py", .line = line, .code = expression, .expression = expression};
}

Frame library(const std::string& path, const std::string& function, int line = 1) {
    return {.function = function, .file = "/env/lib/python3.12/site-packages/" + path, .line = line};
}

Frame standard(const std::string& path, const std::string& function) {
    return {.function = function, .file = "/env/lib/python3.12/" + path, .line = 1};
}

Stack forward(int line) {
    return {own(line), library("torch/nn/modules/linear.py", "Linear.forward")};
}

Stack metric(int line) {
    return {own(line), library("sklearn/utils/_param_validation.py", "validate_params.<locals>.wrapper"),
            library("sklearn/metrics/_ranking.py", "roc_auc_score"), library("numpy/_core/fromnumeric.py", "argsort")};
}

/// One part of an iteration.
struct Part {
    Stack frames;
    Duration length;
    ThreadState state = running;
    bool holds_gil = false;
};

const SampledThread main_thread{.pid = 100, .tid = 100};
const SampledThread second_thread{.pid = 100, .tid = 101};

class Lines : public Composed {
protected:
    /// Twenty seconds, in which each GPU is busy for that share of the time and its rank's thread never rests.
    void job(double busy_percent, int gpus = 1) {
        compose(20s, gpus, [=](Sample& sample, double) {
            for (GpuSample& gpu : sample.gpus) {
                run_kernels(gpu, busy_percent);
                use_cpu(sample, gpu.device.index, 100);
            }
        });
    }

    void loop(const std::vector<Part>& parts, const SampledThread& thread = main_thread, Duration from = 0s,
              Duration to = 20s) {
        while (from < to) {
            for (const Part& part : parts) {
                const std::size_t before = recording->stack_samples.size();
                recording->add_stack(thread, part.frames, from, from + part.length, part.state);
                for (StackSample& sample : std::span(recording->stack_samples).subspan(before)) {
                    sample.holds_gil = part.holds_gil;
                }
                from += part.length;
            }
        }
    }

    std::vector<int> blamed() {
        return transformed(diagnose().assessment.hotspots, [](const Hotspot& each) { return each.place.line; });
    }

    [[nodiscard]] const Hotspot& first() const { return assessment().hotspots.at(0); }
};

TEST_F(Lines, IdleTimeFallsOnTheHostCodeAndNamesItsLibraryFunction) {
    job(60);
    loop({{forward(10), 10ms}, {{own(11, "loss.item()")}, 50ms}, {metric(12), 40ms}});
    ASSERT_THAT(blamed(), ElementsAre(12));
    EXPECT_NEAR(first().seconds, 8, 0.1);
    EXPECT_EQ(first().library_function, "sklearn.metrics.roc_auc_score");
    EXPECT_EQ(first().inside.back().function, "argsort");
    EXPECT_EQ(first().category, Category::host_code);
    EXPECT_EQ(first().pid, 100);
}

TEST_F(Lines, AGpuBoundJobBlamesNoLineThatWaits) {
    for (const std::string wait : {"loss.item()", "float(loss)", "x[mask]", "y.cpu()", "if loss > 0:", "step(x)"}) {
        job(88);
        loop({{{own(11, wait)}, 100ms}});
        EXPECT_THAT(blamed(), IsEmpty()) << wait;
    }
    job(88);
    loop({{{own(11, "time.sleep(0.01)")}, 100ms, sleeping}}); // It polls an event.
    EXPECT_THAT(blamed(), IsEmpty());
}

TEST_F(Lines, HostWorkThatOverlapsKernelsIsNotBlamed) {
    job(70);
    loop({{metric(11), 50ms}, {{own(12, "loss.item()")}, 20ms}, {metric(13), 30ms}});
    ASSERT_THAT(blamed(), ElementsAre(13));
    EXPECT_NEAR(first().seconds, 6, 0.1);
}

TEST_F(Lines, OverlapReachesAcrossTheEndOfTheLoop) {
    job(70);
    loop({{{own(10, "loss.item()")}, 20ms}, {metric(11), 30ms}, {metric(13), 50ms}});
    EXPECT_THAT(blamed(), ElementsAre(11));
}

TEST_F(Lines, WithoutAWaitTheGpuIsBusyJustAfterTheLaunches) {
    job(60);
    loop({{metric(9), 40ms}, {forward(10), 10ms}, {metric(11), 50ms}});
    EXPECT_THAT(blamed(), ElementsAre(9));
}

TEST_F(Lines, AWaitThatFindsTheGpuIdleIsToBlame) {
    job(10);
    loop({{forward(10), 10ms}, {{own(11, "y[i].item()")}, 90ms}});
    EXPECT_EQ(blamed().at(0), 11);
}

TEST_F(Lines, AWaitIsToBlameForWhatTheGpusWorkDoesNotExplain) {
    job(60);
    loop({{{own(11, "y[i].item()")}, 100ms}});
    ASSERT_THAT(blamed(), ElementsAre(11));
    EXPECT_NEAR(first().seconds, 8, 0.1);
}

TEST_F(Lines, TheLaunchesBeforeASlowDownloadAreNotBlamed) {
    job(40);
    loop({{forward(10), 30ms}, {{own(11, "y.cpu()")}, 70ms}});
    ASSERT_THAT(blamed(), ElementsAre(11));
    EXPECT_NEAR(first().seconds, 12, 0.1);

    job(70); // Now the GPU's work explains the whole download, so it only waits.
    loop({{forward(10), 30ms}, {{own(11, "y.cpu()")}, 70ms}});
    EXPECT_THAT(blamed(), ElementsAre(10));
}

TEST_F(Lines, AComprehensionCountsWithItsLine) {
    job(10);
    loop({{{own(11, "sum(squares)")}, 50ms}, {{own(11), own(11, "i * i", "<genexpr>")}, 50ms}});
    EXPECT_THAT(blamed(), ElementsAre(11));
}

TEST_F(Lines, ThePhasesOfARunAreJudgedEachByItsOwnReadings) {
    compose(20s, 1, [](Sample& sample, double seconds) {
        run_kernels(sample.gpus[0], seconds > 8 && seconds <= 12 ? 0 : 100);
        use_cpu(sample, 0, 100);
    });
    loop({{metric(10), 100ms}}, main_thread, 0s, 8s);
    loop({{metric(20), 100ms}}, main_thread, 8s, 12s);
    loop({{metric(10), 100ms}}, main_thread, 12s, 20s);
    ASSERT_THAT(blamed(), ElementsAre(20));
    EXPECT_NEAR(first().seconds, 4, 0.1);
    EXPECT_THAT(diagnose(report.from + 13s).assessment.hotspots, IsEmpty());
}

TEST_F(Lines, AWaitForLoaderWorkersIsFollowedIntoThem) {
    job(20);
    const Frame next = library("torch/utils/data/dataloader.py", "_BaseDataLoaderIter.__next__");
    loop({{{own(30), next, standard("selectors.py", "select")}, 80ms, ThreadState::pipe}, {forward(31), 20ms}});
    const Stack worker{own(30), standard("multiprocessing/process.py", "BaseProcess._bootstrap"),
                       library("torch/utils/data/_utils/worker.py", "_worker_loop")};
    Stack decoding = worker;
    decoding.insert(decoding.end(), {own(8, "", "Photos.__getitem__"), library("PIL/Image.py", "Image.resize")});
    Stack resting = worker;
    resting.push_back(standard("multiprocessing/queues.py", "Queue.get"));
    loop({{decoding, 100ms}}, {.pid = 200, .parent_pid = 100, .tid = 200});
    loop({{resting, 100ms, ThreadState::pipe}}, {.pid = 201, .parent_pid = 100, .tid = 201});
    loop({{{own(50, "", "upload")}, 100ms}}, second_thread); // It is busy too, but not for the loader.
    ASSERT_THAT(blamed(), ElementsAre(8));
    EXPECT_EQ(first().awaited_at.value().line, 30);
    EXPECT_EQ(first().pid, 200);
    EXPECT_EQ(assessment().category, Category::workers);
}

TEST_F(Lines, AThreadThatSleepsIsBlamedOnlyIfItHandsSomethingOn) {
    job(20);
    recording->stacks.table.sources["/job/train.py"] = "def beat():\n    while True:\n        time.sleep(1)\n"
                                                       "def produce():\n    time.sleep(1)\n    q.put(1)\n";
    loop({{{own(30), standard("threading.py", "Condition.wait")}, 80ms, lock}, {forward(31), 20ms}});
    loop({{{own(3, "time.sleep(1)", "beat")}, 100ms, sleeping}}, second_thread);
    EXPECT_THAT(blamed(), ElementsAre(30));
    loop({{{own(5, "time.sleep(1)", "produce")}, 100ms, sleeping}}, {.pid = 100, .tid = 102});
    EXPECT_THAT(blamed(), ElementsAre(5));
}

TEST_F(Lines, AWaitForTheGilFallsOnTheThreadThatHoldsIt) {
    job(20);
    loop({{forward(31), 80ms, gil}, {forward(31), 20ms}});
    loop({{{own(5, "", "tokenise")}, 100ms, running, true}}, second_thread);
    EXPECT_THAT(blamed(), ElementsAre(5));
}

TEST_F(Lines, TheThreadThatFeedsTheGpuNeedNotBeTheMainOne) {
    job(50);
    loop({{{own(40, "time.sleep(60)")}, 100ms, sleeping}});
    loop({{forward(10), 50ms}, {metric(12), 50ms}}, second_thread);
    EXPECT_THAT(blamed(), ElementsAre(12));
}

TEST_F(Lines, ALoggerThatIsBusierThanTheMainThreadDoesNotFeedTheGpu) {
    job(5);
    loop({{{own(30), standard("threading.py", "Condition.wait")}, 100ms, lock}});
    loop({{{own(8, "sum(values)", "log")}, 20ms, running, true}, {{own(9, "time.sleep(1)", "log")}, 80ms, sleeping}},
         second_thread);
    EXPECT_THAT(blamed(), testing::AllOf(Contains(30), testing::Not(Contains(9))));
}

TEST_F(Lines, StacksCorrectWhatPollingGuessed) {
    job(40); // Polling sees a core at work all the time, as when a library's threads spin.
    EXPECT_EQ(diagnose().assessment.verdict, Verdict::host_cpu);
    loop({{forward(10), 40ms}, {{own(11), standard("socket.py", "SocketIO.readinto")}, 60ms, network}});
    ASSERT_THAT(blamed(), ElementsAre(11));
    EXPECT_EQ(verdict(), Verdict::host_wait);
    EXPECT_EQ(first().state, network);
    EXPECT_NEAR(assessment().ledger[Category::sleep], first().seconds, 0.01);
    EXPECT_NEAR(assessment().ledger.total(), 20, 0.01);
}

TEST_F(Lines, UnderAFrameworksFitTheFunctionTells) {
    job(30);
    const auto under_fit = [](int line, const Stack& rest) {
        Stack stack{own(50), library("lightning/trainer.py", "Trainer.fit"), library("lightning/loop.py", "run", line)};
        stack.insert(stack.end(), rest.begin(), rest.end());
        return stack;
    };
    loop({{under_fit(1, forward(10)), 30ms},
          {under_fit(2, {library("torch/serialization.py", "save"), library("torch/serialization.py", "_save")}), 50ms},
          {under_fit(3, {library("lightning/logger.py", "Logger.flush"), standard("csv.py", "writerow")}), 20ms}});
    ASSERT_THAT(blamed(), ElementsAre(50, 50));
    EXPECT_THAT(transformed(assessment().hotspots, &Hotspot::library_function),
                ElementsAre("torch.serialization.save", "lightning.logger.Logger.flush"));
}

TEST_F(Lines, TheSlowRanksLineIsNamedWithItsRank) {
    compose(20s, 2, [](Sample& sample, double) {
        run_kernels(sample.gpus[0], 100, 0.4);
        run_kernels(sample.gpus[1], 40);
        use_cpu(sample, 0, 100);
        use_cpu(sample, 1, 100);
    });
    loop({{forward(10), 40ms}, {{own(13, "loss.item()")}, 60ms}}, {.pid = 100, .tid = 100, .rank = 0});
    loop({{forward(10), 40ms}, {metric(12), 60ms}}, {.pid = 101, .tid = 101, .rank = 1});
    ASSERT_THAT(blamed(), ElementsAre(12));
    EXPECT_EQ(first().rank, 1);
    EXPECT_NEAR(first().seconds, 12, 0.1);
}

TEST_F(Lines, EachStepHasItsOwnLinesHoweverShortItIs) {
    job(40);
    for (Duration start = 0s; start < 20s; start += 100ms) {
        recording->add_step("train", start, start + 40ms);
        recording->add_step("score", start + 40ms, start + 100ms);
    }
    loop({{forward(10), 40ms}, {metric(12), 60ms}});
    diagnose();
    EXPECT_THAT(report.steps.at(0).diagnosis.assessment.hotspots, IsEmpty());
    EXPECT_NEAR(report.steps.at(1).diagnosis.assessment.hotspots.at(0).seconds, 12, 0.1);
}

TEST_F(Lines, ImportsAreListedApart) {
    compose(20s, 1, [](Sample& sample, double seconds) {
        run_kernels(sample.gpus[0], seconds > 10 ? 50 : 0);
        use_cpu(sample, 0, 100);
    });
    const Frame importing{.function = "_find_and_load", .file = "<frozen importlib._bootstrap>"};
    loop({{{own(1), importing, library("torch/__init__.py", "<module>"), importing,
            library("numpy/__init__.py", "<module>")},
           7s},
          {{own(2), importing, library("sklearn/__init__.py", "<module>")}, 3s}},
         main_thread, 0s, 10s);
    loop({{forward(10), 50ms}, {metric(12), 50ms}}, main_thread, 10s);
    EXPECT_THAT(blamed(), ElementsAre(12));
    EXPECT_THAT(transformed(report.profile->imports, &ImportCost::module), ElementsAre("torch", "sklearn"));
    EXPECT_NEAR(report.profile->imports.at(0).seconds, 7, 0.1);
}

TEST_F(Lines, AMainThreadThatImportsOrCallsTheLoadersCodeIsNoWorker) {
    job(10);
    loop({{{own(1), library("torch/utils/data/_utils/worker.py", "<module>")}, 10ms},
          {{own(2), library("torch/utils/data/_utils/pin_memory.py", "pin_memory")}, 10ms},
          {metric(12), 80ms}});
    EXPECT_EQ(blamed().at(0), 12);
}

TEST_F(Lines, TheProfileAddsUpToTheLedger) {
    job(60);
    loop({{forward(10), 10ms}, {{own(11, "loss.item()")}, 50ms}, {metric(12), 40ms}});
    const Ledger& ledger = diagnose().assessment.ledger;
    StackTime all;
    for (const StackTime& time : report.profile->stacks) {
        all.idle_seconds += time.idle_seconds;
        all.busy_seconds += time.busy_seconds;
    }
    EXPECT_NEAR(all.idle_seconds, ledger[Use::cpu_wait], 0.1);
    EXPECT_NEAR(all.busy_seconds, ledger[Use::working], 0.1);
}

TEST_F(Lines, ASpinningThreadsFindingNamesTheLineThatWaits) {
    job(100);
    loop({{forward(10), 10ms}, {{own(11, "loss.item()")}, 90ms}});
    diagnose();
    EXPECT_EQ(the("cpu-spin").location.value().line, 11);
}

TEST(Roles, FollowFromTheCallAndTheGil) {
    using lines::Role;
    const auto role = [](const Frame& frame, ThreadState state = running, bool holds_gil = false) {
        return lines::role_of(std::array{&frame}, state, holds_gil);
    };
    EXPECT_EQ(role(own(1, "score(y.cpu())")), Role::native_call);
    EXPECT_EQ(role(own(1, "score(y).cpu()")), Role::download);
    EXPECT_EQ(role(own(1, "y.tolist()"), running, true), Role::interpreter);
    EXPECT_EQ(role(own(1, "cv2.resize(image, (8, 8))")), Role::host);
    EXPECT_EQ(role(own(1, "result.get()")), Role::download);
    EXPECT_EQ(role(own(1, "result.get()"), lock), Role::native_call);
    EXPECT_EQ(role(library("torch/serialization.py", "_save")), Role::host);
    Frame before_311 = own(1, "print(step, loss.item())");
    before_311.expression.clear();
    EXPECT_EQ(role(before_311), Role::wait);
}

} // namespace
} // namespace gpuscope::test::blame
