#include "present/document/blocks_text.hpp"
#include "present/json/report_json.hpp"
#include "present/wording/comparison_words.hpp"
#include "present/wording/conclusions.hpp"
#include "support/reports.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

using testing::ContainsRegex;

class ComparisonViews : public testing::Test {
protected:
    [[nodiscard]] std::string summary() const {
        return Json::parse(comparison_json(compare(before, after), {}))["summary"];
    }

    [[nodiscard]] TextLines document() const {
        TextLines document(80);
        write_document(document, doc::comparison_document(compare(before, after), {"old.gpuscope", "new.gpuscope"}));
        return document;
    }

    Locale locale{"C.UTF-8"};
    Report before = made_up_report(100s);
    Report after = made_up_report(60s);
};

TEST_F(ComparisonViews, TheAnswerComesFirst) {
    EXPECT_EQ(summary(), "AFTER is faster. It took 60.0 s instead of 100.0 s (-40%), and used 40% less GPU energy and "
                         "40% less CPU time.");
    after = made_up_report(100s);
    after.usage.job["cpu_percent"].mean = 5;
    EXPECT_THAT(summary(), AllOf(HasSubstr("as fast as BEFORE"), HasSubstr("same GPU energy and 95% less CPU time")));
    after = made_up_report(10s);
    EXPECT_THAT(summary(), AllOf(HasSubstr("factor of 10.0"), HasSubstr("But it did far less GPU work")));
    after.info.exit_code = 1;
    EXPECT_EQ(summary(), "AFTER exited with status 1, so the times cannot be compared.");
}

TEST_F(ComparisonViews, TheGateBlamesAFailedBaselineAndNotTheNewRun) {
    before = made_up_report(30s);
    before.info.exit_code = 1;
    EXPECT_EQ(check_slowdown(compare(before, after), 5),
              "BEFORE exited with status 1, so it cannot show that AFTER is fast enough. Record BEFORE again.");
}

TEST_F(ComparisonViews, TheWorkIsGivenApartOnlyWhereStartUpMatters) {
    before.diagnosis.assessment = made_up_assessment(Category::arithmetic, Basis::sampled, 99);
    after.diagnosis.assessment = made_up_assessment(Category::arithmetic, Basis::sampled, 59);
    EXPECT_THAT(summary(), Not(HasSubstr("start-up")));
    before.diagnosis.assessment = made_up_assessment(Category::arithmetic, Basis::sampled, 50);
    after.diagnosis.assessment = made_up_assessment(Category::arithmetic, Basis::sampled, 10);
    EXPECT_THAT(summary(), HasSubstr("the work took 10.0 s instead of 50.0 s (-80%)"));
}

TEST_F(ComparisonViews, StepsAndFindingsStandSideBySide) {
    add_step(before, "epoch", 80s, 10).diagnosis.assessment.verdict = Verdict::host_cpu;
    add_step(before, "test", 20s);
    add_step(after, "epoch", 60s, 5);
    before.diagnosis.findings = {made_up_finding("cpu-spin", Severity::info)};
    EXPECT_THAT(document().to_text(false),
                AllOf(ContainsRegex("Warning +AFTER lacks steps that BEFORE has: 'test'"),
                      ContainsRegex("epoch +80.0 s +60.0 s +-25% +host-cpu → gpu-compute"),
                      ContainsRegex("epoch +8.0 s +12.0 s +\\+50% +10× → 5×"),
                      ContainsRegex("test +20.0 s +gpu-compute, only in BEFORE"),
                      ContainsRegex("epoch +32.0 kJ +24.0 kJ +-25%"), ContainsRegex("epoch +10.0 GiB +10.0 GiB +0%"),
                      ContainsRegex("Only in BEFORE: .*cpu-spin")));
}

TEST_F(ComparisonViews, TwoRunsThatDiedDifferentlyEachHaveTheirOwnFinding) {
    before.info.signal = 9;
    after.info.exit_code = 1;
    before.diagnosis.findings = {made_up_finding("job-died", Severity::critical, "host-memory")};
    after.diagnosis.findings = {made_up_finding("job-died", Severity::warning, "failed")};
    EXPECT_THAT(document().to_text(false),
                AllOf(ContainsRegex("Critical +In BEFORE: The job ran out of host memory"),
                      ContainsRegex("Warning +In AFTER: The job failed"),
                      ContainsRegex("BEFORE\n.*End +killed by signal 9.*\nAFTER\n.*End +exit status 1")));
}

TEST_F(ComparisonViews, AnyNamesFitEightyColumnsAndAreInert) {
    for (const std::string& name : hostile_names()) {
        add_step(before, name, 300h, 1000).diagnosis.assessment.verdict = Verdict::gpu_memory_bandwidth;
        add_step(after, name, 1s);
        after.info.command += name;
    }
    const TextLines written = document();
    for (const Line& line : written.lines()) {
        EXPECT_LE(line_width(line), 80);
    }
    EXPECT_THAT(written.to_text(false), Not(HasSubstr("\x1b")));
    EXPECT_THAT(comparison_json(compare(before, after), {}), AllOf(Not(HasSubstr("\x1b")), Not(HasSubstr("<"))));
}

TEST_F(ComparisonViews, JsonHasEveryStepThoughTheTextHasOnlyTheLongest) {
    for (int i = 1; i <= 50; ++i) {
        add_step(before, "step" + std::to_string(i), 1s * i);
    }
    after.diagnosis.findings = {made_up_finding("throttled", Severity::warning)};
    EXPECT_THAT(document().to_text(false), AllOf(HasSubstr("step50"), HasSubstr("10 more rows")));
    Json json = Json::parse(comparison_json(compare(before, after), {"old", "new"}));
    EXPECT_EQ(json["schema"], 1);
    EXPECT_EQ(json["outcome"], "faster");
    EXPECT_EQ(json["comparable"], false);
    EXPECT_EQ(json["warnings"][0]["steps"].size(), 50U);
    EXPECT_EQ(json["before"]["file"], "old");
    EXPECT_EQ(json["before"]["verdict"], "gpu-compute");
    EXPECT_EQ(json["after"]["energy_joules"], 24000);
    EXPECT_EQ(json["change"]["duration_percent"], -40);
    EXPECT_EQ(json["findings"][0]["change"], "came");
    EXPECT_EQ(json["findings"][0]["after"][0]["advice"], wording::advice(after.diagnosis.findings[0]));
    EXPECT_EQ(json["steps"][49]["before"]["duration_seconds"], 50);
    EXPECT_TRUE(json["steps"][49].at("after").is_null());
    EXPECT_TRUE(json["steps"][49]["change"].at("duration_percent").is_null());
}

} // namespace
} // namespace gpuscope::test
