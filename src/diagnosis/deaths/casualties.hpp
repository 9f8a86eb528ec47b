#pragma once

// Which of a job's processes failed first, where it was, and which only followed. docs/reference/failures.md explains
// it to users.

#include "diagnosis/ledger/stalls.hpp"
#include "diagnosis/lines/blame.hpp"
#include "diagnosis/polling/last_minute.hpp"

namespace gpuscope::deaths {

struct Casualty {
    SampledThread thread;
    ProcessEnd end;
    bool leads = false;    ///< It is a rank or uses a GPU, unlike a worker.
    bool launches = false; ///< It only starts such processes.

    [[nodiscard]] ProcessKey key() const { return {.pid = thread.pid, .host = thread.host}; }
};

struct Casualties {
    /// None if no end was recorded. It may have ended without a fault, if another then failed for lack of it.
    std::optional<Casualty> first;
    std::vector<Casualty> later; ///< that failed or were ended, in order
    /// The line that raised the error of `first`, or else the one at which it, or the job, was last seen.
    std::optional<Frame> line;
    std::string inside; ///< the library function under that line; may be empty
    bool line_raised = false;
};

Result<Casualties> read_casualties(Recording& recording, const evidence::LastMinute& last,
                                   const lines::GpuProcesses& on_gpus, std::span<const Stall> stalls);

} // namespace gpuscope::deaths
