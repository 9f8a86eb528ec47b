#include "record/trace/sum_merger.hpp"

#include <algorithm>

namespace gpuscope::trace {
namespace {

/// The sums of a moment come about this much later.
constexpr Duration delay = 1s;
/// It may be this far ahead of its rate, so a short run is never coarse.
constexpr Duration credit = 120s;
constexpr Duration longest_period = 1h;
constexpr std::size_t most_waiting = 100'000;
/// In the file, without its durations.
constexpr double row_bytes = 42;
constexpr double caller_row_bytes = 48;

} // namespace

SumMerger::SumMerger(Instant start, Duration least_period, double bytes_a_second)
    : start_(std::chrono::floor<std::chrono::seconds>(start)), least_period_(least_period),
      bytes_a_second_(bytes_a_second), period_(least_period), changed_at_(start), paid_until_(start) {}

void SumMerger::add(TraceSum sum, const CallerShares& callers) {
    const Instant end = start_ + (period_ * (1 + ((std::max(sum.from, start_) - start_) / period_)));
    Merged& merged =
        sums_
            .try_emplace({end, sum.kind, sum.sampled, std::move(sum.name), std::move(sum.lane), std::move(sum.steps)},
                         Merged{sum.from, sum.to})
            .first->second;
    merged.from = std::min(merged.from, sum.from);
    merged.to = std::max(merged.to, sum.to);
    merged.totals.add(sum.kind, sum.totals);
    for (const auto& [caller, share] : callers) {
        const auto [entry, is_new] = merged.callers.try_emplace(caller);
        entry->second.count += share.count;
        entry->second.seconds += share.seconds;
        callers_ += is_new ? 1 : 0;
    }
}

void SumMerger::take(Instant time, const TraceVisitor& visit, const CallerVisitor& visit_callers) {
    double bytes = 0;
    while (!sums_.empty() &&
           (std::get<0>(sums_.begin()->first) <= time - delay || sums_.size() + callers_ > most_waiting)) {
        auto entry = sums_.extract(sums_.begin());
        auto& [end, kind, sampled, name, lane, steps] = entry.key();
        Merged& merged = entry.mapped();
        callers_ -= merged.callers.size();
        const TraceTotals& totals = merged.totals;
        if (totals.count != 0 || totals.amount != 0 || std::abs(totals.seconds) >= 1e-9) { // Corrections may cancel.
            bytes += row_bytes + static_cast<double>(totals.durations.text().size());
            const TraceSum sum{kind,
                               merged.from,
                               merged.to,
                               std::move(lane),
                               std::move(steps),
                               std::move(name),
                               sampled,
                               std::move(merged.totals)};
            visit(sum);
            if (visit_callers && has_callers(sum)) {
                const CallerShares callers = scaled_to(sum, std::move(merged.callers));
                bytes += caller_row_bytes * static_cast<double>(callers.size());
                visit_callers(sum, callers);
            }
        }
    }
    if (time == never || bytes == 0) {
        return;
    }
    const Duration cost = from_seconds(bytes / bytes_a_second_);
    paid_until_ = std::max(paid_until_, time) + cost;
    if (time - changed_at_ < period_) {
        return;
    }
    changed_at_ = time;
    if (paid_until_ - time > credit && cost > period_ * 3 / 4) {
        do { // As often as it takes for what the last period cost.
            period_ *= 2;
        } while (period_ < std::min(cost, longest_period));
    } else if (paid_until_ - time < credit / 2 && period_ > least_period_) {
        period_ /= 2;
    }
}

} // namespace gpuscope::trace
