#pragma once

// What a hang looks like: a kernel that waits in a loop.

#include "diagnosis/polling/estimator.hpp"

namespace gpuscope::evidence {

/// Collectives time out after ten minutes or more. No ordinary step waits for two.
inline constexpr double least_stall_seconds = 120;
/// Such a kernel never pauses.
inline constexpr double stall_busy = 0.97;
/// Of the power limit. It draws a little more than a card at rest, and always the same, give or take the second.
inline constexpr double stall_power = 0.45;
inline constexpr double flat_power = 0.05;
/// Of the SMs. A collective of a small message has a block or two.
inline constexpr double most_polling_fill = 0.03;

/// It is busy, and moves no data. `gpu` is a Load, or the Signals of one moment.
template <class Gpu> bool spins(const Gpu& gpu) {
    const auto level = [&](Signal signal) { return gpu[signal].value_or(0); };
    // For a small message, NCCL's kernel waits by reading the host's memory over and over: 5 GiB/s on an H200.
    const bool polls_host = level(Signal::sm) > 0 && level(Signal::sm) < most_polling_fill &&
                            level(Signal::pcie_out) < both_ways * level(Signal::pcie_in);
    const bool can_tell = level(Signal::overstated) == 0 || gpu[Signal::memory_busy].known();
    return can_tell && level(Signal::busy) >= stall_busy && gpu[Signal::power].value_or(1) < stall_power &&
           level(Signal::memory_busy) < 1.5 * percent && level(Signal::sm) < small_fill &&
           std::max(level(Signal::nvlink), polls_host ? 0 : level(Signal::pcie_in)) < steady_traffic;
}

} // namespace gpuscope::evidence
