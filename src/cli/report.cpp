#include "cli/report.hpp"

#include <unistd.h>

#include "cli/common.hpp"
#include "cli/fleet.hpp"
#include "cli/output.hpp"
#include "model/command_line.hpp"
#include "present/document/brief.hpp"
#include "present/document/report_text.hpp"
#include "present/document/run_summary.hpp"
#include "present/json/brief_json.hpp"
#include "present/json/report_json.hpp"
#include "present/wording/comparison_words.hpp"
#include "present/wording/glyphs.hpp"
#include "store/reader.hpp"

namespace gpuscope::cli {
namespace {

std::string full_report_hint(const std::string& path) {
    return formatted("Recorded. For the full report: gpuscope report {}",
                     shell_quoted(path.starts_with('-') ? "./" + path : path));
}

Result<void> check_short_forms(const ReportOutput& output, const FleetInput& fleet) {
    if (!output.brief && !output.summary) {
        return {};
    }
    const std::string_view form = output.summary ? "--summary" : "--brief";
    if (fleet.wanted()) {
        return fail(formatted("{} applies only to a FILE, not to --prometheus.", form), "Leave it out.");
    }
    for (const auto& [other, is_given] : {std::pair("--all", output.all),
                                          {"--html", !output.html.path.empty()},
                                          {"--brief", output.summary && output.brief},
                                          {"--json", output.summary && output.json}}) {
        if (is_given) {
            return fail(formatted("{} cannot be combined with {}.", form, other), "Run it once for each.");
        }
    }
    return {};
}

/// It leaves room for the hint that `run` prints below it.
TextLines summary_lines(const Report& report, const std::string& path, int columns) {
    constexpr int most_lines = 25;
    // Output that is no terminal often ends up on one, through `tee` or a log, so it is wrapped too.
    TextLines out(columns == TextLines::unlimited ? 80 : std::min(columns, 100));
    const int hint_lines = 1 + ((text_width("gpuscope: " + full_report_hint(path)) - 1) / std::max(out.width(), 1));
    write_summary(out, report, most_lines - 1 - hint_lines);
    return out;
}

} // namespace

Result<OpenReport> read_report(const Input& input) {
    return open_input(input).and_then([&](std::unique_ptr<Recording> recording) {
        return make_report(*recording, input.from_in(recording->info()), input.to_in(recording->info()))
            .map([&](Report report) { return OpenReport{std::move(recording), std::move(report)}; });
    });
}

Result<int> show_report(const Input& input, const ReportOutput& output) {
    const auto run = read_report(input);
    RETURN_IF_FAILED(run);
    if (!output.html.path.empty()) {
        RETURN_IF_FAILED(write_html(output.html, input.files, [&] { return report_html(run->page_run(input)); }));
    } else if (output.brief) {
        RETURN_IF_FAILED(print(output.json ? brief_json(run->report) : brief_text(run->report)));
    } else if (output.summary) {
        RETURN_IF_FAILED(print(summary_lines(run->report, input.name(), output_lines().width())));
    } else if (output.json) {
        RETURN_IF_FAILED(print(report_json(run->report)));
    } else {
        TextLines out = output_lines();
        write_report(out, run->report, input.name(), output.all);
        RETURN_IF_FAILED(print(out));
    }
    return gate_status("--fail-on", check_conditions(run->report.diagnosis, output.fail_on));
}

std::string summary_text(const std::string& path, int columns, bool colour) {
    const auto report = store::open_recording(path).and_then(
        [](const std::unique_ptr<Recording>& recording) { return make_report(*recording); });
    return report ? summary_lines(*report, path, columns).to_text(colour) : "";
}

void print_next_steps(const std::string& path, const std::string& summary) {
    write_all(STDERR_FILENO, summary.empty() ? "" : summary + "\n");
    complain(full_report_hint(path));
}

Command report_command() {
    struct Options {
        Input input;
        FleetInput fleet;
        ReportOutput output;
    };
    const auto options = std::make_shared<Options>();
    ReportOutput& output = options->output;
    const Option all = flag("-a,--all", "Show every step, process and metric", output.all);
    const Option summary = flag("--summary", "Print only the short summary that `run` ends with", output.summary);
    const Option brief = flag(
        "--brief", "Print only the causes and their fixes, in under 4,000 bytes, for a pull request or a coding agent",
        output.brief);
    Command command{"report", together({input_options(options->input),
                                        {json_option(output.json)},
                                        html_options(output.html),
                                        {summary, brief, all, fail_on_option(output.fail_on)},
                                        fleet_report_options(options->fleet)})};
    command.options.front().required = false;
    command.run = [options] {
        return options->fleet.wanted() ? report_fleet(options->fleet, options->output)
                                       : show_report(options->input, options->output);
    };
    command.check = [options]() -> Result<void> {
        RETURN_IF_FAILED(check_short_forms(options->output, options->fleet));
        return check_fleet_options(options->fleet, options->input).and_then([&] {
            return options->input.files.empty() && !options->fleet.wanted()
                       ? fail("FILE is required.",
                              options->output.html.path.empty()
                                  ? "Give a recording, or --prometheus URL."
                                  : "Give both names, as in `gpuscope report job.gpuscope --html job.html`.")
                       : check_html_options(options->output.html, options->output.json);
        });
    };
    return command;
}

} // namespace gpuscope::cli
