#pragma once

// Every threshold of the diagnosis, with its reason. Shares run from 0 to 1, and are of the card's own limits.

#include <cstddef>

#include "base/units.hpp"

namespace gpuscope::threshold {

// ---- Enough evidence

/// Utilisation lags by up to 200 ms and CPU time comes in 10 ms ticks, so the two agree only over about a second.
inline constexpr double least_seconds = 0.95;
inline constexpr double least_readings = 3;
/// With fewer, one odd reading decides.
inline constexpr double sure_readings = 5;
/// A reading counts for a step only if this much of its time lay in the step. Otherwise it tells of the neighbours.
inline constexpr double own_reading = 0.8;
/// Of a stretch of time. A state that is either so or not, such as being at a prompt, then stands for all of it.
inline constexpr double prevailing = 0.5;

// ---- How busy

/// The driver gives whole percent: less is nothing.
inline constexpr double active = 0.01;
/// Half of the time, or of the whole.
inline constexpr double loaded = 0.5;
/// Removing all waits would gain less than 1.43 times: the GPU is the thing to look at. Half and half is not.
inline constexpr double mostly_working = 0.7;
/// The GPU has no gaps to speak of, so a busy thread beside it is not what it waits for.
inline constexpr double full = 0.85;
/// A wait that is smaller names no verdict.
inline constexpr double notable_wait = 0.2;
/// A cause that leads the next by less is only possible.
inline constexpr double clear_lead = 1.5;

// ---- What kernels use, while they run

/// Of the SMs. Kernels that fill the chip read 0.7 and more with their tails; with less than half of it, a second
/// copy of the work would fit beside them.
inline constexpr double small_fill = 0.4;
/// A few warps on each SM keep it "active" while nearly all its issue slots stay empty.
inline constexpr double small_occupancy = 0.06;
/// A unit that does less is no limit. Tensor kernels reach their peak at a low occupancy, so this is asked too.
inline constexpr double small_unit = 0.2;
/// Tuned kernels reach 0.8 to 0.95 of a unit's peak, and a mix of kernels half of it.
inline constexpr double limiting_unit = 0.6;
inline constexpr double saturated_unit = 0.8;
/// Without GPM: "memory busy" reads 1.1 to 1.3 times the bandwidth used.
inline constexpr double limiting_memory_busy = 0.85;
/// Of the power limit. A card with a context and no work draws 0.15 to 0.35 of it, and a full one 0.6 and more.
inline constexpr double resting_power = 0.2;
inline constexpr double low_power = 0.35;
inline constexpr double working_power = 0.6;
inline constexpr double quiet_memory_busy = 0.1;

// ---- Launches

/// Of a core: a thread that is held up by nothing.
inline constexpr double hot = 0.85;
/// Launching takes a thread or two. More is a pool at work.
inline constexpr double most_launching_cores = 3;
/// A kernel takes 2 µs at least, and a slow framework launches one in 40 µs. Longer gaps are other work.
inline constexpr double least_launch_busy = 0.05;
/// Kernels short enough for launches to matter spend most of their time ramping up and down.
inline constexpr double launch_fill = 0.55;
/// The GPU fetches one or two kB for each launch, and 3 MiB/s at rest: this is some 7,000 launches a second.
inline constexpr double launch_traffic = 12 * mebibyte;
/// Without GPM: kernels that ran for this share of the time would raise the power if they were large.
inline constexpr double visible_launch_busy = 0.3;
inline constexpr double launch_power = 0.25;

// ---- Copies

/// Of a link's raw rate, what copies from pinned memory reach, headers included.
inline constexpr double link_efficiency = 0.85;
/// What one core moves through the driver's staging buffer. Out is slower, as its pages are mostly new.
inline constexpr double staging_in = 6 * gibibyte;
inline constexpr double staging_out = 3 * gibibyte;
inline constexpr double least_staged_traffic = 0.75 * gibibyte;
/// Of the link. No single core stages faster: such copies are pinned.
inline constexpr double most_staged_link = 0.4;
/// Of the time. With more, the copies alone explain the busy core.
inline constexpr double sure_staging = 0.5;
/// Between GPUs. Barriers and small reductions move less.
inline constexpr double collective_traffic = gibibyte;
/// One link of the slowest NVLink is full with this.
inline constexpr double heavy_collective_traffic = 18 * gibibyte;
/// Traffic both ways, of which the lesser is this share of the greater. Read requests alone make 0.06.
inline constexpr double both_ways = 0.3;
inline constexpr double paging_traffic = 256 * mebibyte;
inline constexpr double paging_headroom = 0.1;

// ---- The host

/// Of a core: housekeeping threads use less.
inline constexpr double quiet_cpu = 0.1;
/// Of the cores that the job may use, or that the machine has.
inline constexpr double scarce_cores = 0.85;
inline constexpr double crowded_host = 0.95;
/// Of the scheduler's periods.
inline constexpr double quota_bites = 0.2;
/// A job that moves less is not the cause of its cgroup's or machine's I/O pressure.
inline constexpr double some_disk_traffic = 100 * kibibyte;
/// Spot checks miss short waits. With this much traffic, sleep that nothing else explains is put down to storage.
inline constexpr double heavy_disk_traffic = 20 * mebibyte;
/// Threads seen blocked, on average, for that to be more than a guess.
inline constexpr double seen_blocked = 0.25;

// ---- Where a thread's samples fall: 0.99 in the driver when it spins, 0.7 when it launches, 0.02 at work.

inline constexpr double spinning = 0.85;
inline constexpr double partly_spinning = 0.4;
inline constexpr double outside_driver = 0.05;
/// Threads are sampled now and then. An older share says nothing of the present.
inline constexpr double sample_life_seconds = 35;
/// Of a core, and of the time judged: less is not worth a word.
inline constexpr double warm = 0.25;
inline constexpr double least_spin_seconds = 1.5;

// ---- Start-up and phases

/// The GPU's work has begun once it lasts this long. A warm-up kernel does not.
inline constexpr double sustained_seconds = 2.9;
/// Imports, compilation and loading a model. A longer lead that also outlasts the work is part of the work.
inline constexpr double longest_startup_seconds = 120;
/// An interpreter takes a second or two to exit.
inline constexpr double longest_shutdown_seconds = 3;
/// Time that is set aside is mentioned from both of these on.
inline constexpr double notable_aside_seconds = 2;
inline constexpr double notable_aside = 0.1;
/// The share of the time that must be spent otherwise for a new phase, its least length, and the most that a
/// reader takes in.
inline constexpr double phase_change = 0.3;
inline constexpr double least_phase_seconds = 1.9;
inline constexpr double least_phase = 0.02;
inline constexpr std::size_t most_phases = 8;

// ---- Findings

/// Of the run. A finding that costs less is information.
inline constexpr double notable_cost = 0.1;
/// Shorter states are a moment's disagreement between two readings.
inline constexpr double lasting_seconds = 2;

/// Of the card: what is still free.
inline constexpr double little_headroom = 0.05;
/// Assumed where a log has only the free memory. What is little on this card is little on any.
inline constexpr double smallest_card_bytes = 2 * gibibyte;
/// An allocation fails when it is larger than what is free, so a job can die of a card that is not quite full.
inline constexpr double fatal_headroom = 0.15;
/// A context takes about this much, so a hidden process does too.
inline constexpr double least_unattributed_bytes = 256 * mebibyte;
/// Of the card: what a driver keeps for itself, where it counts that as used.
inline constexpr double most_reserved = 0.015;
inline constexpr double much_memory = 0.1;
/// Of the card, at one go. RMM takes a half, JAX three quarters and TensorFlow nearly all.
inline constexpr double pool = 0.45;
/// Of the card: libraries' workspaces, beside a pool.
inline constexpr double beside_pool = 0.02;
/// Where the framework is unknown, an allocation is taken for a pool only if it leaves this share of the card free,
/// and the readings are close enough to show that it came at one go.
inline constexpr double least_left_by_pool = 0.01;
inline constexpr double longest_pool_jump_seconds = 10;
/// Growth is a floor that rises in each of these parts, by this share of an even rise, in this many steps. A job
/// that allocates stage by stage has a few large steps.
inline constexpr std::size_t growth_parts = 5;
inline constexpr double even_growth = 0.35;
inline constexpr double least_rises = 5;
inline constexpr double sure_rises = 12;
inline constexpr double least_growth_bytes = 48 * mebibyte;
inline constexpr double least_growth_seconds = 3.5;
/// Growth matters if it would fill the card within a day, a common time limit.
inline constexpr double growth_horizon_seconds = 86400;

/// Of the GPU's time. A desktop takes less.
inline constexpr double stranger_load = 0.1;
/// A job with less does not want the GPU: time slicing would give it its turn.
inline constexpr double wants_gpu = 0.05;
/// Of the time under load.
inline constexpr double often_slowed = 0.1;
/// A link this slow hurts whatever the traffic seen.
inline constexpr double crippled_link = 0.26;

/// GPUs of one job differ by a few points. A GPU waits if it does less than this share of the busiest's work.
inline constexpr double balanced = 0.8;
inline constexpr double least_straggler_work = 0.4;
/// GPUs that take turns are busy for one GPU's time together, give or take this.
inline constexpr double turn_margin = 0.15;

/// Collectives time out after ten minutes or more. No ordinary step waits for two.
inline constexpr double stall_seconds = 120;
/// A sleeping job may have its reasons for longer.
inline constexpr double sleep_stall_seconds = 600;
/// A kernel that spins draws a little more than rest, and always the same.
inline constexpr double stall_power = 0.45;
inline constexpr double flat_power = 0.05;
inline constexpr double stall_busy = 0.97;
inline constexpr double stall_memory_busy = 0.015;

/// A context takes a third of a second or more to make, which is a tenth of a process's life if that is this short.
inline constexpr double least_setups = 5;
inline constexpr double short_life_seconds = 3;
/// Single to double precision. Cards built for FP64 have 2, the others 32 or 64.
inline constexpr double slow_fp64_ratio = 8;

/// The job's end is explained by this much of its past, and a process's by the lesser.
inline constexpr double last_minute_seconds = 60;
inline constexpr double last_moments_seconds = 15;
/// Slurm checks time limits twice a minute, and waits half a minute before it kills.
inline constexpr double time_limit_slack_seconds = 120;

} // namespace gpuscope::threshold
