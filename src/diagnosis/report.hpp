#pragma once

#include <memory>
#include <string>
#include <vector>

#include "diagnosis/diagnosis.hpp"
#include "stats/usage.hpp"

namespace gpuscope {

struct TraceSummary;

struct StepReport : StepUsage {
    StepDiagnosis diagnosis;
    std::shared_ptr<const TraceSummary> trace; ///< null if it was not traced
};

struct Report {
    RecordingInfo info;
    Instant from;
    Instant to;
    std::vector<ReportedGpu> gpus;
    Usage usage;
    std::vector<StepReport> steps;        ///< by start
    Duration unmarked{};                  ///< the time that was in no step
    std::vector<ProcessReport> processes; ///< by GPU memory, then by CPU time
    std::vector<Event> events;
    Diagnosis diagnosis;
    std::shared_ptr<const TraceSummary> trace; ///< null if it was not traced
    std::shared_ptr<const Profile> profile;    ///< null if it has no stacks

    /// The time whose traced sums belong to it. A process's last sums may end a moment after the recording.
    [[nodiscard]] std::pair<Instant, Instant> traced_span() const {
        return {from > info.start.instant ? from : Instant::min(), to < info.end ? to : never};
    }
};

/// Reads the recording once, in bounded memory. `from` and `to` may lie outside it.
Result<Report> make_report(Recording& recording, Instant from = Instant(), Instant to = never);

} // namespace gpuscope
