#pragma once

#include "cli/html.hpp"
#include "cli/input.hpp"
#include "diagnosis/report.hpp"
#include "present/html/report_html.hpp"

namespace gpuscope::cli {

/// What the options of `report` ask it to give.
struct ReportOutput {
    bool json = false;
    bool all = false;
    bool brief = false;
    bool summary = false;
    HtmlOutput html;
    std::vector<std::string> fail_on;
};

/// A report, with its recording still open for a page's plots.
struct OpenReport {
    std::unique_ptr<Recording> recording;
    Report report;

    [[nodiscard]] PageRun page_run(const Input& input) const {
        return {{*recording, input.from_in(report.info), input.to_in(report.info)}, input.name(), report};
    }
};

Result<OpenReport> read_report(const Input& input);
Result<int> show_report(const Input& input, const ReportOutput& output = {});

/// The summary that `run` and `record` end with. Empty if the file cannot be read.
std::string summary_text(const std::string& path, int columns, bool colour);
/// To standard error: that summary, and the command that gives the full report.
void print_next_steps(const std::string& path, const std::string& summary);

} // namespace gpuscope::cli
