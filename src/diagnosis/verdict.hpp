#pragma once

#include "diagnosis/diagnosis.hpp"
#include "diagnosis/thresholds.hpp"

namespace gpuscope {

/// Reads the verdict and its confidence from a ledger, and from nothing else. `readings` is how many it rests on,
/// or none if it was traced. The form is the id of the category that limits the run, or else "too-short", "mixed" or
/// "idle".
Assessment judge(const Ledger& ledger, std::optional<double> readings,
                 double least_traced_seconds = threshold::least_traced_seconds);

} // namespace gpuscope
