#pragma once

// The signs of life of a job over time, and the pauses between them.

#include <cstdint>
#include <vector>

#include "base/time.hpp"

namespace gpuscope::hangs {

/// Bits.
enum Sign : std::uint16_t {
    // From polling and marks.
    observed = 1U << 0U,     ///< There are readings, and the job is not at a prompt.
    serves = 1U << 1U,       ///< It seems to be a server that waits for requests.
    occupies = 1U << 2U,     ///< It is on a GPU.
    gpu_works = 1U << 3U,    ///< on more than a kernel that only waits
    gpu_spins = 1U << 4U,
    advances = 1U << 5U,     ///< It sets a mark, moves bytes, or goes on to another line.
    cpu_busy = 1U << 6U,     ///< of the whole job
    child_busy = 1U << 7U,   ///< a process that gives no stacks
    library_busy = 1U << 8U, ///< a thread beside a main one
    // From stacks.
    seen = 1U << 9U,         ///< It has a thread that leads it, and that was sampled.
    computes = 1U << 10U,
    runs_in_place = 1U << 11U, ///< in compiled code, which computes unless it spins for the GPU
    awaits_gpu = 1U << 12U,    ///< A leading thread may be waiting for that, as for the next two.
    awaits_child = 1U << 13U,
    awaits_library = 1U << 14U,
    own_work = 1U << 15U, ///< What it does is more than importing.
};

struct Pause {
    Instant from;
    Instant to;
    Duration longest_before{}; ///< of the pauses that the job had come out of
    bool follows_work = false;
    bool is_from_the_start = false; ///< of the time that was looked at
    bool is_last = false;           ///< At most the winding up of the job follows it.
    bool lasts = false;             ///< Nothing at all follows it.
    unsigned usual = 0;             ///< the signs that most of it had

    [[nodiscard]] Duration length() const { return to - from; }
    [[nodiscard]] bool mostly(Sign sign) const { return (usual & sign) != 0; }
};

class Signs {
public:
    Signs(Instant from, Instant to);

    /// For the time after `from`, up to and including `to`.
    void add(unsigned signs, Instant from, Instant to);
    /// Those of a second or more, in order. With `ignoring_cpu`, to compute is no progress.
    [[nodiscard]] std::vector<Pause> pauses(bool ignoring_cpu = false) const;

private:
    [[nodiscard]] Instant start_of(std::size_t tick) const;
    [[nodiscard]] unsigned usual_signs(std::size_t first, std::size_t end) const;

    Instant from_;
    Instant to_;
    Duration tick_;
    std::vector<std::uint16_t> ticks_;
};

} // namespace gpuscope::hangs
