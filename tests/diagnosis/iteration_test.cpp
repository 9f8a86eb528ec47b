#include <random>

#include "base/text.hpp"
#include "support/composed.hpp"
#include "support/corpus.hpp"
#include "support/profiles.hpp"

namespace gpuscope::test::iterations {
namespace {

using testing::DoubleNear;
using testing::HasSubstr;

constexpr const char* script = R"(for epoch in range(3):
    for step, batch in enumerate(loader):
        loss = model(
            batch.cuda(),
        )
        with timer:
            loss.backward()
        total += loss.item()
        if step % 20 == 0:
            save(model)
)";

class Iterations : public Composed {
protected:
    /// Lines of the script, with their milliseconds.
    using Turn = std::vector<std::pair<int, double>>;

    void SetUp() override {
        compose(10s, 1, [](Sample&, double) {});
    }

    /// Runs the turns for the whole recording, each stretched by up to `jitter`, and samples them as `run` does.
    void run_loop(const std::function<Turn(int)>& turn, double jitter) {
        const auto between = [&](double low, double high) {
            return low + ((high - low) * static_cast<double>(random()) / std::mt19937::max());
        };
        const Duration length = recording->facts.end - recording->facts.start.instant;
        recording->stacks.table.sources["/job/train.py"] = script;
        const std::uint32_t thread = recording->stacks.thread({.pid = 100, .tid = 100, .name = "python"});
        double now = 0;
        double next = 12;
        Duration last{};
        for (int number = 0; now < 1000 * to_seconds(length); ++number) {
            const double stretch = between(1 - jitter, 1 + jitter);
            for (const auto& [line, ms] : turn(number)) {
                now += stretch * ms;
                while (next < now) {
                    const Duration at = std::chrono::floor<std::chrono::milliseconds>(from_seconds(next / 1000));
                    recording->stack_samples.push_back(
                        {recording->facts.start.instant + at, at - std::exchange(last, at), thread,
                         recording->stacks.stack(std::vector{user_frame("/job/train.py", line, "")}),
                         ThreadState::running});
                    next += between(6, 18);
                }
            }
        }
    }

    std::optional<Iteration> iteration() { return diagnose().assessment.iteration; }

    std::mt19937 random{1}; // NOLINT(cert-msc32-c,cert-msc51-cpp,bugprone-random-generator-seed): repeatable
};

TEST_F(Iterations, RepeatedMarksGiveTheTimeWithoutTheWarmUp) {
    recording->add_step("load", 0s, 1s);
    recording->add_step("forward", 1s, 2s);
    for (int i = 0; i < 2000; ++i) {
        recording->add_step("forward", 2s + (i * 4ms), 2s + (i * 4ms) + 1ms);
        recording->add_step("backward", 2s + (i * 4ms) + 1ms, 2s + ((i + 1) * 4ms));
    }
    const Iteration found = iteration().value();
    EXPECT_THAT(found.seconds, DoubleNear(0.004, 1e-6));
    EXPECT_EQ(found.count, 2000);
    EXPECT_EQ(found.basis, Basis::measured);
    EXPECT_FALSE(report.steps.at(0).diagnosis.assessment.iteration);
    EXPECT_THAT(report.steps.at(1).diagnosis.assessment.iteration.value().seconds, DoubleNear(0.001, 1e-6));
}

TEST_F(Iterations, NumberedStepsAreOneLoopThatWinsOverItsEpochs) {
    for (int i = 0; i < 100; ++i) {
        if (i % 20 == 0) {
            recording->add_step("epoch", i * 100ms, (i + 20) * 100ms);
        }
        recording->add_step(formatted("step {}", i), (i * 100ms) + (i % 2 * 10ms), (i + 1) * 100ms, 1);
    }
    const Iteration found = iteration().value();
    EXPECT_EQ(found.name, "step #");
    EXPECT_THAT(found.seconds, DoubleNear(0.1, 0.001));
    EXPECT_THAT(found.spread_seconds.value(), DoubleNear(0.01, 0.001));
    EXPECT_THAT(text_of(report), HasSubstr("the marks 'step #'"));
}

TEST_F(Iterations, MarksThatArriveInBunchesGiveTheMeanButNoSpread) {
    for (int i = 0; i < 2000; ++i) {
        recording->add_step("step", i / 4 * 20ms, (i + 1) / 4 * 20ms);
    }
    const Iteration found = iteration().value();
    EXPECT_THAT(found.seconds, DoubleNear(0.005, 0.0001));
    EXPECT_FALSE(found.spread_seconds.known());
}

TEST_F(Iterations, MarksAroundAChoreAndAFewStagesAreNoLoop) {
    for (int i = 0; i < 4; ++i) {
        recording->add_step(formatted("stage {}", i), i * 2s, (i + 1) * 2s);
    }
    EXPECT_FALSE(iteration());
    SetUp();
    for (int i = 0; i < 9; ++i) {
        recording->add_step("checkpoint", i * 1s, (i * 1s) + 50ms);
    }
    EXPECT_FALSE(iteration());
}

TEST_F(Iterations, StacksTimeALoopThatIsSlowerOrFasterThanTheSampling) {
    for (const double ms : {4.3, 9.0, 12.0, 26.7, 140.0, 1100.0}) {
        SetUp();
        run_loop(
            [&](int) {
                return Turn{{2, 0.2 * ms}, {4, 0.1 * ms}, {3, 0.2 * ms}, {7, 0.3 * ms}, {6, 0.05 * ms}, {8, 0.15 * ms}};
            },
            0.05);
        const Iteration found = iteration().value_or(Iteration());
        EXPECT_THAT(1000 * found.seconds, DoubleNear(ms, 0.03 * ms));
        EXPECT_THAT(found.count, DoubleNear(10'000 / ms, 1 + (500 / ms)));
        EXPECT_EQ(found.loop.value_or(Frame()).line, 2);
    }
}

TEST_F(Iterations, AShortPlaceGivesThePeriodAndNotAPartOrAMultipleOfIt) {
    for (const double ms : {30.0, 80.0, 200.0}) {
        SetUp();
        run_loop([&](int) { return Turn{{2, 0.95 * ms}, {8, 0.05 * ms}}; }, 0.01);
        EXPECT_THAT(1000 * iteration().value_or(Iteration()).seconds, DoubleNear(ms, 0.03 * ms));
    }
}

TEST_F(Iterations, UnevenTurnsHaveAWideSpread) {
    run_loop([](int) { return Turn{{2, 100}, {7, 100}, {8, 50}}; }, 0.6);
    const Iteration found = iteration().value();
    EXPECT_THAT(found.seconds, DoubleNear(0.25, 0.04));
    EXPECT_THAT(found.spread_seconds.value(), DoubleNear(0.087, 0.025));
}

TEST_F(Iterations, AChoreIsSharedOutOverTheTurns) {
    run_loop([](int number) { return Turn{{3, 10}, {8, 10}, {10, number % 20 == 0 ? 400 : 0}}; }, 0.03);
    EXPECT_THAT(iteration().value().seconds, DoubleNear(0.04, 0.003));
}

TEST_F(Iterations, ASlowFirstTurnCountsAsNoMoreThanOne) {
    run_loop([](int number) { return Turn{{3, number == 0 ? 2000 : 10}, {8, 10}}; }, 0.03);
    const Iteration found = iteration().value();
    EXPECT_THAT(found.seconds, DoubleNear(0.02, 0.001));
    EXPECT_THAT(found.count, DoubleNear(400, 15));
}

TEST_F(Iterations, ALoopThatIsTooFastToSeeGivesNothing) {
    for (const double ms : {0.05, 0.7, 1.2, 1.4}) {
        SetUp();
        run_loop(
            [&](int number) {
                return Turn{{3, 0.5 * ms}, {7, 0.45 * ms}, {8, 0.05 * ms}, {10, number % 2000 == 0 ? 100 : 0}};
            },
            0.01);
        EXPECT_FALSE(iteration()) << ms;
    }
}

TEST_F(Iterations, ALongRunIsCountedWholeFromAPartOfItsSamples) {
    compose(20min, 1, [](Sample&, double) {});
    run_loop([](int) { return Turn{{2, 100}, {8, 150}}; }, 0.05);
    EXPECT_THAT(iteration().value().count, DoubleNear(4800, 50));
}

/// A job that is always on the last line of its source, so that only counters can time it.
class Counted : public Iterations {
protected:
    void stay_in(const std::string& source) {
        SetUp();
        recording->stacks.table.sources["/job/a.py"] = source;
        const auto last = static_cast<int>(std::ranges::count(source, '\n') + 1);
        recording->add_stack(main, {user_frame("/job/a.py", last, "")}, 0s, 10s);
    }

    /// Rows of half a second with five looks each. `turns` are those of the time that was counted.
    void count(int line, const std::function<double(int)>& turns, int restarts = 0) {
        for (int i = 0; i < 20; ++i) {
            const Instant from = recording->facts.start.instant + (i * 500ms);
            recording->turns.push_back({from, from + 500ms, recording->stacks.thread(main),
                                        recording->stacks.stack(std::vector{user_frame("/job/a.py", line, "")}),
                                        turns(i), 5, static_cast<double>(restarts), restarts * 100ms});
        }
    }
    void count(int line, double turns, int restarts = 0) {
        count(line, [=](int) { return turns; }, restarts);
    }
    /// 0 if there is none.
    int chosen_line() { return iteration().value_or(Iteration()).loop.value_or(Frame()).line; }

    const SampledThread main{100, 1, 100, "python"};
};

TEST_F(Counted, ACounterGivesTheTimeWithoutAWarmUpThatIsSlowOrRunsAheadOfTheGpu) {
    for (const double first : {1.0, 900.0}) {
        stay_in("for i in range(n):\n  work()");
        count(1, [&](int row) { return row < 3 ? first : 250; });
        const Iteration found = iteration().value();
        EXPECT_THAT(found.seconds, DoubleNear(0.002, 1e-6));
        EXPECT_THAT(found.count, DoubleNear((3 * first) + (17 * 250), 50));
        EXPECT_THAT(text_of(report), HasSubstr("the counter of the loop at /job/a.py:1"));
    }
}

TEST_F(Counted, BatchesWinOverTheirEpochsUnlessTheyBeginAnewTooOftenToCount) {
    stay_in("for n in range(20):\n  for i, x in enumerate(loader):\n    work()");
    count(1, 1);
    count(2, 40, 1);
    EXPECT_THAT(iteration().value().seconds, DoubleNear(0.01, 1e-4));
    EXPECT_THAT(iteration().value().count, DoubleNear(1000, 10));
    stay_in("for n in range(200):\n  for i, x in enumerate(loader):\n    work()");
    count(1, 10);
    count(2, 20, 2);
    EXPECT_FALSE(iteration());
}

TEST_F(Counted, ALoopWithinAnIterationIsNotTakenForIt) {
    const auto choice = [&](const std::string& outer, std::optional<double> turns, const std::string& inner) {
        stay_in(formatted("{}:\n  {}:\n    work()", outer, inner));
        if (turns) {
            count(1, *turns);
        }
        count(2, 200);
        return chosen_line();
    };
    EXPECT_EQ(choice("for epoch in range(99)", 5, "for layer in layers"), 1);
    EXPECT_EQ(choice("for step in range(99)", 0.5, "for batch in pieces"), 1);
    EXPECT_EQ(choice("while True", 5, "for item in items"), 1);
    EXPECT_EQ(choice("while True", std::nullopt, "for item in items"), 0);
    EXPECT_EQ(choice("for seed in seeds", 0.5, "for k in range(400)"), 0);
    EXPECT_EQ(choice("for seed in seeds", 0.5, "for step in range(400)"), 2);
    EXPECT_EQ(choice("for seed in seeds", 0, "for k in range(4000)"), 2);
    EXPECT_EQ(choice("for e in range(99)", 5, "for at in range(0, n, bs)"), 2);
}

// The times are those that finetune.py printed.
TEST(IterationsOfRealJobs, KernelsCountTheStepsOfATraining) {
    const auto of = [](const char* name) { return corpus_report(name).diagnosis.assessment.iteration; };
    const Iteration tuned = of("finetune-tuned-100-steps-traced").value();
    EXPECT_EQ(tuned.count, 100);
    EXPECT_THAT(tuned.seconds, DoubleNear(0.069, 0.007));
    EXPECT_EQ(of("finetune-tuned-22-steps-traced").value().count, 22);
    EXPECT_EQ(of("finetune-fp32-traced").value().count, 22);
    EXPECT_FALSE(of("lstm-traced")); // Its commonest counts are those of the time steps within a sequence.
    EXPECT_FALSE(of("three-phases-traced"));
}

/// A job that works for two seconds in every five, and meanwhile has this stack.
class Bursts : public Composed {
protected:
    double idle_seconds(const std::vector<Frame>& waiting, ThreadState state) {
        compose(30s, 1, [](Sample& sample, double seconds) {
            const bool works = static_cast<int>(seconds + 4) % 5 < 2;
            run_kernels(sample.gpus[0], works ? 100 : 0);
            use_cpu(sample, 0, works ? 100 : 0);
        });
        for (Duration at = 0s; at < 30s; at += 5s) {
            recording->add_stack(main, {user_frame("/job/app.py", 5, "model(x)")}, at, at + 2s);
            recording->add_stack(main, waiting, at + 2s, at + 5s, state);
        }
        recording->add_stack({100, 1, 101, "metrics"}, listening, 0s, 30s, ThreadState::network);
        return diagnose().assessment.ledger[Category::requests];
    }

    static Frame standard(const std::string& file, const std::string& function) {
        return {.function = function, .file = "/usr/lib/python3.12/" + file, .line = 1};
    }

    const SampledThread main{100, 1, 100, "python"};
    const std::vector<Frame> listening{user_frame("/job/app.py", 9, "httpd.serve_forever()"),
                                       standard("socketserver.py", "serve_forever"),
                                       standard("selectors.py", "select")};
};

TEST_F(Bursts, AServerIsJudgedWithoutTheTimeBetweenThem) {
    EXPECT_GT(idle_seconds(listening, ThreadState::network), 14);
    EXPECT_TRUE(is_healthy(verdict()));
    EXPECT_THAT(found(), testing::Not(testing::Contains("unbatched-requests")));
    EXPECT_GT(idle_seconds({user_frame("/job/app.py", 4, "x = requests.get()"), standard("queue.py", "get"),
                            standard("threading.py", "wait")},
                           ThreadState::lock),
              14);
}

TEST_F(Bursts, ATrainingJobKeepsItsPausesEvenIfItServesItsMetrics) {
    EXPECT_EQ(idle_seconds({user_frame("/job/app.py", 4, "time.sleep(3)")}, ThreadState::sleeping), 0);
    EXPECT_EQ(verdict(), Verdict::host_wait);
    EXPECT_EQ(idle_seconds({user_frame("/job/app.py", 4, "x = batches.get()"), standard("queue.py", "get"),
                            standard("threading.py", "wait")},
                           ThreadState::lock),
              0);
    EXPECT_EQ(idle_seconds({user_frame("/job/app.py", 4, "requests.get(server)"),
                            installed_frame("requests/api.py", "get"), standard("socket.py", "readinto")},
                           ThreadState::network),
              0);
}

} // namespace
} // namespace gpuscope::test::iterations
