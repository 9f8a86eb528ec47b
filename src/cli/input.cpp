#include "cli/input.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "base/version.hpp"
#include "cli/common.hpp"
#include "inputs/profiles/profile.hpp"
#include "inputs/tasks/team.hpp"
#include "platform/clock.hpp"
#include "store/open.hpp"
#include "store/reader.hpp"

namespace gpuscope::cli {
namespace {

using Opened = Result<std::unique_ptr<Recording>>;

constexpr std::string_view demo_prefix = "demo:";

Opened open_demo(std::string_view name) {
    if (std::ranges::count(demos(), name, &Demo::name) == 0) {
        return fail(formatted("There is no demo '{}'.", name),
                    formatted("There are: {}.", join(demos(), ", ", &Demo::name)));
    }
    return store::open_recording(formatted("{}/share/gpuscope/demos/{}.gpuscope", install_prefix(), name));
}

Opened open_recordings(const Input& input) {
    allow_many_open_files(); // A job may have a thousand tasks.
    tasks::Collection collection;
    for (const std::string& file : input.files) {
        if (is_folder(file)) {
            RETURN_IF_FAILED(collection.add_folder(file));
            continue;
        }
        if (!collection.is_new(file)) {
            continue;
        }
        Opened part = file.starts_with(demo_prefix) ? open_demo(std::string_view(file).substr(demo_prefix.size()))
                                                    : store::open_recording(file);
        RETURN_IF_FAILED(part);
        collection.parts.emplace_back(file, std::move(*part));
    }
    return tasks::combine(std::move(collection));
}

Result<Readers> open_often(const std::function<Opened()>& open, std::size_t fewest, std::size_t most) {
    const Instant deadline = now() + 100ms;
    Readers readers;
    while (readers.size() < (now() < deadline ? most : fewest)) {
        Opened opened = open();
        RETURN_IF_FAILED(opened);
        readers.push_back(std::move(*opened));
    }
    return readers;
}

/// "90s", "1.5h", "1:30" or "1:02:03".
std::optional<Duration> parse_span(std::string_view text) {
    if (!contains(text, ":")) {
        const auto duration = parse_duration(text);
        return duration ? std::optional(*duration) : std::nullopt;
    }
    double seconds = 0;
    const std::vector<std::string_view> parts = split(text, ':');
    for (const std::string_view part : parts) {
        const auto number = parse_number<double>(part);
        if (!number || !(*number >= 0 && *number < 1e5) || parts.size() > 3) {
            return std::nullopt;
        }
        seconds = (seconds * 60) + *number;
    }
    return from_seconds(seconds);
}

/// The same, which may follow days as in the monitor: "2d 03:04:07", "12d 03h".
Result<Duration> parse_offset(std::string_view text) {
    const std::size_t after_days = contains(text, "d ") ? text.find("d ") + 1 : 0;
    const auto days = after_days > 0 ? parse_span(text.substr(0, after_days)) : 0s;
    const auto rest = parse_span(trim(text.substr(after_days)));
    if (!days || !rest) {
        return fail(formatted("'{}' is not a time since the start.", text),
                    "Give a time such as 90s, 5m, 1:30 or '2d 03:04:07'.");
    }
    return *days + *rest;
}

Option time_option(std::string name, std::string help, std::optional<Duration>& target) {
    return parsed_option(std::move(name), "TIME", std::move(help), target, parse_offset);
}

} // namespace

bool is_profile(const Input& input) {
    return std::ranges::any_of(input.files, profiles::is_profile);
}

std::string Input::name() const {
    const std::string& path = files.front();
    const std::string first(base_name(std::string_view(path).substr(0, path.find_last_not_of('/') + 1)));
    return files.size() > 1 ? formatted("{} and {} more", first, files.size() - 1) : first;
}

std::span<const Demo> demos() {
    static constexpr auto all = std::to_array<Demo>({
        {"analysis", "an analysis in named steps: load, normalise, PCA, neighbours, clustering"},
        {"cpu-only", "training that never uses the GPU"},
        {"finetune", "the tutorial's script, which is slow for three reasons"},
        {"finetune-1", "the same script after the first fix"},
        {"finetune-2", "the same script after two fixes"},
        {"finetune-3", "the same script after all three fixes"},
        {"finetune-traced", "the slow script again, recorded with --trace"},
        {"hang", "a job of two processes that hangs on a file lock"},
        {"leak", "training that leaks GPU memory, recorded with --trace"},
        {"out-of-memory", "the same training, run until it crashes"},
        {"spin", "a job that wastes a CPU core while it waits for the GPU, and then stops doing so"},
        {"starved", "training that waits for its data loader"},
        {"starved-fixed", "the same training with workers and pinned memory"},
        {"straggler", "a job of two processes in which one holds the other up"},
    });
    return all;
}

std::vector<Option> log_options(logs::Options& log) {
    std::vector<Option> options{
        {"--columns", "LIST", "For a log without a header: its columns, as they were given to --query-gpu",
         [&log](const std::string& list) -> Result<void> {
             for (const std::string_view name : split(list, ',')) {
                 log.columns.emplace_back(trim(name));
             }
             return {};
         }},
        time_option("--interval", "For a log without timestamps: the time between its readings", log.interval),
        {"--date-order", "dmy|mdy", "For a log with dates such as 03/06/2025: whether the day or the month comes first",
         [&log](const std::string& order) -> Result<void> {
             if (order != "dmy" && order != "mdy") {
                 return fail(formatted("'{}' is not a date order.", order), "Write dmy or mdy.");
             }
             log.date_order = order == "dmy" ? logs::DateOrder::day_first : logs::DateOrder::month_first;
             return {};
         }},
        {"--gpu-count", "N", "For a log whose rows do not name their GPU: the number of GPUs",
         [&log](const std::string& count) -> Result<void> {
             log.gpu_count = parse_number<int>(count);
             if (log.gpu_count < 1 || log.gpu_count > logs::most_gpus) {
                 return fail(formatted("'{}' is not a valid number of GPUs.", count),
                             formatted("Give a number from 1 to {}.", logs::most_gpus));
             }
             return {};
         }}};
    return under_heading("Options for logs", std::move(options));
}

std::vector<Option> input_options(Input& input) {
    std::vector<Option> options{
        arguments("FILE",
                  "A recording, a folder with one job's recordings, a GPU log, a profile of PyTorch or Nsight Systems, "
                  "or demo:NAME. Several files are joined into one",
                  input.files),
        time_option("--from", "Start at this time in the recording, such as 90s or 1:30", input.from),
        time_option("--to", "Stop at this time in the recording", input.to)};
    std::ranges::move(log_options(input.log), std::back_inserter(options));
    return options;
}

store::Source imported_source(const Input& input) {
    if (is_profile(input)) {
        return [&input](const Recording::Visitor& visit) {
            return profiles::read(input.files, visit).map([&](store::Remainder remainder) {
                remainder.info.command = input.name();
                remainder.info.gpuscope_version = version();
                return remainder;
            });
        };
    }
    return [&input](const Recording::Visitor& visit) {
        return logs::read(input.files, input.log, visit).map([](logs::Log log) {
            StepTracker steps;
            for (Mark& mark : log.marks) {
                log.info.end = std::max(log.info.end, mark.time);
                log.info.health.ignored_marks += steps.add(std::move(mark)) ? 0 : 1;
            }
            steps.end_all(log.info.end);
            log.info.gpuscope_version = version();
            return store::Remainder{std::move(log.info), steps.take_changes()};
        });
    };
}

Result<Readers> open_readers(const Input& input, std::size_t fewest, std::size_t most) {
    if (const std::string& first = input.files.front(); first.starts_with("http://") || first.starts_with("https://")) {
        return fail("A recording cannot be read from a URL.",
                    "Download the file, or give a Prometheus server as --prometheus URL.");
    }
    for (const std::string& file : input.files) {
        if (std::ranges::count(demos(), file, &Demo::name) > 0 && !exists(file)) {
            return fail(formatted("There is no file '{}'.", file), formatted("For the example, write demo:{}.", file));
        }
    }
    const auto is_recording = [](const std::string& file) {
        return file.starts_with(demo_prefix) || is_folder(file) || store::looks_like_recording(file);
    };
    if (std::ranges::any_of(input.files, is_recording) && !is_profile(input)) {
        return open_often([&] { return open_recordings(input); }, fewest, most);
    }
    // By way of a recording without a name, so that a log or a profile of any length can be read like one.
    return store::write_recording(temporary_name("log.gpuscope"), IfExists::replace, imported_source(input))
        .and_then([&](const store::Writer& writer) {
            return open_often([&] { return store::open_recording(writer.path()); }, fewest, most);
        });
}

Opened open_input(const Input& input) {
    if (input.from && input.to && *input.from >= *input.to) {
        return fail("--from is not before --to.", "Both count from the start of the recording.");
    }
    Opened opened = open_readers(input, 1, 1).map([](Readers readers) { return std::move(readers.front()); });
    if (opened && input.from > 0s && input.from_in((*opened)->info()) >= (*opened)->info().end) {
        const RecordingInfo& info = (*opened)->info();
        return fail(
            formatted("The recording ends after {}, before --from.", duration_text(info.end - info.start.instant)),
            "Give a time counted from its start.");
    }
    return opened;
}

Result<void> check_not_an_input(const std::string& output, std::string_view option,
                                const std::vector<std::string>& inputs) {
    if (std::ranges::any_of(inputs, [&](const std::string& input) { return same_file(input, output); })) {
        return fail(formatted("{} is an input too.", output), formatted("Give {} another name.", option));
    }
    return {};
}

Result<void> check_derived_output(const std::string& output, std::string_view option,
                                  const std::vector<std::string>& inputs, std::string_view extensions) {
    RETURN_IF_FAILED(check_not_an_input(output, option, inputs));
    if (store::looks_like_recording(output)) {
        return fail(formatted("{} is the name of a recording, but the output is not a recording.", output),
                    formatted("Give {} a name that ends in {}.", option, extensions));
    }
    return {};
}

} // namespace gpuscope::cli
