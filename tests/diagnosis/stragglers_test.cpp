// Who waits for whom, in made-up jobs of several ranks whose truth is known.

#include <random>

#include "support/corpus.hpp"
#include "support/traced.hpp"

namespace gpuscope::test::stragglers {
namespace {

using enum ThreadState;
using testing::Contains;
using testing::Not;

struct Part {
    std::vector<Frame> frames;
    Duration length;
    ThreadState state = running;
};

Frame own(int line, const std::string& code) {
    return {.function = "<module>", .file = "/job/train.py", .line = line, .code = code, .expression = code};
}

Frame torch(const std::string& path, const std::string& function) {
    return {.function = function, .file = "/env/lib/python3.12/site-packages/torch/" + path, .line = 1};
}

Part prepare(Duration length, ThreadState state = running) {
    return {{own(10, "np.sort(rows)")}, length, state};
}

Part forward(Duration length = 10ms) {
    return {{own(20, "model(x)"), torch("nn/parallel/distributed.py", "DistributedDataParallel.forward")}, length};
}

Part item(Duration length) {
    return {{own(30, "loss.item()")}, length};
}

Part all_reduce(Duration length) {
    return {{own(40, "world.Allreduce(a, b)")}, length};
}

class Stragglers : public Composed {
protected:
    static constexpr Duration length = 30s;

    /// A GPU for each rank. `use` gives its utilisation in percent, and the share of its compute units (SMs) that are
    /// then in use.
    void gpus(int count, const std::function<std::pair<double, double>(int rank)>& use) {
        count_ = count;
        compose(length, count, [=](Sample& sample, double) {
            for (GpuSample& gpu : sample.gpus) {
                const auto [percent, fill] = use(gpu.device.index);
                run_kernels(gpu, percent, fill);
                use_cpu(sample, gpu.device.index, 100);
            }
        });
    }

    void iterate(const std::function<std::vector<Part>(int rank, int iteration)>& parts) {
        for (int rank = 0; rank < count_; ++rank) {
            Duration time{};
            for (int iteration = 0; time < length; ++iteration) {
                for (const Part& part : parts(rank, iteration)) {
                    recording->add_stack({.pid = 100 + rank, .tid = 100 + rank, .rank = rank}, part.frames, time,
                                         time + part.length, part.state);
                    time += part.length;
                }
            }
        }
    }

    /// Keeps one sample in `factor`, as recorders do that do not sample together.
    void thin(int factor) {
        std::minstd_rand random(7); // NOLINT(cert-msc32-c,cert-msc51-cpp,bugprone-random-generator-seed)
        std::erase_if(recording->stack_samples,
                      [&](const StackSample&) { return random() % static_cast<unsigned>(factor) != 0; });
        std::ranges::for_each(recording->stack_samples, [&](StackSample& sample) { sample.span *= factor; });
    }

    /// The GPU of rank `slow` is idle for 60% of the time, and the others spin in a collective meanwhile.
    void with_slow_rank(int count, int slow, ThreadState state = running) {
        gpus(count, [=](int rank) { return rank == slow ? std::pair(40.0, 1.0) : std::pair(100.0, 0.42); });
        iterate([=](int rank, int) {
            return rank == slow ? std::vector{prepare(60ms, state), forward(), item(30ms)}
                                : std::vector{forward(), item(90ms)};
        });
    }

    int count_ = 0;
};

TEST_F(Stragglers, TheRankThatComputesIsNamedWithItsLineAndItsPrice) {
    with_slow_rank(4, 2);
    const Finding& first = diagnose().findings.at(0);
    EXPECT_EQ(first.id, "imbalance");
    EXPECT_EQ(figure(first, "straggler_rank"), Reading(2));
    EXPECT_EQ(first.location.value_or(Frame()).line, 10);
    EXPECT_NEAR(first.cost_seconds.value(), 18, 1.5);
    EXPECT_EQ(verdict(), Verdict::host_cpu);
    EXPECT_EQ(assessment().hotspots.size(), 1);
    EXPECT_NEAR(report.diagnosis.gpus[0].assessment.ledger[Category::other_gpu], 18, 1.5);
}

TEST_F(Stragglers, TheVerdictSaysWhatTheStragglerWaitsFor) {
    with_slow_rank(2, 1, storage);
    diagnose();
    EXPECT_TRUE(the("imbalance").facts.has("on_storage"));
    EXPECT_EQ(verdict(), Verdict::host_io);
}

TEST_F(Stragglers, OneOfManyIsFoundFromFewSamples) {
    with_slow_rank(32, 17);
    thin(20);
    diagnose();
    EXPECT_EQ(figure(the("imbalance"), "straggler_rank"), Reading(17));
}

TEST_F(Stragglers, ARankThatChangesIsNotNamed) {
    gpus(4, [](int) { return std::pair(85.0, 0.48); });
    iterate([](int rank, int iteration) {
        return iteration % 4 == rank ? std::vector{prepare(60ms), forward(), item(30ms)}
                                     : std::vector{forward(), item(90ms)};
    });
    diagnose();
    EXPECT_EQ(the("imbalance").form, "changing");
    EXPECT_FALSE(the("imbalance").facts.has("straggler_rank"));
    EXPECT_EQ(the("imbalance").location.value_or(Frame()).line, 10);
    EXPECT_NEAR(the("imbalance").cost_seconds.value(), 13.5, 2);
}

TEST_F(Stragglers, RanksThatAreAllSlowHaveNoneHoweverTheyAreSampled) {
    for (const int factor : {1, 3, 20}) {
        gpus(32, [](int) { return std::pair(40.0, 1.0); });
        iterate([](int, int) { return std::vector{prepare(60ms), forward(), item(30ms)}; });
        thin(factor);
        diagnose();
        EXPECT_THAT(found(), Not(Contains("imbalance"))) << factor;
        EXPECT_EQ(verdict(), Verdict::host_cpu);
    }
}

TEST_F(Stragglers, WorkThatKernelsHideHoldsNobodyUp) {
    gpus(2, [](int) { return std::pair(100.0, 1.0); });
    iterate([](int rank, int) {
        return rank == 0 ? std::vector{forward(), Part{{own(25, "json.dumps(log)")}, 60ms}, item(30ms)}
                         : std::vector{forward(), item(90ms)};
    });
    diagnose();
    EXPECT_TRUE(report.diagnosis.is_of_healthy_job());
}

TEST_F(Stragglers, TasksThatNeverMeetDoNotWaitForEachOther) {
    gpus(2, [](int rank) { return rank == 1 ? std::pair(40.0, 1.0) : std::pair(100.0, 1.0); });
    iterate(
        [](int rank, int) { return rank == 1 ? std::vector{prepare(60ms), item(40ms)} : std::vector{item(100ms)}; });
    for (const Finding& each : diagnose().findings) {
        EXPECT_FALSE(each.facts.has("by_stacks"));
    }
}

TEST_F(Stragglers, RanksThatPollInTheirOwnBarrierDoNotBreakUpAPause) {
    gpus(3, [](int) { return std::pair(50.0, 1.0); });
    const auto poll = [](int line) {
        return Part{{own(51, "barrier()"), {.function = "barrier", .file = "/job/train.py", .line = line}}, 1s};
    };
    iterate([&](int rank, int iteration) {
        if (iteration != 80) {
            return std::vector{forward(), item(90ms)};
        }
        return rank == 0 ? std::vector{Part{{own(50, "pickle.dump(state, file)")}, 8s}}
                         : std::vector{poll(3), poll(4), poll(3), poll(4), poll(3), poll(4), poll(3), poll(4)};
    });
    diagnose();
    EXPECT_THAT(found(), Not(Contains("imbalance")));
}

TEST_F(Stragglers, ACheckpointIsAPause) {
    count_ = 2;
    compose(length, 2, [](Sample& sample, double seconds) {
        const bool pauses = seconds > 8 && seconds <= 22;
        run_kernels(sample.gpus[0], pauses ? 0 : 100);
        run_kernels(sample.gpus[1], 100, pauses ? 0.02 : 1);
        use_cpu(sample, 0, 100);
    });
    iterate([](int rank, int iteration) {
        return iteration != 80 ? std::vector{forward(), item(90ms)}
               : rank == 0     ? std::vector{Part{{own(50, "pickle.dump(state, file)")}, 14s}}
                               : std::vector{Part{{own(51, "dist.barrier()")}, 14s}};
    });
    diagnose();
    EXPECT_THAT(found(), Not(Contains("imbalance")));
    EXPECT_EQ(assessment().hotspots.at(0).place.line, 50);
}

TEST_F(Stragglers, OneShortDelayIsNoStraggler) {
    gpus(2, [](int) { return std::pair(10.0, 1.0); });
    iterate([](int rank, int iteration) {
        return iteration != 20 ? std::vector{item(10ms), all_reduce(90ms)}
                               : std::vector{rank == 0 ? prepare(2s) : all_reduce(2s)};
    });
    diagnose(start, start + 8s);
    EXPECT_THAT(found(), Not(Contains("imbalance")));
}

TEST_F(Stragglers, OnlyTimeInWhichAllAreInTheCollectiveIsCommunication) {
    const auto with = [&](Duration late) {
        gpus(3, [](int) { return std::pair(10.0, 1.0); });
        iterate([=](int rank, int) {
            return rank == 1 ? std::vector{item(10ms), prepare(late), all_reduce(90ms - late)}
                             : std::vector{item(10ms), all_reduce(90ms)};
        });
        return diagnose().assessment.ledger[Category::collective];
    };
    EXPECT_NEAR(with(0ms), 27, 1.5);
    EXPECT_EQ(verdict(), Verdict::communication);
    EXPECT_EQ(assessment().hotspots.at(0).place.line, 40);
    EXPECT_NEAR(with(70ms), 6, 1.5);
    EXPECT_EQ(verdict(), Verdict::host_cpu);
    EXPECT_NEAR(the("imbalance").cost_seconds.value(), 21, 1.5);
}

TEST_F(Stragglers, AWaitForAnotherGpusKernelsIsNoCommunication) {
    gpus(2, [](int rank) { return std::pair(rank == 1 ? 98.0 : 20.0, 1.0); });
    iterate([](int, int) { return std::vector{forward(), Part{{own(41, "dist.all_reduce(x)")}, 90ms, lock}}; });
    diagnose();
    EXPECT_LT(assessment().ledger[Category::collective], 1);
    EXPECT_EQ(the("imbalance").form, "uneven");
}

TEST_F(Stragglers, ATraceShowsKernelsThatChangeWithTheData) {
    const auto with = [&](double long_seconds, const std::string& collective) {
        gpus(3, [](int) { return std::pair(100.0, 0.5); });
        TracedRecording traced(*recording);
        for (int second = 0; second < 30; ++second) {
            for (int rank = 0; rank < 3; ++rank) {
                const double kernels = second % 3 == rank ? long_seconds : 0.3;
                traced.on_rank(rank);
                traced.during(second * 1s, (second + 1) * 1s);
                traced.launch("gemm", 10, kernels);
                traced.add(TraceKind::collective, collective, {1, 1 - kernels});
                traced.spend({{"collectives", 1 - kernels}});
            }
        }
        report = make_report(traced).value();
    };
    with(0.95, "ncclDevKernel_AllReduce");
    EXPECT_EQ(the("imbalance").form, "changing");
    EXPECT_NEAR(the("imbalance").cost_seconds.value(), 13, 0.5);
    EXPECT_EQ(verdict(), Verdict::peer_wait);
    with(0.3, "ncclDevKernel_AllReduce");
    EXPECT_EQ(verdict(), Verdict::communication);
    EXPECT_THAT(found(), Not(Contains("imbalance")));
    with(0.95, "ncclDevKernel_SendRecv"); // The stages of a pipeline take turns by design.
    EXPECT_THAT(found(), Not(Contains("imbalance")));
}

} // namespace
} // namespace gpuscope::test::stragglers
