#include <algorithm>
#include <cmath>
#include <map>

#include "diagnosis/iterations/sources.hpp"
#include "diagnosis/thresholds.hpp"
#include "stats/trace_summary.hpp"

namespace gpuscope::iterations {
namespace {

/// Start-up launches many kernels up to this often.
constexpr double most_at_startup = 8;
/// Of the kernels that ran at least once a turn. The rest also ran in start-up, or not in every turn.
constexpr double least_multiples = 0.6;
/// A training step has dozens of kernels that run once in it.
constexpr double least_sharing = 5;
/// A count that fewer kernels have, beside the commonest, is that of a chore which is done now and then.
constexpr double least_support = 1.0 / 3;
/// A faster loop that launches and waits is one over items.
constexpr double shortest_awaited_seconds = 0.001;

bool is_multiple(double count, double turns) {
    constexpr double few = 0.005; // of its launches came in start-up, or were lost
    return std::abs(count - (std::round(count / turns) * turns)) <= std::min(1 + (few * count), turns / 10);
}

/// The least count that several kernels share, and that those of most others are multiples of.
std::optional<double> count_turns(const TraceFigures& figures, double work_seconds) {
    struct Alike {
        double names = 0;
        double seconds = 0;
    };
    std::map<double, Alike> by_count;
    double commonest = 0;
    for (const TracedItem& kernel : figures.top(TraceKind::kernel)) {
        if (kernel.totals.count > most_at_startup && kernel.name != TracedItem::others) {
            Alike& alike = by_count[std::round(kernel.totals.count)];
            commonest = std::max(commonest, ++alike.names);
            alike.seconds += kernel.totals.seconds;
        }
    }
    for (auto first = by_count.begin(); first != by_count.end(); ++first) {
        const auto& [turns, own] = *first;
        double multiples = 0;
        Alike all;
        for (auto each = first; each != by_count.end(); ++each) {
            multiples += is_multiple(each->first, turns) ? each->second.names : 0;
            all = {all.names + each->second.names, all.seconds + each->second.seconds};
        }
        const bool is_shared =
            own.names >= std::max(least_sharing, least_support * commonest) && multiples >= least_multiples * all.names;
        // A few kernels may be those of an inner loop, or of a chore. That is unlikely if the host waits for each, and
        // they do a good part of the work, and are not over at once.
        const bool is_awaited = first == by_count.begin() && multiples == all.names &&
                                figures.sum(TraceKind::blocked).totals.count >= turns - most_at_startup &&
                                own.seconds >= threshold::notable_cost * all.seconds &&
                                work_seconds >= shortest_awaited_seconds * turns;
        if ((is_shared || is_awaited) &&
            all.seconds >= threshold::full * figures.sum(TraceKind::kernel).totals.seconds) {
            return turns;
        }
    }
    return std::nullopt;
}

/// The time that the work lost at its beginning, to loading and tuning kernels.
double warm_up_seconds(Stretches work) {
    const double usual = sum_of(work).lead.activity();
    double lost = 0;
    for (const evidence::Evidence& stretch : work) {
        if (2 * stretch.lead.activity() >= usual) {
            break;
        }
        lost += stretch.lead.ledger.judged() * (1 - (stretch.lead.activity() / usual));
    }
    return lost;
}

} // namespace

std::optional<Iteration> from_kernels(const TraceSummary& trace, const Ledger& ledger, Stretches work,
                                      Duration interval) {
    // The first seconds of a long job are summed with the rest, so the counts are those of a whole process.
    if (trace.processes.empty() || trace.gpus.empty() || ledger.judged() < threshold::least_seconds ||
        trace.processes.front().figures.seconds() < threshold::full * ledger.judged()) {
        return std::nullopt;
    }
    const std::optional<double> turns = count_turns(trace.processes.front().figures, ledger.judged());
    const TraceFigures& gpu = trace.gpus.front().figures;
    const double share = std::min(ledger.active() / std::max(gpu.useful_seconds(), 1e-9), 1.0); // that was in the work
    if (!turns || share < threshold::mostly_working) {
        return std::nullopt;
    }
    const double count = *turns * share;
    // The work's beginning and its end are each known to about a reading.
    return Iteration{.seconds = (ledger.judged() - warm_up_seconds(work)) / count,
                     .count = *turns,
                     .basis = Basis::inferred,
                     .source = Iteration::Source::kernels,
                     .margin_seconds = 2 * to_seconds(interval) / count};
}

} // namespace gpuscope::iterations
