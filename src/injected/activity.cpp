#include "injected/activity.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <thread>
#include <utility>

#include <cupti_driver_cbid.h>

namespace gpuscope::injected {
namespace {

/// A buffer comes back only when all its kernels have ended, so they are sized to fill up several times a round.
constexpr std::size_t least_buffer_bytes = std::size_t{16} << 10U;
constexpr std::size_t most_buffer_bytes = std::size_t{256} << 10U;
/// CUPTI returns no later buffer while an earlier kernel runs, so one endless kernel would use up all memory.
constexpr std::size_t most_lent_bytes = std::size_t{128} << 20U;
/// Twice what a flood of launches puts into that much, since it may all come back at once.
constexpr std::size_t most_waiting_records = std::size_t{1} << 21U;
/// How often CUPTI's own thread returns full buffers, where we may not ask for them.
constexpr Nanos delivery_period = 25 * millisecond;
constexpr Nanos last_kernels_timeout = 500 * millisecond;

constexpr std::array work_kinds{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                CUPTI_ACTIVITY_KIND_MEMCPY,
                                CUPTI_ACTIVITY_KIND_MEMCPY2,
                                CUPTI_ACTIVITY_KIND_MEMSET,
                                CUPTI_ACTIVITY_KIND_MEMORY2,
                                CUPTI_ACTIVITY_KIND_OVERHEAD,
                                CUPTI_ACTIVITY_KIND_CONTEXT};

Activity* instance = nullptr;
thread_local bool filling_buffer = false;

void set_flag(const Cupti& cupti, CUpti_ActivityAttribute attribute, std::uint8_t value) {
    std::size_t size = sizeof value;
    if (cupti.set_attribute != nullptr) {
        cupti.set_attribute(attribute, &size, &value);
    }
}

} // namespace

Activity::Activity(const Cupti& cupti, Outbox& outbox, bool with_stacks)
    : cupti_(cupti), outbox_(outbox), with_stacks_(with_stacks && cupti.set_clock != nullptr),
      calls_(traced_calls(cupti, with_stacks_)) {
    instance = this;
}

void Activity::lend(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) {
    Activity& self = *instance;
    const std::uint64_t in_this_round = ++self.requests_ - self.requests_before_round_;
    *buffer = nullptr;
    *size = *most_records = 0;
    if (self.lent_bytes_ >= most_lent_bytes && self.cupti_.can_go_without_buffer() && !self.cupti_.can_flush()) {
        return; // CUPTI counts what it drops.
    }
    try {
        const std::scoped_lock lock(self.mutex_);
        const std::size_t wanted = std::max<std::size_t>(in_this_round * least_buffer_bytes / 4, self.suitable_bytes_);
        const std::size_t bytes = std::clamp(filling_buffer ? 0 : wanted, least_buffer_bytes, most_buffer_bytes);
        // From malloc, because a profiler that takes over may free it.
        *buffer = static_cast<std::uint8_t*>(std::malloc(bytes));
        if (*buffer != nullptr) {
            self.newest_bytes_ = *size = bytes;
            self.lent_[*buffer] = {now(), bytes};
            self.lent_bytes_ += bytes;
        }
    } catch (const std::exception&) {
        return; // Out of memory. The buffer is still good.
    }
}

void Activity::take_back(CUcontext context, std::uint32_t stream, std::uint8_t* buffer, std::size_t /*size*/,
                         std::size_t used) {
    Activity& self = *instance;
    self.stalled_rounds_ = 0;
    try {
        RecordBatch batch = self.read(buffer, used);
        std::size_t dropped = 0;
        if (self.cupti_.dropped_records(context, stream, &dropped) == CUPTI_SUCCESS && dropped > 0) {
            batch.drops["CUPTI's buffers were full"] += static_cast<std::int64_t>(dropped);
        }
        const std::scoped_lock lock(self.mutex_);
        std::vector<Record>& waiting = self.batch_.records;
        if (waiting.size() >= most_waiting_records) {
            batch.drops["too many at once"] += std::ssize(std::exchange(batch.records, {}));
        }
        waiting.insert(waiting.end(), batch.records.begin(), batch.records.end());
        for (const auto& [cause, count] : batch.drops) {
            self.batch_.drops[cause] += count;
        }
    } catch (const std::exception&) {
        ++self.unread_buffers_;
    }
    const std::scoped_lock lock(self.mutex_);
    self.bytes_seen_ += used;
    if (const auto ours = self.lent_.extract(buffer)) {
        self.lent_bytes_ -= ours.mapped().bytes;
        std::free(buffer);
    }
}

Nanos Activity::lent_at(std::uint8_t* buffer) {
    const std::scoped_lock lock(mutex_);
    const auto found = lent_.find(buffer);
    return found == lent_.end() ? now() : found->second.lent_at;
}

Nanos Activity::oldest_loan() {
    const std::scoped_lock lock(mutex_);
    Nanos oldest = forever;
    for (const auto& [address, buffer] : lent_) {
        oldest = std::min(oldest, buffer.lent_at);
    }
    return oldest;
}

Activity::RecordBatch Activity::read(std::uint8_t* buffer, std::size_t used) {
    Parser parser(outbox_, calls_, !cupti_.can_select_calls(), context_untimed_);
    RecordBatch batch;
    const Nanos time = now();
    const Nanos offset = clock_offset_;
    CUptiResult result = CUPTI_SUCCESS;
    CUpti_Activity* each = nullptr;
    while (used > 0 && (result = cupti_.next_record(buffer, used, &each)) == CUPTI_SUCCESS) {
        if (sampler_ && (each->kind == CUPTI_ACTIVITY_KIND_DRIVER || each->kind == CUPTI_ACTIVITY_KIND_RUNTIME)) {
            sampler_->claim(*reinterpret_cast<const CUpti_ActivityAPI*>(each));
        }
        auto record = parser.parse(*each);
        if (!record) {
            continue;
        }
        Interval& span = record->span;
        if (each->kind == CUPTI_ACTIVITY_KIND_CONTEXT) { // It has no time, so it gets that of its buffer.
            span.from = span.to = lent_at(buffer) - offset;
        }
        const bool plausible = span.from <= span.to && span.from >= start_ - offset - second &&
                               span.to <= time + second - offset && record->what.gpu < trace::most_gpus;
        if (plausible) {
            span = {span.from + offset, span.to + offset};
            batch.records.push_back(*record);
            continue;
        }
        // Without an end, it was still running, or CUPTI lacked the memory to time it.
        ++batch.drops[span.to == 0 ? "not timed" : "implausible"];
        if (record->on_gpu()) { // Its launch must not count as a second loss.
            batch.records.push_back(
                {.role = Role::dropped_work, .span = {time, time}, .correlation = record->correlation});
        }
    }
    if (result == CUPTI_ERROR_INVALID_KIND) { // There is no way past it, so how many follow is unknown.
        ++batch.drops["unreadable, with the rest of its buffer"];
    }
    return batch;
}

/// CUPTI uses the wall clock. Giving it ours would change the times of a profiler that comes later.
void Activity::compare_clocks() {
    std::uint64_t theirs = 0;
    const Nanos before = now();
    const bool known = cupti_.timestamp(&theirs) == CUPTI_SUCCESS;
    const Nanos after = now();
    const Nanos offset = after - static_cast<Nanos>(theirs);
    if (known && std::abs(offset - clock_offset_) > (after - before) + (20 * microsecond)) {
        clock_offset_ = offset;
    }
}

void Activity::record_calls(bool on) const {
    if (!cupti_.can_select_calls()) { // It then leaves out the driver's calls within the runtime's, so both are needed.
        (on ? cupti_.enable : cupti_.disable)(CUPTI_ACTIVITY_KIND_DRIVER);
        (on ? cupti_.enable : cupti_.disable)(CUPTI_ACTIVITY_KIND_RUNTIME);
        return;
    }
    for (CUpti_CallbackId id = 0; id < calls_.size(); ++id) {
        if (calls_[id].selected) {
            cupti_.record_call(id, on);
        }
    }
    cupti_.record_call(CUPTI_DRIVER_TRACE_CBID_cuDriverGetVersion, on); // For `fill_current_buffer`.
}

CUptiResult Activity::start() {
    // CUPTI's timestamps go to the host's memory. In the GPU's they could take 800 MB from a job that needs it all,
    // and before CUDA 13.0 Update 1 they could crash a long job that uses graphs.
    set_flag(cupti_, CUPTI_ACTIVITY_ATTR_MEM_ALLOCATION_TYPE_HOST_PINNED, 1);
    if (cupti_.has_thread_buffers() && !cupti_.can_flush()) { // We could not fill another thread's buffer.
        set_flag(cupti_, CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER, 0);
    }
    cupti_.set_thread_id_type(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM); // pthread's ids are reused at once.
    if (const CUptiResult result = cupti_.register_callbacks(lend, take_back); result != CUPTI_SUCCESS) {
        return result;
    }
    if (!cupti_.can_flush() && cupti_.set_flush_period != nullptr) {
        cupti_.set_flush_period(delivery_period / millisecond);
    }
    if (with_stacks_) {
        sampler_.emplace(cupti_);
    }
    compare_clocks();
    compare_clocks(); // The first call is slow.
    for (const CUpti_ActivityKind kind : work_kinds) {
        const CUptiResult result = cupti_.enable(kind);
        if (result != CUPTI_SUCCESS && kind == work_kinds.front()) {
            return result;
        }
        if (result != CUPTI_SUCCESS) {
            outbox_.note("Copies, allocations or set-up calls are missing from the trace, because CUPTI refused to "
                         "record them: " +
                         cupti_.text(result) + ".");
        }
    }
    record_calls(true);
    return CUPTI_SUCCESS;
}

CUptiResult Activity::record_migration(int gpus) const {
    std::vector<CUpti_ActivityUnifiedMemoryCounterConfig> counters;
    for (int gpu = 0; gpu < gpus; ++gpu) {
        for (const auto kind : {CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD,
                                CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH,
                                CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD,
                                CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT,
                                CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_CPU_PAGE_FAULT_COUNT}) {
            counters.push_back({CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_SINGLE_DEVICE, kind,
                                static_cast<std::uint32_t>(gpu), 1});
        }
    }
    const CUptiResult result = cupti_.configure_migration(counters.data(), static_cast<std::uint32_t>(counters.size()));
    return result == CUPTI_SUCCESS ? cupti_.enable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER) : result;
}

void Activity::yield_to_profiler() const {
    CallSampler::stop();
    cupti_.disable(CUPTI_ACTIVITY_KIND_MEMORY2);
}

bool Activity::stop() const {
    CallSampler::stop();
    if (cupti_.can_stop_kernels()) {
        std::ranges::for_each(work_kinds, cupti_.disable);
        record_calls(false);
    }
    return cupti_.can_stop_kernels();
}

/// Makes a harmless driver call, which CUPTI records, until CUPTI asks for a new buffer. It returns a full buffer by
/// itself, so this replaces a flush. If it never asks, another profiler's callbacks have replaced ours.
bool Activity::fill_current_buffer() {
    const std::uint64_t before = requests_;
    const std::size_t room = newest_bytes_ + least_buffer_bytes;
    filling_buffer = true;
    for (std::size_t filled = 0; filled < room && requests_ == before; filled += sizeof(CUpti_ActivityAPI)) {
        int version = 0;
        cupti_.driver_version(&version);
    }
    filling_buffer = false;
    return requests_ != before;
}

/// Returns whether all buffers are back, but for the one that `fill_current_buffer` has just begun.
bool Activity::wait_for_buffers(Nanos timeout) {
    const Nanos limit = now() + timeout;
    while (true) {
        if (cupti_.can_flush()) {
            cupti_.flush(0);
        }
        const bool done = oldest_loan() >= filled_at_;
        if (done || now() >= limit) {
            return done;
        }
        std::this_thread::sleep_for(std::chrono::nanoseconds(delivery_period / 5));
    }
}

bool Activity::collect(bool last) {
    // A busy job fills the shared buffer by itself. And while a long kernel holds all buffers, more would only pile
    // up, so we try after 1, 2, 4, 8... rounds.
    const bool fills_itself = !cupti_.can_flush() && requests_ != requests_before_round_;
    const bool fills = last || (std::popcount(stalled_rounds_++) <= 1 && !fills_itself);
    filled_at_ = now();
    if (fills && !fill_current_buffer()) {
        return false;
    }
    requests_before_round_ = +requests_;
    compare_clocks();
    const Nanos timeout = last ? last_kernels_timeout : fills && !cupti_.can_flush() ? 2 * delivery_period : 0;
    bool done = wait_for_buffers(timeout);
    // A forced flush gives up the kernels that still run, and returns all other records. An old CUPTI that can be
    // neither stopped nor denied a buffer gets one only when the job would otherwise run out of memory.
    const bool overflows = lent_bytes_ >= most_lent_bytes;
    if (cupti_.can_flush() ? overflows || (last && !done) : overflows && !cupti_.can_go_without_buffer()) {
        done = cupti_.flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) == CUPTI_SUCCESS;
    }
    all_returned_ = last && done;
    if (last && !done) {
        const std::scoped_lock lock(mutex_);
        batch_.drops["buffers still in use by a kernel when its process ended"] +=
            std::ranges::count_if(lent_, [&](const auto& entry) { return entry.second.lent_at < filled_at_; });
    }
    return true;
}

Activity::RecordBatch Activity::take() {
    const Nanos complete_until = all_returned_ ? forever : std::min(oldest_loan(), now());
    const std::scoped_lock lock(mutex_);
    suitable_bytes_ = std::exchange(bytes_seen_, 0) / 64 * 8; // An eighth, and aligned.
    if (const std::int64_t unread = unread_buffers_.exchange(0); unread > 0) {
        batch_.drops["buffers that could not be read for lack of memory"] += unread;
    }
    batch_.complete_until = complete_until;
    if (sampler_) {
        batch_.calls = sampler_->take(complete_until - late_record_timeout);
    }
    return std::exchange(batch_, {});
}

} // namespace gpuscope::injected
