#pragma once

// KFD is the part of amdgpu through which ROCm computes. It lists ROCm's processes for every user to read.

#include <string>
#include <vector>

#include "model/process.hpp"
#include "platform/host_root.hpp"

namespace gpuscope::amd {

/// A GPU as ROCm sees it. A card that is divided into partitions has several.
struct KfdNode {
    std::string id;
    std::string pci_device; ///< its PCI address without the function: 0000:0c:00
    int runtime_index = 0;
    bool is_usable = false; ///< by this process. Only those have a `runtime_index`.
};

/// In ROCm's order. A node that the job's cgroup hides is left out.
std::vector<KfdNode> kfd_nodes(const HostRoot& root);

/// Adds the ROCm processes on those nodes to `processes`, or marks them if they are there already.
void add_kfd_processes(const HostRoot& root, const std::vector<KfdNode>& nodes, std::vector<Process>& processes);

} // namespace gpuscope::amd
