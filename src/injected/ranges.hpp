#pragma once

#include "injected/sums.hpp"

namespace gpuscope::injected {

/// The name that new ranges share once there are too many names.
inline constexpr std::string_view surplus_name = "(other ranges)";

/// A process's NVTX ranges. The first of each name and the long ones become steps, and the rest is summed.
/// The job's threads call all but `report`.
class Ranges {
public:
    explicit Ranges(Outbox& outbox) : outbox_(outbox) {}

    /// Each thread has a stack for each domain. Both give the depth of the range, or -1.
    int push(const void* domain, std::string_view name);
    int pop(const void* domain);
    /// For a range that another thread may end.
    std::uint64_t start(std::string_view name);
    void end(std::uint64_t id);

    /// Sends the steps and adds the sums, and brings `sums.ranges` up to date.
    void report(Sums& sums, bool last);

private:
    struct Name {
        TextId text = 0;
        int steps = 0;
        Totals summed;
    };
    struct Range {
        Name* name = nullptr;
        Interval span;
        int depth = 0;
        std::int64_t step = 0; ///< its number, if it is one
        bool on_track = false;
    };
    struct Stack {
        std::vector<Range> ranges;
        std::size_t too_deep = 0;
    };
    struct Change {
        Nanos time = 0;
        TextId name = 0;
        bool opens = false;
    };

    Range open(std::string_view name, int depth);
    void close(Range range);
    void look_at(Range& range, Nanos time, bool last);
    bool deserves_step(Name& name, Interval span);
    std::uint64_t number_of_open_set();

    Outbox& outbox_;
    std::mutex mutex_;
    std::map<std::string, Name, std::less<>> names_;
    std::map<std::pair<std::uintptr_t, const void*>, Stack> stacks_;
    std::map<std::uint64_t, Range> started_;
    std::uint64_t last_id_ = 0;
    std::int64_t last_step_ = 0;
    Nanos allowance_used_until_ = 0;
    std::vector<Range> steps_;
    std::vector<Change> changes_;
    std::int64_t dropped_ = 0;

    // Only `report` uses these.
    std::map<TextId, int> open_counts_;
    std::map<std::vector<TextId>, std::uint64_t> sets_;
};

} // namespace gpuscope::injected
