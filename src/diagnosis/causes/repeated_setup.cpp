#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "diagnosis/causes/cause.hpp"

namespace gpuscope::causes {
namespace {

/// A context takes a third of a second or more to make, which is a tenth of a process's life if that is this short.
constexpr double least_setups = 5;
constexpr double short_life_seconds = 3;
/// A program loads a few modules late, when it first evaluates or saves.
constexpr double least_reloads = 20;
/// A caching allocator frees a few blocks when it runs short.
constexpr double least_frees = 100;
/// More than a pool has, which is also at most a thread for each CPU.
constexpr double least_new_threads = 32;

/// Processes that come to a GPU one after another. Ranks that start together are no repeats: their lives overlap.
bool find_short_processes(Case& at, std::size_t card) {
    const Counts& counts = at.polled().counts_of(card);
    const Ledger& ledger = at.ledger(card);
    if (counts.arrivals < least_setups ||
        counts.process_seconds > std::min(short_life_seconds * counts.arrivals, 2 * ledger.total())) {
        return false;
    }
    const double contexts =
        at.trace() != nullptr ? at.trace()->figures.of(TraceKind::setup, "context").totals.count : 0;
    Finding& finding =
        at.raise("processes", warning, contexts >= least_setups ? confirmed : likely, {card}, Remedy::one_process);
    finding.facts.number("process_count", std::round(counts.arrivals))
        .number("mean_life_seconds", counts.process_seconds / counts.arrivals)
        .number("context_count", contexts > 0 ? Reading(contexts) : Reading());
    finding.cost_seconds = ledger.judged() - ledger.active();
    return true;
}

/// What one process makes over and over.
void find_repeated_calls(Case& at, const TraceSummary& trace) {
    const auto of = [&](std::string_view name) { return trace.figures.of(TraceKind::setup, name); };
    const auto seconds_of = [&](std::string_view names) {
        double seconds = 0;
        for (const std::string_view name : split(names, ' ')) {
            seconds += of(name).totals.seconds;
        }
        return seconds;
    };
    // Ranks each do the same at the same time.
    const double side_by_side = std::max(std::round(trace.figures.seconds() / at.period.seconds), 1.0);
    // Only what kept the GPU waiting during the work counts: start-up tunes kernels, and a free waits for those before
    // it.
    double lost = 0;
    for (const std::size_t card : at.setting.counted()) {
        lost = std::max(lost, at.ledger(card)[Category::setup]);
    }
    const auto raise_if = [&](bool repeats, std::string_view form, std::string_view count_name, double count,
                              std::string_view calls) {
        const double cost = std::min(seconds_of(calls), lost);
        if (!repeats || (!calls.empty() && cost < std::max(threshold::notable_cost * at.ledger().judged() / 2,
                                                           at.setting.least(threshold::least_traced_seconds)))) {
            return false;
        }
        Finding& finding = at.raise(form, cost > 0 ? warning : info, confirmed, at.setting.counted());
        finding.facts.number(count_name, count)
            .number("setup_seconds", cost > 0 ? Reading(seconds_of(calls)) : Reading());
        finding.cost_seconds = cost > 0 ? Reading(cost) : Reason::not_recorded;
        finding.location =
            calls.empty() ? std::nullopt : lines::line_of_calls(at.period.blame, TraceKind::setup, calls);
        return true;
    };
    const double contexts = of("context").totals.count;
    const auto cards = static_cast<double>(at.setting.cards.size());
    if (raise_if(contexts >= side_by_side * std::max(least_setups, cards + 1), "contexts", "context_count", contexts,
                 "context context_end")) {
        return; // Each context needs its modules and memory again.
    }
    const TracedItem modules = of("module");
    const double reloads = std::max(modules.later_count, std::min(of("module_end").totals.count, modules.totals.count));
    raise_if(reloads >= std::max(least_reloads * side_by_side, modules.totals.count / 2), "modules", "module_count",
             modules.totals.count, "module module_end compile");
    raise_if(of("free").totals.count >= least_frees * side_by_side, "allocations", "allocation_count",
             of("allocation").totals.count, "allocation free");
    raise_if(of("thread").totals.count >
                 std::max(least_new_threads, at.setting.cpu_count()) * static_cast<double>(trace.processes.size()),
             "threads", "thread_count", of("thread").totals.count, "");
}

void find_repeated_setup(Case& at) {
    bool by_processes = false;
    for (const std::size_t card : at.setting.info.has_job() ? at.setting.counted() : Cards()) {
        by_processes = find_short_processes(at, card) || by_processes;
    }
    if (!by_processes && at.trace() != nullptr && at.period.seconds > 0) {
        find_repeated_calls(at, *at.trace());
    }
}

const Cause repeated_setup("repeated-setup", Cause::any_period, find_repeated_setup);

} // namespace
} // namespace gpuscope::causes
