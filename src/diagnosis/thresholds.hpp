#pragma once

// The thresholds that several rules share, each with its reason. One that only a single cause needs is in that cause's
// file, and what calibrates polling is in polling/. Shares run from 0 to 1.

namespace gpuscope::threshold {

// ---- Enough evidence

/// Utilisation lags by up to 200 ms and CPU time comes in 10 ms ticks, so the two agree only over about a second.
inline constexpr double least_seconds = 0.95;
/// Traced times are exact however short they are, but less than this is not worth a verdict or a finding.
inline constexpr double least_traced_seconds = 0.2;
/// A shorter profile may be only the first calls of a job, which load its kernels.
inline constexpr double least_sure_profile_seconds = 0.03;
/// With fewer readings, one odd reading decides the answer.
inline constexpr double sure_readings = 5;
/// A state that is shorter than this may be only a disagreement between two readings.
inline constexpr double lasting_seconds = 2;

// ---- How busy the GPU is

/// The driver gives whole percent, so less than this is nothing.
inline constexpr double active = 0.01;
/// A program with less of the GPU's time only touches it now and then, as a desktop or a health check does.
inline constexpr double in_use = 0.05;
/// The GPU is the limit: removing every wait would make the job less than 1.43 times as fast.
inline constexpr double mostly_working = 0.7;
/// The GPU has no gaps to speak of.
inline constexpr double full = 0.85;
/// Other programs take enough of the GPU's time to slow the job and to distort its readings.
inline constexpr double shared = 0.1;

// ---- What is worth saying

/// A smaller wait does not decide the verdict.
inline constexpr double notable_wait = 0.2;
/// A cost that is a smaller share of the run is only information.
inline constexpr double notable_cost = 0.1;
/// The GPUs of one job differ by a few percent. One that does less than this share of the busiest's work waits for it.
inline constexpr double balanced = 0.8;
/// The share of a card's memory that is still free when it is nearly full.
inline constexpr double little_headroom = 0.05;

// ---- The host

/// Of a core. Housekeeping threads use less.
inline constexpr double quiet_cpu = 0.1;
/// Of a core. A thread that uses this much is not waiting for anything.
inline constexpr double hot = 0.85;
/// The share of a thread's samples that are in the CUDA driver when it does nothing else. A spinning thread has 0.99.
inline constexpr double only_in_driver = 0.85;
/// The same, when the driver is a large part of what it does. A thread that runs its own code has 0.02.
inline constexpr double often_in_driver = 0.4;

// ---- The beginning and the end

/// Imports, compilation and loading a model. A longer lead that also outlasts the work is part of the work.
inline constexpr double longest_startup_seconds = 120;
/// An interpreter takes a second or two to exit.
inline constexpr double longest_shutdown_seconds = 3;
/// The GPU's work has begun once it lasts this long. A warm-up pass is shorter.
inline constexpr double sustained_seconds = 2.9;
/// What happened this long before a job died may have killed it.
inline constexpr double last_moments_seconds = 15;

} // namespace gpuscope::threshold
