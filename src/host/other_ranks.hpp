#pragma once

#include "host/job_roots.hpp"

namespace gpuscope {

/// Where a root is one rank of a job, adds the other ranks on this machine: they need not be its descendants. It reads
/// processes' environments, which can block.
void add_other_ranks(const HostRoot& root, const Sample& sample, JobRoots& roots);

} // namespace gpuscope
