#pragma once

#include "inputs/profiles/totals.hpp"

namespace gpuscope::profiles {

/// How the files of a job make one recording.
struct Layout {
    struct Gpu {
        GpuSample description;
        Reading total_bytes;
    };

    Nanos start = 0; ///< as Unix time, if the files tell that
    Nanos length = 0;
    std::vector<Placement> placements; ///< for each file
    std::vector<Gpu> gpus;             ///< by index
};

/// Sorts the files by time. Those of different ranks lie side by side, and those of one rank follow each other.
Result<Layout> lay_out(Collection& collection);

} // namespace gpuscope::profiles
