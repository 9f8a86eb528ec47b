#include "record/trace/caller_shares.hpp"

namespace gpuscope::trace {

bool has_callers(const TraceSum& sum) {
    return sum.kind == TraceKind::kernel || sum.kind == TraceKind::collective || sum.kind == TraceKind::copy ||
           sum.kind == TraceKind::blocked || (sum.kind == TraceKind::setup && sum.name != "thread");
}

CallerShares scaled_to(const TraceSum& sum, CallerShares estimates) {
    CallerShare all;
    for (const auto& [caller, share] : estimates) {
        all.count += share.count;
        all.seconds += share.seconds;
    }
    if (all.count <= 0 && all.seconds <= 0) {
        return {{{.tid = sum.lane.pid}, {sum.totals.count, sum.totals.seconds}}};
    }
    for (auto& [caller, share] : estimates) {
        // The part of a wait that reaches into a later period has a time but no count.
        const double of_count = all.count > 0 ? share.count / all.count : share.seconds / all.seconds;
        const double of_seconds = all.seconds > 0 ? share.seconds / all.seconds : of_count;
        share = {of_count * sum.totals.count, of_seconds * sum.totals.seconds};
    }
    return estimates;
}

} // namespace gpuscope::trace
