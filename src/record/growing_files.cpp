#include "record/growing_files.hpp"

#include <algorithm>
#include <set>

#include <sys/stat.h>
#include <unistd.h>

#include "host/proc_stat.hpp"
#include "record/recorder_process.hpp"
#include "stacks/waiting/open_files.hpp"
#include "store/open.hpp"

namespace gpuscope::record {
namespace {

/// The process, its parent, and so on.
std::vector<int> lineage_of(const HostRoot& root, int pid) {
    constexpr std::size_t most_generations = 64;
    std::vector<int> pids;
    for (; pid > 0 && pids.size() < most_generations; pid = read_proc_stat(root, pid).value_or(ProcStat()).parent_pid) {
        pids.push_back(pid);
    }
    return pids;
}

/// Empty if it has none. In a container the path may lead elsewhere for us.
std::string file_of_recorder(const HostRoot& root, int pid) {
    for (const stacks::OpenFile& file : stacks::open_files_of(root, pid)) {
        if (file.is_file() && !file.target.starts_with("/proc/") && !file.target.starts_with("/sys/")) {
            const std::string within = root.process(pid, "root") + file.target;
            if (store::looks_like_recording(within)) {
                return same_file(within, file.target) ? file.target : within;
            }
        }
    }
    return "";
}

} // namespace

// A recorder is a child of the process that started the job: of `run`, or of a program that records itself.
std::vector<std::string> growing_files(const HostRoot& root, std::span<const int> pids) {
    std::map<int, int> recorders; // by their parents
    for (const int pid : numbers_in(root / "/proc")) {
        struct stat status{};
        if (const auto stat = read_proc_stat(root, pid); stat && stat->name == recorder_role &&
                                                         ::stat(root.process(pid, "").c_str(), &status) == 0 &&
                                                         status.st_uid == geteuid()) {
            recorders[stat->parent_pid] = pid;
        }
    }
    std::set<int> chosen;
    for (const int pid : pids) {
        const std::vector<int> above = lineage_of(root, pid);
        const auto nearest = std::ranges::find_if(above, [&](int each) { return recorders.contains(each); });
        for (const auto& [parent, recorder] : recorders) {
            if (nearest != above.end() ? parent == *nearest : std::ranges::count(lineage_of(root, parent), pid) > 0) {
                chosen.insert(recorder);
            }
        }
    }
    std::vector<std::string> files;
    for (const int recorder : chosen) {
        if (std::string file = file_of_recorder(root, recorder); !file.empty()) {
            files.push_back(std::move(file));
        }
    }
    return files;
}

} // namespace gpuscope::record
