#pragma once

// The sources of an iteration's time. Each answers only where its evidence is clear, because a wrong figure is
// worse than none. docs/reference/compare.md explains them to users.

#include <span>

#include "diagnosis/phases.hpp"
#include "diagnosis/report.hpp"

namespace gpuscope::iterations {

/// Fewer turns are not a loop.
inline constexpr std::size_t least_turns = 3;

/// From the seconds of each turn, in their order. There must be one.
Iteration of_turns(std::span<const double> seconds);

/// The loop that the marks show, for the whole report and then for each of its steps.
std::vector<std::optional<Iteration>> from_marks(const Steps& steps, const Report& report);

/// `trace` and `ledger` are of the same run or step. `work` is empty for a step.
std::optional<Iteration> from_kernels(const TraceSummary& trace, const Ledger& ledger, Stretches work,
                                      Duration interval);

/// A look at the thread that feeds the GPU.
struct Glimpse {
    Instant time;
    double seconds = 0; ///< that it stands for
    StackId stack = 0;
    bool touches_gpu = false;
};

/// From the first to the last time that the thread was seen in a loop.
struct Stay {
    Instant from;
    Instant to;
    double away_seconds = 0; ///< outside it meanwhile
};

/// `rows` are one loop's, in their order.
std::optional<Iteration> from_counter(std::span<const LoopTurns> rows, const Stay& stay);

/// Chooses the main loop, and times it by its counter if `turns` have that. `glimpses` are in the order of their times,
/// and may have gaps. They are a sample of `seconds` of work.
std::optional<Iteration> from_stacks(const StackTable& table, std::span<const Glimpse> glimpses, double seconds,
                                     std::span<const LoopTurns> turns);

} // namespace gpuscope::iterations
