#pragma once

// What is kept of a profile's events. Times count from the start of the recording.

#include <map>

#include "inputs/profiles/collection.hpp"
#include "model/stacks.hpp"

namespace gpuscope::profiles {

struct Totals {
    struct SumKey {
        std::uint32_t lane = 0;  ///< a place in `lanes`
        std::uint32_t steps = 0; ///< a place in `step_sets`
        TraceKind kind = TraceKind::budget;
        std::uint32_t name = 0; ///< as in Names
        Nanos from = 0;

        auto operator<=>(const SumKey&) const = default;
    };
    struct CallKey {
        std::uint32_t thread = 0;
        StackId stack = 0;
        std::uint32_t steps = 0;
        TraceKind kind = TraceKind::budget;
        std::uint32_t name = 0;
        Nanos period = 0;

        auto operator<=>(const CallKey&) const = default;
    };
    struct CallTotals {
        Extent seen;
        double count = 0;
        double seconds = 0;
    };
    /// How long a GPU was watched in one tick, and how long it was busy.
    struct Tick {
        Nanos watched = 0;
        Nanos busy = 0;
    };

    Nanos length = 0;
    Nanos tick = 0;         ///< Readings and budgets have this span. It is a whole number of milliseconds.
    Nanos period = 0;       ///< All other sums have this one.
    std::int64_t looks = 0; ///< at each process's stack

    std::vector<TraceLane> lanes;
    std::map<std::uint32_t, std::vector<Tick>> ticks;      ///< by lane
    std::vector<std::vector<std::uint32_t>> step_sets{{}}; ///< of names
    std::map<SumKey, TraceTotals> sums;
    StackInterner stacks;
    std::map<CallKey, CallTotals> calls;
    std::vector<Step> steps; ///< Their times count from Instant().
};

/// Where one file's events lie in the recording.
struct Placement {
    Nanos shift = 0;                  ///< is added to its times
    std::vector<TraceLane> processes; ///< for each of the file's own, like the next
    std::vector<TraceLane> lanes;
};

/// Goes through the file's events in the order of time, and adds them to the totals.
Result<void> add_up(const ProfileFile& file, const Placement& placement, Collection& collection, Totals& totals);

} // namespace gpuscope::profiles
