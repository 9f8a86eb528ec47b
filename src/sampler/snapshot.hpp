#pragma once

#include "model/sample.hpp"
#include "sampler/options.hpp"

namespace gpuscope {

/// What a snapshot includes. Counters, properties and CUDA take a second reading.
struct SnapshotExtras {
    bool every_metric = true; ///< or only those of the short table, which is 4 ms quicker
    bool counters = false;    ///< all that is measured between two readings, and the energy counter
    bool properties = false;
    bool cuda = false;
    bool xid_support = false;
};

/// One sample, within a time limit whatever the driver does.
Sample take_snapshot(const SamplerOptions& options, SnapshotExtras extras);

} // namespace gpuscope
