#include "diagnosis/gpu_processes.hpp"

#include "base/lists.hpp"

namespace gpuscope {

void GpuProcessFinder::add(const Sample& sample) {
    for (const GpuSample& gpu : sample.gpus) {
        for (const Process& process : gpu.processes) {
            if (process.owner == Owner::job) {
                listed_.try_emplace({.pid = process.pid, .host = process.key().host}, gpu.device.index);
            }
        }
    }
    if (listed_.empty() &&
        std::exchange(processes_read_at_, sample.job.processes_read_at) != sample.job.processes_read_at) {
        for (const JobProcess& process : sample.job.processes) {
            if (const ProcessIdentity& who = *process.identity; who.has_context) {
                with_context_[{.pid = who.key.pid, .host = who.key.host}] = who.rank;
            }
        }
    }
}

lines::GpuProcesses GpuProcessFinder::finish(const Setting& setting) const {
    std::map<int, std::size_t> by_index;
    std::map<std::optional<int>, std::size_t> by_rank;
    for (std::size_t card = 0; card < setting.cards.size(); ++card) {
        by_index.emplace(setting.cards[card].device.index, card);
        for (const int rank : setting.cards[card].device.ranks) {
            by_rank.emplace(rank, card);
        }
    }
    lines::GpuProcesses found;
    for (const auto& [process, index] : listed_) {
        if (const auto card = find_value(by_index, index)) {
            found[process] = *card;
        }
    }
    if (!found.empty()) {
        return found;
    }
    const std::vector<std::size_t> counted = setting.counted();
    for (const auto& [process, rank] : with_context_) {
        const auto card = counted.size() == 1 ? counted.front() : find_value(by_rank, rank);
        if (!card) {
            return {};
        }
        found[process] = *card;
    }
    return found;
}

} // namespace gpuscope
