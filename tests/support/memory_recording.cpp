#include "support/memory_recording.hpp"

#include <algorithm>

#include "support/samples.hpp"

namespace gpuscope::test {
namespace {

std::uint32_t place_of(std::vector<std::string>& texts, const std::string& text) {
    const auto place = static_cast<std::uint32_t>(std::ranges::find(texts, text) - texts.begin());
    if (place == texts.size()) {
        texts.push_back(text);
    }
    return place;
}

} // namespace

MemoryRecording::MemoryRecording(Duration length, int gpu_count, Duration interval)
    : facts{.subject = Subject::command,
            .hostname = "node",
            .command = "python train.py",
            .start = {start, 1'700'000'000s},
            .end = start + length,
            .interval = interval,
            .complete = true,
            .exit_code = 0},
      blank_(make_sample(gpu_count)) {
    blank_.anchor = facts.start;
    blank_.host["cpu_percent"] = 12;
    blank_.job.readings["cpu_percent"] = 250;
    blank_.job.readings["host_memory_bytes"] = 3 * gibibyte;
}

Result<void> MemoryRecording::read(Instant from, Instant to, const Visitor& visit) {
    const Duration first = (std::max(from, start) - start + facts.interval - 1us) / facts.interval * facts.interval;
    for (Duration offset = first; start + offset <= std::min(to, facts.end); offset += facts.interval) {
        if (offset == damaged_at) {
            return fail("The file is damaged.", "");
        }
        Sample sample = blank_;
        sample.time = start + offset;
        sample.host_read_at = sample.job.read_at = sample.time;
        for (GpuSample& gpu : sample.gpus) {
            gpu.read_at = sample.time;
            gpu.readings["utilization_percent"] = static_cast<double>(offset / 1s % 100);
        }
        if (shape(sample, offset)) {
            ++samples_read;
            visit(sample);
        }
    }
    return {};
}

Result<std::shared_ptr<const StackTable>> MemoryRecording::stack_table() {
    return stacks.table.threads.empty() ? nullptr : std::make_shared<const StackTable>(stacks.table);
}

Result<void> MemoryRecording::read_stacks(Instant from, Instant to, const StackVisitor& visit) {
    if (!std::ranges::is_sorted(stack_samples, {}, &StackSample::time)) {
        std::ranges::stable_sort(stack_samples, {}, &StackSample::time);
    }
    for (const StackSample& sample : stack_samples) {
        if (visit.sample && sample.time >= from && sample.time <= std::min(to, facts.end)) {
            visit.sample(sample);
        }
    }
    for (const CallSum& sum : calls) {
        if (visit.calls && sum.to >= from && sum.from <= to) {
            visit.calls(sum);
        }
    }
    const auto give = [&](const auto& rows, const auto& take) {
        for (const auto& row : rows) {
            if (take && row.to >= from && row.to <= to) {
                take(row);
            }
        }
    };
    give(turns, visit.turns);
    give(waits, visit.waits);
    give(ends, visit.ends);
    return {};
}

void MemoryRecording::add_stack(const SampledThread& thread, const std::vector<Frame>& frames, Duration from,
                                Duration to, ThreadState state, Duration period) {
    const std::uint32_t number = stacks.thread(thread);
    for (const StackId stack = stacks.stack(frames); from < to; from += period) {
        const Duration span = std::min(period, to - from);
        stack_samples.push_back({start + from + span, span, number, stack, state});
    }
}

void MemoryRecording::add_calls(const SampledThread& thread, const std::vector<Frame>& frames, CallSum sum) {
    sum.thread = stacks.thread(thread);
    sum.stack = stacks.stack(frames);
    calls.push_back(std::move(sum));
}

Result<bool> MemoryRecording::refresh() {
    facts.end += growth;
    return std::exchange(growth, 0s) > 0s;
}

void MemoryRecording::add_step(const std::string& name, Duration from, Duration to, int depth,
                               const std::string& writer) {
    marked.occurrences.push_back(
        {start + from, start + to, place_of(marked.names, name), place_of(marked.writers, writer), depth});
}

} // namespace gpuscope::test
