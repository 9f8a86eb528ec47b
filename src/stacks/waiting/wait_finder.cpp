#include "stacks/waiting/wait_finder.hpp"

#include <climits>
#include <filesystem>

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "host/proc_stat.hpp"
#include "platform/clock.hpp"
#include "stacks/waiting/file_locks.hpp"
#include "stacks/waiting/mounts.hpp"
#include "stacks/waiting/sockets.hpp"

namespace gpuscope::stacks {
namespace {

using Kind = Wait::Kind;

/// Where the system call is hidden, as under Yama, a part of the name of the kernel's function still tells the kind.
constexpr auto kernel_functions = std::to_array<std::pair<std::string_view, Kind>>({
    {"nanosleep", Kind::timer},
    {"futex", Kind::lock},
    {"pipe_", Kind::pipe},
    {"do_wait", Kind::child},
    {"accept", Kind::listener},
    {"unix_stream", Kind::socket},
});

/// Of several descriptors, the first of these kinds says most. An event loop has a pipe of its own beside its sockets.
constexpr std::array telling_kinds{Kind::listener, Kind::socket, Kind::child, Kind::pipe, Kind::file};

class WaitFinder {
public:
    WaitFinder(const Access& access, OpenFileIndex& index, const Sleeper& sleeper)
        : root_(access.root()), index_(index), sleeper_(sleeper), pid_(sleeper.thread.pid),
          call_(access.system_call(pid_, sleeper.thread.tid)), function_(read_value(task_file("wchan"))),
          memory_(access, pid_), caller_{root_, pid_, std::bind_front(&Memory::read, &memory_), {}} {}

    Wait find() {
        Wait wait = sleeper_.state == 'T' || sleeper_.state == 't' ? stopped() : by_call();
        if (const auto child = dead_child(root_, sleeper_.thread, clues_of(wait))) {
            wait.other_pid = child->pid;
            wait.other_name = child->name;
            wait.other_has_ended = true;
        } else if (wait.other_pid != 0) {
            wait.other_name = read_proc_stat(root_, wait.other_pid).value_or(ProcStat()).name;
        }
        return wait;
    }

private:
    [[nodiscard]] std::string task_file(std::string_view name) const {
        return root_.process(pid_, formatted("task/{}/{}", sleeper_.thread.tid, name));
    }

    /// Whether its innermost frames are in a file whose path has this part.
    [[nodiscard]] bool is_in(std::string_view part) const {
        constexpr std::size_t innermost = 4; // A pool waits through two functions of `threading`.
        const std::span places(sleeper_.stack.places);
        return std::ranges::any_of(places.last(std::min(innermost, places.size())),
                                   [&](const auto& place) { return contains(place->file, part); }) &&
               !Frame{.file = places.back()->file, .line = 1}.is_own();
    }

    [[nodiscard]] ChildClues clues_of(const Wait& wait) const {
        const bool is_pipe = wait.kind == Kind::pipe && call_.number >= 0 && call_.kind != CallKind::epoll;
        const bool may_be = is_pipe || wait.kind == Kind::lock;
        return {.is_shared = is_pipe || (may_be && call_.is_on_shared_lock()),
                .is_deserted = is_pipe && wait.other_pid == 0 && wait.object.empty(),
                .in_multiprocessing = may_be && (is_in("/multiprocessing/") || is_in("/multiprocess/")),
                .in_pool = is_in("/pool.py"),
                .reaped = sleeper_.reaped};
    }

    [[nodiscard]] Wait stopped() const {
        const std::string status = read_value(task_file("status"));
        return {.kind = Kind::signal,
                .other_pid = parse_number<int>(value_of(status, "TracerPid:").value_or("")).value_or(0)};
    }

    Wait by_call() {
        const std::vector<OpenFile> files =
            transformed(call_.descriptors(caller_), [&](int fd) { return OpenFile::of(root_, pid_, fd); });
        switch (call_.kind) {
        case CallKind::futex:
            return {.kind = Kind::lock};
        case CallKind::sleep:
            return polled_lock().value_or(is_in("/subprocess.py") ? on_child(0)
                                                                  : Wait{.kind = Kind::timer, .timer = timer_length()});
        case CallKind::child:
            return on_child(call_.number == SYS_wait4                                   ? call_.arguments[0]
                            : call_.number == SYS_waitid && call_.arguments[0] == P_PID ? call_.arguments[1]
                                                                                        : 0);
        case CallKind::file_lock:
            return on_lock(files.front(), FileLocks(root_, index_).holder(files.front(), false));
        case CallKind::file:
            return on_descriptor(files.empty() ? OpenFile{pid_, -1, path_in_call()} : files.front());
        case CallKind::descriptor:
        case CallKind::poll:
        case CallKind::select:
        case CallKind::epoll:
            return on_any(files);
        case CallKind::memory:
            return {};
        case CallKind::other:
            break;
        }
        return without_call();
    }

    Wait without_call() {
        if (contains(function_, "lock") || !contains(function_, "_")) { // It is "0" if the kernel does not say.
            const FileLocks locks(root_, index_);
            for (const OpenFile& file : open_files_of(root_, pid_)) {
                if (file.is_file() && locks.is_awaited(file)) {
                    return on_lock(file, locks.holder(file, false));
                }
            }
        }
        const auto* const known =
            std::ranges::find_if(kernel_functions, [&](const auto& row) { return contains(function_, row.first); });
        if (known == kernel_functions.end()) {
            return {};
        }
        return known->second == Kind::child ? on_child(0) : Wait{.kind = known->second};
    }

    [[nodiscard]] Wait on_lock(const OpenFile& file, int holder) const {
        return {.kind = Kind::file_lock,
                .object = file.target,
                .mount = mount_of(root_, pid_, file.target),
                .other_pid = holder};
    }

    /// The package filelock closes its file before each sleep, so only its variable names that.
    std::optional<std::string> path_in_filelock() {
        const python::Stack& stack = sleeper_.stack;
        if (stack.frames.empty() || !contains(stack.frames.back().place->file, "filelock/_api.py")) {
            return std::nullopt;
        }
        const std::string maps = read_maps(root_, pid_);
        memory_.use_map(maps);
        const auto interpreter = python::Interpreter::find_in_maps(maps, caller_.read);
        return interpreter && *interpreter ? (*interpreter)->path_in(stack.frames.back(), "lock_filename")
                                           : std::nullopt;
    }

    /// A thread that tries a lock between short sleeps is never seen in the call. But it mostly has the file open.
    std::optional<Wait> polled_lock() {
        const auto path = path_in_filelock();
        if (!path && !sleeper_.polls) {
            return std::nullopt;
        }
        const FileLocks locks(root_, index_);
        if (path) {
            const OpenFile file{pid_, -1, whole_path(AT_FDCWD, *path)};
            return on_lock(file, locks.holder(file, true));
        }
        for (const OpenFile& file : open_files_of(root_, pid_)) {
            // A lock that the process has, or that another of its threads stands in line for, is not this one's.
            if (file.is_file() && file.fd > STDERR_FILENO && !value_of(file.info(root_), "lock:") &&
                !locks.is_awaited(file)) {
                if (const int holder = locks.holder(file, true); holder != 0 && holder != pid_) {
                    return on_lock(file, holder);
                }
            }
        }
        return std::nullopt;
    }

    /// The PID in the call is one of the process's own namespace, and may stand for any child.
    [[nodiscard]] Wait on_child(std::uint64_t asked_for) const {
        const std::vector<int> children = children_of_thread(root_, pid_, sleeper_.thread.tid);
        const int pid = static_cast<int>(asked_for);
        const bool is_child = pid > 0 && read_proc_stat(root_, pid).value_or(ProcStat()).parent_pid == pid_;
        return {.kind = Kind::child, .other_pid = is_child ? pid : children.size() == 1 ? children.front() : 0};
    }

    Duration timer_length() {
        const auto& arguments = call_.arguments;
        const std::uint64_t address = call_.number == SYS_nanosleep                                      ? arguments[0]
                                      : call_.number == SYS_clock_nanosleep || call_.number == SYS_ppoll ? arguments[2]
                                      : call_.number == SYS_pselect6                                     ? arguments[4]
                                                                                                         : 0;
        const auto length_of = [](const timespec& time) {
            constexpr time_t longest = time_t{1} << 32U;
            return std::chrono::seconds(std::clamp<time_t>(time.tv_sec, 0, longest)) + Duration(time.tv_nsec / 1000);
        };
        timespec set{};
        memory_.read(address, std::as_writable_bytes(std::span(&set, 1)));
        if (call_.number != SYS_clock_nanosleep || (arguments[1] & TIMER_ABSTIME) == 0) {
            return length_of(set);
        }
        timespec present{}; // Python gives the time at which to wake.
        clock_gettime(static_cast<clockid_t>(arguments[0]), &present);
        const Duration left = length_of(set) - length_of(present);
        return sleeper_.fell_asleep && left > 0s
                   ? std::chrono::round<std::chrono::milliseconds>(left + (now() - *sleeper_.fell_asleep))
                   : Duration();
    }

    /// Empty if it cannot be read.
    std::string path_in_call() {
        const bool has_folder =
            call_.number == SYS_openat || call_.number == SYS_newfstatat || call_.number == SYS_statx;
        std::string path(PATH_MAX, '\0');
        memory_.read(call_.arguments[has_folder ? 1 : 0], std::as_writable_bytes(std::span(path)));
        path.resize(std::min(path.find('\0'), path.size()));
        return whole_path(has_folder ? static_cast<int>(call_.arguments[0]) : AT_FDCWD, path);
    }

    /// By its text alone, so symbolic links are not followed.
    [[nodiscard]] std::string whole_path(int folder, const std::string& path) const {
        if (path.empty() && folder == AT_FDCWD) {
            return "";
        }
        const std::filesystem::path start =
            folder == AT_FDCWD ? read_link(root_.process(pid_, "cwd")) : OpenFile::of(root_, pid_, folder).target;
        return (path.empty() ? start : start / path).lexically_normal();
    }

    /// The first other process that has `target` open, unless only in the direction of `own`.
    int other_end(const std::string& target, const OpenFile* own = nullptr) {
        const auto direction = [&](const OpenFile& file) {
            constexpr int octal = 8;
            const std::string info = file.info(root_);
            return parse_number<unsigned>(value_of(info, "flags:").value_or(""), octal).value_or(O_RDWR) & O_ACCMODE;
        };
        for (const OpenFile& other : target.empty() ? std::vector<OpenFile>() : index_.find(target)) {
            if (other.pid != pid_ && (own == nullptr || direction(other) != direction(*own))) {
                return other.pid;
            }
        }
        return 0;
    }

    Wait on_descriptor(const OpenFile& file) {
        if (const auto ends = ends_of_socket(root_, file)) {
            return {.kind = ends->listens                             ? Kind::listener
                            : ends->is_local && ends->address.empty() ? Kind::pipe
                                                                      : Kind::socket,
                    .object = ends->address,
                    .other_pid = other_end(ends->peer)};
        }
        if (contains(file.target, "pidfd") && !file.is_file()) {
            const std::string info = file.info(root_);
            return on_child(parse_number<std::uint64_t>(value_of(info, "Pid:").value_or("")).value_or(0));
        }
        // An ordinary file is always ready, so one that is polled is a FIFO.
        const bool is_fifo = contains(function_, "pipe_") || contains(function_, "fifo") ||
                             contains(function_, "partner") ||
                             (call_.kind != CallKind::descriptor && call_.kind != CallKind::file);
        if (file.target.starts_with("pipe:") || (file.is_file() && is_fifo)) {
            return {.kind = Kind::pipe,
                    .object = file.is_file() ? file.target : "",
                    .other_pid = other_end(file.target, &file)};
        }
        return file.is_file()
                   ? Wait{.kind = Kind::file, .object = file.target, .mount = mount_of(root_, pid_, file.target)}
                   : Wait();
    }

    Wait on_any(const std::vector<OpenFile>& files) {
        const auto waits = transformed(files, [&](const OpenFile& file) { return on_descriptor(file); });
        const auto best = std::ranges::min_element(waits, {}, [](const Wait& wait) {
            return std::pair(std::ranges::find(telling_kinds, wait.kind), wait.other_pid == 0);
        });
        const bool is_own_pipe = best != waits.end() && best->kind == Kind::pipe && best->other_pid == 0 &&
                                 best->object.empty() && call_.kind == CallKind::epoll;
        return best == waits.end() || is_own_pipe ? Wait() : *best;
    }

    const HostRoot& root_;
    OpenFileIndex& index_;
    const Sleeper& sleeper_;
    int pid_;
    SystemCall call_;
    std::string function_; ///< of the kernel, in which it sleeps
    Memory memory_;
    Caller caller_;
};

} // namespace

Wait find_wait(const Access& access, OpenFileIndex& index, const Sleeper& sleeper) {
    return WaitFinder(access, index, sleeper).find();
}

} // namespace gpuscope::stacks
