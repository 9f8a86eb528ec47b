#pragma once

#include "diagnosis/report.hpp"
#include "host/job_roots.hpp"
#include "model/thread_use.hpp"
#include "sampler/options.hpp"

namespace gpuscope::cli {

inline constexpr Duration usual_glance = 5s;

/// What a look at a running job has shown.
struct Glance {
    Report report;
    std::vector<ThreadUse> threads;
    std::string recording; ///< the job's own, if the report is of that and not of the last seconds

    /// Lines of code say more than threads do.
    [[nodiscard]] bool needs_threads() const { return !report.profile; }
};

/// Null unless the job is stalled at the report's end.
const Finding* present_stall(const Report& report);

/// Completes the roots: a worker stands for the process on the GPU, and a rank for all ranks.
void find_whole_job(const SamplerOptions& sampler, JobRoots& roots);

/// Records the job into a temporary file, and reports on that. A signal ends it early.
/// But where `run` records the job, its recording says whether it has stalled: only that knows the job's rhythm.
Result<Glance> glance_at(const JobRoots& roots, const SamplerOptions& sampler, Duration duration);

/// The main function of the helper process that answers a glance::StallQuestion.
[[noreturn]] void stall_main();

} // namespace gpuscope::cli
