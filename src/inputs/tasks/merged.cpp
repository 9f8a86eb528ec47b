// The team's samples come at fixed ticks, each with every task's latest readings. A sample for each of the tasks' own
// would make the work grow with the square of their number.

#include <algorithm>

#include "inputs/tasks/joined_stacks.hpp"
#include "inputs/tasks/sample_merger.hpp"
#include "model/trace.hpp"

namespace gpuscope::tasks {
namespace {

/// A recorder reads its host and its single processes this often.
constexpr Duration slow_period = 1s;

class Merged : public Recording {
public:
    explicit Merged(Collection collection) : index_(std::move(collection)) {}

    [[nodiscard]] const RecordingInfo& info() const override { return index_.info; }
    [[nodiscard]] const Steps& steps() const override { return index_.steps; }
    [[nodiscard]] const std::vector<Event>& events() const override { return index_.events; }

    Result<void> update_index() {
        merger_.reset();
        return index_.update();
    }

    Result<void> read(Instant from, Instant to, const Visitor& visit) override {
        const std::int64_t first = tick_from(from);
        if (!merger_ || first != next_) {
            merger_.emplace(index_);
            next_ = tick_from(time_of(first) - info().interval - (2 * slow_period)); // So that no part is unknown.
        }
        const std::int64_t slow_ticks = (slow_period + info().interval - 1us) / info().interval;
        for (const std::int64_t last = last_tick(); next_ <= last && time_of(next_) <= to; ++next_) {
            const Instant before = time_of(next_ - 1);
            const Instant time = time_of(next_);
            const Result<bool> any = take_in(before, time);
            if (!any) {
                merger_.reset();
                return tl::unexpected(any.error());
            }
            if (!*any) { // Between two launches, where there may be days.
                next_ = std::max(next_, tick_from(std::min(next_start(time), std::min(to, info().end) + 1us)) - 1);
                continue;
            }
            const Sample& sample = merger_->merge(before, time, next_ % slow_ticks == 0 || time == info().end);
            if (next_ >= first) {
                visit(sample);
            }
        }
        return {};
    }

    Result<void> read_trace(const TraceVisitor& visit) override {
        for (const Member& member : index_.members) {
            const auto pass_on = [&](const TraceSum& own) {
                TraceSum sum = own;
                sum.from -= member.task.clock_skew;
                sum.to -= member.task.clock_skew;
                sum.lane.host = index_.host_label(member);
                sum.lane.rank = sum.lane.rank ? sum.lane.rank : member.usual_rank();
                visit(sum);
            };
            RETURN_IF_FAILED(member.recording->read_trace(TraceVisitor(pass_on)));
        }
        return {};
    }

    Result<std::shared_ptr<const StackTable>> stack_table() override { return stacks_.table(stack_parts()); }
    Result<void> read_stacks(Instant from, Instant to, const StackVisitor& visit) override {
        return stacks_.read(stack_parts(), from, to, visit);
    }

    Result<bool> refresh() override {
        bool grew = false;
        for (const Member& member : index_.members) {
            // One that cannot be read just now keeps what it had, and must not hold the others up.
            grew = member.recording->refresh().value_or(false) || grew;
        }
        return grew ? update_index().map([] { return true; }) : Result<bool>(false);
    }

private:
    [[nodiscard]] std::vector<JoinedStacks::Part> stack_parts() const {
        return transformed(index_.members, [](const Member& member) {
            return JoinedStacks::Part{member.recording.get(), member.task.clock_skew, member.host, member.usual_rank()};
        });
    }

    /// The last tick is at the end, unless that may still move.
    [[nodiscard]] std::int64_t last_tick() const {
        const bool is_final = std::ranges::any_of(
            info().team->tasks, [&](const Task& task) { return task.complete && task.end == info().end; });
        return (info().end - info().start.instant + (is_final ? info().interval - 1us : 0s)) / info().interval;
    }
    [[nodiscard]] Instant time_of(std::int64_t tick) const {
        return std::min(info().start.instant + (tick * info().interval), info().end);
    }
    /// The first at or after that time.
    [[nodiscard]] std::int64_t tick_from(Instant time) const {
        const Instant start = info().start.instant;
        return time > info().end ? last_tick() + 1
                                 : (std::max(time, start) - start + info().interval - 1us) / info().interval;
    }
    [[nodiscard]] Instant next_start(Instant time) const {
        Instant next = never;
        for (const Member& member : index_.members) {
            next = member.task.start > time ? std::min(next, member.task.start) : next;
        }
        return next;
    }

    /// What was read after `before`, up to `time`. False if no task ran then.
    Result<bool> take_in(Instant before, Instant time) {
        bool any = false;
        for (std::size_t i = 0; i < index_.members.size(); ++i) {
            const Task& task = index_.members[i].task;
            if (task.start > time || task.end <= before) {
                continue;
            }
            any = true;
            RETURN_IF_FAILED(
                index_.members[i].recording->read(before + task.clock_skew + 1us, time + task.clock_skew,
                                                  [&](const Sample& sample) { merger_->take(i, sample); }));
        }
        return any;
    }

    TaskIndex index_;
    JoinedStacks stacks_;
    std::optional<SampleMerger> merger_; ///< as it is before the tick `next_`
    std::int64_t next_ = 0;
};

} // namespace

Result<std::unique_ptr<Recording>> merged(Collection collection) {
    auto recording = std::make_unique<Merged>(std::move(collection));
    return recording->update_index().map([&]() -> std::unique_ptr<Recording> { return std::move(recording); });
}

} // namespace gpuscope::tasks
