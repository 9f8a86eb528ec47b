#pragma once

// A GPU's time, by the code that the job was running meanwhile.

#include <memory>

#include "diagnosis/ledger/ledger.hpp"
#include "model/stacks.hpp"

namespace gpuscope {

/// A line of the user's code, and the GPU's time that it costs.
struct Hotspot {
    /// The innermost frame of the user's own code. Where a stack has none, it is the frame that tells most.
    Frame place;
    std::vector<Frame> inside; ///< the frames below it that had most of its time, the outermost first
    /// The function of a library that tells most, as users write it: "sklearn.metrics.roc_auc_score". May be empty.
    std::string library_function;
    double seconds = 0;
    Category category = Category::host_code; ///< that has most of its seconds
    Basis basis = Basis::sampled;
    ThreadState state = ThreadState::unknown; ///< in which its thread mostly was
    int pid = 0;                              ///< of the process that has most of its seconds
    std::optional<int> rank;
    /// If it ran in a worker: where the thread that feeds the GPU waited for that worker.
    std::optional<Frame> awaited_at;
    std::string_view cause; ///< the id of the finding that explains most of its time; empty if none does
};

/// A part of start-up.
struct ImportCost {
    std::string module; ///< as the user's code imports it, with all that it imports in turn
    double seconds = 0;
};

/// What the GPU did while the thread that feeds it had one stack.
struct StackTime {
    StackId stack = 0;
    StackId worker_stack = 0; ///< what it waited for in another thread or process; 0 if it did not
    double idle_seconds = 0;
    double busy_seconds = 0;    ///< With a trace, this goes to the stack that launched the work.
    double startup_seconds = 0; ///< in start-up or shut-down, which count as neither
};

/// The traced calls of one kind and name that came from one line.
struct CallSite {
    TraceKind kind = TraceKind::kernel;
    std::string name;
    Frame place; ///< as in a Hotspot
    double count = 0;
    double seconds = 0;
};

/// Of a whole report.
struct Profile {
    std::shared_ptr<const StackTable> table; ///< never null
    std::vector<StackTime> stacks;
    std::vector<ImportCost> imports;  ///< the longest first
    std::vector<CallSite> call_sites; ///< the longest first; only with a trace
    bool has_all_calls = false;       ///< Otherwise those are estimates from a sample.
    std::optional<Frame> usual_line;  ///< where the threads that feed the GPU spent most time, at a cost or not
};

} // namespace gpuscope
