#pragma once

#include "injected/call_sampler.hpp"
#include "injected/parser.hpp"

namespace gpuscope::injected {

/// A record is given up only when CUPTI has also returned all records of this much time after it.
inline constexpr Nanos late_record_timeout = second;

/// CUPTI's activity interface: what is recorded, and the buffers that bring the records. CUPTI's callbacks carry no
/// pointer, so a process has at most one Activity, and it is never destroyed.
///
/// Recording starts once and stays on. CUPTI can lose a thread's kernels for good when it is paused and resumed, and
/// cuptiFinalize waits for the GPU while it holds the job's threads, which hangs a kernel that waits for the host.
class Activity {
public:
    struct RecordBatch {
        std::vector<Record> records;               ///< on our clock
        std::map<const char*, std::int64_t> drops; ///< by cause
        std::vector<SampledCall> calls;
        Nanos complete_until = forever; ///< CUPTI still holds records from this time on
    };

    Activity(const Cupti& cupti, Outbox& outbox, bool with_stacks);

    /// Starts to record everything but the migration of managed memory.
    CUptiResult start();
    /// Must be called once the driver is up.
    CUptiResult record_migration(int gpus) const;
    /// Gets the finished records back from CUPTI. The `last` call waits a moment for kernels that still run.
    /// Returns false if another profiler has taken CUPTI over.
    bool collect(bool last);
    /// Returns what has come since the previous call.
    RecordBatch take();
    /// Stops the records that a profiler which has taken over would warn about.
    void yield_to_profiler() const;
    /// Stops recording for good. Returns false if this CUPTI cannot do that safely: `collect` must then go on.
    [[nodiscard]] bool stop() const;

private:
    struct Buffer {
        Nanos lent_at = 0;
        std::size_t bytes = 0;
    };

    static void lend(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records);
    static void take_back(CUcontext context, std::uint32_t stream, std::uint8_t* buffer, std::size_t size,
                          std::size_t used);
    RecordBatch read(std::uint8_t* buffer, std::size_t used);
    void record_calls(bool on) const;
    void compare_clocks();
    bool fill_current_buffer();
    bool wait_for_buffers(Nanos timeout);
    Nanos lent_at(std::uint8_t* buffer);
    Nanos oldest_loan();

    const Cupti& cupti_;
    Outbox& outbox_;
    bool with_stacks_;
    std::vector<Call> calls_;
    std::optional<CallSampler> sampler_;
    Nanos start_ = now();
    std::atomic<Nanos> clock_offset_ = 0;
    std::atomic<std::uint64_t> requests_ = 0;       ///< for a buffer, so far
    std::atomic<std::uint64_t> stalled_rounds_ = 0; ///< since a buffer last came back
    std::atomic<std::size_t> lent_bytes_ = 0;
    std::atomic<std::size_t> newest_bytes_ = 0; ///< the size of the buffer that was lent last
    std::atomic<std::int64_t> unread_buffers_ = 0;
    std::atomic<std::uint64_t> requests_before_round_ = 0;
    std::atomic<bool> context_untimed_ = false; ///< for the Parser
    Nanos filled_at_ = 0;
    bool all_returned_ = false; ///< after the last round

    std::mutex mutex_; ///< guards what follows
    std::map<std::uint8_t*, Buffer> lent_;
    std::size_t suitable_bytes_ = 0; ///< a buffer size that would have suited the previous round
    std::size_t bytes_seen_ = 0;
    RecordBatch batch_;
};

} // namespace gpuscope::injected
