// Real recordings against their labels. tests/data/corpus/README.md explains the table.

#include <algorithm>
#include <iostream>
#include <map>

#include <gtest/gtest.h>

#include "base/text.hpp"
#include "diagnosis/report.hpp"
#include "platform/file.hpp"
#include "support/corpus.hpp"

namespace gpuscope::test::corpus {
namespace {

using Ids = std::vector<std::string>;

/// All that the labels speak of, as ids.
struct Answer {
    std::map<std::string, Ids> verdicts;         ///< by scope; only the phases have several
    std::map<std::string, std::string> findings; ///< each with its confidence
};

Answer answer_of(const Report& report) {
    Answer answer;
    answer.verdicts["run"].emplace_back(verdict_id(report.diagnosis.assessment.verdict));
    for (const auto& step : report.steps) {
        answer.verdicts["step " + step.name].emplace_back(verdict_id(step.diagnosis.assessment.verdict));
    }
    for (const auto& phase : report.diagnosis.phases) {
        answer.verdicts["phases"].emplace_back(verdict_id(phase.assessment.verdict));
    }
    for (const auto& finding : report.diagnosis.findings) {
        if (std::string& confidence = answer.findings[std::string(finding.id)]; confidence != "confirmed") {
            confidence = confidence_id(finding.confidence);
        }
    }
    return answer;
}

struct Row {
    std::string recording;
    std::string set;
    std::string scope;
    Ids right;
    Ids coarser;
    Ids must;
    Ids may;
    Ids must_not;
};

Ids ids_in(std::string_view cell) {
    const auto words = split(cell == "-" ? "" : cell, ' ');
    return {words.begin(), words.end()};
}

/// Without the header, so the first is the row for all recordings.
std::vector<Row> read_table() {
    const std::string text = read_file(SOURCE_FOLDER "/tests/data/corpus/expected.tsv").value();
    std::string_view lines = trim(text);
    take_until(lines, '\n');
    std::vector<Row> rows;
    for (const std::string_view line : split(lines, '\n')) {
        const auto cells = split(line, '\t');
        rows.push_back({std::string(cells.at(0)), std::string(cells.at(1)), std::string(cells.at(2)),
                        ids_in(cells.at(3)), ids_in(cells.at(4)), ids_in(cells.at(5)), ids_in(cells.at(6)),
                        ids_in(cells.at(7))});
    }
    return rows;
}

bool has(const Ids& ids, std::string_view id) {
    return std::ranges::find(ids, id) != ids.end();
}

/// Whether each of `wanted`, or else the same place in `instead`, is among `given`, in order.
bool found_in_order(const Ids& given, const Ids& wanted, const Ids& instead) {
    std::size_t found = 0;
    for (const std::string& verdict : given) {
        if (found < wanted.size() && (verdict == wanted[found] || verdict == instead.at(found))) {
            ++found;
        }
    }
    return found == wanted.size();
}

enum class Outcome : std::uint8_t { right, coarser, wrong };

class Corpus : public testing::TestWithParam<std::string_view> {
protected:
    void judge_verdict(const Row& row, const Ids& given) {
        const auto fits = [&](const Ids& verdicts) {
            return row.scope == "phases" ? found_in_order(given, row.right, verdicts)
                                         : !given.empty() && has(verdicts, given.front());
        };
        if (!row.right.empty() && !fits(row.right)) {
            note(row, fits(row.coarser) ? Outcome::coarser : Outcome::wrong,
                 formatted("is [{}], and right is [{}]", join(given, " "), join(row.right, " ")));
        }
    }

    void judge_findings(const Row& row, const Answer& answer, const Ids& false_of_all) {
        Ids allowed = row.may;
        for (const std::string& label : row.must) {
            const std::string& id = allowed.emplace_back(label.substr(0, label.find_first_of("?:")));
            if (!answer.findings.contains(id)) {
                note(row, label.ends_with('?') ? Outcome::coarser : Outcome::wrong, "lacks " + id);
            } else if (label.ends_with(":confirmed") && answer.findings.at(id) != "confirmed") {
                note(row, Outcome::coarser, "does not confirm " + id);
            }
        }
        for (const auto& [id, confidence] : answer.findings) {
            if ((has(row.must_not, id) || has(false_of_all, id)) && !has(allowed, id)) {
                note(row, Outcome::wrong, formatted("has a false {} ({})", id, confidence));
            }
        }
    }

    [[nodiscard]] std::string score(std::size_t recordings) const {
        const auto count = [&](Outcome outcome) {
            return std::ranges::count_if(flawed_, [&](const auto& entry) { return entry.second == outcome; });
        };
        return formatted("{}: {} right, {} coarser, {} wrong", GetParam(), recordings - flawed_.size(),
                         count(Outcome::coarser), count(Outcome::wrong));
    }

private:
    void note(const Row& row, Outcome outcome, const std::string& flaw) {
        flawed_[row.recording] = std::max(flawed_[row.recording], outcome);
        const std::string line = formatted("{}: {} {}", row.recording, row.scope, flaw);
        if (outcome == Outcome::wrong) {
            ADD_FAILURE() << line;
        } else {
            std::cout << "coarser " << line << '\n';
        }
    }

    std::map<std::string, Outcome> flawed_; ///< the worst of each recording that is not right
};

TEST_P(Corpus, NoReportIsWrong) {
    const std::vector<Row> rows = read_table();
    std::map<std::string, Answer> answers;
    for (const Row& row : rows) {
        if (row.set != GetParam()) {
            continue;
        }
        if (!answers.contains(row.recording)) {
            answers[row.recording] = answer_of(corpus_report(row.recording));
        }
        Answer& answer = answers[row.recording];
        judge_verdict(row, answer.verdicts[row.scope]);
        if (row.scope == "run") {
            judge_findings(row, answer, rows.front().must_not);
        }
    }
    EXPECT_FALSE(answers.empty());
    std::cout << score(answers.size()) << '\n';
}

INSTANTIATE_TEST_SUITE_P(Sets, Corpus, testing::Values("plain", "traced", "no-gpm", "shared", "blind"));

// A recording holds its job's source, so the labels are the comments on the lines themselves.
TEST(CorpusOfLines, TheGuiltyLineComesFirstAndNoHealthyJobsWaitIsBlamed) {
    const std::string labels = read_file(SOURCE_FOLDER "/tests/data/jobs/labels.tsv").value();
    Ids missed;
    for (std::string_view row : split(trim(labels), '\n')) {
        const std::string name(take_until(row, '\t'));
        const std::string_view kind = take_until(row, '\t');
        if (kind == "kind") {
            continue;
        }
        const std::vector<Hotspot> hotspots = corpus_report("lines-" + name).diagnosis.assessment.hotspots;
        const auto waits = [](const Hotspot& hotspot) { return contains(hotspot.place.code, "# WAITS"); };
        EXPECT_TRUE(kind == "host" || std::ranges::none_of(hotspots, waits)) << name;
        if (kind == "host" && (hotspots.empty() || !contains(hotspots.front().place.code, "# CAUSE"))) {
            missed.push_back(name);
        }
    }
    EXPECT_EQ(missed, Ids{"rerank_service"}); // Its guilty line is an `await`, which no stack shows.
}

} // namespace
} // namespace gpuscope::test::corpus
