#pragma once

#include "model/sample.hpp"

namespace gpuscope {

/// Whether the same GPUs have the same processes and state. Only the readings of the host, the GPUs and the processes,
/// and the times at which they were taken, may differ.
bool differ_only_in_readings(const Sample& one, const Sample& other);

} // namespace gpuscope
