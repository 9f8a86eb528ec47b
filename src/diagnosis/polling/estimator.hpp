#pragma once

// Turns polled readings into entries of the ledger. All that calibrates polling is in estimator.cpp.

#include "diagnosis/polling/evidence.hpp"
#include "model/recording.hpp"

namespace gpuscope::evidence {

/// Of the power limit. A card with a context and no work draws 0.15 to 0.35 of it.
inline constexpr double resting_power = 0.2;
/// Of the SMs. Kernels that fill the chip read 0.7 and more. Below this, a second copy of the work would fit beside
/// them.
inline constexpr double small_fill = 0.4;
/// "Memory busy" of kernels that hardly touch memory.
inline constexpr double quiet_memory_busy = 0.1;
/// Of the scheduler's periods. A quota that stops the job this often holds it back.
inline constexpr double often_throttled = 0.2;
/// Between GPUs, in bytes a second. Barriers and small reductions move less.
inline constexpr double collective_traffic = 0x1p30;
/// Over a link, in bytes a second. More than this is data, and not only commands.
inline constexpr double steady_traffic = 0x1p28;
/// The lesser direction's share of the greater when data goes both ways. Read requests alone make 0.06.
inline constexpr double both_ways = 0.3;

/// Shares out the time of about a second of signals. Over a longer time, different causes would blur into one mean.
void estimate(Load& load, Subject subject);

/// What the host did while the GPU was idle, as shares that add up to `gap`. `busy` is the GPU's share of the time.
Ledger explain_idle(const Load& load, double busy, double gap);

/// The arithmetic unit that is nearest to its peak while kernels run.
Signal busiest_unit(const Load& load);
/// Says what limits the ledger's kernels, which takes the means of a whole span.
void classify_kernels(const Load& load, Ledger& ledger);
/// Finds the collectives among small kernels and copies. `has_peers`: other GPUs work with this one.
void infer_collectives(const Load& load, bool has_peers, Ledger& ledger);

/// The SM counters were read for most of the time.
bool has_counters(const Load& load);
/// All the cores that the job may use are in use, or its quota stops it.
bool is_short_of_cores(const Load& load);
/// Without SM counters, this is all that shows kernels to be small.
bool draws_little(const Load& load);

} // namespace gpuscope::evidence
