#include "process_tree.hpp"

#include <ctime>
#include <map>

#include "base/text.hpp"
#include "host/proc_stat.hpp"
#include "platform/file.hpp"
#include "platform/host_root.hpp"

namespace gpuscope::bench {

std::vector<int> process_tree(int root) {
    std::multimap<int, int> children;
    for (const std::string& name : list_directory("/proc").value_or(std::vector<std::string>())) {
        const int pid = parse_number<int>(name).value_or(0);
        if (const auto stat = parse_proc_stat(read_value(HostRoot().process(pid, "stat")))) {
            children.emplace(stat->parent_pid, pid);
        }
    }
    std::vector<int> tree{root};
    for (std::size_t i = 0; i < tree.size(); ++i) {
        for (auto [child, end] = children.equal_range(tree[i]); child != end; ++child) {
            tree.push_back(child->second);
        }
    }
    return tree;
}

double cpu_seconds(int root) {
    double seconds = 0;
    for (const int pid : process_tree(root)) {
        // The process's clock has nanoseconds, where /proc counts in 10 ms.
        clockid_t clock{};
        timespec time{};
        if (clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &time) == 0) {
            seconds += static_cast<double>(time.tv_sec) + (static_cast<double>(time.tv_nsec) * 1e-9);
        }
    }
    return seconds;
}

double memory_mib(int root, std::string_view field) {
    double kib = 0;
    for (const int pid : process_tree(root)) {
        const std::string text = read_value(HostRoot().process(pid, "smaps_rollup"));
        std::string_view line = value_of(text, field).value_or("");
        kib += parse_number<double>(take_word(line)).value_or(0);
    }
    return kib / 1024;
}

} // namespace gpuscope::bench
