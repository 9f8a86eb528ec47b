#pragma once

#include "diagnosis/ledger/ledger.hpp"

namespace gpuscope {

/// One turn of a job's main loop.
struct Iteration {
    double seconds = 0; ///< the mean
    double count = 0;
    Basis basis = Basis::sampled;
};

} // namespace gpuscope
