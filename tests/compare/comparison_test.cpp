#include "base/lists.hpp"
#include "compare/comparison.hpp"
#include "compare/gate.hpp"
#include "present/wording/comparison_words.hpp"
#include "support/profiles.hpp"
#include "support/reports.hpp"
#include "support/samples.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

using testing::Contains;
using testing::Optional;

class Compared : public testing::Test {
protected:
    [[nodiscard]] Comparison result() const { return compare(before, after); }

    [[nodiscard]] std::vector<std::string_view> caveats() const {
        std::vector<std::string_view> ids;
        for (const Caveat& caveat : result().caveats) {
            ids.push_back(caveat.id());
        }
        return ids;
    }

    Report before = made_up_report(100s);
    Report after = made_up_report(100s);
};

TEST_F(Compared, ARunIsAsFastAsItselfAndComparable) {
    EXPECT_EQ(result().pace(), Pace::same);
    EXPECT_THAT(caveats(), IsEmpty());
    EXPECT_EQ(check_slowdown(result(), 0), std::nullopt);
}

TEST_F(Compared, FillingTheGpusWaitsIsFasterAndNoLessWork) {
    set_load(before.usage, 20, 16);
    after = made_up_report(20s);
    const Comparison comparison = result();
    EXPECT_EQ(comparison.pace(), Pace::faster);
    EXPECT_EQ(comparison.whole.change_percent(&Cost::seconds), -80);
    EXPECT_EQ(comparison.whole.change_percent(&Cost::sm_active_seconds), 0);
    EXPECT_EQ(comparison.whole.after->cpu_seconds, 20);
    EXPECT_THAT(caveats(), IsEmpty());
    EXPECT_EQ(compare(after, before).pace(), Pace::slower);
}

TEST_F(Compared, RunsWithOtherNumbersOfIterationsAreJudgedByTheTimeOfOne) {
    const auto loop = [](Report& report, double seconds, double count, double margin) {
        report.diagnosis.assessment.iteration = {
            .seconds = seconds, .count = count, .source = Iteration::Source::marks, .margin_seconds = margin};
    };
    after = made_up_report(200s);
    loop(before, 5, 20, 0.05);
    loop(after, 2, 100, 0.02);
    EXPECT_EQ(result().pace(), Pace::faster);
    EXPECT_EQ(check_slowdown(result(), 5), std::nullopt);
    EXPECT_THAT(check_slowdown(compare(after, before), 5), Optional(HasSubstr("An iteration of AFTER")));
    EXPECT_THAT(caveats(), Contains("iteration-counts"));
    loop(after, 5.5, 36, 1);
    EXPECT_EQ(result().pace(), Pace::same);
    EXPECT_EQ(check_slowdown(result(), 5), std::nullopt);
    loop(after, 2, 20, 0.02); // The same iterations, so a longer start-up counts.
    EXPECT_EQ(result().pace(), Pace::slower);
    loop(after, 2, 100, 0.02);
    after.diagnosis.assessment.iteration->name = "another loop";
    EXPECT_FALSE(result().by_iteration);
}

TEST_F(Compared, RunsOfAFixedTimeWithoutIterationsAreNotCalledEquallyFast) {
    const auto loop = [&](const char* source) {
        MadeUpProfile profile;
        profile.interner.table.sources["/job/a.py"] = source;
        profile.add({user_frame("/job/a.py", 2, "step()")}, 100);
        profile.put_into(before);
        profile.put_into(after);
    };
    loop("while time.time() < end:\n    step()\n");
    EXPECT_EQ(result().pace(), Pace::same);
    set_load(before.usage, 20, 16);
    EXPECT_EQ(result().pace(), Pace::unknown);
    EXPECT_THAT(comparison_headline(result()), HasSubstr("fixed time"));
    // Its warm-up took longer, and the clock ends the loop from within.
    after = made_up_report(125s);
    loop("for x in loader:\n    step()\n    if time.time() > end:\n        break\n");
    EXPECT_EQ(result().pace(), Pace::unknown);
    EXPECT_FALSE(is_too_slow(result(), 5));
    loop("for x in loader:\n    step()\n    if time.time() > next_log:\n        log()\n");
    EXPECT_EQ(result().pace(), Pace::slower);
    after = made_up_report(100s);
    loop("for i in range(100):\n    step()\n");
    EXPECT_EQ(result().pace(), Pace::same);
}

TEST_F(Compared, SeveralRunsTellADifferenceFromNoise) {
    const auto of = [](std::initializer_list<Duration> earlier, std::initializer_list<Duration> later, int status = 0) {
        const std::vector<Report> first = transformed(earlier, made_up_report);
        std::vector<Report> second = transformed(later, made_up_report);
        second.back().info.exit_code = status;
        const auto address = [](const Report& each) { return &each; };
        return compare(transformed(first, address), transformed(second, address));
    };
    const Comparison noisy = of({90s, 100s, 110s}, {120s, 100s, 110s});
    EXPECT_EQ(noisy.pace(), Pace::same);
    EXPECT_THAT(comparison_headline(noisy), HasSubstr("within the noise"));
    EXPECT_EQ(check_slowdown(noisy, 5), std::nullopt);
    EXPECT_EQ(noisy.after.shown, 2);
    const Comparison steady = of({99s, 100s, 101s}, {110s});
    EXPECT_EQ(steady.pace(), Pace::slower);
    EXPECT_NEAR(steady.measured_noise_percent.value(), 5.09, 0.01); // exp(4.30 * 1% * sqrt(1/3 + 1)) - 1
    EXPECT_TRUE(check_slowdown(steady, 5));
    EXPECT_FALSE(check_slowdown(steady, 15));
    EXPECT_TRUE(check_slowdown(of({100s}, {90s, 90s, 1s}, 1), 5));
}

TEST_F(Compared, WhatOneSideDoesNotKnowIsNoChange) {
    after.usage.energy_joules = Reason::not_recorded;
    set_load(after.usage, Reason::mig, Reason::mig);
    after.info.driver.version = "";
    after.gpus[0].device.name = "";
    EXPECT_FALSE(result().whole.change_percent(&Cost::energy_joules).known());
    EXPECT_THAT(caveats(), IsEmpty());
}

TEST_F(Compared, StepsAreMatchedByNameAndKeepTheirOrder) {
    add_step(before, "load", 10s);
    add_step(before, "epoch", 80s, 10);
    add_step(before, "test", 10s);
    add_step(after, "load", 10s);
    add_step(after, "compile", 10s);
    add_step(after, "epoch", 80s, 5);
    const Comparison comparison = result();
    std::vector<std::string> names;
    names.reserve(comparison.steps.size());
    for (const ComparedPart& step : comparison.steps) {
        names.push_back(step.name);
    }
    ASSERT_THAT(names, ElementsAre("load", "compile", "epoch", "test"));
    EXPECT_EQ(comparison.steps[2].change_percent(&Cost::seconds_each), 100);
    ASSERT_THAT(caveats(), ElementsAre("missing-steps", "extra-steps", "step-counts"));
    EXPECT_THAT(comparison.caveats[0].steps, ElementsAre("test"));
    EXPECT_THAT(caveat_text(comparison.caveats[2], comparison), HasSubstr("'epoch' (10 → 5)"));
}

TEST_F(Compared, FindingsComeGoAndStay) {
    before.diagnosis.findings = {made_up_finding("throttled", Severity::warning),
                                 made_up_finding("throttled", Severity::info),
                                 made_up_finding("cpu-spin", Severity::info)};
    after.diagnosis.findings = {made_up_finding("throttled", Severity::info),
                                made_up_finding("memory-growth", Severity::warning)};
    std::vector<std::string> changes;
    for (const FindingChange& each : result().whole.findings) {
        changes.push_back(std::string(each.id) + " " + std::string(each.change()));
    }
    EXPECT_THAT(changes, ElementsAre("memory-growth came", "cpu-spin went", "throttled stayed"));
}

TEST_F(Compared, OtherCircumstancesAreWarnedOf) {
    after.gpus[0].device.uuid = "GPU-1";
    EXPECT_THAT(caveats(), IsEmpty()) << "another card of the same model will do";
    after.gpus[0].device.name = "NVIDIA A100";
    before.info.machine["processor"] = "Xeon";
    after.info.machine["processor"] = "EPYC";
    after.info.driver.version = "590.2";
    after.info.command += " --fast";
    before.usage.gpus[0].others_utilization_percent.mean = 40;
    EXPECT_THAT(caveats(), ElementsAre("other-gpus", "other-cpu", "other-driver", "contention", "other-command"));
    EXPECT_FALSE(result().comparable());
}

TEST_F(Compared, TracingOneSideIsWarnedOfAndBlockingWaitsAreANote) {
    const auto comparable = [&](const char* was, const char* is) {
        before.info.injected = was;
        after.info.injected = is;
        EXPECT_THAT(caveats(), ElementsAre("other-injection"));
        return result().comparable();
    };
    EXPECT_FALSE(comparable("", "--trace"));
    EXPECT_THAT(caveat_text(result().caveats.at(0), result()), HasSubstr("AFTER with `--trace`"));
    EXPECT_FALSE(comparable("--trace=full", "--trace"));
    EXPECT_TRUE(comparable("--trace", "--trace --blocking-sync"));
    EXPECT_TRUE(comparable("--nvtx", ""));
}

TEST_F(Compared, OnlyGpusThatTheJobUsedCount) {
    after.gpus.push_back({.device = after.gpus[0].device});
    after.usage.gpus.push_back(after.usage.gpus[0]);
    EXPECT_EQ(result().whole.after->gpu_busy_seconds, 90);
    EXPECT_THAT(caveats(), IsEmpty());
    after.gpus[1].counts = true;
    EXPECT_EQ(result().whole.after->gpu_busy_seconds, 180);
    EXPECT_THAT(caveats(), ElementsAre("other-gpus"));
}

TEST_F(Compared, LogsAreComparableWhateverTheirNames) {
    before.info.subject = after.info.subject = Subject::log;
    after.info.command = "other.csv";
    EXPECT_THAT(caveats(), ElementsAre("not-a-run"));
    EXPECT_TRUE(result().comparable());
}

TEST_F(Compared, SkippedWorkIsSeenWithAndWithoutCounters) {
    after = made_up_report(20s);
    ASSERT_THAT(caveats(), ElementsAre("less-gpu-work"));
    EXPECT_THAT(result().caveats[0].work, testing::FieldsAre(true, 16, 80, false));
    EXPECT_THAT(caveat_text(result().caveats[0], result()), HasSubstr("active for 16.0 s instead of 80.0 s"));
    EXPECT_EQ(compare(after, before).caveats.at(0).id(), "more-gpu-work");
    set_load(after.usage, 90, Reason::unsupported);
    EXPECT_THAT(result().caveats.at(0).work, testing::FieldsAre(false, 18, 90, false));
    set_load(before.usage, 90, 0);
    set_load(after.usage, 90, 0);
    EXPECT_THAT(caveats(), ElementsAre("less-gpu-work")) << "kernels too small to count as SM activity";
}

TEST_F(Compared, SkippedWorkIsSeenInOneStepUnlessThatIsTooShortToMeasure) {
    add_step(before, "test", 5s);
    add_step(before, "tick", 300ms);
    set_load(add_step(after, "test", 5s).usage, 0, 0);
    set_load(add_step(after, "tick", 300ms).usage, 0, 0);
    ASSERT_THAT(caveats(), ElementsAre("less-gpu-work"));
    EXPECT_THAT(result().caveats[0].steps, ElementsAre("test"));
    EXPECT_FALSE(result().caveats[0].whole_run);
}

TEST_F(Compared, AJobThatLeftTheGpuDidNoGpuWork) {
    after.gpus[0].counts = false;
    EXPECT_THAT(caveats(), ElementsAre("less-gpu-work", "other-gpus"));
}

TEST_F(Compared, CuringSmallKernelsExplainsLessGpuTime) {
    before.diagnosis.assessment.verdict = Verdict::launch;
    after = made_up_report(20s);
    EXPECT_THAT(caveats(), ElementsAre("less-gpu-work"));
    EXPECT_TRUE(result().comparable());
    after.diagnosis.assessment.verdict = Verdict::launch;
    EXPECT_FALSE(result().comparable());
}

TEST_F(Compared, ARunThatFellShortIsNotFasterAndFailsTheGate) {
    const auto check = [&](const auto& spoil, std::string_view id, const char* reason) {
        after = made_up_report(80s);
        spoil();
        EXPECT_EQ(result().pace(), Pace::unknown);
        EXPECT_THAT(caveats(), ElementsAre(id));
        EXPECT_THAT(check_slowdown(result(), 1000), Optional(HasSubstr(reason)));
    };
    check([&] { after.info.exit_code = 1; }, "failed", "status 1");
    check([&] { after.info.signal = 9; }, "failed", "signal 9");
    check([&] { after.info.complete = false; }, "incomplete", "incomplete");
    check([&] { after.diagnosis.findings = {made_up_finding("job-died", Severity::critical)}; }, "failed", "died");
}

TEST_F(Compared, TheGateAllowsExactlyItsLimit) {
    after = made_up_report(105s);
    EXPECT_EQ(check_slowdown(result(), 5), std::nullopt);
    EXPECT_THAT(check_slowdown(result(), 4.9), Optional(AllOf(HasSubstr("+5.00%"), HasSubstr("4.9%"))));
    before = made_up_report(0s);
    EXPECT_EQ(result().pace(), Pace::unknown);
    EXPECT_NE(check_slowdown(result(), 5), std::nullopt);
}

TEST(Gate, ASlowdownIsAPercentageWithOrWithoutItsSign) {
    EXPECT_EQ(parse_slowdown("5%"), 5);
    EXPECT_EQ(parse_slowdown("2.5"), 2.5);
    EXPECT_EQ(parse_slowdown("0%"), 0);
    for (const char* bad : {"", "%", "-1", "5%%", "5s", "nan", "inf", "1e999"}) {
        EXPECT_FALSE(parse_slowdown(bad)) << bad;
    }
}

TEST(Gate, ConditionsAreFindingsVerdictsAndSeverities) {
    const Diagnosis diagnosis{
        .assessment = {.verdict = Verdict::host_cpu},
        .findings = {made_up_finding("throttled", Severity::warning), made_up_finding("cpu-spin", Severity::info)}};
    EXPECT_THAT(check_conditions(diagnosis, {"cpu-spin"}), Optional(HasSubstr("cpu-spin")));
    EXPECT_THAT(check_conditions(diagnosis, {"idle", "host-cpu"}), Optional(HasSubstr("verdict host-cpu")));
    EXPECT_THAT(check_conditions(diagnosis, {"warning"}),
                Optional(AllOf(HasSubstr("throttled"), Not(HasSubstr("cpu-spin")))));
    EXPECT_EQ(check_conditions(diagnosis, {"critical", "job-died", "idle"}), std::nullopt);
    EXPECT_NE(check_conditions({.findings = {made_up_finding("job-died", Severity::critical)}}, {"warning"}),
              std::nullopt);
    for (const char* good : {"slow-fp64", "gpu-compute", "unknown", "critical"}) {
        EXPECT_EQ(parse_condition(good), good);
    }
    EXPECT_FALSE(parse_condition("cpu"));
}

} // namespace
} // namespace gpuscope::test
