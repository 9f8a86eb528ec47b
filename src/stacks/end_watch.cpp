#include "stacks/end_watch.hpp"

#include <array>
#include <csignal>

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.hpp"
#include "platform/clock.hpp"
#include "stacks/error_text.hpp"

namespace gpuscope::stacks {
namespace {

/// A program that has run on for so long after its `except` block has got over the exception.
constexpr Duration recovery_time = 1s;
/// A framework takes seconds to exit after its error, and a file server has a clock of its own.
constexpr Duration oldest_last_words = 30s;
constexpr off_t log_tail_bytes = off_t{32} << 10U;
constexpr std::size_t most_explained = 64;

/// Otherwise its exit handlers run, or it prints its traceback.
bool is_in_program(const python::Stack& stack) {
    return !stack.places.empty() && is_one_of(stack.places.front()->function, "<module> _run_module_as_main");
}

bool is_own_place(const std::shared_ptr<const python::Place>& place) {
    return Frame{.file = place->file}.is_own();
}

std::string first_line_of(const python::Error& error) {
    return error.message.substr(0, error.message.find('\n'));
}

/// Empty unless it is a regular file that was written to lately. Nothing else is opened.
std::string recent_tail(const std::string& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) ||
        anchor_now().unix_time - std::chrono::seconds(status.st_mtime) > oldest_last_words) {
        return {};
    }
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW));
    const off_t size = std::min(status.st_size, log_tail_bytes);
    std::string tail(static_cast<std::size_t>(size), '\0');
    return pread(file.get(), tail.data(), tail.size(), status.st_size - size) == size ? tail : "";
}

} // namespace

EndWatch::EndWatch(HostRoot root, int root_pid, TakeEnd take)
    : root_(std::move(root)), root_pid_(root_pid), take_(std::move(take)), exits_(epoll_create1(EPOLL_CLOEXEC)) {}

void EndWatch::add(const WatchedProcess& process, bool is_on_gpu) {
    const int pid = process.main_thread().pid;
    if (!process.has_python() && !is_on_gpu && pid != root_pid_) { // A script may start thousands of commands.
        return;
    }
    const auto [entry, is_new] = followed_.try_emplace(pid, root_, pid);
    Followed& followed = entry->second;
    if (is_new) {
        epoll_event event{.events = EPOLLIN | EPOLLONESHOT, .data = {.fd = pid}};
        epoll_ctl(exits_.get(), EPOLL_CTL_ADD, followed.exit.fd(), &event);
    }
    const auto main = process.threads.find(pid);
    followed.thread = main != process.threads.end() ? main->second.watched.identity() : process.main_thread();
    followed.thread.name = main != process.threads.end() ? followed.thread.name : process.name();
    followed.thread.rank = process.main_thread().rank;
    if (std::exchange(followed.has_python, process.has_python()) == process.has_python() && !is_new) {
        return;
    }
    followed.origin = followed.has_python ? process.origin() : Origin::of(root_, pid);
    // Root must not copy from a file for another user, who could put a link in its place.
    const std::string stream = read_link(root_.process(pid, "fd/2"));
    const bool may_read = stream.starts_with('/') && followed.origin.root.empty() && followed.origin.user == geteuid();
    followed.log = may_read ? stream : "";
}

void EndWatch::note_error(Followed& followed, std::optional<python::Error> error, bool is_uncaught) {
    // Libraries raise and catch their own exceptions all the time.
    if (!error || (!is_uncaught && (followed.is_fatal || std::ranges::none_of(error->places, is_own_place)))) {
        return;
    }
    const bool is_same = followed.error && followed.error->type == error->type;
    followed.error_seen_at = now();
    followed.failed_at = is_same ? followed.failed_at : followed.error_seen_at;
    // Of what multiprocessing catches in a child, the child dies.
    followed.is_fatal = is_uncaught || error->places.front()->function.ends_with("_bootstrap");
    if (!is_same || !error->places.empty()) { // It may have been freed while it was read again.
        followed.error = std::move(error);
    }
}

void EndWatch::remember(const python::Error& error) {
    explained_.push_front(first_line_of(error));
    explained_.resize(std::min(explained_.size(), most_explained));
}

void EndWatch::set_aside(Followed& followed) {
    if (const auto error = std::exchange(followed.error, std::nullopt)) {
        remember(*error);
    }
    followed.failed_at = never;
}

void EndWatch::seek_error(WatchedProcess& process) {
    const auto followed = followed_.find(process.main_thread().pid);
    if (followed != followed_.end() && process.has_python() &&
        (!followed->second.is_fatal || !followed->second.error || followed->second.error->places.empty())) {
        note_error(followed->second, process.uncaught_error(), true);
        note_error(followed->second, process.handled_error(), false);
    }
}

void EndWatch::listen_to_script(Followed& followed, WatchedProcess& process, const python::Stack& stack) {
    // `python -m` first imports the module's packages, and then runs it through `_run_code`.
    const auto runner =
        std::ranges::find_if(stack.places, [](const auto& place) { return place->function == "_run_code"; });
    const auto script = runner == stack.places.end() ? stack.places.begin() : runner + 1;
    if (script != stack.places.end() && (*script)->function == "<module>") {
        const std::string& file = (*script)->file;
        bell.add_script(followed.origin.root + (file.starts_with('/') ? "" : followed.origin.folder + "/") + file);
        followed.rings = true;
        process.uncaught_error(); // The first search is slow.
    }
}

void EndWatch::see(WatchedProcess& process, const WatchedThread& thread) {
    const auto entry = followed_.find(thread.identity().tid); // Only a main thread's id is a PID.
    if (entry == followed_.end()) {
        return;
    }
    Followed& followed = entry->second;
    followed.is_leaving = !is_in_program(thread.stack());
    if (followed.is_leaving) {
        if (!followed.is_fatal && thread.rest() == 0s) {
            note_error(followed, process.uncaught_error(), true);
        }
    } else if (followed.error && now() - followed.error_seen_at > recovery_time) {
        followed.is_fatal = false;
        note_error(followed, process.handled_error(), false);
        if (now() - followed.error_seen_at > recovery_time) {
            set_aside(followed);
        }
    } else if (!followed.rings) {
        listen_to_script(followed, process, thread.stack());
    }
}

// Ranks mostly share one log, so an error is not taken if it is known to be another's, or to have been handled.
std::optional<python::Error> EndWatch::error_in_log(const Followed& followed, bool has_aborted) const {
    auto error = last_error_in(recent_tail(followed.log), followed.thread.rank, has_aborted);
    const auto is_it = [&](const auto& other) {
        return other.second.error && first_line_of(*other.second.error) == first_line_of(*error);
    };
    const bool is_anothers =
        error && (std::ranges::count(explained_, first_line_of(*error)) > 0 || std::ranges::any_of(followed_, is_it));
    return is_anothers ? std::nullopt : error;
}

void EndWatch::give(Followed& followed, std::optional<int> status) {
    ProcessEnd end{.to = std::min(followed.gone_at, now())};
    if (status) {
        (WIFSIGNALED(*status) ? end.signal : end.exit_code) =
            WIFSIGNALED(*status) ? WTERMSIG(*status) : WEXITSTATUS(*status);
    }
    const bool chose_to_fail = end.exit_code.value_or(0) != 0 || end.signal == SIGABRT;
    // A launcher may end a rank that has printed its error and is still on its way out.
    const bool died_of_it =
        followed.is_fatal ? end.exit_code != 0 : chose_to_fail || (followed.is_leaving && end.signal);
    if (followed.error && !died_of_it) {
        set_aside(followed);
    }
    if (!followed.error && chose_to_fail) {
        followed.error = error_in_log(followed, end.signal.has_value());
    }
    end.from = std::min(followed.failed_at, end.to);
    python::Stack traceback;
    if (followed.error) {
        remember(*followed.error);
        python::Error error = with_workers_frames(std::move(*followed.error));
        end.error_type = std::move(error.type);
        end.error_message = std::move(error.message);
        traceback.places = std::move(error.places);
    }
    take_(followed.thread, traceback, followed.origin, end);
}

void EndWatch::check(int pid) {
    const auto entry = followed_.find(pid);
    if (entry == followed_.end()) {
        return;
    }
    Followed& followed = entry->second;
    const ExitWatch::State state = followed.exit.look();
    if (state == ExitWatch::State::alive) { // It may run another program now.
        followed.has_python = followed.rings = false;
        return;
    }
    followed.failed_at = std::min(followed.failed_at, now());
    if (state == ExitWatch::State::gone || followed.exit.fd() < 0) {
        followed.gone_at = std::min(followed.gone_at, now());
        if (pid != root_pid_) {
            give(followed, followed.exit.status());
            followed_.erase(entry);
        }
    }
}

void EndWatch::watch(PollSet& poll) const {
    poll.watch(exits_.get());
    bell.watch(poll);
}

void EndWatch::advance(const PollSet& poll) {
    std::array<epoll_event, 64> events{};
    const int count = poll.ready(exits_.get()) ? epoll_wait(exits_.get(), events.data(), events.size(), 0) : 0;
    for (const epoll_event& event : std::span(events).first(static_cast<std::size_t>(std::max(count, 0)))) {
        check(event.data.fd);
    }
}

void EndWatch::finish(std::optional<int> root_status) {
    for (auto& [pid, followed] : followed_) {
        const bool is_stuck_in_exit = followed.is_fatal && followed.is_leaving && followed.rings;
        if (followed.exit.look() != ExitWatch::State::alive || is_stuck_in_exit) {
            give(followed, pid == root_pid_ && root_status ? root_status : followed.exit.status());
        }
    }
    followed_.clear();
}

} // namespace gpuscope::stacks
