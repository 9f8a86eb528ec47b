#include "host/prompt.hpp"

#include <algorithm>
#include <array>

#include <fcntl.h>
#include <sys/xattr.h>
#include <termios.h>

#include "base/text.hpp"

namespace gpuscope {
namespace {

constexpr std::size_t most_readers = 8;
constexpr std::size_t most_descriptors = 256;

/// Its program's own words come first; a script's arguments may be anything.
std::vector<std::string_view> first_words(const ProcessIdentity& process) {
    constexpr std::size_t count = 8;
    std::vector<std::string_view> words;
    for (std::string_view rest = process.arguments; !rest.empty() && words.size() < count;) {
        words.push_back(base_name(take_until(rest, '\0')));
    }
    return words;
}

bool has_word(const ProcessIdentity& process, std::initializer_list<std::string_view> wanted) {
    const std::vector<std::string_view> words = first_words(process);
    return std::ranges::find_first_of(words, wanted) != words.end();
}

/// These start a kernel too, and feed it by themselves.
bool runs_notebooks(const LivingProcess& living) {
    return has_word(*living.identity, {"papermill", "nbconvert", "jupyter-nbconvert", "jupyter-execute", "quarto"});
}

/// Not /dev/tty or the multiplexer, which would be another terminal when we open them.
bool is_terminal(std::string_view path) {
    return (path.starts_with("/dev/pts/") || path.starts_with("/dev/tty")) && path.back() >= '0' && path.back() <= '9';
}

/// A line editor takes single keys while it shows its prompt, and restores the mode before it runs the line.
/// A pager and `ssh -t` take single keys too, so they also count as a prompt.
bool takes_single_keys(const std::string& terminal) {
    // It is not kept open: that would keep its other end from seeing that the job has gone.
    const Descriptor file(open(terminal.c_str(), O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
    termios modes{};
    return file.valid() && tcgetattr(file.get(), &modes) == 0 && (modes.c_lflag & ICANON) == 0;
}

bool may_wait_for_network(const HostRoot& root, int pid) {
    const std::string folder = root.process(pid, "fd/");
    const auto names = list_directory(folder);
    return !names || names->size() > most_descriptors || std::ranges::any_of(*names, [&](const std::string& name) {
        const std::string target = read_link(folder + name);
        std::array<char, 32> protocol{};
        return contains(target, "inotify") ||
               (target.starts_with("socket:") &&
                getxattr((folder + name).c_str(), "system.sockprotoname", protocol.data(), protocol.size() - 1) > 0 &&
                contains(protocol.data(), "TCP"));
    });
}

bool reads_terminal(const HostRoot& root, int pid) {
    // Most kernels name only a function that TCP and inotify sleep in too. /proc/PID/syscall would settle it, but
    // reading that counts as an attempt to attach, which Yama refuses and logs.
    const std::string place = read_value(root.process(pid, "wchan"));
    return contains(place, "tty_read") || (place == "wait_woken" && is_terminal(read_link(root.process(pid, "fd/0"))) &&
                                           !may_wait_for_network(root, pid));
}

} // namespace

bool is_session(const ProcessIdentity& process) {
    if (process.name == "MATLAB") {
        return !process.arguments.empty() && !has_word(process, {"-batch", "-nodesktop", "-nodisplay", "-nojvm"});
    }
    return process.name == "rsession" ||
           has_word(process, {"ipykernel_launcher", "ipykernel_launcher.py", "IRkernel::main()"}) ||
           contains(process.command, " -m ipykernel ");
}

Reading read_prompt(const HostRoot& root, int pid, std::span<const LivingProcess> job) {
    if (std::ranges::any_of(job, [](const LivingProcess& each) { return is_session(*each.identity); }) &&
        std::ranges::none_of(job, runs_notebooks)) {
        return 100;
    }
    const std::string input = root.process(pid, "fd/0");
    const auto first = std::ranges::find(job, pid, [](const LivingProcess& each) { return each.identity->key.pid; });
    if (first == job.end() || !is_terminal(read_link(input))) {
        return Reason::not_read;
    }
    // In the background, the terminal's mode is the doing of the shell's own prompt.
    std::vector<int> foreground;
    for (const auto& [identity, stat] : job) {
        if (stat->group == first->stat->foreground_group && foreground.size() < most_readers) {
            foreground.push_back(identity->key.pid);
        }
    }
    const bool waits =
        !foreground.empty() && (takes_single_keys(input) ||
                                std::ranges::any_of(foreground, [&](int each) { return reads_terminal(root, each); }));
    return waits ? 100 : 0;
}

} // namespace gpuscope
