#include "record/call_recorder.hpp"

#include "base/lists.hpp"
#include "platform/clock.hpp"

namespace gpuscope::record {
namespace {

constexpr std::size_t most_waiting_calls = 100'000;
constexpr std::size_t most_waiting_objects = 1024;
/// At the end. `run` gives up on a recorder that is silent for much longer.
constexpr Duration naming_timeout = 2500ms;

} // namespace

void CallRecorder::expect(const stacks::native::ObjectId& object) {
    if (waiting_.objects.size() < most_waiting_objects) {
        waiting_.objects.push_back(object);
    }
}

void CallRecorder::add(const TraceSum& sum, const trace::CallerShares& callers) {
    if (waiting_.calls.size() >= most_waiting_calls) {
        has_dropped_ = true;
        return;
    }
    for (const auto& [caller, share] : callers) {
        waiting_.calls.push_back({{.pid = sum.lane.pid, .tid = caller.tid},
                                  caller.stack,
                                  {.kind = sum.kind,
                                   .name = sum.name,
                                   .from = sum.from,
                                   .to = sum.to,
                                   .steps = sum.steps,
                                   .count = share.count,
                                   .seconds = share.seconds}});
    }
}

void CallRecorder::record(const Batch& batch, stacks::native::Namer& namer, StackRecorder& stacks) {
    for (const stacks::native::ObjectId& object : batch.objects) {
        namer.open(object);
    }
    for (const auto& [thread, stack, sum] : batch.calls) {
        std::vector<Frame> frames;
        if (stack) {
            frames = stack->native.empty()
                         ? transformed(stack->python, [](const auto& frame) { return *frame; })
                         : namer.frames_of(stack->native, sum.kind == TraceKind::kernel ? sum.name : "");
        }
        stacks.add_calls(thread, frames, sum);
    }
}

void CallRecorder::advance() {
    working_.take();
    if (!working_.open() && (!waiting_.objects.empty() || !waiting_.calls.empty())) {
        working_ = Pending<bool>([batch = std::exchange(waiting_, {}), namer = namer_, stacks = stacks_] {
            record(batch, *namer, *stacks);
            return true;
        });
    }
}

bool CallRecorder::finish() {
    const Instant limit = now() + naming_timeout;
    working_.take(naming_timeout);
    advance();
    working_.take(limit - now());
    return !working_.open() && waiting_.calls.empty() && !has_dropped_;
}

} // namespace gpuscope::record
