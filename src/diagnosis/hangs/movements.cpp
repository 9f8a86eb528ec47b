#include "diagnosis/hangs/movements.hpp"

#include <algorithm>

namespace gpuscope::hangs {
namespace {

/// What a leader was last seen to do is taken to go on for this long, as the next sample may not have come yet.
constexpr Duration sample_reach = 2s;
/// A thread that wakes only to look is caught on the CPU now and then, but not this many times in a row.
constexpr int sustained_run = 2;
/// On a crowded machine, one that polls may also wait for a core, anywhere in its loop.
constexpr int sustained_run_of_poller = 4;

class Mover {
public:
    Mover(Stacks& stacks, Signs& signs) : stacks_(stacks), signs_(signs), threads_(stacks.table->threads.size()) {}

    void add(const Wait& wait);
    void add(const LoopTurns& turns);
    void add(const StackSample& sample);
    /// What polling saw of the processes that gave no samples, such as a compiler.
    void add_unsampled();

private:
    struct Thread {
        const Stance* stance = nullptr;
        int run = 0; ///< the samples in a row that found it on a CPU
    };

    /// What the sample shows that the thread has done since the last one: `advances`, `computes`, `runs_in_place` or 0.
    unsigned follow(const StackSample& sample);
    [[nodiscard]] bool is_awaited(std::uint32_t helper, unsigned done) const;

    Stacks& stacks_;
    Signs& signs_;
    std::vector<Thread> threads_;
    std::set<std::pair<std::uint32_t, StackId>> long_sleeps_;
    std::set<ProcessKey> awaiting_; ///< the leaders that may be waiting for a helper just now
};

void Mover::add(const Wait& wait) {
    if (wait.kind == Wait::Kind::timer && wait.timer >= long_sleep) {
        long_sleeps_.emplace(wait.thread, wait.stack);
    }
}

// A row ends just after a turn. It shows a loop whose samples all fall on one line.
void Mover::add(const LoopTurns& turns) {
    const std::vector<const Frame*> frames = stacks_.table->frames_of(turns.stack);
    if (turns.turns > 0 && stacks_.threads.leads(turns.thread) && !frames.empty() &&
        !stacks_.stances.is_in_polling_loop(*frames.back())) {
        signs_.add(computes | own_work, turns.to, turns.to);
    }
}

unsigned Mover::follow(const StackSample& sample) {
    Thread& thread = threads_[sample.thread];
    const Stance& stance = stacks_.stances.of(sample);
    const bool runs = lines::is_on_cpu(sample.state);
    thread.run = runs ? thread.run + 1 : 0;
    const Stance* const last = thread.stance;
    const bool has_moved = last != nullptr && last->place != stance.place;
    const bool polled =
        last != nullptr && (last->doing == Doing::polls || (last->doing == Doing::collective && !last->may_await_gpu));
    if (has_moved && polled && runs && thread.run < sustained_run_of_poller) {
        return 0;
    }
    thread.stance = &stance;
    if (has_moved) {
        stacks_.moved_at[sample.thread] = sample.time;
        return runs ? computes : advances;
    }
    if (stance.doing == Doing::sleeps) { // The job paces itself, or will soon go on.
        return stance.sleep < long_sleep && !long_sleeps_.contains({sample.thread, sample.stack}) ? advances : 0;
    }
    if (thread.run < sustained_run) {
        return 0;
    }
    return stance.doing == Doing::computes ? computes : stance.doing == Doing::native ? runs_in_place : 0;
}

bool Mover::is_awaited(std::uint32_t helper, unsigned done) const {
    const Thread& thread = threads_[helper];
    const SampledThread& identity = stacks_.table->threads[helper];
    const bool works = done != advances && thread.run >= sustained_run;
    if (thread.stance->is_housekeeping) {
        return false;
    }
    if (const auto leader = stacks_.threads.leader_of(helper)) {
        return awaiting_.contains(*leader);
    }
    // Without ranks, the parent of a process on a GPU is no launcher, and may be what gives it work.
    return works || (!stacks_.threads.has_ranks() && identity.tid == identity.pid && !awaiting_.empty());
}

void Mover::add(const StackSample& sample) {
    const Duration before = threads_[sample.thread].stance == nullptr ? sample_reach : 0s; // It took time to find it.
    const ProcessKey process = lines::process_of(stacks_.table->threads[sample.thread]);
    unsigned done = follow(sample);
    if (done == runs_in_place && stacks_.threads.leader_of(sample.thread) != process) {
        done = computes; // It is on no GPU.
    }
    const Stance& stance = *threads_[sample.thread].stance;
    const Instant from = sample.time - std::min<Duration>(sample.span, sample_reach);
    const bool leads = stacks_.threads.leads(sample.thread);
    if (done != 0 && (leads || is_awaited(sample.thread, done))) {
        signs_.add(done | (stance.imports ? 0U : own_work), from, sample.time);
    }
    if (!leads) {
        signs_.add(stance.doing == Doing::gpu ? awaits_gpu : 0U, from, sample.time + sample_reach);
        return;
    }
    signs_.add(seen | (stance.may_await_gpu ? awaits_gpu : 0U) | (stance.may_await_helper ? awaits_child : 0U) |
                   (stance.may_await_native ? awaits_library : 0U),
               sample.time - sample.span - before, sample.time + sample_reach);
    if (stance.may_await_helper) {
        awaiting_.insert(process);
    } else {
        awaiting_.erase(process);
    }
}

void Mover::add_unsampled() {
    for (const auto& [process, listed_at] : stacks_.census.listed_at) {
        if (stacks_.census.on_gpus.contains(process) && !stacks_.census.sampled.contains(process)) {
            signs_.add(awaits_gpu, Instant(), listed_at);
        }
    }
    for (const auto& [process, spans] : stacks_.census.busy) {
        for (const auto& [from, to] : stacks_.census.sampled.contains(process) ? decltype(spans)() : spans) {
            signs_.add(stacks_.census.on_gpus.contains(process) ? runs_in_place : child_busy, from, to);
        }
    }
}

} // namespace

Result<void> read_movements(Stacks& stacks, Instant from, Instant to, Signs& signs) {
    Mover mover(stacks, signs);
    const auto add = [&](const auto& row) { mover.add(row); };
    RETURN_IF_FAILED(stacks.recording.read_stacks(Instant(), never, {.waits = add}));
    return stacks.recording.read_stacks(from, to, {.sample = add, .turns = add}).map([&] { mover.add_unsampled(); });
}

} // namespace gpuscope::hangs
