#pragma once

#include "injected/sums.hpp"

namespace gpuscope::injected {

/// What a process does with a GPU. Where several go on at once, the time counts for the last of them.
enum class Work : std::uint8_t { untraced, gaps, setup, device_copies, copies_out, copies_in, collectives, kernels };

/// What a record is for. All but the first serve only to check launches against the work that was recorded.
enum class Role : std::uint8_t { summed, launch, capture_begin, capture_end, dropped_work };

/// What is kept of one of CUPTI's records.
struct Record {
    SumKey what;
    Work work = Work::untraced; ///< which is none, here
    Role role = Role::summed;
    bool counts = true; ///< false if only its time does
    Interval span;
    /// Blocks of a kernel, bytes of a copy or migration, bytes of an allocation or 0 for its end, faults.
    std::int64_t amount = 0;
    /// The address of memory, or the thread of a timed call.
    std::uint64_t owner = 0;
    std::uint32_t correlation = 0; ///< of the call that it is, or that it came from; 0 if there is none

    [[nodiscard]] bool on_gpu() const { return work > Work::setup; }
};

} // namespace gpuscope::injected
