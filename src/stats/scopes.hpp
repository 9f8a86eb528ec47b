#pragma once

#include <span>
#include <vector>

#include "stats/usage.hpp"

// A scope is something that a report has statistics for: number 0 is all of it, and n is its nth step.

namespace gpuscope {

struct ScopeSpan {
    Instant start;
    Instant end;
    std::size_t scope = 0;
};

/// Merges the occurrences within `from` and `to` by name, into `steps`. Gives each step's spans, which do not
/// overlap each other, by start.
std::vector<ScopeSpan> merge_steps(const Steps& occurrences, Instant from, Instant to, std::vector<StepUsage>& steps);

/// What a scope has of the time that one reading stands for.
struct Share {
    std::size_t scope = 0;
    double seconds = 0;
    bool has_middle = false;
    bool has_end = false;
};

/// Finds the scopes for one series of readings, which come in order.
class Sweep {
public:
    explicit Sweep(std::span<const ScopeSpan> spans) : ahead_(spans) {}

    /// Of the time after `from` up to `to`. The result lasts until the next call.
    std::span<const Share> shares(Instant from, Instant to);

private:
    void add(const ScopeSpan& span, Instant from, Instant to);

    std::span<const ScopeSpan> ahead_;
    std::vector<ScopeSpan> open_;
    std::vector<Share> shares_;
    std::vector<std::size_t> places_; ///< by scope, where in `shares_` it last was
};

} // namespace gpuscope
