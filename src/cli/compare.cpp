#include "cli/common.hpp"
#include "cli/html.hpp"
#include "cli/output.hpp"
#include "cli/report.hpp"
#include "compare/gate.hpp"
#include "present/document/blocks_text.hpp"
#include "present/json/report_json.hpp"
#include "present/wording/comparison_words.hpp"

namespace gpuscope::cli {
namespace {

struct CompareArguments {
    ComparedFiles files;
    logs::Options log;
    bool json = false;
    HtmlOutput html;
    std::optional<double> most_slowdown_percent;
};

Option file_option(std::string name, std::string help, std::string& target) {
    Option option = text_option(std::move(name), "FILE", std::move(help), target);
    option.required = true;
    return option;
}

Result<int> print_comparison(const Comparison& comparison, const CompareArguments& options) {
    if (options.json) {
        return print(comparison_json(comparison, options.files));
    }
    TextLines out = output_lines();
    write_document(out, doc::comparison_document(comparison, options.files), {.lists_all = "`--json`"});
    return print(out);
}

Result<int> run_compare(const CompareArguments& options) {
    const Input earlier{{options.files.before}, options.log};
    const Input later{{options.files.after}, options.log};
    const auto before = read_report(earlier);
    RETURN_IF_FAILED(before);
    const auto after = read_report(later);
    RETURN_IF_FAILED(after);
    const Comparison comparison = compare(before->report, after->report);
    const auto make_page = [&] {
        return comparison_html(comparison, options.files, before->page_run(earlier), after->page_run(later));
    };
    if (options.html.path.empty()) {
        RETURN_IF_FAILED(print_comparison(comparison, options));
    } else {
        RETURN_IF_FAILED(write_html(options.html, {options.files.before, options.files.after}, make_page));
    }
    const auto& most = options.most_slowdown_percent;
    return gate_status("--fail-if-slower", most ? check_slowdown(comparison, *most) : std::nullopt);
}

} // namespace

Command compare_command() {
    const auto options = std::make_shared<CompareArguments>();
    const std::vector<Option> own{
        file_option("BEFORE", "The earlier run: a recording, a log, or demo:NAME", options->files.before),
        file_option("AFTER", "The later run", options->files.after), json_option(options->json),
        parsed_option("--fail-if-slower", "PERCENT",
                      "Exit with status 3 if AFTER failed, or is slower by more than this",
                      options->most_slowdown_percent, parse_slowdown)};
    return {.name = "compare",
            .summary = "Compare the time and energy of two runs, step by step",
            .options = together({own, html_options(options->html), log_options(options->log)}),
            .run = [options] { return run_compare(*options); },
            .check = [options] { return check_html_options(options->html, options->json); }};
}

} // namespace gpuscope::cli
