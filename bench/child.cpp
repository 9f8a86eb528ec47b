#include "child.hpp"

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <system_error>
#include <thread>

#include <fcntl.h>
#include <pty.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.hpp"
#include "platform/clock.hpp"
#include "platform/poll_set.hpp"

namespace gpuscope::bench {
namespace {

/// Our end, and the child's.
std::pair<Descriptor, Descriptor> open_stream(const Launch& launch) {
    std::array<int, 2> ends{};
    const winsize size{.ws_row = static_cast<unsigned short>(launch.rows),
                       .ws_col = static_cast<unsigned short>(launch.columns)};
    if ((launch.terminal ? openpty(ends.data(), &ends[1], nullptr, nullptr, &size) : pipe(ends.data())) != 0) {
        throw std::system_error(errno, std::generic_category(), "no terminal or pipe for a child");
    }
    for (const int end : ends) {
        fcntl(end, F_SETFD, FD_CLOEXEC);
    }
    return {Descriptor(ends[0]), Descriptor(ends[1])};
}

[[noreturn]] void become(const Launch& launch, int out, int err) {
    setsid();
    if (launch.terminal && launch.controlling) {
        ioctl(out, TIOCSCTTY, 0);
    }
    const int in = launch.terminal ? out : open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (in < 0) {
        std::_Exit(126);
    }
    dup2(in, STDIN_FILENO);
    dup2(out, STDOUT_FILENO);
    dup2(err, STDERR_FILENO);
    for (const auto& [name, value] : launch.environment) {
        value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
    }
    std::vector<std::string> words = launch.command;
    std::vector<char*> arguments;
    arguments.reserve(words.size() + 1);
    for (std::string& word : words) {
        arguments.push_back(word.data());
    }
    arguments.push_back(nullptr);
    execvp(words.front().c_str(), arguments.data());
    std::_Exit(127);
}

/// Appends what is there, and closes the stream at its end.
void drain(Descriptor& stream, std::string& text) {
    std::array<char, 16384> buffer{};
    const ssize_t size = ::read(stream.get(), buffer.data(), buffer.size());
    if (size > 0) {
        text.append(buffer.data(), static_cast<std::size_t>(size));
    } else {
        stream = Descriptor();
    }
}

} // namespace

Child::Child(const Launch& launch) {
    auto [output, their_output] = open_stream(launch);
    auto [errors, their_errors] = launch.terminal ? std::pair<Descriptor, Descriptor>() : open_stream(launch);
    pid_ = fork();
    if (pid_ < 0) {
        throw std::system_error(errno, std::generic_category(), "fork");
    }
    if (pid_ == 0) {
        become(launch, their_output.get(), (launch.terminal ? their_output : their_errors).get());
    }
    output_ = std::move(output);
    errors_ = std::move(errors);
}

Child::~Child() {
    if (pid_ > 0) {
        kill(-pid_, SIGKILL);
        kill(pid_, SIGKILL);
        waitpid(pid_, nullptr, 0);
    }
}

void Child::type(std::string_view keys) const {
    write_all(fd(), keys);
}

std::string Child::read(Duration patience) const {
    PollSet poll;
    poll.watch(fd());
    poll.wake_by(now() + patience);
    poll.wait();
    std::string text;
    if (poll.ready(fd())) {
        Descriptor copy(dup(fd()));
        drain(copy, text);
    }
    return text;
}

std::optional<std::string> Child::read_until(std::string_view text, Duration patience) const {
    const Instant deadline = now() + patience;
    std::string seen;
    while (!contains(seen, text)) {
        if (now() > deadline) {
            return std::nullopt;
        }
        seen += read(deadline - now());
    }
    return seen;
}

std::optional<Child::Ending> Child::finish(Duration patience) {
    const Instant deadline = now() + patience;
    Ending ending;
    while ((output_.valid() || errors_.valid()) && now() < deadline) {
        PollSet poll;
        poll.watch(output_.get());
        poll.watch(errors_.get());
        poll.wake_by(deadline);
        poll.wait();
        if (poll.ready(output_.get())) {
            drain(output_, ending.out);
        }
        if (poll.ready(errors_.get())) {
            drain(errors_, ending.err);
        }
    }
    for (int status = 0; now() < deadline; std::this_thread::sleep_for(20us)) {
        if (waitpid(pid_, &status, WNOHANG) == pid_) {
            pid_ = 0;
            ending.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
            return ending;
        }
    }
    return std::nullopt;
}

} // namespace gpuscope::bench
