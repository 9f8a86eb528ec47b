#include "stacks/origin.hpp"

#include <algorithm>

#include <sys/stat.h>

#include "base/text.hpp"
#include "host/proc_stat.hpp"
#include "platform/clock.hpp"

namespace gpuscope::stacks {
namespace {

/// What follows -c among Python's own options.
std::string_view command_of(std::string_view arguments) {
    take_until(arguments, '\0');
    while (arguments.starts_with('-')) {
        const std::string_view option = take_until(arguments, '\0');
        const std::size_t at = option.starts_with("--") ? std::string_view::npos : option.find_first_of("cmWX");
        if (at != std::string_view::npos) {
            const std::string_view value = at + 1 < option.size() ? option.substr(at + 1) : take_until(arguments, '\0');
            if (option[at] == 'c' || option[at] == 'm') {
                return option[at] == 'c' ? value : "";
            }
        }
    }
    return {};
}

/// As Python does with a command from 3.14 on. Before that, it refused one that was indented.
std::string dedented(std::string_view text) {
    const std::string_view blank = text.substr(0, text.find_first_not_of(" \t\n"));
    const std::size_t depth = blank.size() - (blank.rfind('\n') + 1);
    return join(split(text, '\n'), "\n",
                [&](std::string_view line) { return line.substr(std::min(depth, line.size())); });
}

Duration program_start(const HostRoot& host, int pid) {
    auto stat = read_proc_stat(host, pid);
    for (auto parent = stat; parent && parent->forked_only; stat = parent ? parent : stat) {
        parent = read_proc_stat(host, parent->parent_pid);
        if (parent && parent->stack_address != stat->stack_address) { // An orphan's new parent runs another program.
            break;
        }
    }
    const Anchor anchor = anchor_now();
    return stat && stat->start_ticks > 0
               ? anchor.to_unix(
                     Instant(from_seconds(static_cast<double>(stat->start_ticks) * percent_per_tick() / 100)))
               : anchor.unix_time;
}

} // namespace

Origin Origin::of(const HostRoot& host, int pid) {
    Origin origin{.folder = read_link(host.process(pid, "cwd")), .started = program_start(host, pid)};
    const std::string root = host.process(pid, "root");
    const std::string mounts = read_link(host.process(pid, "ns/mnt"));
    if (is_folder(root) && (mounts != read_link("/proc/self/ns/mnt") || !same_file(root, "/"))) {
        origin.root = root;
        origin.root_id = mounts + read_link(root);
    }
    if (struct stat status{}; stat(host.process(pid, "").c_str(), &status) == 0) {
        origin.user = status.st_uid;
    }
    const std::string arguments = read_file(host.process(pid, "cmdline")).value_or("");
    // That is how multiprocessing starts a worker.
    if (const auto command = command_of(arguments); !command.empty() && !command.starts_with("from multiprocessing.")) {
        origin.script = std::make_shared<const SourceText>(dedented(command), Language::python, true);
    }
    return origin;
}

bool Origin::is_in_script(const python::Place& place, bool is_outermost) const {
    if (!script || place.function == "<module>") {
        return script && is_outermost;
    }
    const std::string line = script->line(place.line);
    return !line.empty() && std::ranges::all_of(split(place.function, '.'), [&](std::string_view name) {
        return name.starts_with('<') ? name != "<lambda>" || contains(script->whole(), "lambda")
                                     : contains(script->whole(), formatted("def {}(", name)) ||
                                           contains(script->whole(), formatted("class {}", name));
    });
}

} // namespace gpuscope::stacks
