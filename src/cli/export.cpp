#include <algorithm>

#include "base/text.hpp"
#include "cli/common.hpp"
#include "cli/input.hpp"
#include "cli/output.hpp"
#include "platform/draft.hpp"
#include "platform/signals.hpp"
#include "present/export/export.hpp"

namespace gpuscope::cli {
namespace {

enum class Format : std::uint8_t { csv, json, perfetto, figure, folded, speedscope };

struct ExportArguments {
    Input input;
    std::optional<Format> format;
    const exports::Table* table = nullptr;
    exports::FigureChoice figure;
    std::string output;
    bool force = false;
};

Option table_option(const exports::Table*& table) {
    const std::string list = join(exports::all_tables(), ", ", &exports::Table::name);
    return {"-t,--table", "NAME", formatted("One of {}. The default is gpus for CSV, and all of them for JSON", list),
            [&table, list](const std::string& name) -> Result<void> {
                table = exports::find_table(name);
                if (table == nullptr) {
                    return fail(formatted("There is no table '{}'.", name), formatted("There are: {}.", list));
                }
                return {};
            }};
}

Result<std::string> parse_name(const std::string& name) {
    return name.empty() ? fail("A name in the list is empty.", "Separate the names with single commas.")
                        : Result<std::string>(name);
}

Format format_of(const ExportArguments& options) {
    const std::string name = lower_case(options.output);
    constexpr auto endings =
        std::to_array<std::pair<std::string_view, Format>>({{".perfetto.json", Format::perfetto},
                                                            {".trace.json", Format::perfetto},
                                                            {".speedscope.json", Format::speedscope},
                                                            {".json", Format::json},
                                                            {".folded", Format::folded}});
    const auto* const found =
        std::ranges::find_if(endings, [&](const auto& each) { return name.ends_with(each.first); });
    return options.format.value_or(found != endings.end() ? found->second : Format::csv);
}

Result<void> export_to(const ExportArguments& options, Recording& recording, exports::Output::Sink sink) {
    const RecordingInfo& info = recording.info();
    const Excerpt excerpt{recording, options.input.from_in(info), options.input.to_in(info)};
    exports::Output output(std::move(sink));
    if (format_of(options) == Format::perfetto) {
        return exports::write_perfetto(excerpt, output);
    }
    if (format_of(options) == Format::folded) {
        return exports::write_folded(excerpt, output);
    }
    if (format_of(options) == Format::speedscope) {
        return exports::write_speedscope(excerpt, output);
    }
    if (format_of(options) == Format::figure) {
        return exports::write_figure(excerpt, options.figure, output);
    }
    const auto tables = options.table != nullptr ? std::span(options.table, 1) : std::span(exports::all_tables());
    return format_of(options) == Format::json ? exports::write_json(excerpt, tables, output)
                                              : exports::write_csv(excerpt, tables.front(), output);
}

Result<void> check_output(const ExportArguments& options) {
    RETURN_IF_FAILED(check_derived_output(options.output, "-o", options.input.files, ".csv or .json"));
    const std::string name = lower_case(options.output);
    constexpr auto misleading = std::to_array({".xlsx", ".xls", ".parquet", ".html", ".pdf", ".png", ".svg"});
    if (std::ranges::any_of(misleading, [&](const char* ending) { return name.ends_with(ending); })) {
        complain(formatted(
            "{} will be written as {}, despite its extension. For a page with plots, use `gpuscope report --html`.",
            options.output,
            format_of(options) == Format::csv      ? "CSV"
            : format_of(options) == Format::folded ? "text"
                                                   : "JSON"));
    }
    return {};
}

/// A signal that ends the export goes to `signal`, to be passed on once the draft is gone.
Result<void> export_to_file(const ExportArguments& options, Recording& recording, int& signal) {
    std::signal(SIGXFSZ, SIG_IGN);
    const SignalQueue signals{SIGINT, SIGTERM, SIGHUP};
    auto draft = Draft::create(options.output, options.force ? IfExists::replace : IfExists::refuse);
    RETURN_IF_FAILED(draft);
    const auto write = [&](std::string_view text) -> Result<void> {
        if (const auto taken = signals.take(); taken && !is_ignored(*taken)) {
            signal = *taken;
            return fail("The export was interrupted.", "");
        }
        if (const int error = write_all(draft->fd(), text)) {
            return write_failure(options.output, error_text(error),
                                 "Free some disk space, or export less with --from and --to.");
        }
        return {};
    };
    RETURN_IF_FAILED(export_to(options, recording, write));
    return draft->publish().map([](const std::string&) {});
}

Result<void> export_recording(const ExportArguments& options, Recording& recording) {
    if (options.output.empty() || options.output == "-" || options.output == "/dev/stdout") {
        return export_to(options, recording, [](std::string_view text) { return print(text).map([](int) {}); });
    }
    int signal = 0;
    Result<void> result = check_output(options).and_then([&] { return export_to_file(options, recording, signal); });
    if (signal != 0) {
        take_default_action(signal);
    }
    if (result && format_of(options) == Format::perfetto) {
        complain(formatted("Next: open {} in https://ui.perfetto.dev", options.output));
    } else if (result && format_of(options) == Format::speedscope) {
        complain(formatted("Next: open {} in https://www.speedscope.app", options.output));
    }
    return result;
}

Result<void> check_export(const ExportArguments& options) {
    const Format format = format_of(options);
    if (options.table != nullptr && format != Format::csv && format != Format::json) {
        return fail(formatted("A {} has no tables.", format == Format::figure     ? "figure"
                                                     : format == Format::perfetto ? "trace"
                                                                                  : "file of stacks"),
                    "Leave --table out, or choose csv or json.");
    }
    const exports::FigureChoice& figure = options.figure;
    if (format != Format::figure && (!figure.panels.empty() || !figure.gpus.empty() || figure.every_reading)) {
        return fail("--panels, --gpu and --every-reading apply only to a figure.",
                    "Leave them out, or give --format figure.");
    }
    return {};
}

Result<int> run_export(const ExportArguments& options) {
    return open_input(options.input)
        .and_then([&](const std::unique_ptr<Recording>& recording) { return export_recording(options, *recording); })
        .map([] { return exit_ok; });
}

} // namespace

Command export_command() {
    const auto options = std::make_shared<ExportArguments>();
    const std::vector<Option> own{
        choice_option<Format>("--format", "csv|json|perfetto|figure|folded|speedscope",
                              "The output format (default: from the extension of -o, or else csv)", options->format),
        table_option(options->table),
        list_option("--panels", "With --format figure: what to plot, such as memory,power (default: gpu,host)",
                    options->figure.panels, parse_name),
        list_option("--gpu", "With --format figure: the GPUs to include, or `all` (default: the job's GPUs)",
                    options->figure.gpus, parse_name),
        flag("--every-reading", "With --format figure: do not thin out the readings", options->figure.every_reading),
        text_option("-o,--output", "FILE", "The file to write (default: standard output)", options->output),
        force_option(options->force)};
    return {.name = "export",
            .options = together({input_options(options->input), own}),
            .run = [options] { return run_export(*options); },
            .check = [options] { return check_export(*options); }};
}

} // namespace gpuscope::cli
