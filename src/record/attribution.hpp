#pragma once

#include <map>
#include <set>

#include "host/job_tree.hpp"
#include "model/selection.hpp"

namespace gpuscope::record {

/// Decides which GPUs a job uses, and which of the processes on them belong to it.
class Attribution {
public:
    /// `environment` has the variables that choose the job's GPUs.
    Attribution(HostRoot root, const std::map<std::string, std::string>& environment);

    /// The GPUs that the user named. They override what is detected.
    void override_gpus(VisibleDevices devices) { named_ = std::move(devices); }
    /// Notes a use that the trace shows. The driver's process lists may miss it.
    void note_use(int gpu_index) { used_.insert(gpu_index); }
    /// Whether only the CUDA driver can tell what the variable's numbers mean.
    [[nodiscard]] bool needs_cuda(const Sample& sample) const;
    /// Sets each GPU's `given_to_job` and `used_by_job`, and each process's `owner`.
    void apply(Sample& sample, const JobTree& tree);

private:
    /// How many of the job's processes have this GPU open.
    [[nodiscard]] std::ptrdiff_t holders(const GpuSample& gpu, const JobTree& tree, Instant time);
    void find_owners(GpuSample& gpu, const JobTree& tree, bool reachable, Instant time);

    HostRoot root_;
    bool own_pid_namespace_;
    DeviceVariables variables_;
    bool bus_order_;
    std::optional<VisibleDevices> named_;
    bool driver_knows_our_pids_ = false;
    std::map<int, std::map<int, Owner>> owners_; ///< by GPU and PID, of the processes that are listed now
    std::set<int> used_;
    std::vector<std::vector<std::string>> open_nodes_; ///< by process
    std::optional<Instant> nodes_read_at_;
};

} // namespace gpuscope::record
