// Real distributed jobs that have a straggler, hang or die. tests/data/corpus/README.md explains the table.

#include <fstream>

#include <gmock/gmock.h>

#include "base/text.hpp"
#include "present/wording/conclusions.hpp"
#include "support/corpus.hpp"
#include "support/diagnoses.hpp"

namespace gpuscope::test::corpus_of_ranks {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

void expect_answer(const std::vector<std::string_view>& row) {
    const Diagnosis diagnosis = corpus_report(formatted("ranks/{}", row.at(0))).diagnosis;
    const std::string_view verdict = row.at(2);
    const std::string_view id = row.at(3);
    EXPECT_TRUE(verdict == "-" || verdict == verdict_id(diagnosis.assessment.verdict)) << diagnosis.assessment.verdict;
    for (const Finding& each : diagnosis.findings) {
        const bool is_expected = each.id == id || (id == "stalled" && each.id == "job-died");
        EXPECT_TRUE(is_expected || !is_one_of(each.id, "imbalance stalled job-died")) << each.id;
    }
    if (id != "-") {
        const Finding& first = diagnosis.findings.at(0);
        EXPECT_EQ(first.id, id);
        EXPECT_THAT(first.location.value_or(Frame()).code, HasSubstr(std::string(row.at(4) == "-" ? "" : row.at(4))));
        EXPECT_THAT(wording::title(first) + ". " + wording::evidence(first), ContainsRegex(std::string(row.at(5))));
    }
}

class CorpusOfRanks : public testing::TestWithParam<const char*> {};

TEST_P(CorpusOfRanks, TheRankTheLineAndTheReasonAreNamed) {
    std::ifstream table(SOURCE_FOLDER "/tests/data/corpus/ranks/expected.tsv");
    int checked = 0;
    for (std::string line; std::getline(table, line);) {
        if (const std::vector<std::string_view> row = split(line, '\t'); row.at(1) == GetParam()) {
            SCOPED_TRACE(line);
            expect_answer(row);
            ++checked;
        }
    }
    EXPECT_GE(checked, 3);
}

INSTANTIATE_TEST_SUITE_P(Kinds, CorpusOfRanks,
                         testing::Values("straggler", "communication", "hang", "death", "healthy"));

} // namespace
} // namespace gpuscope::test::corpus_of_ranks
