#include "host/driver_share.hpp"

#include <algorithm>
#include <cerrno>
#include <tuple>

#include <unistd.h>

namespace gpuscope {
namespace {

constexpr double least_sampled_percent = 25;
constexpr std::size_t most_at_once = 8;
/// Of a thread at 100%, between two calls. It is a prime, so as not to beat with the job's rhythm.
constexpr int hits_wanted = 149;
constexpr std::size_t fewest_hits = 20;
/// A thread that has rested for this long starts its schedule afresh.
constexpr Duration memory_span = 30s;

static_assert(hits_wanted < InstructionSampler::capacity);

/// All the time at first, so that a short job gets several values; then one second in five, then one in thirty.
Duration pause_after(Duration busy_for) {
    if (busy_for < 5s) {
        return 0s;
    }
    return busy_for < 2min ? 3500ms : 28500ms;
}

Reading share_of(const std::vector<InstructionSampler::Hit>& hits, const MemoryMap& map) {
    const auto inside = std::ranges::count_if(
        hits, [&](const auto& hit) { return map.in_driver(hit.address) || map.in_driver(hit.caller_of_stub()); });
    return hits.size() < fewest_hits ? Reason::not_read
                                     : percent_of(static_cast<double>(inside), static_cast<double>(hits.size()));
}

double cpu_percent(const DriverShare::Subject& subject) {
    return subject.thread->readings["cpu_percent"].value_or(0);
}

} // namespace

DriverShare::DriverShare(const HostRoot& root) {
    if (InstructionSampler::is_switched_off()) {
        refusal_ = Reason::switched_off;
    } else if (read_link(root / "/proc/self") != std::to_string(getpid())) {
        refusal_ = Reason::not_visible; // To the kernel, its numbers would mean other threads.
    }
}

void DriverShare::start(int tid, Thread& thread, Duration span) {
    auto sampler = InstructionSampler::open(tid, std::max<Duration>(span, 1s) / hits_wanted);
    if (sampler) {
        thread.sampler = std::move(*sampler);
    } else if (const int error = sampler.error(); error != ESRCH && error != ENOMEM && error != EMFILE) {
        refusal_ = error == EACCES || error == EPERM ? Reason::no_permission : Reason::unsupported;
    }
}

void DriverShare::update(std::vector<Subject> subjects, Instant time) {
    const Duration span = time - std::exchange(updated_at_, time).value_or(time);
    std::erase_if(subjects, [](const Subject& each) { return !each.map->frameworks.has_runtime(); });
    std::vector<Subject> due;
    for (const Subject& subject : subjects) {
        Reading& share = subject.thread->readings["driver_percent"];
        share = refusal_ == Reason::none ? Reason::not_read : refusal_;
        const int tid = subject.thread->tid;
        if (const auto found = threads_.find(tid); found != threads_.end()) {
            if (Thread& thread = found->second; thread.sampler) {
                share = share_of(thread.sampler->take(), *subject.map);
                thread.due_at = time + pause_after(time - thread.busy_since);
            }
        }
        if (refusal_ == Reason::none && cpu_percent(subject) >= least_sampled_percent) {
            const auto [entry, is_new] = threads_.try_emplace(tid);
            Thread& thread = entry->second;
            // A main thread is busy from its imports on, but what matters begins when it reaches the GPU.
            if (std::exchange(thread.has_context, subject.map->has_context()) != subject.map->has_context() || is_new) {
                thread.busy_since = thread.due_at = time;
            }
            if (std::exchange(thread.busy_at, time) < time - span) {
                thread.due_at = std::min(thread.due_at, time);
            }
            if (thread.due_at <= time) {
                due.push_back(subject);
            }
        }
    }
    // A data loader's workers have the driver loaded too, and must not crowd out those who use it.
    std::ranges::stable_sort(due, {}, [&](const Subject& each) {
        return std::tuple(!each.map->has_context(), threads_.at(each.thread->tid).due_at, -cpu_percent(each));
    });
    const std::span chosen(due.begin(), std::min(due.size(), most_at_once));
    for (auto& [tid, thread] : threads_) {
        if (std::ranges::count(chosen, tid, [](const Subject& each) { return each.thread->tid; }) == 0) {
            thread.sampler.reset();
        } else if (!thread.sampler && refusal_ == Reason::none) {
            start(tid, thread, span);
        }
    }
    std::erase_if(threads_, [&](const auto& each) { return time - each.second.busy_at > memory_span; });
}

} // namespace gpuscope
