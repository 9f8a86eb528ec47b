#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/pressure.hpp"
#include "model/metrics.hpp"
#include "platform/host_root.hpp"

namespace gpuscope {

/// The limits that a process's cgroup (v1 or v2) puts on it, and how often the process hits them.
class CgroupReader {
public:
    CgroupReader(const HostRoot& root, int pid);

    /// Sets the cgroup's metrics and leaves the others.
    void read(Instant time, JobReadings& readings);

private:
    /// A controller's folders, from the process's own up to the top.
    struct Hierarchy {
        std::vector<std::string> folders;
        bool unified = true;
    };

    /// Out-of-memory kills since its first reading, through changes of its file.
    struct KillCounter {
        std::string path;
        PolledFile file{""};
        Reading last;
        Reading kills = Reason::unsupported;

        void follow(const std::string& new_path);
        void read();
    };

    static Hierarchy find(const HostRoot& root, std::string_view cgroups, std::string_view controller);
    [[nodiscard]] bool is_removed() const;
    void read_limits();
    Reading read_throttling();

    Hierarchy cpu_;
    Hierarchy memory_;
    std::optional<Instant> limits_at_;
    Reading cpu_limit_percent_;
    Reading memory_limit_bytes_;
    std::string cpu_folder_; ///< of the quota
    PolledFile cpu_stat_{""};
    PolledFile memory_used_{""};
    std::optional<Pressure> pressure_;
    Reading periods_;
    Reading throttled_periods_;
    KillCounter own_kills_;
    KillCounter limited_kills_; ///< of the cgroup that has the limit
};

} // namespace gpuscope
