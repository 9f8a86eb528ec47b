#include "stacks/waiting/dead_children.hpp"

#include "base/text.hpp"
#include "host/proc_stat.hpp"

namespace gpuscope::stacks {
namespace {

bool is_pool_worker(const HostRoot& root, int pid, const ProcStat& stat) {
    return stat.forked_only || contains(read_value(root.process(pid, "cmdline")), "--multiprocessing-fork");
}

bool waits_for_task(const HostRoot& root, int pid, const ProcStat& stat) {
    const std::string function = read_value(root.process(pid, "wchan"));
    return stat.state == 'S' && (contains(function, "futex") || contains(function, "pipe"));
}

} // namespace

std::vector<int> children_of_thread(const HostRoot& root, int pid, int tid) {
    const std::string text = read_value(root.process(pid, formatted("task/{}/children", tid)));
    std::vector<int> pids;
    for (std::string_view words = text; const auto child = parse_number<int>(take_word(words));) {
        pids.push_back(*child);
    }
    return pids;
}

std::optional<KnownChild> dead_child(const HostRoot& root, const SampledThread& thread, const ChildClues& clues) {
    if (!clues.is_shared && !clues.in_multiprocessing) {
        return std::nullopt;
    }
    std::optional<KnownChild> replaced;
    bool are_all_idle = true;
    for (const int tid : numbers_in(root.process(thread.pid, "task"))) {
        for (const int child : children_of_thread(root, thread.pid, tid)) {
            const std::string text = read_value(root.process(child, "stat"));
            const ProcStat stat = parse_proc_stat(text).value_or(ProcStat());
            const bool has_failed = !text.ends_with(" 0"); // The last field is the exit status.
            // A worker that is done while others work on has not caused the wait. Nor has some other program.
            if (stat.state == 'Z' && stat.threads <= 1 &&
                (clues.is_deserted || (has_failed && (stat.forked_only || clues.in_multiprocessing)))) {
                return KnownChild{child, stat.name};
            }
            // A pool's first workers are started by the thread that made it, and later ones by a helper.
            if (clues.in_pool && tid != thread.pid && thread.tid == thread.pid && is_pool_worker(root, child, stat)) {
                replaced = {0, stat.name};
            }
            are_all_idle = are_all_idle && clues.in_pool && waits_for_task(root, child, stat);
        }
    }
    // A pool may also renew its workers on purpose. But then one of them has the task that is waited for.
    if (replaced && are_all_idle) {
        return clues.reaped ? clues.reaped : replaced;
    }
    return clues.is_deserted && clues.in_multiprocessing ? clues.reaped : std::nullopt;
}

} // namespace gpuscope::stacks
