#include "base/text.hpp"
#include "base/utf8.hpp"
#include "knowledge/rule.hpp"
#include "present/document/brief.hpp"
#include "present/document/diagnosis_blocks.hpp"
#include "present/document/run_summary.hpp"
#include "present/json/brief_json.hpp"
#include "present/json/report_json.hpp"
#include "present/wording/conclusions.hpp"
#include "support/diagnoses.hpp"
#include "support/profiles.hpp"
#include "support/reports.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

using testing::ContainsRegex;

constexpr knowledge::Rule made_up_rule{
    .id = "made-up",
    .title = "A metric is computed on the CPU in {name}",
    .evidence = "The thread that feeds the GPU spent much of its time in {name}, and the GPU had nothing to do then.",
    .fix = "Collect the predictions on the GPU, and compute {name} once every few hundred iterations, not in each."};

class ShownCauses : public testing::Test {
protected:
    ShownCauses() {
        report.info.directory = "/job";
        judge_as(Category::host_code);
    }

    Assessment& verdict() { return report.diagnosis.assessment; }
    void judge_as(Category category) {
        verdict() = made_up_assessment(category, Basis::sampled);
        verdict().facts.flag("has_job");
    }

    /// With the line that it explains.
    Finding& add_cause(const std::string& name, double seconds) {
        Finding& cause = report.diagnosis.findings.emplace_back();
        cause.id = made_up_rule.id;
        cause.rule = &made_up_rule;
        cause.severity = Severity::warning;
        cause.confidence = Confidence::likely;
        cause.cost_seconds = seconds;
        cause.facts.set("name", name);
        cause.location = user_frame("/job/train.py", static_cast<int>(report.diagnosis.findings.size()), name + "(y)");
        cause.inside = "sklearn." + name;
        verdict().hotspots.push_back({.place = *cause.location, .seconds = seconds, .cause = cause.id});
        verdict().main_cause = std::make_shared<const Finding>(report.diagnosis.findings.front());
        return cause;
    }

    void add_line(double seconds) {
        verdict().hotspots.push_back({.place = user_frame("/job/train.py", 90, "tidy_up()"), .seconds = seconds});
    }

    /// In the 22 lines that `run` has for it.
    [[nodiscard]] std::string summary() const {
        TextLines out(80);
        write_summary(out, report, 22);
        EXPECT_LE(out.lines().size(), 22U);
        return out.to_text(false);
    }

    [[nodiscard]] std::vector<std::string> screens() const { return {summary(), text_of(report), brief_text(report)}; }

    static int times(std::string_view text, std::string_view part) {
        int count = 0;
        for (std::size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) {
            ++count;
        }
        return count;
    }

    Locale locale{"C.UTF-8"};
    Report report = made_up_report(10s);
};

TEST_F(ShownCauses, ThreeStackedCausesShowInOrderWithTheirLinesAndFixes) {
    add_cause("auc", 4);
    add_cause("recall", 3);
    add_cause("kappa", 2);
    verdict().iteration = Iteration{.seconds = 0.0267, .count = 375};
    for (const std::string& screen : screens()) {
        EXPECT_THAT(screen, ContainsRegex("iteration.took.26.7.ms.*costs 4.0 s of 10.0 s.*train.py:1 +`?auc.y.*"
                                          "inside `?sklearn.auc.*compute auc.*train.py:2.*compute recall.*"
                                          "train.py:3.*compute kappa"));
        EXPECT_EQ(times(screen, "Collect the predictions"), 3) << screen;
        EXPECT_EQ(times(screen, "train.py:1"), 1) << screen;
    }
    const Json keys = Json::parse(report_json(report));
    EXPECT_EQ(keys["advice"], keys["findings"][0]["advice"]);
    EXPECT_EQ(keys["findings"][1]["inside"], "sklearn.recall");
    EXPECT_EQ(keys["hotspots"][0]["cause"], "made-up");
    EXPECT_EQ(Json::parse(brief_json(report))["iteration"]["seconds"], 0.0267);
}

TEST_F(ShownCauses, ACostlyLineThatNoCauseExplainsFollowsTheCauses) {
    add_line(6);
    add_cause("auc", 2);
    for (const std::string& screen : screens()) {
        EXPECT_THAT(screen, ContainsRegex("compute auc.*idle for 6.0 s at train.py:90.*tidy_up"));
    }
}

TEST_F(ShownCauses, TheSameFixIsGivenOnce) {
    add_cause("auc", 4);
    add_cause("auc", 3);
    for (const std::string& screen : screens()) {
        EXPECT_EQ(times(screen, "Collect the predictions"), 1) << screen;
    }
}

TEST_F(ShownCauses, WithoutACauseThereIsNoGuess) {
    for (const Category category : {Category::host_code, Category::workers, Category::launches, Category::upload,
                                    Category::setup, Category::own_cores}) {
        judge_as(category);
        EXPECT_EQ(wording::advice(verdict()), "") << category;
        verdict().facts.flag("lacks_stacks");
        EXPECT_THAT(wording::advice(verdict()), testing::StartsWith("To see the line")) << category;
    }
    for (const Category category : {Category::storage, Category::cores_taken, Category::collective, Category::video}) {
        judge_as(category);
        EXPECT_EQ(doc::answer_of(verdict()).advice_label, "Try") << category;
    }
}

TEST_F(ShownCauses, AHealthyJobIsToldSoAndAJobWithACauseIsNot) {
    judge_as(Category::arithmetic);
    EXPECT_THAT(brief_text(report), testing::MatchesRegex("The job looks healthy[^\n]*\n[^\n]*--trace[^\n]*\n"));
    verdict().facts.flag("traced");
    EXPECT_THAT(brief_text(report), testing::MatchesRegex("The job looks healthy[^\n]*\n"));
    EXPECT_THAT(summary(), testing::StartsWith(
                               "\nThe job looks healthy (confidence: likely).\nThe GPU worked for 100% of the time"));
    EXPECT_EQ(Json::parse(report_json(report))["advice"], "");
    EXPECT_EQ(doc::verdict_cell(verdict()).tone, Tone::good);

    add_cause("auc", 2);
    EXPECT_THAT(screens(), testing::Each(Not(HasSubstr("healthy"))));
    EXPECT_EQ(Json::parse(brief_json(report))["healthy"], false);
    EXPECT_EQ(doc::verdict_cell(verdict()).tone, Tone::warning);
}

TEST_F(ShownCauses, AJobWithoutAGpuIsNotToldThatItWasIdle) {
    verdict().facts.flag("without_gpu").flag("no_gpu");
    add_line(6);
    EXPECT_THAT(screens(),
                testing::Each(AllOf(HasSubstr("spent 6.0 s at train.py:90"), Not(HasSubstr("GPU was idle")))));
}

TEST_F(ShownCauses, TheBriefHasTheKeysOfTheFullReportAndAHangFirst) {
    add_cause("auc", 4);
    report.diagnosis.findings.push_back(made_up_finding("stalled", Severity::warning));
    report.diagnosis.findings.push_back(made_up_finding("cpu-spin", Severity::info));
    const Json full = Json::parse(report_json(report));
    const Json brief = Json::parse(brief_json(report));
    ASSERT_EQ(brief["findings"].size(), 2U);
    EXPECT_EQ(brief["findings"][0]["id"], "stalled");
    for (const auto& [key, value] : brief["findings"][1].items()) {
        EXPECT_EQ(value, full["findings"][0].at(key)) << key;
    }
    EXPECT_EQ(brief["verdict"], full["verdict"]);
    EXPECT_EQ(brief["hotspots"], Json::array());
    EXPECT_THAT(brief_text(report), ContainsRegex("^[^\n]*stalled.*host-cpu.*1\\. A metric"));
}

TEST_F(ShownCauses, TheBriefIsSmallAndValidWhateverTheNamesHold) {
    for (const char* part : {"a", "\xff", "😀", "e\u0301\u0301", "<\x01\x1b\n`\""}) {
        for (const std::size_t bytes : {30U, 5000U}) {
            std::string name;
            while (name.size() < bytes) {
                name += part;
            }
            report.diagnosis = {};
            judge_as(Category::host_code);
            for (int i = 0; i < 15; ++i) {
                Finding& cause = add_cause(name + std::to_string(i), 5);
                cause.location = user_frame("/" + name, 1, name, name);
            }
            const std::string text = brief_text(report);
            const std::string json = brief_json(report);
            EXPECT_LT(text.size(), 4000U);
            EXPECT_LT(json.size(), 4000U);
            EXPECT_EQ(valid_utf8(text), text);
            EXPECT_THAT(text, AllOf(HasSubstr("1. A metric"), HasSubstr("more findings"), Not(HasSubstr("\x1b"))));
            const Json keys = Json::parse(json);
            EXPECT_FALSE(keys["findings"].empty());
            EXPECT_EQ(keys["findings"].size() + keys["findings_left_out"].get<std::size_t>(), 15U);
        }
    }
}

} // namespace
} // namespace gpuscope::test
