#include "record/marks/script.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "host/proc_stat.hpp"
#include "model/command_line.hpp"

namespace gpuscope::marks {
namespace {

bool is_shell(const HostRoot& root, int pid) {
    constexpr auto shells = std::to_array<std::string_view>({"sh", "bash", "dash", "zsh", "ksh", "ash", "busybox"});
    return std::ranges::count(shells, base_name(read_link(root.process(pid, "exe")))) > 0;
}

/// A script starts its background jobs with SIGINT ignored.
bool ignores_interrupts(const HostRoot& root, int pid) {
    const std::string status = read_file(root.process(pid, "status")).value_or("");
    const std::string_view mask = value_of(status, "SigIgn:").value_or("");
    return !mask.empty() && contains("2367abef", mask.substr(mask.size() - 1));
}

/// Whether a shell's command ends with its only mark, so that the step can only be meant for the shell's caller.
bool ends_with_its_mark(std::string_view command) {
    command = trim(command);
    for (const std::string_view filler : {";", "true", ":", "||", ";"}) {
        command = trim(command.substr(0, command.size() - (command.ends_with(filler) ? filler.size() : 0)));
    }
    const std::size_t mark = command.find(" mark ");
    command.remove_prefix(mark == std::string_view::npos ? 0 : mark);
    return !contains(command, "&&") && command.find_first_of(";\n") == std::string_view::npos;
}

/// Whether it only stands between us and the script.
bool is_go_between(const HostRoot& root, int pid, const ProcStat& stat) {
    if (!is_shell(root, pid)) {
        return stat.name == "timeout" || stat.name == "time" || stat.name == "xargs";
    }
    if (stat.forked_only) { // A subshell in the background runs beside the script, as ranks do.
        return !ignores_interrupts(root, pid) || ignores_interrupts(root, stat.parent_pid);
    }
    const std::string command = read_file(root.process(pid, "cmdline")).value_or("");
    const std::vector<std::string_view> words = split_arguments(command);
    const auto parent = read_proc_stat(root, stat.parent_pid);
    const bool is_job = parent && parent->name == "gpuscope";
    return !is_job && words.size() > 2 && words[1] == "-c" && ends_with_its_mark(words.back());
}

} // namespace

int calling_script(const HostRoot& root, int pid) {
    auto stat = read_proc_stat(root, pid);
    // A shell becomes its last command. Then we are the script, and know it by the children that we have had.
    if (!stat || stat->has_reaped) {
        return pid;
    }
    constexpr int most_go_betweens = 64; // PIDs that are reused while we climb could lead in a circle.
    for (int climbed = 0; stat && stat->parent_pid > 0 && climbed < most_go_betweens; ++climbed) {
        pid = stat->parent_pid;
        stat = read_proc_stat(root, pid);
        if (stat && !is_go_between(root, pid, *stat)) {
            break;
        }
    }
    return pid;
}

} // namespace gpuscope::marks
