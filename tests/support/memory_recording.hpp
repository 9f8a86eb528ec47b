#pragma once

#include <functional>

#include "model/recording.hpp"
#include "model/stacks.hpp"

namespace gpuscope::test {

/// A recording of a job that makes up its samples as they are read, so it may be of any length. There is one at each
/// multiple of the interval. A GPU's utilisation is the second modulo 100, and the job's CPU is 250%.
class MemoryRecording : public Recording {
public:
    explicit MemoryRecording(Duration length, int gpu_count = 1, Duration interval = 1s);

    [[nodiscard]] const RecordingInfo& info() const override { return facts; }
    [[nodiscard]] const Steps& steps() const override { return marked; }
    [[nodiscard]] const std::vector<Event>& events() const override { return happened; }
    Result<void> read(Instant from, Instant to, const Visitor& visit) override;
    Result<std::shared_ptr<const StackTable>> stack_table() override;
    Result<void> read_stacks(Instant from, Instant to, const StackVisitor& visit) override;
    Result<bool> refresh() override;

    /// In the order of their starts.
    void add_step(const std::string& name, Duration from, Duration to, int depth = 0, const std::string& writer = "");
    /// A thread had this stack, the outermost frame first, between two times since the start. It gets a sample for each
    /// `period`. Calls may come in any order.
    void add_stack(const SampledThread& thread, const std::vector<gpuscope::Frame>& frames, Duration from, Duration to,
                   ThreadState state = ThreadState::running, Duration period = 10ms);
    /// Sets the sum's `thread` and `stack`.
    void add_calls(const SampledThread& thread, const std::vector<gpuscope::Frame>& frames, CallSum sum);

    StackInterner stacks;
    std::vector<StackSample> stack_samples;
    std::vector<CallSum> calls;
    std::vector<LoopTurns> turns;
    std::vector<Wait> waits;
    std::vector<ProcessEnd> ends;
    RecordingInfo facts;
    Steps marked;
    std::vector<Event> happened;
    /// Changes the sample at that time since the start. False leaves it out.
    std::function<bool(Sample&, Duration)> shape = [](Sample&, Duration) { return true; };
    Duration growth{};                  ///< what the next `refresh` adds
    std::optional<Duration> damaged_at; ///< a sample that cannot be read
    long samples_read = 0;

private:
    Sample blank_;
};

} // namespace gpuscope::test
