#pragma once

#include <map>
#include <tuple>

#include "model/trace.hpp"
#include "record/trace/caller_shares.hpp"

namespace gpuscope::trace {

/// Merges sums over a period. It lengthens the period as needed to keep its output below a given number of bytes a
/// second.
class SumMerger {
public:
    SumMerger(Instant start, Duration least_period, double bytes_a_second);

    /// Gets a sum, and callers that add up to it.
    using CallerVisitor = std::function<void(const TraceSum&, const CallerShares&)>;

    void add(TraceSum sum, const CallerShares& callers = {});
    /// Gives the sums of the periods that are over. At `never`, those are all. `visit_callers` may be empty.
    void take(Instant time, const TraceVisitor& visit, const CallerVisitor& visit_callers = {});

private:
    /// The end of its period comes first.
    using Key = std::tuple<Instant, TraceKind, bool, std::string, TraceLane, std::vector<std::string>>;
    struct Merged {
        Instant from;
        Instant to;
        TraceTotals totals;
        CallerShares callers;
    };

    Instant start_;
    Duration least_period_;
    double bytes_a_second_;
    Duration period_;
    Instant changed_at_;
    Instant paid_until_; ///< the time by which the rate will have paid for all that was given
    std::map<Key, Merged> sums_;
    std::size_t callers_ = 0; ///< of all those sums
};

} // namespace gpuscope::trace
