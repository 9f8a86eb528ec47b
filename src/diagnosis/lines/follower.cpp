#include "diagnosis/lines/follower.hpp"

#include "base/lists.hpp"

namespace gpuscope::lines {
namespace {

/// A sample stands for the time before it, and a thread that rests is sampled rarely. So a feeder's samples are held
/// back for this long.
constexpr Duration hold_back = 4s;

bool waits_for_others(const Look& look) {
    using enum ThreadState;
    return look.state == gil || look.state == lock || look.state == pipe || look.state == blocked ||
           (look.state == sleeping && look.awaits != 0);
}

} // namespace

Follower::Follower(const StackTable& table, const std::map<std::uint32_t, Feeder>& feeders, Take take)
    : table_(table), take_(std::move(take)) {
    std::map<ProcessKey, std::uint32_t> of_process;
    for (const auto& [number, feeder] : feeders) {
        of_process[process_of(table.threads[number])] = number;
    }
    std::map<ProcessKey, ProcessKey> parents;
    for (const SampledThread& thread : table.threads) {
        parents[process_of(thread)] = parent_of(thread);
    }
    constexpr int most_generations = 4;
    feeder_of_ = transformed(table.threads, [&](const SampledThread& thread) {
        ProcessKey process = process_of(thread);
        for (int up = 0; up < most_generations && !of_process.contains(process); ++up) {
            process = find_value(parents, process).value_or(process);
        }
        return find_value(of_process, process);
    });
}

void Follower::add(const StackSample& sample, const Look& look) {
    if (const auto feeder = feeder_of_[sample.thread]; feeder == sample.thread) {
        waiting_.push_back({sample, &look});
        flush(sample.time - hold_back);
    } else if (feeder && sample.stack != 0) {
        std::deque<Seen>& recent = others_[*feeder][sample.thread];
        recent.push_back({sample, &look});
        while (recent.front().sample.time < sample.time - (2 * hold_back)) {
            recent.pop_front();
        }
    }
}

// A wait for the GIL is for its holder. A wait for a loader or a pool is for its workers that have a task. Any other
// wait, such as for a queue or a lock, is for the threads and `multiprocessing` children that are working.
bool Follower::is_awaited(const Seen& waiter, const Seen& other) const {
    const SampledThread& thread = table_.threads[other.sample.thread];
    const bool shares_process = thread.pid == table_.threads[waiter.sample.thread].pid;
    if (waiter.sample.state == ThreadState::gil) {
        return shares_process && other.sample.holds_gil;
    }
    if (touches_gpu(waiter.look->role)) { // PyTorch's backward pass runs in a thread of its own, with the user's hooks.
        return shares_process && thread.name.starts_with("pt_autograd");
    }
    if (waiter.look->awaits != 0) {
        return (waiter.look->awaits & other.look->serves) != 0;
    }
    return waiter.look->role != Role::peer && other.look->works && (shares_process || other.look->is_worker);
}

void Follower::flush(Instant until) {
    std::vector<Seen> workers;
    for (; !waiting_.empty() && waiting_.front().sample.time <= until; waiting_.pop_front()) {
        const Seen& waiter = waiting_.front();
        workers.clear();
        auto& threads = others_[waiter.sample.thread];
        for (auto each = threads.begin(); waits_for_others(*waiter.look) && each != threads.end();) {
            std::deque<Seen>& recent = each->second;
            while (!recent.empty() && recent.front().sample.time < waiter.sample.time) {
                recent.pop_front();
            }
            if (!recent.empty() && recent.front().sample.time - recent.front().sample.span <= waiter.sample.time &&
                is_awaited(waiter, recent.front())) {
                workers.push_back(recent.front());
            }
            each = recent.empty() ? threads.erase(each) : std::next(each);
        }
        take_(waiter, workers);
    }
}

} // namespace gpuscope::lines
