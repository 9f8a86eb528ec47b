#include "diagnosis/lines/feeders.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/lists.hpp"
#include "diagnosis/thresholds.hpp"

namespace gpuscope::lines {
namespace {

/// Other threads also copy and call compiled code, as one that prefetches does. So they need a clear lead.
constexpr double main_thread_favour = 5;
/// Of its life. Another thread than the main one must spend this much on the GPU's work, or else run half of the time.
/// A logger does neither.
constexpr double least_threads_share = 0.02;
/// Of its life. A parent of feeders that has less to do with the GPU only waits for them.
constexpr double least_parents_share = 0.01;

double sureness(const Look& look) {
    if (look.role == Role::wait || look.role == Role::download || look.role == Role::launch) {
        return 1;
    }
    return look.role == Role::upload || (look.role == Role::native_call && is_on_cpu(look.state)) ? 0.2
           : look.role == Role::interpreter                                                       ? 0.05
           : is_on_cpu(look.state)                                                                ? 0.001
                                                                                                  : 0;
}

} // namespace

void FeederFinder::add(const StackSample& sample, const Look& look) {
    Thread& thread = threads_[sample.thread];
    thread.from = std::min(thread.from, sample.time);
    thread.to = std::max(thread.to, sample.time);
    thread.gpu_seconds += look.stack != 0 && look.import.empty() ? sureness(look) * to_seconds(sample.span) : 0;
    thread.cpu_seconds += is_on_cpu(look.state) ? to_seconds(sample.span) : 0;
    thread.loads_data = thread.loads_data || look.loads_data;
    thread.has_peers = thread.has_peers || look.has_peers;
    thread.samples += 1;
}

std::map<std::uint32_t, Feeder> FeederFinder::finish(const GpuProcesses& on_gpus) const {
    const auto score = [&](std::uint32_t number) {
        const SampledThread& thread = table_.threads[number];
        const bool is_main = thread.tid == thread.pid;
        const Thread& seen = threads_[number];
        const double life = std::max(to_seconds(seen.to - seen.from), threshold::least_seconds);
        const bool may_feed = seen.gpu_seconds > least_threads_share * life || 2 * seen.cpu_seconds > life;
        return std::pair(seen.gpu_seconds * (is_main ? main_thread_favour : may_feed ? 1 : 0), is_main);
    };
    std::map<ProcessKey, std::uint32_t> best;
    for (std::uint32_t number = 0; number < threads_.size(); ++number) {
        if (threads_[number].from != never && !threads_[number].loads_data) {
            std::uint32_t& chosen = best.try_emplace(process_of(table_.threads[number]), number).first->second;
            chosen = std::max(chosen, number, [&](auto one, auto other) { return score(one) < score(other); });
        }
    }
    std::set<ProcessKey> parents; // of processes on GPUs
    for (const auto& [process, number] : best) {
        if (on_gpus.contains(process)) {
            parents.insert(parent_of(table_.threads[number]));
        }
    }
    std::vector<std::uint32_t> chosen;
    for (const auto& [process, number] : best) {
        const Thread& thread = threads_[number];
        if (on_gpus.contains(process) &&
            (thread.gpu_seconds >= least_parents_share * to_seconds(thread.to - thread.from) ||
             !parents.contains(process))) {
            chosen.push_back(number);
        }
    }
    // In a container the driver's PIDs may mean nothing. Every rank still has a feeder, and so has a job with no GPU.
    std::map<int, std::uint32_t> of_rank;
    for (const auto& [process, number] : best) {
        if (const std::optional<int> rank = table_.threads[number].rank) {
            std::uint32_t& own = of_rank.try_emplace(*rank, number).first->second;
            own = score(own) < score(number) ? number : own;
        }
    }
    for (const std::uint32_t number : chosen) {
        of_rank.erase(table_.threads[number].rank.value_or(-1));
    }
    std::ranges::copy(of_rank | std::views::values, std::back_inserter(chosen));
    if (on_gpus.empty() && chosen.empty() && !best.empty()) {
        chosen.push_back(
            std::ranges::max_element(best, {}, [&](const auto& each) { return score(each.second); })->second);
    }
    std::ranges::sort(chosen, {}, [&](std::uint32_t number) { return threads_[number].from; });
    std::map<std::uint32_t, Feeder> feeders;
    std::vector<Instant> taken_until;
    for (const std::uint32_t number : chosen) {
        const auto free = std::ranges::find_if(taken_until, [&](Instant end) { return end < threads_[number].from; });
        const auto lane = static_cast<std::size_t>(free - taken_until.begin());
        const Thread& seen = threads_[number];
        feeders[number] = {lane,
                           free == taken_until.end(),
                           find_value(on_gpus, process_of(table_.threads[number])),
                           number,
                           seen.has_peers,
                           to_seconds(seen.to - seen.from) / seen.samples};
        taken_until.resize(std::max(taken_until.size(), lane + 1));
        taken_until[lane] = threads_[number].to;
    }
    return feeders;
}

} // namespace gpuscope::lines
