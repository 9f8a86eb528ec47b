#include "base/text.hpp"
#include "cli/common.hpp"
#include "cli/html.hpp"
#include "cli/output.hpp"
#include "cli/report.hpp"
#include "compare/gate.hpp"
#include "platform/file.hpp"
#include "present/document/blocks_text.hpp"
#include "present/json/report_json.hpp"
#include "present/wording/comparison_words.hpp"

namespace gpuscope::cli {
namespace {

struct CompareArguments {
    std::vector<std::string> words; ///< the files before any --vs
    std::vector<std::string> versus;
    logs::Options log;
    bool json = false;
    HtmlOutput html;
    std::optional<double> most_slowdown_percent;
};

Option files_option(std::string name, std::string value, std::string help, std::vector<std::string>& target,
                    bool required = false) {
    Option option = arguments(std::move(name), std::move(help), target);
    option.value = std::move(value);
    option.required = required;
    return option;
}

Result<void> check_sides(const CompareArguments& options) {
    constexpr const char* remedy =
        "Write `compare BEFORE AFTER`, or for several runs `compare BEFORE... --vs AFTER...`.";
    if (options.versus.empty() && options.words.size() != 2) {
        return fail(options.words.size() < 2
                        ? "AFTER is required."
                        : formatted("Without --vs only two runs can be compared, and {} is a third.", options.words[2]),
                    remedy);
    }
    // It would pass for a run without noise.
    for (const std::vector<std::string>* side : {&options.words, &options.versus}) {
        for (auto each = side->begin(); each != side->end() && !options.versus.empty(); ++each) {
            if (std::any_of(side->begin(), each,
                            [&](const auto& other) { return other == *each || same_file(other, *each); })) {
                return fail(formatted("{} is listed twice.", *each), "Name each run once.");
            }
        }
    }
    return {};
}

Result<int> print_comparison(const Comparison& comparison, const ComparedFiles& files, bool json) {
    if (json) {
        return print(comparison_json(comparison, files));
    }
    TextLines out = output_lines();
    write_document(out, doc::comparison_document(comparison, files), {.lists_all = "`--json`"});
    return print(out);
}

Result<int> run_compare(const CompareArguments& options) {
    std::vector<std::string> names = options.words;
    names.insert(names.end(), options.versus.begin(), options.versus.end());
    const std::size_t before_count = options.versus.empty() ? 1 : options.words.size();
    std::vector<Input> inputs;
    std::vector<OpenReport> runs;
    inputs.reserve(names.size());
    runs.reserve(names.size()); // `sides` point into it.
    std::array<std::vector<const Report*>, 2> sides;
    for (const std::string& name : names) {
        auto run = read_report(inputs.emplace_back(Input{{name}, options.log}));
        RETURN_IF_FAILED(run);
        if (!run->report.info.has_durations) {
            return fail(formatted("{} has no usable times, so it cannot be compared.", name),
                        "Give the time between its readings, as in --interval 1s.");
        }
        const std::size_t side = runs.size() < before_count ? 0 : 1;
        sides.at(side).push_back(&runs.emplace_back(std::move(*run)).report);
    }
    const Comparison comparison = compare(sides[0], sides[1]);
    const std::size_t before = comparison.before.shown;
    const std::size_t after = before_count + comparison.after.shown;
    const ComparedFiles files{names[before], names[after], names};
    const auto make_page = [&] {
        return comparison_html(comparison, files, runs[before].page_run(inputs[before]),
                               runs[after].page_run(inputs[after]));
    };
    if (options.html.path.empty()) {
        RETURN_IF_FAILED(print_comparison(comparison, files, options.json));
    } else {
        RETURN_IF_FAILED(write_html(options.html, names, make_page));
    }
    const auto& most = options.most_slowdown_percent;
    if (most && !comparison.after.fell_short() && comparison.ran_by_the_clock()) {
        complain(formatted("--fail-if-slower cannot be checked, because {} and its iterations were not counted.",
                           comparison.has_profile() ? "the profiles may cover different parts of the job,"
                                                    : "the job runs for a fixed time"));
    }
    return gate_status("--fail-if-slower", most ? check_slowdown(comparison, *most) : std::nullopt);
}

} // namespace

Command compare_command() {
    const auto options = std::make_shared<CompareArguments>();
    const std::vector<Option> own{
        files_option("BEFORE", "FILE", "The run before the change: a recording, a job's folder, a log, or demo:NAME",
                     options->words, true),
        files_option("AFTER", "FILE...", "The run after the change: a recording, folder, log or demo:NAME",
                     options->words),
        files_option("--vs", "FILE...", "Separates several BEFORE runs from several AFTER runs", options->versus),
        json_option(options->json),
        parsed_option("--fail-if-slower", "PERCENT",
                      "Exit with status 3 if AFTER failed, or is slower by more than this and more than the noise",
                      options->most_slowdown_percent, parse_slowdown)};
    return {.name = "compare",
            .options = together({own, html_options(options->html), log_options(options->log)}),
            .run = [options] { return run_compare(*options); },
            .check =
                [options] {
                    return check_sides(*options).and_then(
                        [&] { return check_html_options(options->html, options->json); });
                }};
}

} // namespace gpuscope::cli
