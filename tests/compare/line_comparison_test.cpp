#include "compare/comparison.hpp"
#include "present/document/blocks_text.hpp"
#include "present/json/report_json.hpp"
#include "support/diagnoses.hpp"
#include "support/profiles.hpp"
#include "support/reports.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

class ComparedLines : public testing::Test {
protected:
    struct Job {
        Report report = made_up_report(10s);
        MadeUpProfile made;

        void spend(const std::vector<Frame>& frames, double seconds) {
            made.add(frames, seconds);
            made.put_into(report);
        }
        void blame(const Frame& line, double seconds, Category category = Category::host_code) {
            spend({line}, seconds);
            report.diagnosis.assessment.hotspots.push_back({.place = line, .seconds = seconds, .category = category});
        }
    };

    [[nodiscard]] std::vector<LineChange> changes() const { return compare_lines(before.report, after.report); }
    [[nodiscard]] std::string text() const {
        TextLines out(TextLines::unlimited);
        write_document(out, doc::comparison_document(compare(before.report, after.report), {"a", "b"}));
        return out.to_text(false);
    }
    [[nodiscard]] Json json() const {
        return Json::parse(comparison_json(compare(before.report, after.report), {"a", "b"}));
    }

    Job before;
    Job after;
};

TEST_F(ComparedLines, ALineIsFoundAfterAnEditHasMovedItInAnotherCheckout) {
    before.report.info.directory = "/old";
    after.report.info.directory = "/new";
    before.blame(user_frame("/old/train.py", 27, "score(y)"), 6);
    after.blame(user_frame("/new/train.py", 27, "save(model)"), 1);
    after.spend({user_frame("/new/train.py", 35, "score(y)"), installed_frame("metrics.py", "score")}, 0.3);
    after.spend({user_frame("/new/train.py", 35, "score(y)"), user_frame("/new/a.py", 2, "mine()")}, 2);
    after.spend({user_frame("/new/train.py", 90, "score(y)", "evaluate")}, 2);
    const Json lines = json()["lines"];
    ASSERT_EQ(lines.size(), 2U);
    EXPECT_EQ(lines[0], Json::parse(R"j({
        "file": "/new/train.py", "line": 35, "function": "main", "code": "score(y)", "gpu_state": "idle",
        "before": {"file": "/old/train.py", "line": 27, "seconds": 6},
        "after": {"file": "/new/train.py", "line": 35, "seconds": 0.3},
        "change": {"seconds": -5.7, "seconds_percent": -95}})j"));
    EXPECT_EQ(lines[1]["before"]["seconds"], 0);
    EXPECT_THAT(text(), testing::ContainsRegex("train.py:35 +6.0 s +300 ms +-95% +score\\(y\\)\n"
                                               "train.py:27 +none +1.0 s +new +save"));
}

TEST_F(ComparedLines, ALineThatIsGoneKeepsItsOldPlace) {
    before.blame(user_frame("train.py", 27, "score(y)"), 6);
    after.spend({user_frame("train.py", 27, "score_on_gpu(y)")}, 0.1);
    EXPECT_THAT(text(), testing::ContainsRegex("train.py:27 in BEFORE +6.0 s +none +-100%"));
}

TEST_F(ComparedLines, ARunWithoutStacksIsUnknownAndNotZero) {
    EXPECT_EQ(json().at("lines"), Json::array());
    before.blame(user_frame("train.py", 27, "score(y)"), 6);
    const Json document = json();
    EXPECT_EQ(document["lines"][0]["after"].at("seconds"), nullptr);
    EXPECT_EQ(document["lines"][0]["change"].at("seconds"), nullptr);
    EXPECT_EQ(document["before"]["hotspots"][0]["line"], 27);
    EXPECT_EQ(document["after"]["has_stacks"], false);
    EXPECT_THAT(text(), AllOf(testing::ContainsRegex("train.py:27 +6.0 s +unknown +score"),
                              HasSubstr("AFTER was recorded without stacks")));
}

TEST_F(ComparedLines, WhatALineLaunchedIsUnknownWithoutATrace) {
    const Frame line = user_frame("train.py", 9, "y = model(x)");
    before.blame(line, 6, Category::arithmetic);
    after.made.add({line}, 0.5).busy_seconds = 4;
    after.made.put_into(after.report);
    EXPECT_FALSE(changes().at(0).after.seconds.known());
    after.made.profile.call_sites = {{.place = line, .seconds = 4}};
    after.made.put_into(after.report);
    EXPECT_EQ(changes().at(0).after.seconds, Reading(4));
}

TEST_F(ComparedLines, CellsMayBeRunAgainAndLinesWithoutTextGoByNumber) {
    before.blame(user_frame("Cell 3", 2, "score(y)"), 6);
    before.blame(user_frame("solver.cu", 40, ""), 2);
    after.blame(user_frame("Cell 8", 4, "score(y)"), 1);
    before.report.diagnosis.assessment.hotspots[0].place.function = "main.<locals>.<genexpr>";
    after.spend({user_frame("solver.cu", 40, "")}, 0.25);
    after.spend({user_frame("solver.cu", 41, "")}, 3);
    ASSERT_EQ(changes().size(), 2U);
    EXPECT_EQ(changes()[0].change_seconds(), Reading(-5));
    EXPECT_EQ(changes()[1].change_seconds(), Reading(-1.75));
}

} // namespace
} // namespace gpuscope::test
