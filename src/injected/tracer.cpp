#include "injected/tracer.hpp"

#include <algorithm>
#include <utility>

#include <unistd.h>

namespace gpuscope::injected {
namespace {

constexpr std::int64_t notable_managed_bytes = 1 << 20;
constexpr const char* displaced_note = "Another profiler started in the job, so gpuscope stopped tracing that process. "
                                       "Only one tool can trace a process at a time.";

/// The driver connects to an MPS server if it finds this file. It cannot be asked while it starts.
bool uses_mps() {
    const std::string folder = variable("CUDA_MPS_PIPE_DIRECTORY");
    return access(((folder.empty() ? "/tmp/nvidia-mps" : folder) + "/control").c_str(), F_OK) == 0;
}

} // namespace

Tracer::Tracer(const Cupti& cupti, bool subscribed, bool with_stacks, Sums& sums, Outbox& outbox, Latch& exiting)
    : cupti_(cupti), sums_(sums), outbox_(outbox), exiting_(exiting), aggregator_(sums, outbox, traced_until_),
      activity_(cupti, outbox, with_stacks), callers_(outbox), managed_name_(outbox.text("managed")) {
    if (!cupti.can_trace_under_mps() && uses_mps()) {
        outbox_.note("A process is not traced, because tracing with a CUDA older than 13 can hang a job that runs "
                     "under MPS. To trace it, use CUDA 13 or run it without MPS.");
    } else if (!subscribed && cupti.taken()) {
        outbox_.note(displaced_note);
    } else if (const CUptiResult result = activity_.start(); result != CUPTI_SUCCESS) {
        outbox_.note("A process is not traced, because NVIDIA's tracing library CUPTI refused: " + cupti_.text(result) +
                     ". Check that this CUPTI supports the driver and the GPU. Set GPUSCOPE_CUPTI to use another one.");
    } else {
        tracing_ = true;
    }
    if (!tracing_) {
        CallSampler::stop();
    }
}

void Tracer::find_gpus() {
    int count = 0;
    const Nanos limit = now() + (60 * second);
    while (cupti_.device_count(&count) == CUDA_ERROR_NOT_INITIALIZED && now() < limit && !exiting_.wait(millisecond)) {
    }
    count = std::min(count, trace::most_gpus);
    tracing_ = tracing_ && count > 0; // The job will say itself that it has no GPU.
    if (!tracing_) {
        return;
    }
    migration_ = activity_.record_migration(count);
    for (int gpu = 0; gpu < count; ++gpu) {
        CUuuid uuid{};
        int multiprocessors = 0;
        cupti_.device_attribute(&multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, gpu);
        if (cupti_.device_uuid(&uuid, gpu) == CUDA_SUCCESS) {
            outbox_.line("gpu", {gpu, multiprocessors}, uuid_text(uuid.bytes));
            aggregator_.describe_gpu(gpu, multiprocessors);
        }
    }
}

void Tracer::collect(bool last) {
    if (tracing_ && !activity_.collect(last)) {
        outbox_.note(displaced_note);
        activity_.yield_to_profiler();
        tracing_ = false;
    }
    batch_ = activity_.take();
}

void Tracer::note_untraced_migration(const Record& record) {
    if (record.what.kind == TraceKind::memory && record.what.name == managed_name_ &&
        record.amount > notable_managed_bytes && migration_ != CUPTI_SUCCESS) {
        outbox_.note("The migration of managed memory is not traced: CUPTI reports " + cupti_.text(migration_) + ".");
    }
}

void Tracer::account(Nanos time) {
    Activity::RecordBatch batch = std::exchange(batch_, {});
    aggregator_.pass(time);
    if (tracing_) { // Time stays untraced until its records are back, so what is missing never looks like idle time.
        const Nanos until = std::clamp(batch.complete_until, traced_until_, time);
        aggregator_.traced({std::exchange(traced_until_, until), until});
    }
    std::erase_if(batch.records, [&](const Record& record) {
        check_.add(record);
        return record.role != Role::summed;
    });
    std::ranges::stable_sort(batch.records, {}, [](const Record& record) { return record.span.from; });
    for (const SampledCall& call : batch.calls) {
        callers_.add(call);
    }
    for (const Record& record : batch.records) {
        note_untraced_migration(record);
        aggregator_.add(record, callers_.find(record.correlation));
    }
    callers_.forget(batch.complete_until - late_record_timeout);
    for (const auto& [cause, count] : batch.drops) {
        sums_.outside_steps({TraceKind::dropped, outbox_.text(cause)}, time).count += count;
    }
    if (!tracing_) {
        aggregator_.forget_memory(traced_until_);
        return;
    }
    if (const std::vector<Nanos> lost = check_.take_lost(batch.complete_until - late_record_timeout); !lost.empty()) {
        const SumKey what{TraceKind::dropped, outbox_.text("launched, but never reported by CUPTI")};
        for (const Nanos launched : lost) {
            ++sums_.at(what, std::min(launched, time)).count;
        }
    }
    aggregator_.settle(traced_until_);
}

void Tracer::stop() {
    if (tracing_ && activity_.collect(false) && !activity_.stop()) {
        while (!exiting_.wait(second) && activity_.collect(false)) {
            activity_.take();
        }
    }
}

} // namespace gpuscope::injected
