#pragma once

#include <unordered_map>

#include "base/time.hpp"
#include "platform/host_root.hpp"

namespace gpuscope::stacks {

/// A descriptor of some process. Only /proc is asked about it: to touch the file itself could hang us too.
struct OpenFile {
    int pid = 0;
    int fd = -1;
    std::string target; ///< a path, or such as "pipe:[1234]"

    static OpenFile of(const HostRoot& root, int pid, int fd);

    /// The text of its fdinfo file.
    [[nodiscard]] std::string info(const HostRoot& root) const;
    /// Whether it has a path, and is no device.
    [[nodiscard]] bool is_file() const;
};

std::vector<OpenFile> open_files_of(const HostRoot& root, int pid);

/// Finds who else has something open. That takes a search of all processes, whose result is kept for a while.
class OpenFileIndex {
public:
    explicit OpenFileIndex(HostRoot root) : root_(std::move(root)) {}

    /// The descriptors that have this target now, of the processes that we may look at. The lowest PID comes first.
    std::vector<OpenFile> find(const std::string& target);

private:
    void search();

    HostRoot root_;
    std::unordered_map<std::string, std::vector<std::pair<int, int>>> by_target_;
    Instant searched_at_;
    Duration cost_{};
};

} // namespace gpuscope::stacks
