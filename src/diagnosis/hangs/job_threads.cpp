#include "diagnosis/hangs/job_threads.hpp"

#include "base/lists.hpp"

namespace gpuscope::hangs {
namespace {

using MainThreads = std::map<ProcessKey, const SampledThread*>;

std::set<ProcessKey> find_leaders(const MainThreads& mains, const lines::GpuProcesses& on_gpus) {
    std::set<ProcessKey> wrappers; // of a process on a GPU that has their rank, or none
    for (const auto& [process, main] : mains) {
        const auto parent = find_value(mains, lines::parent_of(*main));
        if (on_gpus.contains(process) && parent && (*parent)->rank == main->rank) {
            wrappers.insert(lines::parent_of(*main));
        }
    }
    std::set<ProcessKey> leaders;
    std::set<ProcessKey> roots;
    for (const auto& [process, main] : mains) {
        const auto parent = find_value(mains, lines::parent_of(*main));
        const bool is_rank = main->rank && (!parent || (*parent)->rank != main->rank) && !wrappers.contains(process);
        if (is_rank || on_gpus.contains(process)) {
            leaders.insert(process);
        }
        if (!parent) {
            roots.insert(process);
        }
    }
    return leaders.empty() ? roots : leaders;
}

} // namespace

JobThreads::JobThreads(const StackTable& table, const lines::GpuProcesses& on_gpus) : table_(table) {
    constexpr int most_generations = 8;
    MainThreads mains;
    for (const SampledThread& thread : table.threads) {
        if (thread.tid == thread.pid) {
            mains[lines::process_of(thread)] = &thread;
            has_ranks_ = has_ranks_ || thread.rank;
        }
    }
    const std::set<ProcessKey> leaders = find_leaders(mains, on_gpus);
    for (const SampledThread& thread : table.threads) {
        ProcessKey process = lines::process_of(thread);
        for (int i = 0; i < most_generations && !leaders.contains(process) && mains.contains(process); ++i) {
            process = lines::parent_of(*mains.at(process));
        }
        leader_of_.push_back(leaders.contains(process) ? std::optional(process) : std::nullopt);
    }
}

bool JobThreads::leads(std::uint32_t thread) const {
    const SampledThread& own = table_.threads[thread];
    return own.tid == own.pid && leader_of_[thread] == lines::process_of(own);
}

} // namespace gpuscope::hangs
