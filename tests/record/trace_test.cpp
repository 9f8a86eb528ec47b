#include "base/demangle.hpp"
#include "base/text.hpp"
#include "record/trace/decoder.hpp"
#include "record/trace/sum_merger.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

struct Decoded {
    explicit Decoded(std::string_view lines) {
        trace::Decoder decoder({.sum =
                                    [&](TraceSum sum, std::uint64_t, trace::CallerShares shares) {
                                        callers.push_back(std::move(shares));
                                        sums.push_back(std::move(sum));
                                    },
                                .step = [&](const Step& step, bool) { steps[step.id] = step; },
                                .note = [](const std::string&) {},
                                .ask = [] {}});
        for (const std::string_view line : split(lines, '\n')) {
            refused += decoder.take(line) ? 0 : 1;
        }
        decoder.finish(Instant(100s));
    }

    std::vector<TraceSum> sums;
    std::vector<trace::CallerShares> callers; ///< of each sum
    std::map<std::int64_t, Step> steps;
    int refused = 0;
};

TEST(TraceDecoder, CallersBelongToTheNextSumAlone) {
    const std::string sum = "sum\t2\t4\t0\t0\t0\t0\t3\t600\t9\t300\t\n";
    const Decoded decoded("process\tA\t1\t5000000000\tpython\ntext\t0\tgemm\npython\t0\t27\ttrain\t/my\tjob.py\n"
                          "stack\t0\t0 0 \nstack\t1\t0 5 \ncalls\t8\t0\t1500\t400\ncalls\t8\t0\t-1\t0\n" +
                          sum + sum + "bye");
    EXPECT_EQ(decoded.refused, 2);
    ASSERT_EQ(decoded.callers.size(), 2);
    ASSERT_EQ(decoded.callers[0].size(), 1);
    const auto& [caller, share] = *decoded.callers[0].begin();
    EXPECT_EQ(caller.tid, 8);
    EXPECT_EQ(*caller.stack->python.at(1), (Frame{.function = "train", .file = "/my\tjob.py", .line = 27}));
    EXPECT_EQ(share.count, 1.5);
    EXPECT_TRUE(decoded.callers[1].empty());
}

TEST(TraceCallers, AddUpToWhatWasMeasured) {
    const TraceSum sum{.kind = TraceKind::kernel, .lane = {.pid = 7}, .totals = {.count = 100, .seconds = 8}};
    const trace::CallerShares scaled = trace::scaled_to(sum, {{{1}, {10, 3}}, {{2}, {30, 1}}});
    EXPECT_EQ(scaled.at({1}).count, 25);
    EXPECT_EQ(scaled.at({1}).seconds, 6);
    EXPECT_EQ(scaled.at({2}).count, 75);
    EXPECT_EQ(trace::scaled_to(sum, {{{1}, {0, 3}}}).at({1}).count, 100);
    EXPECT_EQ(trace::scaled_to(sum, {}).at({7}).seconds, 8); // with no stack
}

TEST(TraceDecoder, ProcessesWithOnePidKeepTheirOwnNames) {
    const Decoded decoded("process\tA\t1\t5000000000\tpython\ntext\t0\tfirst\nstep\t1\t4000000000\t0\t0\t0\n"
                          "process\tB\t1\t5000000000\tR\ntext\t0\tsecond\ngpu\t0\t132\tGPU-x\n"
                          "sum\t2\t4\t0\t0\t0\t0\t3\t600\t9\t300\t61:3 \nbye\n"
                          "process\tA\t1\t6000000000\tpython\nsum\t2\t4\t0\t0\t0\t0\t1\t1\t1\t1\t");
    EXPECT_EQ(decoded.refused, 0);
    ASSERT_EQ(decoded.sums.size(), 2);
    EXPECT_EQ(decoded.sums[0].name, "second");
    EXPECT_EQ(decoded.sums[0].lane, (TraceLane{1, "R", "GPU-x", 132}));
    EXPECT_EQ(decoded.sums[1].name, "first");
    EXPECT_EQ(decoded.steps.begin()->second.end, Instant(6500ms)); // Soon after it was last heard.
}

TEST(TraceDecoder, AProcessThatIsKilledBeforeItsFirstSumsCountsAsALoss) {
    const Decoded decoded("process\tA\t1\t5\tp\ngpu\t0\t132\tGPU-x\nprocess\tB\t2\t5\tp\ngpu\t0\t132\tGPU-x\nbye");
    ASSERT_EQ(decoded.sums.size(), 1);
    EXPECT_EQ(decoded.sums[0].kind, TraceKind::dropped);
    EXPECT_EQ(decoded.sums[0].lane.pid, 1);
}

TEST(TraceDecoder, RefusesWhatMakesNoSense) {
    const Decoded decoded("text\t0\tbefore any process\nprocess\tA\t1\t5\tp\ntext\t0\tk\ntext\t99999999\tx\n"
                          "sum\t77\t4\t0\t0\t0\t0\t1\t1\t1\t1\t\nsum\t2\t4\t0\t0\t0\t5\t1\t1\t1\t1\t\n"
                          "sum\t2\t9223372036854775807\t0\t0\t0\t0\t1\t1\t1\t1\t\nsum\t2\t4\t0\t0\nstep\tx\nwhat");
    EXPECT_EQ(decoded.refused, 8);
    EXPECT_THAT(decoded.sums, IsEmpty());
}

TEST(TraceDecoder, OnlyABudgetMayTakeTimeBack) {
    const Decoded decoded("process\tA\t1\t5\tp\ntext\t0\tk\n"
                          "sum\t0\t4\t0\t0\t0\t0\t0\t-5\t0\t0\t\nsum\t2\t4\t0\t0\t0\t0\t1\t-5\t0\t0\t\nbye");
    EXPECT_EQ(decoded.refused, 1);
    ASSERT_EQ(decoded.sums.size(), 1);
    EXPECT_EQ(decoded.sums[0].kind, TraceKind::budget);
}

TEST(TraceDecoder, ASumHasNoMoreRangesThanCanNest) {
    const Decoded decoded(
        formatted("process\tA\t1\t5\tp\ntext\t0\tk\nranges\t1\t{}\nsum\t2\t4\t0\t0\t1\t0\t1\t1\t1\t1\t",
                  join(std::vector<std::string>(3000, "0"), " ")));
    EXPECT_EQ(decoded.sums.at(0).steps.size(), StepTracker::deepest);
}

TEST(TraceDecoder, AShortNameThatStandsForGigabytesIsSpeltOutOnlyAsFarAsItIsShown) {
    std::string name = "_Z1f1aIiE";
    for (const char last : std::string_view("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")) {
        name += formatted("S_IS{0}_S{0}_E", last); // a<T, T>, where T is the parameter before
    }
    const std::string shown = demangled(name);
    EXPECT_THAT(shown, testing::StartsWith("f(a<int>, a<a<int>, a<int> >, a<a<a<int>, "));
    EXPECT_EQ(shown.size(), 1000);
}

TEST(TraceDecoder, ANameTooLongToDemangleKeepsItsStart) {
    EXPECT_EQ(demangled("_ZN2at6native6reduceI" + std::string(3000, 'i')), "at::native::reduce<...>");
    EXPECT_EQ(demangled("_Z99"), "_Z99");
    EXPECT_EQ(demangled("f"), "f"); // Not `float`.
}

TEST(TracePool, AnHourOfManyKernelsStaysWithinItsRateAndLosesNothing) {
    constexpr double rate = 100;
    trace::SumMerger pool(Instant(), 8s, rate);
    double count = 0;
    double rows = 0;
    const TraceVisitor take = [&](const TraceSum& sum) {
        count += sum.totals.count;
        ++rows;
    };
    for (Instant time; time < Instant(1h); time += 4s) {
        for (int kernel = 0; kernel < 100; ++kernel) {
            pool.add({.kind = TraceKind::kernel,
                      .from = time,
                      .to = time + 1s,
                      .name = std::to_string(kernel),
                      .totals = {1}});
        }
        pool.take(time, take);
    }
    pool.take(never, take);
    EXPECT_EQ(count, 900 * 100);
    EXPECT_LT(rows * 42, rate * 3600 * 1.1);
    EXPECT_GT(rows * 42, rate * 3600 * 0.4);
}

} // namespace
} // namespace gpuscope::test
