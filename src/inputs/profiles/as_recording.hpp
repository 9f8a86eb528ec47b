#pragma once

#include "inputs/profiles/layout.hpp"
#include "store/copy.hpp"

namespace gpuscope::profiles {

/// Adds up the collection's events, and gives them as a recording's samples, steps, trace and stacks.
Result<store::Remainder> as_recording(Collection collection, const Recording::Visitor& visit);

} // namespace gpuscope::profiles
