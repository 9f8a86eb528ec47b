#pragma once

#include <span>
#include <vector>

#include "diagnosis/ledger/digest.hpp"
#include "diagnosis/ledger/last_minute.hpp"
#include "diagnosis/step_evidence.hpp"
#include "stats/scopes.hpp"

namespace gpuscope {

/// Gathers the evidence for a report and for each of its steps as the samples pass, and then concludes.
class Diagnostician {
public:
    /// The report's times and steps must be set. `spans` must outlive it.
    Diagnostician(Report& report, std::span<const ScopeSpan> spans);

    void add(const Sample& sample);
    /// The report's usage must be complete.
    void finish(const Steps& steps);
    [[nodiscard]] const evidence::Observer& observer() const { return observer_; }

private:
    /// Follows one GPU's memory through the occurrences of a step.
    struct Excursion {
        double before_bytes = 0;
        double peak_bytes = 0;
        double last_bytes = 0;
        Reading temporary_bytes = Reason::not_recorded;
    };
    struct Scope {
        StepEvidence evidence;
        std::vector<Excursion> memory;
        Instant seen_at;
        double read_seconds = 0;
    };

    [[nodiscard]] bool is_exit(const evidence::Moment& moment, std::size_t card) const;
    void add_to_step(Scope& scope, const evidence::Moment& moment, const Share& share);
    void leave_steps(const evidence::Moment* next);

    Report& report_;
    evidence::Observer observer_;
    evidence::Digest digest_;
    evidence::LastMinute last_minute_;
    Sweep moments_;
    Sweep actors_;
    std::size_t room_ = StepEvidence::most_kept;
    std::vector<Scope> steps_;
    std::vector<std::size_t> open_steps_;
    std::vector<double> used_before_; ///< by GPU, at the last moment
};

} // namespace gpuscope
