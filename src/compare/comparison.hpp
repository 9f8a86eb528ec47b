#pragma once

// Two runs side by side. docs/reference/compare.md explains it to users. The ids are a contract.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compare/line_comparison.hpp"
#include "compare/trace_comparison.hpp"
#include "diagnosis/report.hpp"

namespace gpuscope {

/// What a run, or all the occurrences of a step in it, took. The GPUs are those that count.
struct Cost {
    std::int64_t count = 1;
    Reading seconds;
    Reading seconds_each;
    Reading work_seconds; ///< without what the time budget sets aside
    Reading iteration_seconds;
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

/// What is compared of each run of a side.
struct Timing {
    double seconds = 0;
    std::optional<Iteration> iteration;

    [[nodiscard]] double judged(bool by_iteration) const {
        return by_iteration && iteration ? iteration->seconds : seconds;
    }
};

/// One side. Where it has several runs, all but `timings` is of the median one, or of one that fell short.
struct ComparedRun {
    RecordingInfo info;
    std::vector<Device> gpus; ///< those that count
    bool shared = false;      ///< another process kept one of them busy
    bool died = false;
    bool traced = false;                    ///< `--trace` may have been given and yet have had no effect
    bool traced_in_windows = false;         ///< as only older releases did
    std::shared_ptr<const Profile> profile; ///< null if it has no stacks
    std::vector<Timing> timings;            ///< of all its runs
    std::size_t shown = 0;                  ///< the place of this one among them
    double mean_seconds = 0;                ///< of the time that is judged: an iteration's, or a whole run's

    /// It failed, or its recording is incomplete, so its time is not that of its whole work.
    [[nodiscard]] bool fell_short() const;
    /// The CPU's model; empty if it is unknown.
    [[nodiscard]] std::string processor() const;
};

enum class Side : std::uint8_t { before, after };

/// One run did far less GPU work than the other.
struct WorkGap {
    bool by_sm_activity = false; ///< and not by the time for which the GPU was busy
    double less_seconds = 0;
    double more_seconds = 0;
    bool explained = false; ///< The other run used the GPU wastefully, and this one does not.
};

/// A reason why the two runs may not be comparable.
struct Caveat {
    enum class Kind : std::uint8_t {
        incomplete,
        failed,
        gpu_work,
        missing_steps,
        extra_steps,
        step_counts,
        iteration_counts,
        other_gpus,
        other_cpu,
        other_driver,
        contention,
        other_command,
        not_a_run,
        trace_failed,
        traced_in_windows,
        other_injection,
    };

    Kind kind = Kind::incomplete;
    Side side = Side::after;               ///< that it is about; of `gpu_work`, the one that did less
    Severity severity = Severity::warning; ///< `info` leaves the runs comparable
    bool whole_run = true;                 ///< false if it is only about some steps
    std::vector<std::string> steps;        ///< that it is about
    WorkGap work;                          ///< of `gpu_work`: in the whole run, or else in the first of the steps

    [[nodiscard]] std::string_view id() const;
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
    std::vector<Caveat> caveats;     ///< the most severe first
    std::vector<LineChange> lines;   ///< of the whole runs

    /// The runs did different numbers of iterations, so the time of one is judged, and not the whole.
    bool by_iteration = false;
    /// The change that chance alone stays within, 19 times in 20. Unknown without several runs or iterations.
    Reading measured_noise_percent = Reason::not_recorded;

    /// Of the time that is judged.
    [[nodiscard]] Reading change_percent() const { return percent_change(before.mean_seconds, after.mean_seconds); }
    [[nodiscard]] bool is_within_noise() const;
    [[nodiscard]] bool has_several_runs() const { return before.timings.size() + after.timings.size() > 2; }
    [[nodiscard]] const ComparedRun& run(Side side) const { return side == Side::before ? before : after; }
    /// Both ran until a set time was over, and did different work in it, but their iterations are unknown.
    /// Profiles count as such too, unless they have the same iterations or launch the same number of kernels.
    [[nodiscard]] bool ran_by_the_clock() const;
    [[nodiscard]] bool has_profile() const {
        return before.info.subject == Subject::profile || after.info.subject == Subject::profile;
    }
    /// Unknown if a run fell short, or ran by the clock.
    [[nodiscard]] Pace pace() const;
    [[nodiscard]] bool comparable() const;
    /// So much of a run is start-up, or otherwise set aside, that the time of the work alone is worth showing.
    [[nodiscard]] bool startup_matters() const;
};

/// Each side needs at least one run.
Comparison compare(const std::vector<const Report*>& before, const std::vector<const Report*>& after);
inline Comparison compare(const Report& before, const Report& after) {
    return compare(std::vector{&before}, std::vector{&after});
}
/// Sets what is judged, its means and its noise, from the timings.
void judge_timings(Comparison& comparison);
/// Why two runs may not be comparable, the most severe reason first.
std::vector<Caveat> find_caveats(const Comparison& comparison);

} // namespace gpuscope
