#pragma once

#include <cmath>

#include "base/text.hpp"
#include "stats/trace_summary.hpp"
#include "support/composed.hpp"

namespace gpuscope::test {

/// Another recording, with made-up sums of a trace. Rank n is "python" with PID 100 + n, on GPU n with 100 SMs.
class TracedRecording : public Recording {
public:
    explicit TracedRecording(MemoryRecording& polled)
        : next{.from = start, .to = polled.facts.end, .lane = lane_of(0)}, polled_(polled) {
        polled.facts.injected = "--trace";
    }

    [[nodiscard]] const RecordingInfo& info() const override { return polled_.info(); }
    [[nodiscard]] const Steps& steps() const override { return polled_.steps(); }
    [[nodiscard]] const std::vector<Event>& events() const override { return polled_.events(); }
    Result<void> read(Instant from, Instant to, const Visitor& visit) override { return polled_.read(from, to, visit); }
    Result<std::shared_ptr<const StackTable>> stack_table() override { return polled_.stack_table(); }
    Result<void> read_stacks(Instant from, Instant to, const StackVisitor& visit) override {
        return polled_.read_stacks(from, to, visit);
    }
    Result<bool> refresh() override { return false; }
    Result<void> read_trace(const TraceVisitor& visit) override {
        std::ranges::for_each(sums, visit);
        return {};
    }

    /// Like `next`, and on no GPU if its kind and name are a process's.
    TraceSum& add(TraceKind kind, const std::string& name, TraceTotals totals) {
        using enum TraceKind;
        TraceSum& sum = sums.emplace_back(next);
        sum.kind = kind;
        sum.name = name;
        sum.totals = std::move(totals);
        if (kind == blocked || kind == setup || kind == range || kind == dropped ||
            (kind == memory && name != "device")) {
            sum.lane.gpu_uuid.clear();
            sum.lane.multiprocessors = 0;
        }
        return sum;
    }
    void spend(std::initializer_list<std::pair<const char*, double>> uses) {
        for (const auto& [name, seconds] : uses) {
            add(TraceKind::budget, name, {.seconds = seconds});
        }
    }
    /// Equal kernels, one after another, with their part of the budget.
    void launch(const std::string& name, double count, double seconds, double blocks = 1000) {
        const double duration_class = std::floor(8 * std::log2(1e9 * seconds / count));
        add(TraceKind::kernel, name,
            {count, seconds, count * blocks, seconds * std::min(blocks / 100, 1.0),
             DurationCounts::parse(formatted("{:.0f}:{:.0f}", duration_class, count))});
        spend({{"kernels", seconds}});
    }
    void during(Duration from, Duration to, std::vector<std::string> open_steps = {}) {
        next.from = start + from;
        next.to = start + to;
        next.steps = std::move(open_steps);
    }
    void on_rank(int rank) { next.lane = lane_of(rank); }

    std::vector<TraceSum> sums;
    TraceSum next;

private:
    static TraceLane lane_of(int rank) { return {100 + rank, "python", formatted("GPU-{:x}abc", rank), 100}; }

    MemoryRecording& polled_;
};

} // namespace gpuscope::test
