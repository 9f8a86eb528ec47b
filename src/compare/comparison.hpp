#pragma once

// Two runs side by side. docs/compare.md explains it to users. The ids are a contract.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compare/trace_comparison.hpp"
#include "diagnosis/report.hpp"

namespace gpuscope {

/// What a run, or all the occurrences of a step in it, took. The GPUs are those that count.
struct Cost {
    std::int64_t count = 1;
    Reading seconds;
    Reading seconds_each;
    Reading work_seconds; ///< without what the time budget sets aside
    Reading energy_joules;
    bool energy_estimated = false;
    Reading cpu_seconds;
    Reading peak_gpu_memory_bytes; ///< on any one GPU
    Reading gpu_busy_seconds;      ///< summed over GPUs, as is the next
    Reading sm_active_seconds;
    Assessment assessment;
};

/// The findings of one id.
struct FindingChange {
    std::string_view id;
    std::vector<Finding> before;
    std::vector<Finding> after;

    /// "came", "went" or "stayed".
    [[nodiscard]] std::string_view change() const;
};

/// The whole of both runs, or their steps of one name. Only a step can lack a side.
struct ComparedPart {
    std::string name;
    int depth = 0;
    std::optional<Cost> before;
    std::optional<Cost> after;
    std::vector<FindingChange> findings; ///< those that came, then went, then stayed
    std::optional<TraceComparison> trace;

    /// From before to after: 100 is twice as much. Unknown if either is, or if something came of nothing.
    [[nodiscard]] Reading change_percent(Reading Cost::* figure) const;
};

struct ComparedRun {
    RecordingInfo info;
    std::vector<Device> gpus; ///< those that count
    bool shared = false;      ///< a stranger loaded one of them
    bool died = false;
    bool traced = false;            ///< `--trace` may have been given and yet have had no effect
    bool traced_in_windows = false; ///< as only older releases did

    /// Why its time is not that of its whole work, such as "exited with status 1"; empty if it is.
    [[nodiscard]] std::string shortfall() const;
};

/// A reason not to take the figures at their word.
struct Caveat {
    std::string_view id;
    Severity severity = Severity::warning; ///< `info` leaves the runs comparable
    std::string text;                      ///< sentences, which may hold users' bytes
    bool whole_run = true;                 ///< false if it is only about some steps
    std::vector<std::string> steps;        ///< that it is about
};

enum class Pace : std::uint8_t { faster, slower, same, unknown };

std::string_view pace_id(Pace outcome);

struct Comparison {
    /// Two runs of the same job differ by about this much.
    static constexpr double noise_percent = 2;

    ComparedRun before;
    ComparedRun after;
    ComparedPart whole;
    std::vector<ComparedPart> steps; ///< in BEFORE's order, each of AFTER's own behind the one that it followed
    std::vector<Caveat> caveats;     ///< the gravest first

    /// Unknown if a run fell short.
    [[nodiscard]] Pace pace() const;
    [[nodiscard]] bool comparable() const;
    /// Enough of a run is start-up, or otherwise set aside, for the time of the work to tell another story.
    [[nodiscard]] bool startup_matters() const;
};

Comparison compare(const Report& before, const Report& after);

} // namespace gpuscope
