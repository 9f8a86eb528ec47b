#pragma once

#include <unordered_set>

#include "injected/record.hpp"

namespace gpuscope::injected {

/// The kind of work at each moment. Where two kinds overlap, the higher one wins, so parallel streams count once.
class WorkTimeline {
public:
    /// Calls `covered` with each piece of the span that changes, and what it was before.
    void cover(Interval span, Work work, const auto& covered) {
        span.from = std::max(span.from, pieces_.begin()->first);
        if (span.from >= span.to) {
            return;
        }
        auto piece = split(span.from);
        for (const auto end = split(span.to); piece != end; ++piece) {
            if (piece->second < work) {
                covered(Interval{piece->first, std::next(piece)->first}, piece->second);
                piece->second = work;
            }
        }
    }
    /// Bounds its memory. It keeps more of what is after `settled`, where late records are still expected.
    void forget(Nanos settled);
    [[nodiscard]] const std::map<Nanos, Work>& pieces() const { return pieces_; }

private:
    std::map<Nanos, Work>::iterator split(Nanos time);

    std::map<Nanos, Work> pieces_{{0, Work::untraced}}; ///< each until the next
};

/// Turns records into sums. They may come late and in any order: time is then moved from one sum to another.
class Aggregator {
public:
    Aggregator(Sums& sums, Outbox& outbox, Nanos start);

    void describe_gpu(int gpu, int multiprocessors) { multiprocessors_[gpu] = multiprocessors; }
    /// Advances to this time. The new span counts as untraced until `traced` is called for it.
    void pass(Nanos time);
    void traced(Interval span);
    /// `caller` is null if the call that it came from was not sampled.
    void add(const Record& record, const WeightedCaller* caller);
    /// Ends a round. No record before `settled` is outstanding.
    void settle(Nanos settled);
    /// Tracing ended at this time, so what the process holds after it is unknown.
    void forget_memory(Nanos time);

private:
    /// Allocated memory of one kind. Device memory is counted for each GPU.
    struct HeldMemory {
        SumKey what;
        std::int64_t bytes = 0;
        Nanos since = 0;
        std::unordered_map<std::uint64_t, std::int64_t> blocks;
    };

    WorkTimeline& timeline_of(int gpu);
    void add_time(int gpu, Interval span, Work work, int sign);
    void cover(int gpu, WorkTimeline& timeline, Interval span, Work work);
    void cover_all(Interval span, Work work);
    void add_memory(const Record& record);
    void hold_until(HeldMemory& memory, Nanos time);
    void add_thread(const Record& record);

    Sums& sums_;
    Outbox& outbox_;
    std::vector<TextId> work_names_;
    TextId thread_name_;
    Interval passed_;
    WorkTimeline common_; ///< what holds for every GPU, also for one that is used later
    WorkTimeline blocked_;
    std::map<int, WorkTimeline> gpus_;
    std::map<int, int> multiprocessors_;
    std::map<std::pair<TextId, int>, HeldMemory> memory_;
    std::unordered_set<std::uint64_t> threads_;
};

} // namespace gpuscope::injected
