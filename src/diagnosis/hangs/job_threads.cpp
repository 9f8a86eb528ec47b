#include "diagnosis/hangs/job_threads.hpp"

#include "base/lists.hpp"

namespace gpuscope::hangs {
namespace {

constexpr int most_generations = 8;

using MainThreads = std::map<ProcessKey, const SampledThread*>;

/// The process itself if it fits, or else its nearest ancestor that does.
std::optional<ProcessKey> nearest(const MainThreads& mains, ProcessKey process, const std::set<ProcessKey>& fitting) {
    for (int i = 0; i < most_generations && !fitting.contains(process) && mains.contains(process); ++i) {
        process = lines::parent_of(*mains.at(process));
    }
    return fitting.contains(process) ? std::optional(process) : std::nullopt;
}

/// A shell or a `timeout` gives no samples, and so leads nothing.
std::set<ProcessKey> find_leaders(const MainThreads& mains, const std::set<ProcessKey>& sampled,
                                  const lines::GpuProcesses& on_gpus) {
    std::set<ProcessKey> on_gpu;
    std::set<ProcessKey> ranks;
    std::set<ProcessKey> wrappers; // of a process on a GPU that has their rank
    std::set<ProcessKey> roots;
    for (const auto& [process, main] : mains) {
        const auto parent = nearest(mains, lines::parent_of(*main), sampled);
        const bool inherits_rank = parent && mains.at(*parent)->rank == main->rank;
        if (on_gpus.contains(process)) {
            on_gpu.insert(process);
            wrappers.insert(inherits_rank ? *parent : process);
        } else if (sampled.contains(process) && main->rank && !inherits_rank) {
            ranks.insert(process);
        } else if (sampled.contains(process) && !parent) {
            roots.insert(process);
        }
    }
    std::erase_if(ranks, [&](const ProcessKey& process) { return wrappers.contains(process); });
    ranks.merge(on_gpu);
    return ranks.empty() ? roots : ranks;
}

} // namespace

JobThreads::JobThreads(const StackTable& table, const Census& census) : table_(table) {
    MainThreads mains;
    for (const SampledThread& thread : table.threads) {
        if (thread.tid == thread.pid) {
            const SampledThread*& main = mains[lines::process_of(thread)];
            main = main != nullptr && main->rank && !thread.rank ? main : &thread;
            has_ranks_ = has_ranks_ || thread.rank;
        }
    }
    std::set<ProcessKey> sampled = census.sampled;
    std::erase_if(sampled, [&](const ProcessKey& process) { return !mains.contains(process); });
    const std::set<ProcessKey> leaders = find_leaders(mains, sampled, census.on_gpus);
    leader_of_ = transformed(
        table.threads, [&](const SampledThread& thread) { return nearest(mains, lines::process_of(thread), leaders); });
}

bool JobThreads::leads(std::uint32_t thread) const {
    const SampledThread& own = table_.threads[thread];
    return own.tid == own.pid && leader_of_[thread] == lines::process_of(own);
}

} // namespace gpuscope::hangs
