#include "present/document/blocks_text.hpp"
#include "present/document/rank_section.hpp"
#include "present/document/report_text.hpp"
#include "support/tasks.hpp"

namespace gpuscope::test {
namespace {

using testing::ContainsRegex;

class ManyRanks : public Tasks {
protected:
    /// Checks that it fits.
    std::string screen() {
        report = make_report(merge()).value();
        TextLines out(TextLines::unlimited);
        write_report(out, report, "", false);
        EXPECT_LE(out.lines().size(), most_lines_for_many_ranks) << out.to_text(false);
        for (const Line& line : out.lines()) {
            EXPECT_LE(line_width(line), TextLines::widest_paragraph) << out.to_text(false);
        }
        return out.to_text(false);
    }
    /// How often a report of so many ranks takes a sample from any of them.
    int readings_for(int size) {
        collection = {.from_folder = true};
        ranks.clear();
        launch(size, 4s);
        int count = 0;
        for (Rank* const rank : ranks) {
            rank->change = [&](Sample&, double) { ++count; };
        }
        screen();
        return count;
    }
};

TEST_F(ManyRanks, ThatAreAlikeAreOneRowAndTheRestIsLeftToAll) {
    launch(1024, 2s);
    EXPECT_THAT(screen(), AllOf(ContainsRegex("\n0-1023 +512 hosts +100% "), HasSubstr("1024 tasks on 512 hosts")));
    TextLines all(TextLines::unlimited);
    write_report(all, report, "", true);
    EXPECT_THAT(all.to_text(false), HasSubstr("\nnode511:1 "));
}

TEST_F(ManyRanks, ThoseThatStandOutHaveRowsOfTheirOwn) {
    launch(64, 6s);
    ranks[43]->change = [](Sample& sample, double) { sample.gpus[1].readings["temperature_celsius"] = 99; };
    ranks[9]->own.facts.exit_code = 3;
    EXPECT_THAT(screen(), AllOf(ContainsRegex("\n0-8, 10-42, 44-63 "), ContainsRegex("\n43 +node21 [^\n]* 99"),
                                ContainsRegex("\n9 +node4 [^\n]*exit status 3"), HasSubstr("The job failed")));
}

TEST_F(ManyRanks, OneThatAFindingNamesHasARowThoughItsFiguresAreUsual) {
    launch(36, 2s);
    report = make_report(merge()).value();
    Finding& finding = report.diagnosis.findings.emplace_back();
    finding.id = "job-died";
    finding.facts.number("first_rank", 17);
    TextLines out(TextLines::unlimited);
    write_blocks(out, doc::rank_section(report).blocks);
    EXPECT_THAT(out.to_text(false), AllOf(ContainsRegex("\n0-16, 18-35 "), ContainsRegex("\n17 +node8 .* job-died ")));
}

TEST_F(ManyRanks, ThatAllDifferStillFit) {
    launch(64, 6s);
    for (int number = 0; Rank* const rank : ranks) {
        rank->own.facts.exit_code = ++number;
        rank->own.facts.notes = {formatted("Note {} is{} long.", number, join(ranks, "", [](Rank*) { return " so"; }))};
    }
    EXPECT_THAT(screen(), AllOf(HasSubstr("57 more rows"), HasSubstr("more notes"), HasSubstr("The job failed")));
}

TEST_F(ManyRanks, ShareOneCopyOfACauseThatNamesThemAll) {
    launch(36, 20s);
    for (Rank* const rank : ranks) {
        rank->change = [gpu = static_cast<std::size_t>(rank->gpu)](Sample& sample, double) {
            run_kernels(sample.gpus[gpu], 100, 0.03);
        };
    }
    const std::string text = screen();
    std::set<const Finding*> copies;
    for (const GpuDiagnosis& gpu : report.diagnosis.gpus) {
        copies.insert(gpu.assessment.main_cause.get());
    }
    EXPECT_THAT(copies, ElementsAre(testing::NotNull())) << text;
}

TEST_F(ManyRanks, EachIsReadNoMoreOftenWhenThereAreMore) {
    const int few = readings_for(36);
    EXPECT_GT(few, 36);
    EXPECT_EQ(readings_for(4 * 36), 4 * few);
}

} // namespace
} // namespace gpuscope::test
