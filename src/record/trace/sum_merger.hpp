#pragma once

#include <map>
#include <tuple>

#include "model/trace.hpp"

namespace gpuscope::trace {

/// Merges sums over a period. It lengthens the period as needed to keep its output below a given number of bytes a
/// second.
class SumMerger {
public:
    SumMerger(Instant start, Duration least_period, double bytes_a_second);

    void add(TraceSum sum);
    /// Gives the sums of the periods that are over. At `never`, those are all.
    void take(Instant time, const TraceVisitor& visit);

private:
    /// The end of its period comes first.
    using Key = std::tuple<Instant, TraceKind, bool, std::string, TraceLane, std::vector<std::string>>;
    struct Merged {
        Instant from;
        Instant to;
        TraceTotals totals;
    };

    Instant start_;
    Duration least_period_;
    double bytes_a_second_;
    Duration period_;
    Instant changed_at_;
    Instant paid_until_; ///< the time by which the rate will have paid for all that was given
    std::map<Key, Merged> sums_;
};

} // namespace gpuscope::trace
