// The tables of causes against real recordings. bench/causes/README.md explains the labels.

#include <set>

#include <gmock/gmock.h>

#include "base/text.hpp"
#include "diagnosis/rules/patterns.hpp"
#include "knowledge/rule.hpp"
#include "model/switches.hpp"
#include "platform/file.hpp"
#include "present/wording/conclusions.hpp"
#include "support/corpus.hpp"
#include "support/diagnoses.hpp"

namespace gpuscope::test::tables {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Row = std::vector<std::string>;

/// Without the header.
std::vector<Row> rows_of(const std::string& path) {
    const std::string text = read_file(SOURCE_FOLDER "/tests/data/" + path).value();
    std::vector<Row> rows;
    for (const std::string_view line : split(trim(text), '\n')) {
        const auto cells = split(line, '\t');
        rows.emplace_back(cells.begin(), cells.end());
    }
    return {rows.begin() + 1, rows.end()};
}

/// Those that the summary would number.
std::vector<Finding> warnings_of(const std::string& recording) {
    std::vector<Finding> findings = corpus_report(recording).diagnosis.findings;
    std::erase_if(findings, [](const Finding& each) { return each.severity == Severity::info || each.comes_first(); });
    return findings;
}

std::string recording_of(const Row& label) {
    return "cause-" + label.at(0).substr(0, label.at(0).find('.'));
}

TEST(Causes, EachSlowJobsCauseComesFirstWithALine) {
    std::vector<std::string> elsewhere;
    for (const Row& label : rows_of("causes/labels.tsv")) {
        const std::vector<Finding> found = warnings_of(recording_of(label));
        ASSERT_FALSE(found.empty()) << label[0];
        EXPECT_EQ(found.front().id, label[1]) << label[0];
        ASSERT_TRUE(found.front().location) << label[0];
        if (!contains(found.front().location.value_or(Frame()).code, "# CAUSE")) {
            elsewhere.push_back(label[0]);
        }
    }
    // These name the line that makes the samples, and the one that makes the optimiser.
    EXPECT_THAT(elsewhere, ElementsAre("no_loader_workers.py", "unfused_optimizer.py"));
}

TEST(Causes, ACuredJobHasNoCauseButWhatItsLabelSaysIsLeft) {
    for (const Row& label : rows_of("causes/labels.tsv")) {
        const std::string left = join(ids_of(warnings_of(recording_of(label) + "-fixed")), " ");
        EXPECT_EQ(left.empty() ? "-" : left, label.at(4)) << label[0];
        EXPECT_NE(left, label[1]);
    }
}

TEST(Causes, TheJobsThatWereWrittenBlindGetTheirCauseOrNone) {
    for (const Row& label : rows_of("corpus/unseen.tsv")) {
        const std::vector<Finding> found = warnings_of(label[0]);
        EXPECT_EQ(found.empty() ? "" : found.front().id, is_one_of(label[1], "- healthy") ? "" : label[1]) << label[0];
    }
}

TEST(Causes, HealthyJobsHaveNone) {
    int count = 0;
    for (const Row& label : rows_of("jobs/labels.tsv")) {
        if (label[1] == "gpu") {
            ++count;
            EXPECT_THAT(ids_of(warnings_of("lines-" + label[0])), IsEmpty()) << label[0];
        }
    }
    EXPECT_GT(count, 5);
}

TEST(Causes, EachHasAJobWhoseCureWasMeasuredToBeFaster) {
    std::set<std::string_view> untried;
    for (const knowledge::Rule& rule : knowledge::rules()) {
        untried.insert(rule.id);
    }
    for (const Row& label : rows_of("causes/labels.tsv")) {
        if (parse_number<double>(label.at(3)) >= 1.5) {
            untried.erase(label[1]);
        }
    }
    EXPECT_THAT(untried, ElementsAre("unbatched-requests")); // The corpus has its slow form only.
}

TEST(Causes, AFixHasTheFiguresOfItsJob) {
    const auto fix_for = [](const std::string& job) { return wording::advice(warnings_of("cause-" + job).at(0)); };
    EXPECT_THAT(fix_for("next_item_model"), HasSubstr("50257 to 50304"));
    EXPECT_THAT(fix_for("no_loader_workers"), HasSubstr("num_workers=14"));
    EXPECT_THAT(fix_for("too_many_threads"), HasSubstr("OMP_NUM_THREADS=4"));
    EXPECT_THAT(fix_for("unfused_elementwise"), testing::AllOf(HasSubstr("cupy.fuse"), Not(HasSubstr("torch"))));
}

TEST(Causes, AGeneralFindingYieldsToTheCauseBehindIt) {
    const Diagnosis diagnosis = corpus_report("cause-repeated_uploads").diagnosis;
    EXPECT_EQ(finding(diagnosis, "pageable-copies").severity, Severity::info);
    EXPECT_EQ(diagnosis.assessment.hotspots.at(0).cause, "repeated-uploads");
}

// A fact with a misspelt name would count as absent, and its rule would never fit.
TEST(Causes, TheTablesNameOnlyFactsThatExist) {
    std::string code = read_file(SOURCE_FOLDER "/src/diagnosis/rules/rule_facts.cpp").value() +
                       read_file(SOURCE_FOLDER "/src/diagnosis/rules/match.cpp").value();
    code += formatted("\"{}\"", join(framework_ids, "\"") + "\"" + join(switch_names, "\"") + "\"" +
                                    join(vendors, "\"", &VendorInfo::id) + "\"" +
                                    join(categories, "\"", &CategoryInfo::id));
    for (const knowledge::Rule& rule : knowledge::rules()) {
        std::string terms = formatted("{} {}", rule.costs.when, rule.sign.when);
        const std::string sentences = formatted("{}{}{}", rule.title, rule.evidence, rule.fix);
        for (std::string_view rest = sentences; take_until(rest, '{'), !rest.empty();) {
            terms += formatted(" {}", take_until(rest, '}'));
        }
        std::ranges::replace_if(terms, [](char each) { return each == '|' || each == '?'; }, ' ');
        for (const std::string_view term : split(terms, ' ')) {
            EXPECT_TRUE(term.empty() || contains(code, formatted("\"{}\"", rules::name_in_term(term))))
                << rule.id << ": " << term;
        }
    }
}

} // namespace
} // namespace gpuscope::test::tables
