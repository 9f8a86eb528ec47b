#include "base/text.hpp"
#include "present/document/blocks_text.hpp"
#include "present/document/report_document.hpp"
#include "present/document/run_summary.hpp"
#include "present/json/profile_json.hpp"
#include "present/json/report_json.hpp"
#include "present/wording/line_words.hpp"
#include "support/diagnoses.hpp"
#include "support/profiles.hpp"
#include "support/reports.hpp"
#include "support/sandbox.hpp"
#include "support/traced.hpp"

namespace gpuscope::test {
namespace {

using testing::ContainsRegex;

class ShownLines : public testing::Test {
protected:
    ShownLines() {
        report.info.directory = "/job";
        report.diagnosis.assessment = made_up_assessment(Category::host_code, Basis::sampled);
        hotspots() = {{.place = metric,
                       .inside = {scorer},
                       .library_function = "sklearn.metrics.roc_auc_score",
                       .seconds = 5.5,
                       .state = ThreadState::running,
                       .pid = 100},
                      {.place = reading,
                       .seconds = 2,
                       .category = Category::storage,
                       .state = ThreadState::storage,
                       .pid = 101,
                       .rank = 3,
                       .awaited_at = loop}};
        made.add({metric, scorer}, 5.5).busy_seconds = 1;
        made.add({loop}, 2, {reading});
        made.profile.imports = {{"torch", 3.2}, {"yaml", 0.1}};
        made.put_into(report);
    }

    std::vector<Hotspot>& hotspots() { return report.diagnosis.assessment.hotspots; }
    [[nodiscard]] Json report_keys() const { return Json::parse(report_json(report)); }
    [[nodiscard]] Json flames() const { return Json::parse(json::serialised(json::profile_json(report))); }
    [[nodiscard]] std::string summary(int most_lines = 22, int width = 100) const {
        TextLines out(width);
        write_summary(out, report, most_lines);
        EXPECT_LE(std::ssize(out.lines()), most_lines);
        EXPECT_THAT(out.lines(), testing::Each(testing::ResultOf(line_width, testing::Le(width))));
        return out.to_text(false);
    }

    Locale locale{"C.UTF-8"};
    Report report = made_up_report(10s);
    MadeUpProfile made;
    Frame metric = user_frame("/job/train.py", 27, "auc = roc_auc_score(y, scores)");
    Frame loop = user_frame("/job/train.py", 20, "for batch in loader:");
    Frame reading = user_frame("/job/data/images.py", 12, "image = Image.open(path)", "__getitem__");
    Frame scorer = installed_frame("sklearn/metrics/_ranking.py", "roc_auc_score", 640);
};

TEST_F(ShownLines, JsonHasTheKeysOfTheContract) {
    add_step(report, "train", 5s);
    report.diagnosis.findings = {made_up_finding("throttled", Severity::warning),
                                 made_up_finding("cpu-spin", Severity::info)};
    report.diagnosis.findings[1].location = loop;
    const Json keys = report_keys();
    EXPECT_EQ(keys["hotspots"][0], Json::parse(R"j({
        "file": "/job/train.py", "line": 27, "function": "main", "code": "auc = roc_auc_score(y, scores)",
        "inside": [{"file": "/env/lib/python3.12/site-packages/sklearn/metrics/_ranking.py", "line": 640,
                    "function": "roc_auc_score", "module": "sklearn.metrics._ranking"}],
        "library_function": "sklearn.metrics.roc_auc_score", "seconds": 5.5, "category": "host-code",
        "basis": "sampled", "state": "running", "pid": 100, "rank": null, "awaited_at": null, "cause": null})j"));
    EXPECT_EQ(keys["hotspots"][1]["awaited_at"]["line"], 20);
    EXPECT_EQ(keys["hotspots"][1]["rank"], 3);
    EXPECT_EQ(keys["steps"][0]["hotspots"], keys["hotspots"]);
    EXPECT_EQ(keys["findings"][0].at("location"), nullptr);
    EXPECT_EQ(keys["findings"][1]["location"]["line"], 20);
    EXPECT_EQ(keys["imports"][0], Json::parse(R"({"module": "torch", "seconds": 3.2})"));
    EXPECT_EQ(keys["has_stacks"], true);
}

TEST_F(ShownLines, WithoutStacksTheListsAreEmptyAndNothingElseShows) {
    report = made_up_report(10s);
    const Json keys = report_keys();
    EXPECT_EQ(keys.at("hotspots"), Json::array());
    EXPECT_EQ(keys.at("imports"), Json::array());
    EXPECT_EQ(keys.at("has_stacks"), false);
    EXPECT_EQ(flames(), nullptr);
    EXPECT_THAT(text_of(report), Not(HasSubstr("lines of code")));
}

TEST_F(ShownLines, TheSummaryNamesTheLinesRightAfterTheHeadline) {
    EXPECT_THAT(summary(),
                ContainsRegex("confidence: likely\\)\\.\n\n"
                              "The GPU was idle for 5.5 s at train.py:27, inside sklearn.metrics.roc_auc_score.\n"
                              "   auc = roc_auc_score\\(y, scores\\)\n"
                              "[^\n]* 2.0 s at data/images.py:12[^\n]*rank 3[^\n]*\n"
                              "   image = Image.open\\(path\\)\n"
                              "[^\n]*worker[^\n]*storage.*train.py:20"));
    EXPECT_THAT(summary(), AllOf(HasSubstr("torch 3.2 s"), Not(HasSubstr("yaml"))));
}

TEST_F(ShownLines, TheTopLineSurvivesInACrowdedSummary) {
    hotspots().front().place.code = std::string(500, 'x') + "\x1b[31m";
    report.diagnosis.findings = {made_up_finding("job-died", Severity::critical, "failed")};
    for (int i = 0; i < 5; ++i) {
        report.diagnosis.findings.push_back(finding_about(std::string(300, 'W'), Severity::warning));
        report.diagnosis.findings.back().location = user_frame("/job/" + std::string(300, 'n'), 1, "x = 1");
    }
    for (const int width : {40, 80}) {
        EXPECT_THAT(summary(22, width),
                    AllOf(HasSubstr("train.py:27"), HasSubstr("xxx…"), HasSubstr("The job failed")));
    }
    EXPECT_THAT(summary(9), HasSubstr("train.py:27"));
}

TEST_F(ShownLines, TheReportHasEveryLineWithItsStepsFindingsAndImports) {
    for (int line = 50; line < 53; ++line) {
        hotspots().push_back({.place = user_frame("/job/train.py", line, formatted("step_{}()", line)), .seconds = 1});
    }
    add_step(report, "evaluate", 5s).diagnosis.assessment.hotspots = {
        {.place = user_frame("/job/score.py", 8, "y = model(x)"), .seconds = 4, .category = Category::arithmetic}};
    report.diagnosis.findings = {made_up_finding("cpu-spin", Severity::warning)};
    report.diagnosis.findings[0].location = user_frame("/job/train.py", 31, "print(loss.item())");
    const std::string page = report_json_with_document(report, "");
    for (const char* pattern :
         {"train.py:27", "train.py:52.\n +step_52", "for batch in loader:", "Where +train.py:31 +print\\(loss.item",
          "GPU busy +Line +Code\n", "evaluate +4.0 s +score.py:8 +y = model", "torch +3.2 s\nyaml +100 ms"}) {
        EXPECT_THAT(text_of(report), ContainsRegex(pattern));
    }
    const std::string document = Json::parse(page)["document"].dump();
    for (const char* text : {"train.py:52", "step_52()", "train.py:31", "4.0 s on kernels launched at score.py:8"}) {
        EXPECT_THAT(document, HasSubstr(text));
    }
}

TEST_F(ShownLines, TheThreadsStateIsToldOnlyWhileTheGpuWaits) {
    Hotspot hotspot{.place = metric, .seconds = 1, .category = Category::sleep, .state = ThreadState::sleeping};
    EXPECT_THAT(wording::circumstances(hotspot, {}), HasSubstr("asleep"));
    hotspot.category = Category::arithmetic;
    EXPECT_EQ(wording::circumstances(hotspot, {}), "");
    EXPECT_THAT(wording::headline(hotspot, {}), Not(HasSubstr("idle")));
}

TEST_F(ShownLines, PathsAreShortAndTellFilesApart) {
    const std::string far = "/scratch/projects/a-folder-with-a-long-name/";
    const std::vector<std::pair<Frame, std::string>> places{
        {metric, "train.py:27"},
        {reading, "data/images.py:12"},
        {scorer, "sklearn/metrics/_ranking.py:640"},
        {installed_frame("torch/__init__.py", "<module>"), "torch/__init__.py:1"},
        {user_frame("/job2/train.py", 1, ""), "/job2/train.py:1"},
        {user_frame(far + "tools/plot.py", 2, ""), "…/tools/plot.py:2"},
        {user_frame(far + "old/lib/util.py", 3, ""), "…/old/lib/util.py:3"},
        {user_frame(far + "new/lib/util.py", 3, ""), "…/new/lib/util.py:3"},
        {user_frame("Cell 3", 4, ""), "Cell 3, line 4"},
        {{.language = Language::native, .function = "solve(int)"}, "solve(int)"}};
    for (const auto& [frame, place] : places) {
        made.interner.frame(frame);
    }
    const FileNames names("/job", &made.interner.table);
    for (const auto& [frame, place] : places) {
        EXPECT_EQ(names.place(frame), place);
    }
}

TEST_F(ShownLines, TracedCallsShowTheLinesThatMadeThem) {
    MemoryRecording polled(10s);
    TracedRecording traced(polled);
    traced.launch("gemm", 1000, 8);
    traced.add(TraceKind::copy, "in_pageable", {10, 1, 1e9});
    report = make_report(traced).value();
    report.info.directory = "/job";
    made.profile.call_sites = {{TraceKind::kernel, "gemm", metric, 700, 6},
                               {TraceKind::blocked, "", reading, 50, 3},
                               {TraceKind::kernel, "gemm", loop, 300, 2},
                               {TraceKind::kernel, "add", metric, 100, 1},
                               {TraceKind::copy, "in_pageable", loop, 10, 1}};
    made.put_into(report);
    for (const char* pattern : {"train.py:27 and 1 more +gemm", "train.py:20 +to the GPU, pageable",
                                "train.py:27 +~7.00 s +~800 +auc =", "data/images.py:12 +~3.00 s +~50 +image ="}) {
        EXPECT_THAT(text_of(report), ContainsRegex(pattern));
    }
    const Json site = report_keys()["trace"]["call_sites"][1];
    EXPECT_EQ(site["kind"], "blocked");
    EXPECT_EQ(site["line"], 12);
    EXPECT_EQ(site["seconds"], 3);
}

TEST_F(ShownLines, AWorkersStackStandsOnTheOneThatWaitedForIt) {
    const Frame forked = installed_frame("multiprocessing/process.py", "BaseProcess._bootstrap");
    made.profile.stacks.back().worker_stack = made.interner.stack(std::vector{loop, forked, reading});
    made.put_into(report);
    const Json profile = flames();
    const Json& idle = profile["graphs"][0];
    EXPECT_EQ(idle["seconds"], 7.5);
    EXPECT_EQ(profile["graphs"][1]["boxes"].size(), 2U);
    std::vector<std::string> towers{""};
    for (const Json& box : idle["boxes"]) {
        const Json& frame = profile["frames"][box[1].get<std::size_t>()];
        towers.push_back(towers.at(box[0]) + "/" + frame.value("place", "wait"));
    }
    EXPECT_THAT(towers, testing::IsSupersetOf({"/train.py:27/sklearn/metrics/_ranking.py",
                                               "/train.py:20/wait/multiprocessing/process.py/data/images.py:12"}));
}

TEST_F(ShownLines, ASourceLineHasItsOwnCostAndThatOfTheLinesThatItCalls) {
    made.add({loop, loop, metric}, 1);
    made.interner.table.sources["/job/train.py"] = "import torch\n";
    made.put_into(report);
    const Json files = flames()["files"];
    EXPECT_EQ(files[0]["text"], "import torch\n");
    EXPECT_EQ(files[0]["lines"][0]["own"], Json::parse("[6.5, 1, 0]"));
    EXPECT_EQ(files[0]["lines"][1]["line"], 20);
    EXPECT_EQ(files[0]["lines"][1]["own"][0], 0);
    EXPECT_EQ(files[0]["lines"][1]["total"][0], 3) << "a recursive call counts once";
    EXPECT_EQ(files[1]["name"], "data/images.py");
    EXPECT_EQ(files[1].at("text"), nullptr);
}

TEST_F(ShownLines, ThePagesDataStaysSmallAndKeepsTheWidestStacks) {
    for (int i = 0; i < 6000; ++i) {
        const std::string file = formatted("/job/module_{}.py", i % 40);
        made.add({user_frame(file, i + 1, "call()"), installed_frame("a.py", std::to_string(i))}, 0.001);
        made.interner.table.sources[file].resize(100'000, 'x');
    }
    made.add(std::vector(5000, loop), 0.5);
    made.put_into(report);
    const Json profile = flames();
    EXPECT_LT(profile.dump().size(), 1'200'000U);
    EXPECT_NEAR(profile["graphs"][0]["seconds"].get<double>(), 14, 1e-5);
    EXPECT_EQ(profile["graphs"][0]["boxes"][0][2], 5.5);
    EXPECT_EQ(profile["files"][0]["name"], "train.py");
}

} // namespace
} // namespace gpuscope::test
