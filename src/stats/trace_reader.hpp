#pragma once

// Adds up a recording's traced sums, in memory that does not grow with its length.

#include "model/recording.hpp"
#include "stats/trace_summary.hpp"

namespace gpuscope {

/// A first look at the sums: what each stands for, and which processes are worth listing.
class TraceSurvey {
public:
    struct Scale {
        double weight = 1;
        Precision basis = Precision::exact;
        bool has_windows = false; ///< They stand for the process's untraced time.
    };

    /// Of the sums between these times. Earlier ones tell only when a process started.
    static Result<TraceSurvey> of(Recording& recording, Instant from, Instant to);

    [[nodiscard]] bool empty() const { return processes_.empty(); }
    /// What a sum counts for in the whole, or in one of its steps.
    [[nodiscard]] Scale scale(const TraceSum& sum, const std::optional<std::string>& step = std::nullopt) const;
    [[nodiscard]] bool lists(const TraceLane& lane) const { return processes_.contains(lane.process()); }
    /// Whether the process was traced, but no wait and no allocation of it is in the recording. Every CUDA program
    /// makes one or the other, so its CUPTI did not give them.
    [[nodiscard]] bool lacks_calls(const TraceLane& lane) const;
    /// Its process had got through its start-up.
    [[nodiscard]] bool is_later(const TraceSum& sum) const;

private:
    using Key = TraceLane::Process;

    struct Process {
        Instant start = never;
        double seconds = 0; ///< of work
        bool has_budget = false;
        bool has_calls = false;
        Instant first_loss = never;
    };
    /// A process's time while it was traced in windows.
    struct Windows {
        double seconds = 0;
        double between_seconds = 0;
        double scaled_seconds = 0; ///< that they stand for within their own steps, with themselves

        [[nodiscard]] bool suffice() const;
        [[nodiscard]] double factor() const { return suffice() ? (seconds + between_seconds) / seconds : 1; }
    };

    void add(const TraceSum& sum, double share);
    [[nodiscard]] bool may_lack_records(const TraceSum& sum, bool in_step) const;
    void keep_busiest(std::size_t count);
    void close();

    std::map<Key, Process> processes_;
    std::map<std::pair<Key, std::vector<std::string>>, Windows> by_open_steps_;
    std::map<std::pair<Key, std::optional<std::string>>, Windows> by_step_; ///< and with none, in all
    /// By process and name: when set-up was first seen in a window, and whether again at another time.
    std::map<std::pair<Key, std::string>, std::pair<Instant, bool>> setups_;
};

/// From 0 to 1: how much of a sum's span lies between two times.
double share_between(const TraceSum& sum, Instant from, Instant to);

struct TraceQuestion {
    Instant from = Instant::min();
    Instant to = never;
    std::vector<std::string> steps;
    bool last_step_is_the_rest = false; ///< It takes all the names that are not listed.
    std::vector<Instant> cuts;          ///< ascending; a part lies between each and the next
};

/// Each is null if nothing was traced in it.
struct TraceAnswer {
    std::shared_ptr<const TraceSummary> whole;
    std::vector<std::shared_ptr<const TraceSummary>> steps;
    std::vector<std::shared_ptr<const TraceSummary>> parts;
};

Result<TraceAnswer> summarise_trace(Recording& recording, const TraceQuestion& question);

} // namespace gpuscope
