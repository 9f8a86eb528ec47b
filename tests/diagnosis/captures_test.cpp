// The labels of real captures, at three rates and with and without GPM.

#include <algorithm>

#include <gmock/gmock.h>

#include "base/text.hpp"
#include "support/captures.hpp"
#include "support/diagnoses.hpp"
#include "support/samples.hpp"

namespace gpuscope::test {
namespace {

using namespace testing;
using enum Verdict;

struct Sight {
    int stride = 1;
    bool has_gpm = true;
};

class Capture : public TestWithParam<Sight> {
protected:
    void open(const std::string& name) {
        CapturedRecording recording(name, GetParam().stride, GetParam().has_gpm);
        report = make_report(recording).value();
        trace.emplace(__FILE__, __LINE__, text_of(report));
    }
    /// Without GPM, `coarser` is right too.
    static Matcher<Verdict> is(Verdict verdict, Verdict coarser) {
        return AnyOf(verdict, GetParam().has_gpm ? verdict : coarser);
    }
    static Matcher<Verdict> is_gpu() { return AnyOf(gpu_compute, gpu_memory_bandwidth, gpu_busy); }
    /// At 1 Hz a step of under five samples may be unknown.
    static Matcher<Verdict> or_too_short(const Matcher<Verdict>& right) {
        return GetParam().stride == 10 ? Matcher<Verdict>(AnyOf(right, unknown)) : right;
    }
    [[nodiscard]] Verdict verdict() const { return report.diagnosis.assessment.verdict; }
    [[nodiscard]] Verdict verdict(std::string_view step) const {
        return step_named(report, step).diagnosis.assessment.verdict;
    }
    [[nodiscard]] std::vector<std::string_view> found() const { return ids_of(report.diagnosis.findings); }
    void expect_healthy() const {
        EXPECT_THAT(report.diagnosis.findings, Each(Field(&Finding::severity, Severity::info)));
    }

    Report report;
    std::optional<ScopedTrace> trace;
};

TEST_P(Capture, ADefaultWaitYieldingAndRealWorkAllMaySpin) {
    for (const char* name : {"spin", "yield", "overlap"}) {
        open(name);
        EXPECT_THAT(verdict(), is(gpu_compute, gpu_busy));
        ASSERT_THAT(found(), ElementsAre("cpu-spin"));
        EXPECT_EQ(report.diagnosis.findings[0].confidence, Confidence::possible);
        EXPECT_NEAR(figure(report.diagnosis.findings[0], "core_seconds").value(), 7.5, 1);
        expect_healthy();
    }
}

TEST_P(Capture, BlockingAndPollingWaitsAreClean) {
    for (const char* name : {"blocking", "poll"}) {
        open(name);
        EXPECT_THAT(verdict(), is(gpu_compute, gpu_busy));
        EXPECT_THAT(found(), IsEmpty());
    }
}

TEST_P(Capture, OneBlockIsUnderfilledEvenWithoutCounters) {
    open("oneblock");
    EXPECT_EQ(verdict(), underfilled);
    EXPECT_THAT(found(), Not(Contains("stalled")));
}

TEST_P(Capture, StreamingIsBoundByBandwidth) {
    open("membw");
    EXPECT_EQ(verdict(), gpu_memory_bandwidth);
    EXPECT_THAT(found(), IsEmpty());
}

TEST_P(Capture, TinyKernelsAndSmallBatchesAreLaunchBound) {
    for (const char* name : {"tiny", "torch-resnet18-b4"}) {
        open(name);
        EXPECT_THAT(verdict(), is(launch, host_cpu));
        EXPECT_EQ(join(found(), " "), verdict() == launch ? "small-launches" : "");
    }
}

TEST_P(Capture, PageableCopies) {
    open("pageable");
    EXPECT_EQ(verdict(), transfer);
    EXPECT_THAT(found(), ElementsAre("pageable-copies"));
}

TEST_P(Capture, PinnedCopies) {
    open("pinned");
    EXPECT_THAT(verdict(), is(transfer, underfilled));
    EXPECT_EQ(report.diagnosis.assessment.confidence, GetParam().has_gpm ? Confidence::likely : Confidence::possible);
    EXPECT_THAT(found(), Not(Contains("pageable-copies")));
    if (GetParam().has_gpm) {
        EXPECT_NEAR(report.diagnosis.assessment.ledger.share(Use::working), 0.16, 0.04);
    }
}

TEST_P(Capture, AStarvedGpuIsNoSpin) {
    open("starved");
    EXPECT_EQ(verdict(), host_cpu);
    EXPECT_THAT(found(), IsEmpty());
    EXPECT_NEAR(report.usage.energy_joules.value(), 1544, 20);
    EXPECT_NEAR(report.diagnosis.assessment.ledger.greatest_speedup().value(), 5, 1);
}

TEST_P(Capture, KernelsAndSleeps) {
    open("duty");
    EXPECT_EQ(verdict(), host_wait);
    EXPECT_NEAR(report.diagnosis.assessment.ledger.share(Use::working), 0.5, 0.1);
}

TEST_P(Capture, ALeakHasItsRate) {
    open("leak");
    EXPECT_THAT(verdict(), is(gpu_compute, gpu_busy));
    ASSERT_THAT(found(), ElementsAre("memory-growth"));
    EXPECT_NEAR(figure(report.diagnosis.findings[0], "growth_bytes_per_second").value() / mebibyte, 640, 64);
}

TEST_P(Capture, SpikesAreNeitherGrowthNorUnattributed) {
    open("spike");
    EXPECT_THAT(verdict(), is(gpu_compute, gpu_busy));
    EXPECT_THAT(found(), ElementsAre("cpu-spin"));
}

TEST_P(Capture, Idle) {
    open("idle");
    EXPECT_EQ(verdict(), idle);
}

TEST_P(Capture, TwoProcessesOfOneJobAreNoContention) {
    open("shared");
    EXPECT_THAT(verdict(), is_gpu());
    EXPECT_THAT(found(), IsEmpty());
    EXPECT_NEAR(report.usage.gpus[0].job_utilization_percent.mean.value(), 95, 10);
}

TEST_P(Capture, ThePowerCapIsNoFault) {
    open("torch-matmul");
    EXPECT_THAT(verdict("matmul"), is(gpu_compute, gpu_busy));
    EXPECT_THAT(verdict(), is(gpu_compute, gpu_busy));
    expect_healthy();
}

TEST_P(Capture, HealthyTrainingHasItsStartUpBesideIt) {
    open("torch-resnet50-b256");
    EXPECT_THAT(verdict(), is_gpu());
    expect_healthy();
    EXPECT_NEAR(report.diagnosis.assessment.ledger[Use::startup], 15, 1);
    EXPECT_NEAR(report.diagnosis.assessment.ledger.total(), 25.617, 0.001);
    EXPECT_TRUE(report.diagnosis.aside.has("on_cpu"));
    EXPECT_EQ(report.diagnosis.phases.at(0).name, "start-up");
}

TEST_P(Capture, SaturatedWorkersAreNamed) {
    open("torch-loader");
    EXPECT_EQ(verdict("train"), host_cpu);
    EXPECT_EQ(verdict(), host_cpu);
    const Assessment& train = step_named(report, "train").diagnosis.assessment;
    EXPECT_EQ(train.category, Category::workers);
    EXPECT_THAT(fact_of<std::vector<fact::CpuUser>>(train, "cpu_users").at(0).threads,
                Each(Field(&fact::Thread::pid, AnyOf(995, 996))));
}

TEST_P(Capture, ADenseSolve) {
    open("torch-solve");
    EXPECT_THAT(verdict("solve"), or_too_short(is_gpu()));
    expect_healthy();
}

TEST_P(Capture, EachStepOfAPipeline) {
    open("torch-pipeline");
    EXPECT_EQ(verdict("load"), host_cpu);
    EXPECT_EQ(verdict("normalize"), unknown);
    EXPECT_THAT(verdict("pca"), or_too_short(is_gpu()));
    EXPECT_THAT(verdict("neighbors"), or_too_short(is_gpu()));
    EXPECT_EQ(verdict("export"), host_cpu);
    expect_healthy();
}

INSTANTIATE_TEST_SUITE_P(, Capture,
                         Values(Sight{1, true}, Sight{1, false}, Sight{2, true}, Sight{2, false}, Sight{10, true},
                                Sight{10, false}),
                         [](const TestParamInfo<Sight>& sight) {
                             return formatted("At{}Hz{}", 10 / sight.param.stride,
                                              sight.param.has_gpm ? "" : "WithoutGpm");
                         });

} // namespace
} // namespace gpuscope::test
