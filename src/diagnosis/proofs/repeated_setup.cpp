#include <algorithm>
#include <cmath>

#include "diagnosis/proofs/proof.hpp"

namespace gpuscope::proofs {
namespace {

/// The job's time that calls of these kinds took. Processes that run side by side lose the same time, and at least
/// that of the one that lost most.
double lost_seconds(const TraceCase& at, std::initializer_list<std::string_view> names) {
    double lives = 0;
    for (const TracedProcess& process : at.work.processes) {
        lives += process.figures.seconds() / std::max(static_cast<double>(process.gpus.size()), 1.0);
    }
    double all = 0;
    double most = 0;
    for (const TracedProcess& process : at.trace.processes) {
        double own = 0;
        for (const std::string_view name : names) {
            own += process.figures.of(TraceKind::setup, name).totals.seconds;
        }
        all += own;
        most = process.pid != 0 ? std::max(most, own) : most;
    }
    return std::max(all / std::max(lives / at.seconds, 1.0), most);
}

/// One thing that is made over and over.
struct Repeat {
    std::string_view things;
    std::string_view figure;
    TracedItem item;
    double lost_seconds = 0;
    std::string advice;
};

std::vector<Repeat> repeats(const TraceCase& at) {
    const auto of = [&](std::string_view name) { return at.trace.figures.of(TraceKind::setup, name); };
    const auto with = [&](TracedItem item, std::string_view ending) {
        item.totals.seconds += of(ending).totals.seconds;
        return item;
    };
    const auto costs = [&](double seconds) {
        return seconds >= std::max(threshold::notable_cost * at.seconds / 2, threshold::least_traced_seconds);
    };
    std::vector<Repeat> all;
    // Ranks that start together are no repeats: each has a budget of the same time.
    const double lives = at.trace.figures.seconds();
    const double side_by_side = std::max(at.work.figures.seconds() / at.seconds, 1.0);
    const TracedItem contexts = with(of("context"), "context_end");
    const double to_contexts = lost_seconds(at, {"context", "context_end"});
    if (std::round(contexts.totals.count / side_by_side) >= threshold::least_setups &&
        contexts.totals.count > static_cast<double>(at.setting.cards.size()) * std::round(side_by_side) &&
        (costs(to_contexts) || lives <= threshold::short_life_seconds * contexts.totals.count)) {
        const bool in_one = contexts.totals.count >= 2 * static_cast<double>(at.trace.processes.size()) &&
                            std::ranges::count(at.trace.processes, 0, &TracedProcess::pid) == 0;
        all.push_back({"contexts", "context_count", contexts, to_contexts,
                       in_one
                           ? "Keep one context for the whole run: take `cudaDeviceReset`, `cuCtxDestroy` or the like "
                             "out of the loop."
                           : at.advice(Topic::one_process)});
        return all; // Each context needs its modules and memory again.
    }
    // Only what kept the GPU waiting during the work counts: start-up tunes kernels, and a free waits for those before
    // it.
    const auto in_gaps = [&](TracedItem item) {
        item.totals.seconds = std::min(item.totals.seconds, at.work.figures.seconds("setup"));
        return item;
    };
    const TracedItem modules = in_gaps(with(with(of("module"), "module_end"), "compile"));
    const double to_modules = std::min(lost_seconds(at, {"module", "module_end", "compile"}), modules.totals.seconds);
    const double reloads = std::max(modules.later_count, std::min(of("module_end").totals.count, modules.totals.count));
    if (reloads >= std::max(threshold::least_reloads * side_by_side, modules.totals.count / 2) && costs(to_modules)) {
        all.push_back({"modules", "module_count", modules, to_modules,
                       "Compile and load each kernel once, and keep it. A compiler makes a new one for each new shape "
                       "or source text: pad the shapes, and pass values as arguments."});
    }
    const TracedItem allocations = in_gaps(with(of("allocation"), "free"));
    const double to_allocations = std::min(lost_seconds(at, {"allocation", "free"}), allocations.totals.seconds);
    if (of("free").totals.count >= threshold::least_frees * side_by_side && costs(to_allocations)) {
        all.push_back({"allocations", "allocation_count", allocations, to_allocations,
                       "Allocate buffers once and reuse them, or take them from a pool, as `cudaMallocAsync` does."});
    }
    const auto cpus = at.setting.info.machine.find("cpus");
    const double pool = cpus == at.setting.info.machine.end() ? 0 : parse_number<int>(cpus->second).value_or(0);
    if (of("thread").totals.count >
        std::max(threshold::least_new_threads, pool) * static_cast<double>(at.trace.processes.size())) {
        all.push_back({"threads", "thread_count", of("thread"), 0,
                       "Keep a pool of threads alive: libraries make their handles and workspaces anew for each."});
    }
    return all;
}

} // namespace

void repeated_setup(const TraceCase& at, Findings& found) {
    const std::vector<Repeat> all = at.seconds > 0 ? repeats(at) : std::vector<Repeat>();
    if (all.empty()) {
        return;
    }
    const Finding* const before = polled(found, "repeated-setup");
    Finding finding{.id = "repeated-setup"};
    std::vector<std::string> names;
    std::vector<std::string> parts;
    double seconds = 0;
    double lost = 0;
    for (const Repeat& each : all) {
        names.emplace_back(each.things);
        parts.push_back(
            formatted("{} {}{}", count_of(each.item), each.things,
                      each.item.totals.seconds > 0 ? ", which took " + time_of(each.item) : " that call CUDA"));
        finding.advice = sentences({finding.advice, each.advice});
        finding.figures.push_back({each.figure, each.item.totals.count});
        seconds += each.item.totals.seconds;
        lost += each.lost_seconds;
    }
    finding.title = phrase::capitalised(phrase::listed(std::move(names))) + " are made over and over";
    finding.evidence = sentences(
        {before != nullptr ? before->evidence : "", formatted("Traced: the job made {}.", join(parts, "; "))});
    // Of processes that come one after another, the start of each counts too.
    finding.cost_seconds = before != nullptr ? before->cost_seconds : lost > 0 ? Reading(lost) : Reading();
    finding.severity = finding.cost_seconds.known() ? Severity::warning : Severity::info;
    finding.figures.push_back({"setup_seconds", seconds > 0 ? Reading(seconds) : Reading()});
    establish(at, found, std::move(finding));
}

} // namespace gpuscope::proofs
