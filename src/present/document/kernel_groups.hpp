#pragma once

// Kernel time by what the kernels do.

#include "knowledge/kernels.hpp"
#include "present/document/blocks.hpp"
#include "stats/trace_summary.hpp"

namespace gpuscope {

struct KernelGroupSum {
    knowledge::KernelGroup group = knowledge::KernelGroup::other;
    TracedItem all;
    double share = 0;                                              ///< of all kernels' time
    std::vector<std::pair<knowledge::Numbers, double>> precisions; ///< with their shares of the group, largest first
    /// The share of the group whose names say that they use tensor cores. Unknown if most names do not say.
    Reading tensor_share;
};

/// Of the kernels and collectives, the longest first.
std::vector<KernelGroupSum> kernel_groups(const TraceFigures& figures);

namespace doc {

/// Empty if no kernel is known.
Table kernel_group_table(const TraceFigures& figures);

} // namespace doc
} // namespace gpuscope
