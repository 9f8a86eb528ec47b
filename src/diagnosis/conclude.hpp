#pragma once

// From evidence to conclusions, for a report and for the live monitor alike.

#include "diagnosis/deaths/casualties.hpp"
#include "diagnosis/ledger/account.hpp"

namespace gpuscope {

/// A run, cut into its parts. It draws no conclusion yet, so that the trace can be read for each part first.
struct RunEvidence {
    /// `stretches` are those of the time in question, and `earlier_too` also has any before. `seconds` includes gaps.
    /// Without `known_stalls`, it looks for them in the stretches.
    RunEvidence(const Setting& setting, Stretches stretches, Stretches earlier_too, double seconds,
                std::optional<std::vector<Stall>> known_stalls = std::nullopt);
    RunEvidence(const RunEvidence&) = delete;
    RunEvidence& operator=(const RunEvidence&) = delete;

    /// The stalls that have a part in some spans of time.
    [[nodiscard]] std::vector<std::pair<const Stall*, double>>
    stalls_in(std::span<const std::pair<Instant, Instant>> spans) const;

    RunParts parts;
    Stretches history;
    std::vector<Stall> stalls;
    Period whole; ///< with start-up and shut-down set aside
    const evidence::LastMinute* last_minute = nullptr;
    const deaths::Casualties* casualties = nullptr; ///< null only if `last_minute` is
    Instant from; ///< of the time that the marks of tasks are compared in; unset for none
    Instant to;
};

Diagnosis conclude(const Setting& setting, const RunEvidence& run);
/// Of a step or a phase.
StepDiagnosis conclude_part(const Setting& setting, const Period& period);

/// Takes the findings of steps into the run's: the run's own get the step that they mostly lie in, and the rest are
/// added.
void adopt_findings(Diagnosis& run, const std::vector<std::pair<std::string, const StepDiagnosis*>>& steps);

} // namespace gpuscope
