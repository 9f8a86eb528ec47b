#include "cli/report.hpp"

#include <unistd.h>

#include "base/text.hpp"
#include "cli/common.hpp"
#include "cli/fleet.hpp"
#include "cli/html.hpp"
#include "cli/output.hpp"
#include "model/command_line.hpp"
#include "present/document/blocks_text.hpp"
#include "present/document/report_document.hpp"
#include "present/document/run_summary.hpp"
#include "present/json/report_json.hpp"
#include "present/wording/comparison_words.hpp"
#include "present/wording/glyphs.hpp"
#include "store/reader.hpp"

namespace gpuscope::cli {
namespace {

Result<int> print_in_form(const Report& report, const Input& input, ReportForm form) {
    if (form == ReportForm::json) {
        return print(report_json(report));
    }
    TextLines out = output_lines();
    write_document(out, doc::report_document(report, input.name()), {.all = form == ReportForm::all});
    return print(out);
}

Result<int> write_report_page(const Input& input, const HtmlOutput& html, const std::vector<std::string>& fail_on) {
    return read_report(input).and_then([&](const OpenReport& run) {
        return write_html(html, input.files, [&] { return report_html(run.page_run(input)); }).map([&] {
            return gate_status("--fail-on", check_conditions(run.report.diagnosis, fail_on));
        });
    });
}

std::string full_report_hint(const std::string& path) {
    return formatted("Recorded. Next: gpuscope report {} (for the full report)",
                     shell_quoted(path.starts_with('-') ? "./" + path : path));
}

} // namespace

Result<OpenReport> read_report(const Input& input) {
    return open_input(input).and_then([&](std::unique_ptr<Recording> recording) {
        return make_report(*recording, input.from_in(recording->info()), input.to_in(recording->info()))
            .map([&](Report report) { return OpenReport{std::move(recording), std::move(report)}; });
    });
}

Result<int> print_report(const Input& input, ReportForm form, const std::vector<std::string>& fail_on) {
    return read_report(input).and_then([&](const OpenReport& run) {
        return print_in_form(run.report, input, form).map([&](int) {
            return gate_status("--fail-on", check_conditions(run.report.diagnosis, fail_on));
        });
    });
}

std::string summary_text(const std::string& path, int columns, bool colour) {
    constexpr int most_lines = 25;
    // Output that is no terminal often ends up on one, through `tee` or a log, so it is wrapped too.
    TextLines out(columns == TextLines::unlimited ? 80 : std::min(columns, 100));
    const int hint_lines = 1 + ((text_width("gpuscope: " + full_report_hint(path)) - 1) / std::max(out.width(), 1));
    const auto report = store::open_recording(path).and_then(
        [](const std::unique_ptr<Recording>& recording) { return make_report(*recording); });
    if (report) {
        write_summary(out, *report, most_lines - 1 - hint_lines);
    }
    return out.to_text(colour);
}

void print_next_steps(const std::string& path, const std::string& summary) {
    write_all(STDERR_FILENO, summary.empty() ? "" : summary + "\n");
    complain(full_report_hint(path));
}

Command report_command() {
    struct Options {
        Input input;
        FleetInput fleet;
        bool json = false;
        HtmlOutput html;
        bool all = false;
        std::vector<std::string> fail_on;
    };
    const auto options = std::make_shared<Options>();
    Command command{"report", "Say why a recorded job is slow and how to fix it, and print its statistics",
                    input_options(options->input), [options] {
                        const ReportForm text = options->all ? ReportForm::all : ReportForm::text;
                        const ReportForm form = options->json ? ReportForm::json : text;
                        if (options->fleet.wanted()) {
                            return report_fleet(options->fleet, form, options->html, options->fail_on);
                        }
                        if (!options->html.path.empty()) {
                            return write_report_page(options->input, options->html, options->fail_on);
                        }
                        return print_report(options->input, form, options->fail_on);
                    }};
    command.options.front().required = false;
    command.options.push_back(json_option(options->json));
    std::ranges::move(html_options(options->html), std::back_inserter(command.options));
    command.options.push_back(flag("-a,--all", "Show every step, process and metric", options->all));
    command.options.push_back(fail_on_option(options->fail_on));
    std::ranges::move(fleet_report_options(options->fleet), std::back_inserter(command.options));
    command.check = [options] {
        return check_fleet_options(options->fleet, options->input).and_then([&] {
            return options->input.files.empty() && !options->fleet.wanted()
                       ? fail("FILE is required.", "Or give --prometheus URL.")
                       : check_html_options(options->html, options->json);
        });
    };
    return command;
}

} // namespace gpuscope::cli
