#include "record/supervisor.hpp"

#include <array>
#include <cerrno>
#include <thread>

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/lists.hpp"
#include "platform/clock.hpp"
#include "record/marks/line.hpp"

namespace gpuscope::record {
namespace {

constexpr int killed_status = 128;
/// A batch system signals a job's processes one by one, and `timeout` signals us and then the group.
constexpr Duration straggler_timeout = 20ms;

bool in_foreground() {
    const Descriptor terminal(open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NOCTTY));
    return tcgetpgrp(terminal.get()) == getpgrp();
}

/// Those that a terminal sends, to its whole foreground group.
SignalSet terminal_signals() {
    return SignalSet().set(SIGINT).set(SIGQUIT).set(SIGTSTP).set(SIGWINCH);
}

} // namespace

Supervisor::Supervisor()
    : signals_{SIGCHLD, SIGPIPE, SIGXFSZ, SIGINT,  SIGQUIT, SIGTERM, SIGHUP,  SIGUSR1,
               SIGUSR2, SIGALRM, SIGXCPU, SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGWINCH},
      ignored_children_(std::signal(SIGCHLD, SIG_DFL) == SIG_IGN) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    // A stream that is closed stays so for the job, but none of our own descriptors may take its number.
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        if (fcntl(stream, F_GETFD) < 0) {
            open("/dev/null", O_RDWR | O_CLOEXEC);
        }
    }
}

int Supervisor::start(const std::vector<std::string>& command, const std::string& marks_path,
                      const std::map<std::string, std::string>& variables) {
    auto arguments = transformed(command, [](const std::string& word) { return const_cast<char*>(word.c_str()); });
    arguments.push_back(nullptr);
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) {
        return errno;
    }
    const Descriptor failure_in(ends[0]);
    Descriptor failure_out(ends[1]);
    // Not posix_spawn: like a shell, execvp also runs a script that has no #! line.
    pid_ = fork();
    if (pid_ < 0) {
        return errno;
    }
    if (pid_ == 0) {
        std::signal(SIGCHLD, ignored_children_ ? SIG_IGN : SIG_DFL);
        setenv(marks::variable, marks_path.empty() ? "/dev/null" : marks_path.c_str(), 1);
        for (const auto& [name, value] : variables) {
            setenv(name.c_str(), value.c_str(), 1);
        }
        sigprocmask(SIG_SETMASK, &signals_.mask_before(), nullptr);
        execvp(arguments.front(), arguments.data());
        const int error = errno;
        std::ignore = write(failure_out.get(), &error, sizeof error);
        _exit(1);
    }
    failure_out = Descriptor();
    int error = 0;
    if (TEMP_FAILURE_RETRY(read(failure_in.get(), &error, sizeof error)) > 0) {
        waitpid(pid_, nullptr, 0);
        return error;
    }
    listener_.emplace();
    return 0;
}

SignalSet Supervisor::take_signals() {
    SignalSet taken;
    while (const auto signal = signals_.take()) {
        taken.set(static_cast<std::size_t>(*signal));
        if (*signal == SIGTSTP || *signal == SIGTTIN || *signal == SIGTTOU || *signal == SIGCONT) {
            asked_to_stop_ = *signal != SIGCONT;
        }
    }
    return taken.reset(SIGCHLD).reset(SIGPIPE).reset(SIGXFSZ); // These are about ourselves.
}

void Supervisor::relay(SignalSet signals) {
    while (signals.any()) {
        std::this_thread::sleep_for(straggler_timeout);
        const auto heard = listener_->ask();
        const SignalSet shared = heard ? *heard : in_foreground() ? terminal_signals() : SignalSet();
        // A job that has made a group of its own, as an interactive shell does, gets nothing that is sent to ours.
        const SignalSet missed = getpgid(pid_) == getpgrp() ? signals & ~shared : signals;
        for (std::size_t signal = 1; signal < missed.size(); ++signal) {
            if (missed[signal]) {
                kill(pid_, static_cast<int>(signal));
            }
        }
        const SignalSet later = take_signals();
        signals = later & ~(getpgid(pid_) == getpgrp() ? shared : shared & signals);
    }
}

std::optional<Ending> Supervisor::reap() {
    int status = 0;
    for (int pid = 0; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
        if (pid != pid_) {
            continue;
        }
        if (WIFEXITED(status)) {
            return Ending{now(), WEXITSTATUS(status)};
        }
        if (WIFSIGNALED(status)) {
            return Ending{now(), killed_status + WTERMSIG(status), WTERMSIG(status)};
        }
        job_stopped_by_ = WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
    }
    return std::nullopt;
}

std::optional<Ending> Supervisor::advance(const PollSet& poll) {
    if (!poll.ready(signals_.fd())) {
        return std::nullopt;
    }
    relay(take_signals());
    const auto ending = reap();
    // The shell sees only us. But whoever stops the job alone, as a debugger does, will also continue it alone.
    if (!ending && job_stopped_by_ != 0 && (asked_to_stop_ || (job_stopped_by_ == SIGTSTP && in_foreground()))) {
        asked_to_stop_ = false;
        take_default_action(std::exchange(job_stopped_by_, 0) == SIGSTOP ? SIGSTOP : SIGTSTP);
    }
    return ending;
}

void Supervisor::exit_like_job(const Ending& ending) {
    // Our helpers end with their channels. Where the first process reaps nothing, they would stay as zombies.
    listener_.reset();
    for (const Instant limit = now() + 30ms; now() < limit && waitpid(-1, nullptr, WNOHANG) >= 0;) {
        std::this_thread::sleep_for(200us);
    }
    if (ending.signal) {
        const rlimit no_core{};
        setrlimit(RLIMIT_CORE, &no_core);
        prctl(PR_SET_DUMPABLE, 0); // Our core would replace the job's.
        take_default_action(*ending.signal);
    }
    std::_Exit(ending.exit_code.value_or(1)); // PID 1 cannot be ended by a signal of its own.
}

} // namespace gpuscope::record
