#include "cli/record.hpp"

#include <csignal>

#include <unistd.h>

#include "base/text.hpp"
#include "base/units.hpp"
#include "cli/output.hpp"
#include "cli/recording_options.hpp"
#include "cli/report.hpp"
#include "model/command_line.hpp"
#include "platform/clock.hpp"
#include "platform/signals.hpp"
#include "record/files.hpp"
#include "record/injector.hpp"

namespace gpuscope::cli {
namespace {

constexpr Duration longest = 24h * 3650;

struct RecordArguments {
    RecordingOptions recording;
    Duration duration{};
    bool control = false;
    bool trace = false;
};

Option keep_option(record::Rotation& rotation) {
    return {
        "--keep", "N|TIME",
        "Keep only the last N files, or those newer than TIME (such as 7d). Without --rotate, each file covers an hour",
        [&rotation](const std::string& text) -> Result<void> {
            const auto count = parse_number<std::size_t>(text);
            rotation.keep_count = count.value_or(0);
            rotation.keep_age = count ? Duration() : parse_duration(text).value_or(Duration());
            if (rotation.keep_count == 0 && rotation.keep_age == 0s) {
                return fail(formatted("'{}' is not a number of files or a time above zero.", text),
                            "Give a number of files such as 24, or a time such as 7d.");
            }
            return {};
        }};
}

Result<record::Plan> make_plan(const RecordingOptions& options) {
    record::Plan plan = options.planned();
    record::Rotation& rotation = plan.rotation;
    if (rotation.period == 0s && (rotation.keep_count > 0 || rotation.keep_age > 0s)) {
        rotation.period = 1h;
    }
    if (const std::vector<int>& pids = options.scope.selection.pids; !pids.empty()) {
        const auto stat = read_proc_stat(plan.sampler.root, pids.front());
        if (!stat || (stat->state == 'Z' && stat->threads <= 1)) {
            return fail(formatted("There is no process {}, or it is not visible from here.", pids.front()),
                        "Look up the PID with `ps`.");
        }
        plan.subject = Subject::process;
        plan.root.pid = pids.front();
        plan.name = stat->name;
        if (constexpr int first = STDERR_FILENO + 1;
            read_link(formatted("/proc/self/fd/{}", first)) == formatted("/proc/{}/mem", plan.root.pid)) {
            plan.lent_memory = first; // R cannot call prctl, so this is how it lets us read it under Yama.
        }
    }
    return plan;
}

/// Gives the file's name.
Result<std::string> run_plan(record::Plan& plan, const RecordArguments& options) {
    const bool quiet = options.recording.quiet || options.control;
    auto controller = options.control ? std::make_optional<Controller>() : std::nullopt;
    std::optional<SignalQueue> signals(std::in_place, std::initializer_list<int>{SIGINT, SIGTERM, SIGHUP});
    std::optional<marks::File> marks(std::in_place);
    plan.marks_path = marks->path();
    plan.tells_of_hangs = !options.control;
    const record::Injector injector({.trace = options.trace}, plan, false);
    Controller::ask_for(injector.variables());
    const Instant end = options.duration > 0s ? plan.start.instant + options.duration : never;
    const auto restore_signals = [&] {
        while (signals && signals->take()) { // `timeout` sends its signal twice.
        }
        signals.reset();
    };
    auto recorder = record::Recorder::start(plan, [&, first = true](const record::News& news) mutable {
        if (news.kind == record::News::Kind::warning) {
            if (!marks) {
                restore_signals(); // The end may now take long, and another Ctrl-C gives up on it.
            }
            options.control ? Controller::warn(news.text) : complain(news.text);
        } else if (news.kind == record::News::Kind::started && !quiet && std::exchange(first, false)) {
            complain(
                formatted("Recording to {}. Press Ctrl-C to stop. To start a step, run `gpuscope mark --to {} NAME`.",
                          news.text, shell_quoted(news.text)));
        }
    });
    RETURN_IF_FAILED(recorder);
    record_until_stopped(**recorder, *signals, end, controller ? &*controller : nullptr, plan.marks_path);
    marks.reset();
    const Instant ended = std::min(now(), end);
    auto path = (*recorder)->finish(controller ? controller->ending(ended) : record::Ending{ended});
    restore_signals();
    if (path && !quiet && plan.rotation.period > 0s) {
        const std::string pattern = shell_quoted(with_infix(record::output_path(plan), ".2%"));
        const std::size_t at = pattern.rfind(".2%") + 2;
        complain(formatted("Recorded. For the full report: gpuscope report {}{}{}", pattern.substr(0, at),
                           pattern.starts_with('\'') ? "'*'" : "*", pattern.substr(at + 1)));
    } else if (path && !quiet) {
        print_next_steps(*path, summary_text(*path, error_columns(), error_colour()));
    }
    return path;
}

Result<int> run_record(const RecordArguments& options) {
    std::signal(SIGXFSZ, SIG_IGN);
    std::signal(SIGPIPE, SIG_IGN);
    auto plan = make_plan(options.recording);
    const auto path = plan.and_then([&](record::Plan& made) { return run_plan(made, options); });
    if (options.control) {
        Controller::report_end(path);
    }
    return path.map([](const std::string&) { return exit_ok; });
}

} // namespace

void record_until_stopped(record::Recorder& recorder, const SignalQueue& signals, Instant end, Controller* controller,
                          const std::string& marks_path) {
    while (now() < end && !recorder.subject_ended()) {
        PollSet poll;
        poll.watch(signals.fd());
        poll.wake_by(end);
        recorder.watch(poll);
        if (controller != nullptr) {
            controller->watch(poll);
        }
        poll.wait();
        // Under nohup it is meant to outlive its terminal.
        if (const auto signal = poll.ready(signals.fd()) ? signals.take() : std::nullopt;
            signal && (*signal != SIGHUP || !is_ignored(SIGHUP))) {
            return;
        }
        recorder.advance(poll);
        if (controller != nullptr && !controller->advance(poll, recorder, marks_path)) {
            return;
        }
    }
}

Command record_command() {
    const auto options = std::make_shared<RecordArguments>();
    RecordingOptions& recording = options->recording;
    Option pid = pid_option(recording.scope);
    pid.value = "PID";
    pid.help = "Record this process and its descendants until they end";
    Command command{
        .name = "record",
        .options = {std::move(pid),
                    duration_option("-d,--duration", "Stop after this time", options->duration, 1ms, longest),
                    duration_option("--rotate", "Start a new file this often", recording.plan.rotation.period, 1s,
                                    longest),
                    keep_option(recording.plan.rotation),
                    flag("--no-prompt", "Never assume that an idle process is waiting for you to type",
                         recording.plan.no_prompt)},
        .run = [options] { return run_record(*options); },
        .check = [options]() -> Result<void> {
            if (options->trace && (!options->control || options->recording.scope.selection.pids.empty())) {
                return fail("A process that is already running cannot be traced from outside.",
                            "Start it with `gpuscope run --trace`.");
            }
            if (options->trace && options->recording.plan.rotation.period > 0s) {
                return fail("A traced recording is one file.", "Leave out --rotate.");
            }
            return options->recording.scope.selection.pids.size() > 1
                       ? fail("--pid takes one process.", "To record several, give the PID of their common parent.")
                       : Result<void>();
        }};
    std::ranges::move(
        recording_options(recording, 1s,
                          "Only these GPUs, by index (as in nvidia-smi) or UUID. With --pid: the job's GPUs"),
        std::back_inserter(command.options));
    std::ranges::move(
        under_heading(
            "Options for programs that start the recorder",
            {flag("--control", "Print events as JSON lines, and stop when standard input has data or is closed",
                  options->control),
             text_option("--code", "FILE",
                         "With --control: a file in which the process logs its notebook cells or its R profile",
                         recording.plan.code_path),
             flag("--trace",
                  "With --control: trace the process. It must set the environment variables that the events list",
                  options->trace)}),
        std::back_inserter(command.options));
    return command;
}

} // namespace gpuscope::cli
