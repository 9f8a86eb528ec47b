#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "host/new_process_finder.hpp"

namespace gpuscope::drm {

/// A descriptor through which a process has a GPU's device node open.
struct OpenNode {
    int pid = 0;
    std::string fd;
    std::string node;
};

/// Finds the processes that have a GPU open. The kernel keeps no list of them, and searching the descriptors of 2,000
/// processes takes a tenth of a second. So a process is searched often while it is young, and seldom once it is old.
/// All of a back end's GPUs share one, from their own threads.
class Clients {
public:
    struct Found {
        std::vector<OpenNode> nodes; ///< in the order of the PIDs
        bool all_searched = true;    ///< Only root may search other users' processes.
    };

    /// `prefixes` are how the paths of the wanted nodes begin.
    Clients(HostRoot root, std::vector<std::string> prefixes);

    /// `is_unexplained` says that a GPU shows work of no known process, which has every process searched soon.
    Found find(Instant time, bool is_unexplained);

private:
    struct Entry {
        Instant born;
        Instant due;
        bool refused = false;
        std::vector<OpenNode> nodes;
    };

    /// False if the process has ended.
    bool search(int pid, Entry& entry, Instant time) const;

    HostRoot root_;
    std::vector<std::string> prefixes_;
    std::mutex mutex_;
    NewProcessFinder finder_;
    std::map<int, Entry> processes_;
    Instant swept_at_;
    bool wants_sweep_ = false;
};

} // namespace gpuscope::drm
