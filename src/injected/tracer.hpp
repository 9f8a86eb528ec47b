#pragma once

#include "injected/activity.hpp"
#include "injected/aggregator.hpp"
#include "injected/callers.hpp"
#include "injected/launch_check.hpp"

namespace gpuscope::injected {

/// Traces a process from its start of CUDA to its end, or until another profiler takes over.
class Tracer {
public:
    /// Called within the driver's start. All the rest is called by one thread. `subscribed` says that CUPTI's
    /// subscriber slot is ours.
    Tracer(const Cupti& cupti, bool subscribed, bool with_stacks, Sums& sums, Outbox& outbox, Latch& exiting);

    /// Waits until the driver has started.
    void find_gpus();
    /// The first half of a round.
    void collect(bool last);
    /// The second half, once the steps up to `time` are known.
    void account(Nanos time);
    /// For when the recorder is gone. If CUPTI cannot be stopped, this discards its records until the job ends.
    void stop();

private:
    void note_untraced_migration(const Record& record);

    const Cupti& cupti_;
    Sums& sums_;
    Outbox& outbox_;
    Latch& exiting_;
    Nanos traced_until_ = now();
    Aggregator aggregator_;
    Activity activity_;
    Callers callers_;
    LaunchCheck check_;
    TextId managed_name_;
    CUptiResult migration_ = CUPTI_ERROR_NOT_INITIALIZED;
    bool tracing_ = false;
    Activity::RecordBatch batch_;
};

} // namespace gpuscope::injected
