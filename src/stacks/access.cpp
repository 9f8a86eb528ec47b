#include "stacks/access.hpp"

#include <array>
#include <cerrno>
#include <map>

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.hpp"
#include "host/proc_stat.hpp"
#include "platform/background.hpp"
#include "platform/wire.hpp"

namespace gpuscope::stacks {
namespace {

/// The answer is a line of text, or for memory the errno with the descriptor.
struct AccessRequest {
    int pid = 0;
    int tid = 0; ///< 0 asks for its memory

    [[nodiscard]] std::string file() const { return tid == 0 ? "mem" : formatted("task/{}/syscall", tid); }
    auto operator<=>(const AccessRequest&) const = default;
};

constexpr std::size_t most_open_calls = 64;

std::string line_of(const Descriptor& file) {
    std::array<char, 256> text{};
    return {text.data(),
            static_cast<std::size_t>(std::max<ssize_t>(pread(file.get(), text.data(), text.size(), 0), 0))};
}

bool is_descendant(const HostRoot& root, int pid) {
    constexpr int most_generations = 256;
    for (int generation = 0; generation < most_generations && pid > 0; ++generation) {
        pid = read_proc_stat(root, pid).value_or(ProcStat()).parent_pid;
        if (pid == getpid()) {
            return true;
        }
    }
    return false;
}

tl::expected<Descriptor, int> open_of_descendant(const HostRoot& root, AccessRequest request) {
    // The folder is opened first. If the PID goes to another process meanwhile, the folder is empty.
    const Descriptor folder(open(root.process(request.pid, "").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!folder.valid() || !is_descendant(root, request.pid)) {
        return tl::unexpected(ESRCH);
    }
    Descriptor file(openat(folder.get(), request.file().c_str(), O_RDONLY | O_CLOEXEC));
    return file.valid() ? tl::expected<Descriptor, int>(std::move(file)) : tl::unexpected(errno);
}

void answer_requests(const HostRoot& root, const Channel& channel) {
    std::map<AccessRequest, Descriptor> calls;
    while (const auto request = decode<AccessRequest>(channel.receive().value_or(""))) {
        if (request->tid == 0) {
            const auto memory = open_of_descendant(root, *request);
            std::ignore = channel.send(encode(memory ? 0 : memory.error()), memory ? memory->get() : -1);
            continue;
        }
        if (calls.size() >= most_open_calls && !calls.contains(*request)) {
            calls.clear();
        }
        Descriptor& file = calls[*request];
        std::string line = line_of(file);
        if (line.empty()) {
            file = open_of_descendant(root, *request).value_or(Descriptor());
            line = line_of(file);
        }
        std::ignore = channel.send(line + "\n");
    }
}

} // namespace

tl::expected<Descriptor, int> Access::open_memory(int pid) const {
    Descriptor file;
    int error = ESRCH;
    const std::scoped_lock lock(*asking_);
    if (pid == lent_.first && lent_.second >= 0) {
        file = Descriptor(fcntl(lent_.second, F_DUPFD_CLOEXEC, 0));
    } else if (ancestor_->fd() < 0) {
        file = Descriptor(open(root_.process(pid, "mem").c_str(), O_RDONLY | O_CLOEXEC));
        error = errno;
    } else if (ancestor_->send(encode(AccessRequest{pid}))) {
        error = decode<int>(ancestor_->receive(&file).value_or("")).value_or(error);
    }
    return file.valid() ? tl::expected<Descriptor, int>(std::move(file)) : tl::unexpected(error);
}

std::string Access::system_call(int pid, int tid) const {
    const AccessRequest request{pid, tid};
    if (ancestor_->fd() < 0) {
        return read_value(root_.process(pid, request.file()));
    }
    const std::scoped_lock lock(*asking_);
    return std::string(ancestor_->send(encode(request)) ? trim(ancestor_->receive().value_or("")) : "");
}

Failure Access::refusal(int pid, bool is_worker) const {
    const std::string scope = read_value(root_ / "/proc/sys/kernel/yama/ptrace_scope");
    const auto because = [&](std::string_view cause, std::string remedy) {
        return Failure{formatted("{} are not recorded, because {}.",
                                 is_worker ? "The call stacks of some Python child processes" : "Python's call stacks",
                                 cause),
                       std::move(remedy)};
    };
    struct stat status{};
    if (scope == "3") {
        return because("this machine lets no process read another's memory (kernel.yama.ptrace_scope is 3)",
                       "An administrator can lower that setting, which takes a reboot.");
    }
    if (scope == "2") {
        return because("this machine lets only root read another process's memory (kernel.yama.ptrace_scope is 2)",
                       "Run gpuscope as root, or lower that setting: `sudo sysctl kernel.yama.ptrace_scope=1`.");
    }
    if (stat(root_.process(pid, "mem").c_str(), &status) == 0 && status.st_uid != geteuid()) {
        return because("the process belongs to another user, or has forbidden others to read its memory",
                       "Run gpuscope as that user or as root. In Docker, root also needs `--cap-add SYS_PTRACE`.");
    }
    if (scope == "1" && ancestor_->fd() < 0) {
        return because(
            "this machine lets you read the memory only of processes that gpuscope has started "
            "(kernel.yama.ptrace_scope is 1)",
            "Start the job with `gpuscope run`, or run gpuscope with sudo, or allow it until the next reboot "
            "with `sudo sysctl kernel.yama.ptrace_scope=0`.");
    }
    return because("a security policy keeps gpuscope from reading the process's memory",
                   "Allow ptrace in SELinux, AppArmor or the sandbox. In Docker, add `--cap-add SYS_PTRACE`.");
}

Descriptor serve_access(const HostRoot& root) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        return {};
    }
    Descriptor theirs(ends[1]);
    const bool serves = try_detached([root, ours = std::make_shared<Channel>(Descriptor(ends[0]))] {
        try {
            answer_requests(root, *ours);
        } catch (const std::bad_alloc&) { // NOLINT(bugprone-empty-catch): the exit status must still be passed on.
        }
    });
    return serves ? std::move(theirs) : Descriptor();
}

} // namespace gpuscope::stacks
