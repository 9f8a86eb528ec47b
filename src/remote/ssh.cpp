#include "remote/ssh.hpp"

#include <array>
#include <cerrno>
#include <cmath>
#include <csignal>

#include <spawn.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "platform/helper.hpp"

namespace gpuscope::remote {
namespace {

constexpr std::size_t kept_error_bytes = 2048;
constexpr std::size_t longest_message = 200;

/// The user's configuration decides the rest, and above all how host keys are checked.
std::vector<std::string> ssh_arguments(const std::string& host, const std::string& command, Duration timeout) {
    std::vector<std::string> words{"ssh", "-T", "-x", "-a"}; // no terminal, and neither X11 nor the agent is forwarded
    for (const char* option :
         {"BatchMode=yes", "ClearAllForwardings=yes", "RemoteCommand=none", "PermitLocalCommand=no",
          "ControlMaster=no"}) { // It uses a shared connection that is open, but leaves none behind.
        words.insert(words.end(), {"-o", option});
    }
    words.insert(words.end(),
                 {"-o", formatted("ConnectTimeout={}", std::ceil(to_seconds(timeout))), "--", host, command});
    return words;
}

/// BatchMode does not reach the ssh for a jump host, which could open a window to ask for a password.
std::vector<std::string> ssh_environment() {
    std::vector<std::string> variables{"SSH_ASKPASS=false", "SSH_ASKPASS_REQUIRE=never"};
    for (char** each = environ; *each != nullptr; ++each) {
        if (!std::string_view(*each).starts_with("SSH_ASKPASS")) {
            variables.emplace_back(*each);
        }
    }
    return variables;
}

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
    auto pointers = transformed(words, [](const std::string& word) { return const_cast<char*>(word.c_str()); });
    pointers.push_back(nullptr);
    return pointers;
}

/// Gives the other end. Unlike a pipe, a socket can be written to without the risk of a SIGPIPE.
Descriptor open_socket_pair(Descriptor& ours) {
    std::array ends{-1, -1};
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
    ours = Descriptor(ends[0]);
    return Descriptor(ends[1]);
}

/// None at the end of the data.
std::optional<std::string_view> receive_from(const Descriptor& socket) {
    thread_local std::vector<char> buffer(std::size_t{256} << 10U);
    const ssize_t size = recv(socket.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (size > 0 || (size < 0 && errno == EAGAIN)) {
        return std::string_view(buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
    }
    return std::nullopt;
}

struct KnownError {
    std::string_view words; ///< of ssh's message
    std::string_view cause;
    std::string_view remedy; ///< HOST stands for its name
    Refusal::Retry retry = Refusal::Retry::soon;
};

constexpr std::string_view check_network = "Check that it is switched on and can be reached: try `ssh HOST`.";
constexpr std::string_view ask_for_access = "Try `ssh HOST`, and ask its administrator.";
constexpr std::string_view use_a_key =
    "gpuscope cannot ask for a password. Install your key with `ssh-copy-id HOST`, or unlock it with `ssh-add`.";

/// The first that matches counts. A jump host's error is followed by one of the last kind.
constexpr auto known_errors = std::to_array<KnownError>({
    {"HOST IDENTIFICATION HAS CHANGED", "Its host key has changed.",
     "Someone may be posing as this host. Ask its administrator, and run `ssh HOST` for the details."},
    {"Host key verification failed", "Its host key is not known.",
     "Run `ssh HOST` once, and check the key that it shows."},
    {"Permission denied (", "It refused the login.", use_a_key, Refusal::Retry::rarely},
    {"Too many authentication failures", "It refused the login.", use_a_key, Refusal::Retry::rarely},
    {"Access denied", "It does not let you in.", ask_for_access, Refusal::Retry::rarely}, // as from Slurm's PAM module
    {"has expired", "It does not let you in.", ask_for_access, Refusal::Retry::rarely},
    {"Could not resolve hostname", "Its name is not known.", "Check the spelling, and ~/.ssh/config."},
    {"Connection refused", "It refused the connection.", "Check that its SSH server is running: try `ssh HOST`."},
    {"timed out", "It does not answer.", check_network},
    {"No route to host", "It cannot be reached.", check_network},
    {"Network is unreachable", "It cannot be reached.", check_network},
    {"exchange_identification", "It closed the connection before the login.", "Try `ssh HOST`.",
     Refusal::Retry::at_once},
});

} // namespace

Ssh::~Ssh() {
    if (pid_ > 0) {
        kill(-pid_, SIGKILL);
        collect_later(pid_);
    }
}

Result<void> Ssh::start(const std::string& host, const std::string& command, Duration timeout) {
    const Descriptor data = open_socket_pair(data_);
    const Descriptor errors = open_socket_pair(error_output_);
    int error = data.valid() && errors.valid() ? 0 : errno;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, data.get(), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, data.get(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, errors.get(), STDERR_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes); // with no signal blocked
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);
    if (error == 0) {
        error =
            posix_spawnp(&pid_, "ssh", &actions, &attributes, pointers_to(ssh_arguments(host, command, timeout)).data(),
                         pointers_to(ssh_environment()).data());
    }
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (error == ENOENT) {
        return fail("There is no `ssh` on this machine's PATH.", "Install OpenSSH's client.");
    }
    return error == 0 ? Result<void>()
                      : fail(formatted("gpuscope could not start `ssh`: {}.", error_text(error)),
                             "Check the limits on processes and open files (`ulimit -a`).");
}

void Ssh::watch(PollSet& poll) const {
    poll.watch(data_.get());
    if (error_output_.valid()) {
        poll.watch(error_output_.get());
    }
}

std::string_view Ssh::read(const PollSet& poll, bool in_any_case) {
    const auto read_errors = [this] {
        const auto text = receive_from(error_output_);
        errors_.append(text.value_or(""));
        errors_.erase(0, errors_.size() - std::min(errors_.size(), kept_error_bytes));
        if (!text) {
            error_output_ = {};
        }
    };
    if (error_output_.valid() && poll.ready(error_output_.get())) {
        read_errors();
    }
    const auto output = in_any_case || poll.ready(data_.get()) ? receive_from(data_) : "";
    if (!output) {
        has_ended_ = true;
        read_errors();
    }
    return output.value_or("");
}

void Ssh::send_empty_line() const {
    send(data_.get(), "\n", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

std::string last_message(std::string_view errors) {
    errors = trim(errors);
    const std::string_view line = errors.substr(errors.rfind('\n') + 1, longest_message);
    return line.empty() ? "" : formatted(" The last message was: \"{}\"", trim(line));
}

Refusal explain_refusal(std::string_view error_output, std::string_view banner, std::string_view host) {
    const std::string_view errors = trim(error_output).empty() ? banner : error_output;
    for (const KnownError& known : known_errors) {
        if (const std::size_t at = errors.rfind(known.words); at != std::string_view::npos) {
            std::string remedy(known.remedy);
            if (const std::size_t name = remedy.find("HOST"); name != std::string::npos) {
                remedy.replace(name, std::string_view("HOST").size(), host);
            }
            // ssh's own words tell whether it was a jump host that failed.
            const bool is_alarm = &known == known_errors.data();
            const std::string said = is_alarm ? "" : last_message(errors.substr(0, errors.find('\n', at)));
            return {{std::string(known.cause), remedy + said}, known.retry};
        }
    }
    return {{"The connection ended before any readings came." + last_message(errors),
             formatted("Check that `ssh {} true` works without a question.", host)}};
}

} // namespace gpuscope::remote
