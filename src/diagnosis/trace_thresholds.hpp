#pragma once

// The thresholds for what was traced, with their reasons. thresholds.hpp has those that polling uses too.

#include "diagnosis/thresholds.hpp"

namespace gpuscope::threshold {

/// A window that would have to stand for more times its own length says nothing of that time.
inline constexpr double most_scale = 500;
/// A process loads its libraries' modules and starts its pools of threads within this time.
inline constexpr double process_startup_seconds = 8;
/// Of the kernels and copies. With more records lost, what the trace lacks may still have happened.
inline constexpr double few_dropped = 0.01;
/// Traced times are exact however short, but less than this is not worth a verdict or a finding.
inline constexpr double least_traced_seconds = 0.2;
/// A wait outlasts the work that it waits for by up to this much, the most when its thread has to be woken.
inline constexpr double wait_overhead_seconds = 200e-6;
/// Of the time in waits. If more of it lies beyond all traced work, the trace lacks something.
inline constexpr double unexplained_wait = 0.25;

/// The idle time for each kernel. A framework needs 5 to 25 µs for a launch, so up to here launches explain all of it.
inline constexpr double launch_gap_seconds = 25e-6;
/// The slowest, such as JAX without `jit`, need this much while they are traced. More is other work.
inline constexpr double longest_launch_gap_seconds = 200e-6;

/// A smaller copy takes the time of its call, whatever memory it is from.
inline constexpr double least_staged_bytes = 64 * kibibyte;
/// Of the time that polling put down to staging. It counts the core's time, which is more than the copies'.
inline constexpr double explains_staging = 0.25;

/// A program loads a few modules late, when it first evaluates or saves.
inline constexpr double least_reloads = 20;
/// A caching allocator frees a few blocks when it runs short.
inline constexpr double least_frees = 100;
/// More than a pool has, which is also at most a thread for each CPU.
inline constexpr double least_new_threads = 32;
/// Up to this share of a step, start-up and shut-down do not change what its trace says.
inline constexpr double little_aside = 0.1;

} // namespace gpuscope::threshold
