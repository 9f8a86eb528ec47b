#pragma once

// A process that holds much of a card, and has long done nothing.

#include "model/sample.hpp"

namespace gpuscope::health {

/// Whoever works at a prompt may think for several minutes.
inline constexpr double long_idle_seconds = 600;
/// Of a core. Housekeeping threads use less.
inline constexpr double idle_cores = 0.1;

/// It holds a tenth of the card or more, and runs nothing on it at the moment.
bool only_holds_memory(const Process& process, const GpuSample& gpu);
/// Its CPU time shows that it has slept for nearly all of a long life. That is all that a single look can tell.
bool has_mostly_slept(const Process& process);

} // namespace gpuscope::health
