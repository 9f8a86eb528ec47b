#pragma once

// Holds what polling concluded against what was traced. docs/diagnosis.md has the rules.

#include "diagnosis/advice.hpp"
#include "diagnosis/report.hpp"
#include "diagnosis/setting.hpp"
#include "stats/trace_summary.hpp"

namespace gpuscope {

/// Gives a finished report its summaries of the trace, and revises its diagnosis by them. Without a trace, it offers
/// one wherever that would settle a doubt.
Result<void> add_trace(Recording& recording, const Setting& setting, Report& report);

/// A run or a step, as the trace shows it.
struct TraceCase {
    const Setting& setting;
    const TraceSummary& trace;
    /// Without a run's start-up and shut-down. Only budgets are cut finely enough for that.
    const TraceSummary& work;
    const Usage& usage;
    Instant from;
    Instant to;
    double seconds = 0; ///< of the work
    /// Every process on a GPU was traced, and next to nothing was lost: what the trace lacks did not happen.
    bool is_whole = false;

    [[nodiscard]] std::string advice(Topic topic) const;
    /// Its place in Setting::cards. None if it was not polled.
    [[nodiscard]] std::optional<std::size_t> card_of(const TracedGpu& gpu) const;
    /// The time of the work that a GPU's budget tells of. Processes side by side each have a budget of the same time.
    [[nodiscard]] double span_of(const TracedGpu& gpu) const;
};

/// Confirms or replaces the verdict, by one of the GPUs of `work`.
void prove_verdict(const TraceCase& at, const TracedGpu& gpu, Assessment& assessment);
/// Confirms findings, removes them, and adds those that only a trace shows.
void prove_findings(const TraceCase& at, std::vector<Finding>& findings);

} // namespace gpuscope
