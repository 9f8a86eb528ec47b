#include <cerrno>

#include <unistd.h>

#include "base/text.hpp"
#include "cli/output.hpp"
#include "cli/recording_options.hpp"
#include "cli/report.hpp"
#include "model/command_line.hpp"
#include "model/secrets.hpp"
#include "record/files.hpp"
#include "record/injector.hpp"
#include "record/launcher.hpp"
#include "record/marks/file.hpp"
#include "record/recorder_process.hpp"
#include "record/supervisor.hpp"
#include "store/open.hpp"

namespace gpuscope::cli {
namespace {

// As a shell gives them.
constexpr int exit_not_runnable = 126;
constexpr int exit_not_found = 127;

struct RunArguments {
    RecordingOptions recording;
    record::Injector::Options inside;
    std::vector<std::string> command;
};

void describe_job(record::Plan& plan, const std::vector<std::string>& command, const record::Supervisor& supervisor) {
    plan.subject = Subject::command;
    plan.root = {.pid = supervisor.pid(), .reaper_pid = getpid(), .excluded = {supervisor.listener_pid()}};
    plan.name = record::job_name(command);
    plan.command = masked_command({command.begin(), command.end()});
    auto elsewhere = record::runs_elsewhere(command);
    if (!elsewhere && read_link(plan.sampler.root / "/proc/self") != std::to_string(getpid())) {
        elsewhere = "/proc does not show this PID namespace, so the job's processes cannot be followed, and the whole "
                    "machine is recorded instead. Mount a new /proc in the namespace.";
    }
    if (elsewhere) {
        plan.subject = Subject::machine;
        plan.notes.push_back(*elsewhere);
    }
}

/// Until the job has ended and its recording is closed.
record::Ending follow(record::Supervisor& supervisor, record::Plan plan, bool quiet) {
    // Tasks that record into a folder are reported together, and the first of them says how.
    const Assignment own = record::own_assignment();
    const std::string team_folder = own.is_one_of_several() ? record::output_folder(plan) : "";
    const bool summary = !quiet && team_folder.empty();
    auto recorder = record::RecorderProcess::start(std::move(plan), summary ? error_columns() : 0, error_colour());
    if (!recorder) {
        complain(recorder.error().message() + " The job continues, but is not recorded.");
    }
    std::optional<record::Ending> ending;
    const auto tell = [&](const record::News& news) {
        using enum record::News::Kind;
        if (news.kind == warning || news.kind == failed) {
            complain(news.text + (news.kind == failed && !ending ? " The job continues, but is not recorded." : ""));
        } else if (news.kind == finished && summary) {
            print_next_steps(news.text, recorder->summary());
        } else if (news.kind == finished && !quiet && own.rank == 0) {
            print_next_steps(team_folder, "");
        }
    };
    while (!ending) {
        PollSet poll;
        supervisor.watch(poll);
        const int news_fd = recorder ? recorder->fd() : -1;
        poll.watch(news_fd);
        poll.wait();
        if (poll.ready(news_fd)) {
            tell(recorder->receive());
        }
        ending = supervisor.advance(poll);
    }
    if (recorder) {
        recorder->finish(*ending);
        recorder->wait(tell);
    }
    return *ending;
}

std::string remedy_for_missing(const RunArguments& options) {
    const std::string& name = options.command.front();
    if (contains(name, " ")) {
        return "Remove the quotes around the command, or run it with `sh -c`.";
    }
    if (contains(name, "=")) {
        return "To set a variable, put it before `gpuscope`, or put `env` in front of it.";
    }
    if (name == "full" && options.inside.trace) {
        return "Write --trace alone, or --trace=full.";
    }
    return !contains(name, "/") && exists(name)
               ? "To run that file, put ./ or its interpreter, such as `python`, before its name."
               : "Check its spelling and PATH. If it is a script, check its #! line.";
}

/// --force would replace the job's script or its input before the job has read it.
Result<void> check_output(const RunArguments& options) {
    const record::Plan& plan = options.recording.plan;
    const auto is_output = [&](const std::string& word) { return same_file(word, plan.output); };
    if (plan.force && std::ranges::any_of(options.command, is_output) && !is_folder(plan.output) &&
        !store::looks_like_recording(plan.output)) {
        return fail(formatted("{} is also a file that the command uses, and it is not a recording.", plan.output),
                    "Give -o another name.");
    }
    return {};
}

Result<int> run_run(const RunArguments& options) {
    RETURN_IF_FAILED(check_output(options));
    record::Supervisor supervisor;
    const bool for_container = record::runs_apptainer(options.command);
    std::optional<marks::File> marks(std::in_place, for_container);
    record::Plan plan = options.recording.planned();
    plan.marks_path = marks->path();
    plan.tells_of_hangs = true;
    std::optional<record::Injector> injector(std::in_place, options.inside, plan, for_container);
    if (const int error = supervisor.start(options.command, plan.marks_path, injector->variables())) {
        complain(
            error == ENOENT
                ? formatted("{}: command not found. {}", masked(options.command.front()), remedy_for_missing(options))
                : formatted("{} cannot be run: {}. Check that it is a program and that it is executable.",
                            options.command.front(), error_text(error)));
        return error == ENOENT ? exit_not_found : exit_not_runnable;
    }
    describe_job(plan, options.command, supervisor);
    const record::Ending ending = follow(supervisor, std::move(plan), options.recording.quiet);
    marks.reset();
    injector.reset();
    supervisor.exit_like_job(ending);
}

std::vector<Option> options_of(RunArguments& options) {
    std::vector<Option> all = recording_options(options.recording, record::usual_interval(),
                                                "The job's GPUs, by index or UUID, if they are not detected correctly");
    record::Injector::Options& inside = options.inside;
    all.push_back({.names = "--trace",
                   .value = "[=full]",
                   .help = "Time every kernel, copy and wait from inside the job. This slows a job that runs many "
                           "short kernels. It needs an NVIDIA GPU. `=full` changes nothing",
                   .set = [&inside](const std::string& value) -> Result<void> {
                       inside.trace = true;
                       return value.empty() || value == "full" ? Result<void>()
                                                               : fail(formatted("'{}' is not a tracing mode.", value),
                                                                      "Give --trace or --trace=full.");
                   }});
    all.push_back(flag("--nvtx", "Record the job's NVTX ranges as steps. --trace includes this", inside.nvtx));
    all.push_back(flag("--blocking-sync",
                       "Make threads sleep while they wait for the GPU, instead of keeping a CPU core busy",
                       inside.blocking_sync));
    return all;
}

} // namespace

Command run_command() {
    const auto options = std::make_shared<RunArguments>();
    return {.name = "run",
            .options = options_of(*options),
            .run = [options] { return run_run(*options); },
            .rest = &options->command,
            .check = [options]() -> Result<void> {
                return options->command.empty()
                           ? fail("There is no command to run.", "Give one, as in `gpuscope run -- python train.py`.")
                           : Result<void>();
            }};
}

} // namespace gpuscope::cli
