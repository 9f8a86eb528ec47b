#pragma once

#include <span>

#include "base/failure.hpp"
#include "model/sample.hpp"
#include "platform/host_root.hpp"

namespace gpuscope {

/// The processes to follow, with their descendants, for the numbers that a user typed.
struct JobRoots {
    std::vector<int> pids;          ///< each once, and at least one
    std::vector<std::string> notes; ///< where they are not those numbers, or use no GPU
};

/// Takes a thread for its process, and leaves out those that do not exist. Fails if none does.
Result<JobRoots> living_processes(const HostRoot& root, std::span<const int> ids);

/// Takes a process that has no GPU, as a data loader's worker has none, for its nearest ancestor that has one.
void lead_to_gpus(const HostRoot& root, const Sample& sample, JobRoots& roots);

} // namespace gpuscope
