#pragma once

#include <span>
#include <vector>

#include "diagnosis/conclude.hpp"
#include "diagnosis/gpu_processes.hpp"
#include "diagnosis/hangs/finder.hpp"
#include "diagnosis/polling/digest.hpp"
#include "diagnosis/polling/last_minute.hpp"
#include "diagnosis/polling/step_evidence.hpp"
#include "diagnosis/report.hpp"
#include "stats/scopes.hpp"

namespace gpuscope {

/// Gathers the evidence for a report and for each of its steps as the samples pass, and then concludes.
class ReportDiagnosis {
public:
    /// The report's times and steps must be set. `spans` must outlive it.
    ReportDiagnosis(Report& report, std::span<const ScopeSpan> spans, evidence::Serving serving);

    void add(const Sample& sample);
    /// The report's usage and its summaries of the trace must be complete.
    Result<void> finish(Recording& recording);

private:
    /// Follows one GPU's memory through the occurrences of a step.
    struct MemoryCourse {
        double before_bytes = 0;
        double peak_bytes = 0;
        double last_bytes = 0;
        Reading temporary_bytes = Reason::not_recorded;
    };
    struct Scope {
        StepEvidence evidence;
        std::vector<MemoryCourse> memory;
        Instant seen_at;
        double read_seconds = 0;
    };

    [[nodiscard]] bool is_exit(const evidence::Moment& moment, std::size_t card) const;
    void add_to_step(Scope& scope, const evidence::Moment& moment, const Share& share);
    void leave_steps(const evidence::Moment* next);
    [[nodiscard]] Period period_of_step(std::size_t step, const RunEvidence& run);
    Result<void> add_blame(Recording& recording, const Setting& setting, RunEvidence& run, std::vector<Period>& parts);
    void conclude_steps(const Setting& setting, std::span<const Period> periods);

    Report& report_;
    std::span<const ScopeSpan> spans_;
    evidence::Observer observer_;
    evidence::Digest digest_;
    evidence::LastMinute last_minute_;
    hangs::Finder hangs_;
    Sweep moments_;
    Sweep threads_;
    std::size_t room_ = StepEvidence::most_kept;
    std::vector<Scope> steps_;
    std::vector<std::size_t> open_steps_;
    GpuProcessFinder on_gpus_;
    std::vector<double> used_before_; ///< by GPU, at the last moment
};

} // namespace gpuscope
