#pragma once

#include <map>
#include <optional>
#include <span>

#include "base/time.hpp"
#include "host/proc_stat.hpp"
#include "model/metrics.hpp"
#include "model/process.hpp"

namespace gpuscope {

/// Watches the descendants of a process on a GPU, such as a data loader's workers, where no whole job is followed.
class ChildrenReader {
public:
    /// Sets `children_cpu_percent` and `blocked_processes`, which it holds between its own reads. `on_gpus` is sorted:
    /// those PIDs, with their descendants, are not counted.
    void read(const HostRoot& root, int pid, std::span<const int> on_gpus, Instant time, ProcessReadings& readings);

private:
    struct Descendants {
        std::map<ProcessKey, ProcStat> members; ///< with the process itself
        std::vector<int> left_out;
        bool whole = true;
    };

    void search_threads(const HostRoot& root, int pid, Instant time);
    [[nodiscard]] std::optional<Descendants> find(const HostRoot& root, int pid, std::span<const int> on_gpus) const;
    /// Of the descendants, since `family_` was read.
    [[nodiscard]] double ticks_until(const Descendants& present, int pid) const;
    void refresh(const HostRoot& root, int pid, std::span<const int> on_gpus, Instant time);

    std::optional<Descendants> family_;
    std::vector<std::string> parent_threads_; ///< those besides the first that have children
    Instant search_at_;
    Instant read_at_;
    Instant due_at_;
    Reading cpu_percent_;
    Reading blocked_;
};

} // namespace gpuscope
