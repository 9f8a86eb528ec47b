#pragma once

// The signs of life of a job over time, and the pauses between them.

#include <cstdint>
#include <vector>

#include "base/time.hpp"

namespace gpuscope::hangs {

/// One bit of sixteen.
using Sign = unsigned;

// From polling and marks.
inline constexpr Sign observed = 1U << 0U;  ///< There are readings, and the job is not at a prompt.
inline constexpr Sign serves = 1U << 1U;    ///< It seems to be a server that waits for requests.
inline constexpr Sign occupies = 1U << 2U;  ///< It is on a GPU.
inline constexpr Sign gpu_works = 1U << 3U; ///< on more than a kernel that only waits
inline constexpr Sign gpu_spins = 1U << 4U;
inline constexpr Sign advances = 1U << 5U;     ///< It sets a mark, moves bytes, or goes on to another line.
inline constexpr Sign cpu_busy = 1U << 6U;     ///< of the whole job
inline constexpr Sign child_busy = 1U << 7U;   ///< a process that gives no stacks
inline constexpr Sign library_busy = 1U << 8U; ///< a thread beside a main one

// From stacks.
inline constexpr Sign seen = 1U << 9U; ///< It has a thread that leads it, and that was sampled.
inline constexpr Sign computes = 1U << 10U;
inline constexpr Sign runs_in_place = 1U << 11U; ///< in compiled code, which computes unless it spins for the GPU
inline constexpr Sign awaits_gpu = 1U << 12U;    ///< A leading thread may be waiting for that, as for the next two.
inline constexpr Sign awaits_child = 1U << 13U;
inline constexpr Sign awaits_library = 1U << 14U;
inline constexpr Sign own_work = 1U << 15U; ///< What it does is more than importing.

struct Pause {
    Instant from;
    Instant to;
    Duration longest_before{}; ///< of the pauses that the job had come out of
    Duration work_after{};
    bool follows_work = false;
    bool is_from_the_start = false; ///< of the time that was looked at
    bool lasts = false;             ///< Nothing follows it.
    unsigned usual = 0;             ///< the signs that most of it had

    [[nodiscard]] Duration length() const { return to - from; }
    [[nodiscard]] bool mostly(Sign sign) const { return (usual & sign) != 0; }
};

class Signs {
public:
    Signs(Instant from, Instant to);

    /// For the time between the two, or for that moment if they are the same.
    void add(unsigned signs, Instant from, Instant to);
    /// Those of a second or more, in order. With `ignoring_cpu`, to compute is no progress.
    [[nodiscard]] std::vector<Pause> pauses(bool ignoring_cpu = false) const;

private:
    struct Run {
        std::size_t first = 0;
        std::size_t end = 0;
    };

    [[nodiscard]] std::vector<Run> still_runs(bool ignoring_cpu, std::size_t end) const;
    [[nodiscard]] bool is_blip(const Run& before, std::size_t end) const;
    [[nodiscard]] Instant start_of(std::size_t tick) const;
    [[nodiscard]] unsigned usual_signs(std::size_t first, std::size_t end) const;

    Instant from_;
    Instant to_;
    Duration tick_;
    std::vector<std::uint16_t> ticks_;
};

} // namespace gpuscope::hangs
