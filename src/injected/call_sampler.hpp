#pragma once

#include <unordered_map>

#include "injected/basics.hpp"
#include "injected/cupti.hpp"
#include "injected/native_stack.hpp"
#include "injected/python_stack.hpp"

namespace gpuscope::injected {

struct SampledCall {
    Nanos time = 0;
    int tid = 0;
    double weight = 1; ///< how many calls it stands for
    PythonPlaces python;
    std::vector<std::uintptr_t> native; ///< return addresses, the innermost first
    std::uint32_t correlation = 0;
};

/// Takes the stacks of a sample of the job's CUDA calls.
///
/// CUPTI's callbacks would need its one subscriber slot, which profilers need too. So this serves as CUPTI's clock
/// instead: CUPTI reads that on the calling thread, at the start and the end of each call that it records. Which call a
/// sample belongs to turns out later, when a record ends at the very time that the sample was given.
///
/// The clock carries no pointer, so a process has at most one CallSampler, and it is never destroyed.
class CallSampler {
public:
    /// Must be made before CUPTI records anything.
    explicit CallSampler(const Cupti& cupti);

    /// The calling thread is ours, and its calls are not the job's.
    static void ignore_this_thread();
    /// From now on it only tells the time.
    static void stop();

    /// Keeps the sample that was taken at the end of this call, if there is one.
    void claim(const CUpti_ActivityAPI& call);
    /// Returns the samples that were claimed since the last call. Forgets the others from before that time.
    std::vector<SampledCall> take(Nanos forget_before);

private:
    static std::uint64_t tell_time();
    void consider(const std::uintptr_t* stack_pointer, Nanos time);
    void take_sample(const std::uintptr_t* stack_pointer, Nanos time, double weight);
    [[nodiscard]] Nanos debt_at(Nanos time) const;

    std::vector<LoadedObject> tracers_; ///< CUPTI and this library
    PythonStack python_;
    std::atomic<Nanos> usual_cost_ = 10 * microsecond;
    std::atomic<Nanos> paid_until_ = 0; ///< the time by which the samples so far fit their share of it

    std::mutex mutex_;                                         ///< guards what follows
    std::unordered_map<std::uint64_t, SampledCall> unclaimed_; ///< by CUPTI's time
    std::vector<SampledCall> claimed_;
};

} // namespace gpuscope::injected
