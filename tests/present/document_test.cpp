#include <filesystem>
#include <regex>

#include "base/text.hpp"
#include "present/document/blocks_text.hpp"
#include "present/document/diagnosis_blocks.hpp"
#include "present/document/report_document.hpp"
#include "present/document/run_summary.hpp"
#include "present/html/report_html.hpp"
#include "present/json/json_values.hpp"
#include "present/json/report_json.hpp"
#include "store/reader.hpp"
#include "support/corpus.hpp"
#include "support/diagnoses.hpp"
#include "support/http.hpp"
#include "support/reports.hpp"
#include "support/samples.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

/// Of `run`'s 25, without the blank line and the two lines that say how to get the full report.
constexpr int summary_lines = 22;

std::vector<std::string> real_recordings() {
    std::vector<std::string> paths;
    for (const char* folder : {SOURCE_FOLDER "/demos", SOURCE_FOLDER "/tests/data"}) {
        for (const auto& file : std::filesystem::recursive_directory_iterator(folder)) {
            if (file.path().extension() == ".gpuscope") {
                paths.push_back(file.path());
            }
        }
    }
    return paths;
}

/// All the strings in it, in order, with a space after each.
std::string strings_in(const json::Json& value) {
    std::string text = value.is_string() ? value.get<std::string>() + " " : "";
    for (const json::Json& each : value.is_structured() ? value : json::Json::array()) {
        text += strings_in(each);
    }
    return text;
}

std::string page_text(const Report& report) {
    return strings_in(json::Json::parse(report_json_with_document(report, ""))["document"]);
}

std::vector<std::string> lines_of_summary(const Report& report, int width = 80) {
    TextLines out(width);
    write_summary(out, report, summary_lines);
    EXPECT_LE(out.lines().size(), summary_lines) << out.to_text(false);
    EXPECT_THAT(out.lines(), testing::Each(testing::ResultOf(line_width, testing::Le(width))));
    const std::string text = out.to_text(false);
    const std::vector<std::string_view> lines = split(trim(text), '\n');
    return {lines.begin(), lines.end()};
}

class Documents : public testing::Test {
protected:
    Locale locale{"C.UTF-8"};
    Report report = made_up_report(100s);
};

TEST_F(Documents, ThePageHasAllThatTheTerminalSaysOfARealRecording) {
    const std::regex between_phrases(R"( {2,}inside | {2,}|\n| · | ?\(|\)|[,:.] |\.\n|…)");
    ASSERT_GE(real_recordings().size(), 6U);
    for (const std::string& path : real_recordings()) {
        const auto recording = store::open_recording(path).value();
        const Instant from = recording->info().start.instant + 1s;
        const Report part = make_report(*recording, from).value();
        TextLines out(TextLines::unlimited);
        write_document(out, doc::report_document(part, "demo:name"), {.all = true});
        const std::string terminal = out.to_text(false);
        const std::string html = report_html({{*recording, from}, "demo:name", part}).value();
        const json::Json document = json::Json::parse(report_json_with_document(part, "demo:name"))["document"];
        EXPECT_EQ(data_of(html)["document"], Json::parse(document.dump())) << "a file and a served page have the same";
        const std::string page = strings_in(document);
        EXPECT_THAT(terminal, HasSubstr("covers only the part from 1.0 s")) << path;
        for (std::sregex_token_iterator each(terminal.begin(), terminal.end(), between_phrases, -1), end; each != end;
             ++each) {
            const std::string phrase = *each;
            // The page has icons and boxes in place of these labels.
            if (!is_one_of(phrase, "Where Why Fix Totals Note Info Warning Critical")) {
                EXPECT_TRUE(contains(page, phrase)) << path << ": " << phrase;
            }
        }
    }
}

TEST_F(Documents, ThePageSaysWhatQualifiesItsFigures) {
    add_step(report, "train", 50s).usage.gpus[0].energy_estimated = true;
    const auto qualifiers = {"Other processes used GPU 0 too", "is estimated from power", "~40.0 kJ",
                             "its recorder was killed", "covers only the part from 0 ms to 100.0 s"};
    for (const char* qualifier : qualifiers) {
        EXPECT_THAT(page_text(report), Not(HasSubstr(qualifier)));
    }
    report.usage.gpus[0].others_memory_bytes.max = gibibyte;
    report.usage.gpus[0].energy_estimated = true;
    report.info.complete = false;
    report.info.end += 50s;
    for (const char* qualifier : qualifiers) {
        EXPECT_THAT(text_of(report), HasSubstr(qualifier));
        EXPECT_THAT(page_text(report), HasSubstr(qualifier));
    }
    EXPECT_THAT(page_text(report), HasSubstr("~20.0 kJ")) << "the step's own energy";
}

TEST_F(Documents, AReportBeginsWithADeathOrElseTheVerdict) {
    const std::string headline = doc::answer_of(report.diagnosis).headline;
    report.info.notes = {"A note."};
    report.diagnosis.findings = {made_up_finding("throttled", Severity::warning)};
    EXPECT_THAT(text_of(report), testing::StartsWith(headline));
    report.diagnosis.findings.insert(report.diagnosis.findings.begin(),
                                     made_up_finding("job-died", Severity::critical));
    EXPECT_THAT(std::string(split(text_of(report), '\n').front()), HasSubstr("job-died"));
}

TEST_F(Documents, AFindingOnOneGpuNamesItAndPointsToIt) {
    Finding finding = made_up_finding("throttled", Severity::warning);
    finding.gpus = {{.index = 5}};
    finding.from = start + 2s;
    const doc::FindingEntry entry = doc::entry_of(finding, start);
    EXPECT_THAT(entry.tags, testing::Contains("GPU 5"));
    EXPECT_EQ(entry.place.gpu, 5);
    EXPECT_EQ(entry.place.from_seconds, 2);
}

TEST_F(Documents, LongNamesKeepThePartThatIdentifiesThem) {
    add_step(report, "preprocess the training set, shard 0001", 10s);
    add_step(report, "preprocess the training set, shard 0002", 10s);
    report.processes.push_back(
        {.pid = 7,
         .identity = std::make_shared<ProcessIdentity>(ProcessIdentity{
             .command = "/home/ada/miniconda3/envs/" + std::string(120, 'x') + "/bin/python train.py"})});
    TextLines out(80);
    write_document(out, doc::report_document(report));
    EXPECT_THAT(out.to_text(false), AllOf(HasSubstr("0001"), HasSubstr("0002"), HasSubstr("…/python train.py")));
}

/// The corpus takes minutes under the sanitizers, so it is cut into parts.
class DocumentsOfTheCorpus : public Documents, public testing::WithParamInterface<std::size_t> {
public:
    static constexpr std::size_t parts = 8;
};

INSTANTIATE_TEST_SUITE_P(Parts, DocumentsOfTheCorpus, testing::Range<std::size_t>(0, DocumentsOfTheCorpus::parts));

TEST_P(DocumentsOfTheCorpus, TheSummaryFitsAndGivesTheAnswerFirst) {
    const std::vector<std::string> names = corpus_names();
    for (std::size_t i = GetParam(); i < names.size(); i += parts) {
        const std::string& name = names[i];
        SCOPED_TRACE(name);
        report = corpus_report(name);
        const std::vector<Finding>& findings = report.diagnosis.findings;
        const std::string answer = !findings.empty() && findings.front().comes_first()
                                       ? doc::entry_of(findings.front()).title
                                       : doc::answer_of(report.diagnosis).headline;
        EXPECT_THAT(join(lines_of_summary(report), " "), testing::StartsWith(answer));
    }
}

TEST_F(Documents, TheSummaryOfTheWorstCaseFitsAndKeepsItsOrder) {
    report = make_report(*store::open_recording(SOURCE_FOLDER "/tests/data/traced/cuda.gpuscope").value()).value();
    report.steps.clear();
    report.usage.gpus[0].others_memory_bytes.max = gibibyte;
    report.gpus.resize(64, report.gpus.front());
    report.usage.gpus.resize(64, report.usage.gpus.front());
    for (std::size_t i = 0; i < 1000; ++i) {
        add_step(report, hostile_names()[i % hostile_names().size()], 1h * i, 1'000'000);
    }
    report.diagnosis.findings = {made_up_finding("job-died", Severity::critical, "failed")};
    for (int i = 0; i < 5; ++i) {
        report.diagnosis.findings.push_back(finding_about(std::string(300, 'W'), Severity::warning));
        report.diagnosis.findings.back().cost_seconds = 12345;
    }
    report.diagnosis.findings.insert(report.diagnosis.findings.end(), 30, made_up_finding("cpu-spin", Severity::info));
    EXPECT_THAT(join(lines_of_summary(report), " "),
                testing::ContainsRegex("^The job failed.*Copies to the GPU took.*1\\. The other tasks wait.*2\\. "
                                       "The.*3\\. The.*32 more findings"));
    for (const int width : {40, 100}) {
        EXPECT_THAT(lines_of_summary(report, width).front(), HasSubstr("The job failed"));
    }
}

TEST_F(Documents, AnInfoFindingGetsOneLineOfTheSummary) {
    report.diagnosis.findings = {finding_about(std::string(200, 'W'), Severity::info)};
    const std::vector<std::string> lines = lines_of_summary(report);
    const doc::FindingEntry entry = doc::entry_of(report.diagnosis.findings.front());
    EXPECT_THAT(lines, testing::Contains(HasSubstr("Note: The other tasks wait for WWW")));
    EXPECT_THAT(lines, testing::Contains(HasSubstr("WWW")).Times(1));
    EXPECT_THAT(join(lines, " "), Not(HasSubstr(entry.advice.substr(0, 20))));
}

} // namespace
} // namespace gpuscope::test
