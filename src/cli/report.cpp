#include "cli/report.hpp"

#include <unistd.h>

#include "analysis/gate.hpp"
#include "cli/common.hpp"
#include "cli/output.hpp"
#include "model/command_line.hpp"
#include "model/text.hpp"
#include "store/reader.hpp"
#include "views/report_json.hpp"
#include "views/report_text.hpp"

namespace gpuscope::cli {
namespace {

Result<int> print_in_form(const Report& report, const Input& input, ReportForm form) {
    if (form == ReportForm::json) {
        return print(report_json(report));
    }
    Document document = output_document();
    if (input.files.front().starts_with("demo:")) {
        document.paragraph(
            {formatted("A replay of {}, a recording that ships with gpuscope. It is not of this machine.",
                       input.files.front()),
             Tone::warning});
        document.add();
    }
    write_report(document, report, form == ReportForm::all);
    return print(document);
}

} // namespace

Result<Report> read_report(const Input& input) {
    return open_input(input).and_then([&](const std::unique_ptr<Recording>& recording) {
        return make_report(*recording, input.from_in(recording->info()), input.to_in(recording->info()));
    });
}

Result<int> print_report(const Input& input, ReportForm form, const std::vector<std::string>& fail_on) {
    return read_report(input).and_then([&](const Report& report) {
        return print_in_form(report, input, form).map([&](int) {
            return gate_status("--fail-on", check_conditions(report.diagnosis, fail_on));
        });
    });
}

std::string summary_text(const std::string& path, int columns, bool colour) {
    Document document(columns);
    const auto report = store::open_recording(path).and_then(
        [](const std::unique_ptr<Recording>& recording) { return make_report(*recording); });
    if (report) {
        write_summary(document, *report);
    }
    return document.to_text(colour);
}

void print_next_steps(const std::string& path, const std::string& summary) {
    const std::string word = shell_quoted(path.starts_with('-') ? "./" + path : path);
    write_all(STDERR_FILENO, summary.empty() ? "" : "\n" + summary + "\n");
    complain(formatted("Recorded. Next: gpuscope report {}  (or view, to replay it)", word));
}

Command report_command() {
    struct Options {
        Input input;
        bool json = false;
        bool all = false;
        std::vector<std::string> fail_on;
    };
    const auto options = std::make_shared<Options>();
    Command command{"report", "Say why a recorded job is slow and what to do, with its statistics",
                    input_options(options->input), [options] {
                        const ReportForm text = options->all ? ReportForm::all : ReportForm::text;
                        return print_report(options->input, options->json ? ReportForm::json : text, options->fail_on);
                    }};
    command.options.push_back(json_option(options->json));
    command.options.push_back(flag("-a,--all", "Every step, process and metric", options->all));
    command.options.push_back(fail_on_option(options->fail_on));
    return command;
}

} // namespace gpuscope::cli
