#include "cli/common.hpp"
#include "cli/html.hpp"
#include "cli/output.hpp"
#include "cli/report.hpp"
#include "compare/gate.hpp"
#include "present/document/blocks_text.hpp"
#include "present/json/comparison_json.hpp"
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
    if (!before) {
        return tl::unexpected(before.error());
    }
    const auto after = read_report(later);
    if (!after) {
        return tl::unexpected(after.error());
    }
    const Comparison comparison = compare(before->report, after->report);
    const auto make_page = [&] {
        return comparison_html(comparison, options.files, before->page_run(earlier), after->page_run(later));
    };
    const Result<void> shown = options.html.path.empty()
                                   ? print_comparison(comparison, options).map([](int) {})
                                   : write_html(options.html, {options.files.before, options.files.after}, make_page);
    return shown.map([&] {
        const auto& most = options.most_slowdown_percent;
        return gate_status("--fail-if-slower", most ? check_slowdown(comparison, *most) : std::nullopt);
    });
}

} // namespace

Command compare_command() {
    const auto options = std::make_shared<CompareArguments>();
    Command command{
        "compare",
        "Compare the time and energy of two runs, step by step",
        {file_option("BEFORE", "The earlier run: a recording, a log, or demo:NAME", options->files.before),
         file_option("AFTER", "The later run", options->files.after),
         json_option(options->json),
         {"--fail-if-slower", "PERCENT", "Exit with status 3 if AFTER failed, or is slower by more than this",
          [options](const std::string& text) {
              return parse_slowdown(text).map([&](double most) { options->most_slowdown_percent = most; });
          }}},
        [options] { return run_compare(*options); }};
    command.check = [options] { return check_html_options(options->html, options->json); };
    std::ranges::move(html_options(options->html), std::back_inserter(command.options));
    std::ranges::move(log_options(options->log), std::back_inserter(command.options));
    return command;
}

} // namespace gpuscope::cli
