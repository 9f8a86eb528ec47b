#include "platform/helper.hpp"

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <memory>
#include <thread>
#include <vector>

#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.hpp"
#include "platform/background.hpp"
#include "platform/clock.hpp"
#include "platform/host_root.hpp"
#include "platform/poll_set.hpp"

namespace gpuscope {
namespace {

constexpr int helper_channel_fd = 3;

std::vector<pid_t> killed_helpers;

/// A message's bytes, with room for one descriptor.
struct Envelope {
    Envelope(const char* bytes, std::size_t size, bool with_descriptor)
        : text{const_cast<char*>(bytes), size}, header{.msg_iov = &text,
                                                       .msg_iovlen = 1,
                                                       .msg_control = control.data(),
                                                       .msg_controllen = with_descriptor ? control.size() : 0} {}

    iovec text;
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    msghdr header;
};

/// Returns 0, or the errno.
int spawn_self(pid_t& pid, const char* role, int channel, Helper::Group group) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, channel, helper_channel_fd);
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
    }
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_setsigmask(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSIGMASK | (group == Helper::Group::own ? POSIX_SPAWN_SETSID : 0));
    std::string name = role;
    const std::array<char*, 2> arguments{name.data(), nullptr};
    // /proc/self/exe is this very build, even after an upgrade has replaced the file.
    const int error = posix_spawn(&pid, "/proc/self/exe", &actions, &attributes, arguments.data(), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

} // namespace

bool Channel::send(std::string_view message, int passed) const {
    Envelope envelope(message.data(), message.size(), passed >= 0);
    if (cmsghdr* const part = CMSG_FIRSTHDR(&envelope.header)) {
        *part = {.cmsg_len = CMSG_LEN(sizeof passed), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        std::memcpy(CMSG_DATA(part), &passed, sizeof passed);
    }
    return TEMP_FAILURE_RETRY(sendmsg(fd(), &envelope.header, MSG_NOSIGNAL)) >= 0;
}

std::optional<std::string_view> Channel::receive(Descriptor* passed) const {
    // Left uninitialised, so that only the pages that messages touch become resident.
    thread_local const auto buffer = std::make_unique_for_overwrite<std::array<char, largest_message>>();
    Envelope envelope(buffer->data(), buffer->size(), passed != nullptr);
    ssize_t size = 0;
    do { // That the other end has left something unread is told once, before its last messages.
        size = recvmsg(fd(), &envelope.header, MSG_CMSG_CLOEXEC);
    } while (size < 0 && (errno == EINTR || errno == ECONNRESET));
    if (const cmsghdr* const part = CMSG_FIRSTHDR(&envelope.header);
        passed != nullptr && part != nullptr && part->cmsg_len == CMSG_LEN(sizeof(int))) {
        int number = -1;
        std::memcpy(&number, CMSG_DATA(part), sizeof number);
        *passed = Descriptor(number);
    }
    return size > 0 ? std::optional(std::string_view(buffer->data(), static_cast<std::size_t>(size))) : std::nullopt;
}

bool Channel::ready_within(Duration timeout) const {
    PollSet poll;
    poll.watch(fd());
    poll.wake_by(now() + timeout);
    poll.wait();
    return poll.ready(fd());
}

Result<Helper> Helper::start(const char* role, Group group) {
    const auto failure = [](int error) {
        return fail(formatted("gpuscope could not start its helper process: {}.", error_text(error)),
                    "Check that /proc is mounted, and the limits on processes and open files (`ulimit -a`).");
    };
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        return failure(errno);
    }
    Descriptor ours(ends[0]);
    const Descriptor theirs(ends[1]);
    // Before glibc 2.29, duplicating a descriptor onto its own number leaves it close-on-exec.
    const Descriptor passed(fcntl(theirs.get(), F_DUPFD_CLOEXEC, helper_channel_fd + 1));
    pid_t pid = 0;
    if (const int error = spawn_self(pid, role, passed.get(), group)) {
        return failure(error);
    }
    return Helper(pid, Channel(std::move(ours)));
}

Helper& Helper::operator=(Helper&& other) noexcept {
    std::swap(pid_, other.pid_);
    std::swap(channel_, other.channel_);
    return *this;
}

Helper::~Helper() {
    if (pid_ > 0) {
        kill(pid_, SIGKILL);
        collect_later(pid_);
    }
}

void Helper::dismiss() {
    if (const pid_t pid = std::exchange(pid_, 0); pid > 0) {
        kill(pid, SIGTERM);
        std::ignore = try_detached([pid] { waitpid(pid, nullptr, 0); });
    }
}

void collect_later(pid_t pid) {
    killed_helpers.push_back(pid);
}

std::size_t collect_helpers() {
    std::erase_if(killed_helpers, [](pid_t pid) { return waitpid(pid, nullptr, WNOHANG) != 0; });
    return killed_helpers.size();
}

void finish_helpers() {
    const Instant limit = now() + 40ms;
    while (collect_helpers() > 0 && now() < limit && HostRoot().in_own_pid_namespace()) {
        std::this_thread::sleep_for(100us);
    }
}

Channel become_helper(const char* role) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, role);
    // A stuck helper must not hold open a pipe or lock that our own caller passed down.
    for (const std::string& name : list_directory("/proc/self/fd").value_or(std::vector<std::string>())) {
        if (const int fd = parse_number<int>(name).value_or(0); fd > helper_channel_fd) {
            close(fd);
        }
    }
    fcntl(helper_channel_fd, F_SETFD, FD_CLOEXEC); // NVML may run nvidia-modprobe.
    return Channel(Descriptor(helper_channel_fd));
}

} // namespace gpuscope
