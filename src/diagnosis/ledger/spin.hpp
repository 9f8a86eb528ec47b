#pragma once

#include "diagnosis/ledger/evidence.hpp"
#include "diagnosis/thresholds.hpp"

namespace gpuscope::evidence {

/// It is busy, and moves no data: a kernel that waits in a loop. `gpu` is a Load, or the Signals of one moment.
template <class Gpu> bool spins(const Gpu& gpu) {
    const auto level = [&](Signal signal) { return gpu[signal].value_or(0); };
    return level(Signal::busy) >= threshold::stall_busy && gpu[Signal::power].value_or(1) < threshold::stall_power &&
           level(Signal::memory_busy) < threshold::stall_memory_busy && level(Signal::sm) < threshold::small_fill &&
           level(Signal::nvlink) < threshold::paging_traffic && level(Signal::pcie_in) < threshold::paging_traffic;
}

} // namespace gpuscope::evidence
