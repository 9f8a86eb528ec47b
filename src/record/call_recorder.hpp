#pragma once

#include "platform/background.hpp"
#include "record/stack_recorder.hpp"
#include "record/trace/caller_shares.hpp"
#include "stacks/native/namer.hpp"

namespace gpuscope::record {

/// Takes the callers of traced sums to the recording. Naming them reads files, so another thread does that.
class CallRecorder {
public:
    explicit CallRecorder(std::shared_ptr<StackRecorder> stacks) : stacks_(std::move(stacks)) {}

    /// Frames will be in this file.
    void expect(const stacks::native::ObjectId& object);
    void add(const TraceSum& sum, const trace::CallerShares& callers);
    /// Starts on what has gathered, unless the other thread is still busy.
    void advance();
    /// Waits a moment for the other thread. Returns whether all that was added has reached the stack recorder.
    bool finish();

private:
    struct Calls {
        SampledThread thread;
        std::shared_ptr<const trace::CallStack> stack;
        CallSum sum;
    };
    struct Batch {
        std::vector<stacks::native::ObjectId> objects;
        std::vector<Calls> calls;
    };

    static void record(const Batch& batch, stacks::native::Namer& namer, StackRecorder& stacks);

    std::shared_ptr<StackRecorder> stacks_;
    std::shared_ptr<stacks::native::Namer> namer_ = std::make_shared<stacks::native::Namer>();
    Batch waiting_;
    Pending<bool> working_;
    bool has_dropped_ = false;
};

} // namespace gpuscope::record
