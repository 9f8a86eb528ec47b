#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/frameworks.hpp"
#include "model/metrics.hpp"

namespace gpuscope {

/// A PID alone can be reused; with the start time it names one process for good.
struct ProcessKey {
    int pid = 0;
    std::uint64_t start_ticks = 0; ///< 0 where /proc does not show the process
    int host = 0;                  ///< tells apart the hosts of a recording that has several

    auto operator<=>(const ProcessKey&) const = default;
};

struct Ancestor {
    int pid = 0;
    std::string name;
};

/// What the host knows of a process. Unknown text is empty. All text is untrusted bytes, with secrets masked.
struct ProcessIdentity {
    ProcessKey key;
    std::string name;
    std::string command;
    std::string arguments; ///< the command with a NUL after each word; not in recordings
    std::optional<unsigned> uid;
    std::string user;      ///< the uid in digits until, or unless, it has a name
    std::string container; ///< its runtime and short id, such as docker:3f4e8a1b2c5d
    std::string container_name;
    std::string pod;
    std::string pod_namespace;
    std::string jupyterhub_user;
    std::string slurm_job;
    std::vector<Ancestor> ancestors; ///< its parent first; without PID 1
    Frameworks frameworks;           ///< that it was seen to have loaded
    std::string host;                ///< empty for the recording's own
    std::optional<int> rank;         ///< A rank's workers have it too, and its launcher does not.
    bool has_context = false;        ///< It was seen to use a GPU, which the driver may not tell in a container.

    /// All that a job's recording keeps of a process outside the job.
    [[nodiscard]] std::shared_ptr<const ProcessIdentity> as_outsider() const {
        return std::make_shared<const ProcessIdentity>(
            ProcessIdentity{.key = key, .name = name.substr(0, name.find(' ')), .uid = uid, .user = user});
    }
};

/// Whose a GPU's process is, where a job is recorded.
enum class Owner : std::uint8_t {
    unknown,
    job,
    presumed_job, ///< Its PID means nothing here, but it came while the job had this GPU open.
    stranger,
};

constexpr std::string_view owner_id(Owner owner) {
    return std::to_array<std::string_view>({"unknown", "job", "presumed_job", "stranger"})
        .at(static_cast<std::size_t>(owner));
}

/// One process's use of one GPU.
struct Process {
    int pid = 0;
    bool compute = false;
    bool graphics = false;
    bool mps_client = false;
    std::optional<int> slice; ///< Slice::index, under MIG
    Owner owner = Owner::unknown;
    ProcessReadings readings;
    /// Null when the PID is not visible: it belongs to another container, /proc hides it, or it just ended.
    std::shared_ptr<const ProcessIdentity> identity;
    int host = 0; ///< as in ProcessKey

    [[nodiscard]] ProcessKey key() const { return identity ? identity->key : ProcessKey{.pid = pid, .host = host}; }
    [[nodiscard]] bool in_job() const { return owner == Owner::job || owner == Owner::presumed_job; }
    [[nodiscard]] std::string_view type() const {
        if (!graphics) {
            return "C";
        }
        return compute ? "C+G" : "G";
    }
};

/// What only a framework inside the process can tell.
inline constexpr std::array<ProcessMetric, 3> framework_metrics{"tensor_bytes", "cache_bytes", "peak_tensor_bytes"};

inline void copy_framework_metrics(const ProcessReadings& from, ProcessReadings& to) {
    for (const ProcessMetric metric : framework_metrics) {
        to[metric] = from[metric];
    }
}

/// A process that has an NVIDIA device node open, whether or not the driver lists it.
struct DeviceHolder {
    int pid = 0;
    std::string name;
    std::vector<std::string> nodes;
};

} // namespace gpuscope
