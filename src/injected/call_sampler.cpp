#include "injected/call_sampler.hpp"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <utility>

#include <sys/syscall.h>
#include <unistd.h>

#include "injected/call_sites.hpp"

namespace gpuscope::injected {
namespace {

/// Samples may take one part in so many of the time. While they take more, a debt builds up.
constexpr Nanos time_per_cost = 50;
/// Without a debt, each call site gets up to this many samples a second. Rare sites are thus sampled every time.
constexpr double most_samples_of_a_site = 1024;
constexpr Nanos debt_that_halves_samples = 100 * millisecond;
constexpr Nanos highest_debt = 13 * debt_that_halves_samples;
/// Whatever the debt, a call is sampled if it takes so many times as long as a sample does, or this long.
constexpr Nanos long_call_per_cost = 200;
constexpr Nanos always_long = 20 * millisecond;
/// A sample that took longer was interrupted, or met code for the first time.
constexpr Nanos highest_cost = 300 * microsecond;
constexpr std::size_t most_samples_held = 32768;

/// It needs no destructor: a job makes CUDA calls in its own destructors too.
struct CallingThread {
    bool ignored = false;
    Nanos last_time = 0;
    /// The latest pauses between readings of the clock. CUPTI also reads it within some calls, so the end of a long
    /// call may come a few readings after the pause.
    Nanos pauses = 0;
    std::uint64_t random = 0;
    CallSites sites;

    /// A number from 0 up to 1. The time keeps threads from drawing the same ones.
    double draw() {
        random = (random + static_cast<std::uint64_t>(last_time) + 1) * 0x9E3779B97F4A7C15U;
        random ^= random >> 32U;
        return static_cast<double>(random >> 11U) * 0x1p-53;
    }
};

thread_local CallingThread calling_thread;
std::atomic<CallSampler*> active_sampler = nullptr;
std::atomic<clockid_t> cupti_clock = CLOCK_REALTIME;

Nanos cupti_time() {
    return now(cupti_clock.load(std::memory_order_relaxed));
}

} // namespace

CallSampler::CallSampler(const Cupti& cupti) {
    for (const auto code :
         {reinterpret_cast<std::uintptr_t>(cupti.timestamp), reinterpret_cast<std::uintptr_t>(tell_time)}) {
        tracers_.push_back(object_at(code).value_or(LoadedObject()));
    }
    // A profiler that comes later must see the clock that CUPTI would use by itself. Under WSL that is another one.
    if (std::uint64_t theirs = 0; cupti.timestamp(&theirs) == CUPTI_SUCCESS &&
                                  std::abs(static_cast<Nanos>(theirs) - cupti_time()) > 3600 * second) {
        cupti_clock = CLOCK_MONOTONIC_RAW;
    }
    pthread_atfork(nullptr, nullptr, stop); // In the child, another thread may hold the locks for good.
    active_sampler = this;
    cupti.set_clock(tell_time);
}

void CallSampler::ignore_this_thread() {
    calling_thread.ignored = true;
}

void CallSampler::stop() {
    active_sampler = nullptr;
}

std::uint64_t CallSampler::tell_time() {
    const Nanos time = cupti_time();
    if (CallSampler* const sampler = active_sampler) {
        const int error = errno;
        try {
            sampler->consider(static_cast<const std::uintptr_t*>(__builtin_frame_address(0)), time);
        } catch (const std::exception&) {
            stop(); // Out of memory.
        }
        errno = error;
    }
    return static_cast<std::uint64_t>(time);
}

Nanos CallSampler::debt_at(Nanos time) const {
    return std::clamp<Nanos>(paid_until_ - time, 0, highest_debt);
}

void CallSampler::consider(const std::uintptr_t* stack_pointer, Nanos time) {
    CallingThread& thread = calling_thread;
    if (thread.ignored) {
        return;
    }
    thread.pauses = (thread.pauses / 2) + std::clamp<Nanos>(time - std::exchange(thread.last_time, time), 0, second);
    const auto ratio = [](Nanos part, Nanos whole) { return static_cast<double>(part) / static_cast<double>(whole); };
    const double length = ratio(thread.pauses, std::min(usual_cost_ * long_call_per_cost, always_long));
    const double for_length = length * length; // Many short pauses must not use up the time for samples.
    const double for_rarity = most_samples_of_a_site * std::exp2(-ratio(debt_at(time), debt_that_halves_samples)) /
                              thread.sites.count(stack_pointer, time);
    const double chance = std::min(std::max(for_length, for_rarity), 1.0);
    if (thread.draw() < chance) {
        take_sample(stack_pointer, time, 1 / chance);
        const Nanos cost = std::clamp(cupti_time() - time, microsecond, highest_cost);
        usual_cost_ = ((15 * usual_cost_) + cost) / 16;
        paid_until_ = time + debt_at(time) + (cost * time_per_cost);
    }
}

void CallSampler::take_sample(const std::uintptr_t* stack_pointer, Nanos time, double weight) {
    SampledCall sample{.time = now(), .tid = static_cast<int>(syscall(SYS_gettid)), .weight = weight};
    if (python_.exists()) {
        sample.python = python_.read();
    } else {
        const std::vector<ReturnAddress> stack = native_stack(tracers_);
        calling_thread.sites.learn(stack_pointer, stack);
        sample.native.resize(stack.size());
        std::ranges::transform(stack, sample.native.begin(), &ReturnAddress::value);
    }
    const std::scoped_lock lock(mutex_);
    if (unclaimed_.size() + claimed_.size() < most_samples_held) {
        unclaimed_.insert_or_assign(static_cast<std::uint64_t>(time), std::move(sample));
    }
}

void CallSampler::claim(const CUpti_ActivityAPI& call) {
    const std::scoped_lock lock(mutex_);
    const auto found = unclaimed_.find(call.end);
    if (found != unclaimed_.end() && std::cmp_equal(found->second.tid, call.threadId)) {
        claimed_.push_back(std::move(unclaimed_.extract(found).mapped()));
        claimed_.back().correlation = call.correlationId;
    }
}

std::vector<SampledCall> CallSampler::take(Nanos forget_before) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(unclaimed_, [&](const auto& entry) { return entry.second.time < forget_before; });
    return std::exchange(claimed_, {});
}

} // namespace gpuscope::injected
