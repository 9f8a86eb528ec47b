#include "stats/process_sums.hpp"

#include <algorithm>

#include "base/lists.hpp"

namespace gpuscope {
namespace {

constexpr std::size_t most_entries = 20 * most_reported_processes;
constexpr std::size_t most_followed_threads = 512;
constexpr std::size_t most_reported_threads = 16;

void raise_to(Reading& peak, Reading reading) {
    peak = reading.known() && reading.value() >= peak.value_or(0) ? reading : peak;
}

std::vector<ThreadReport> busiest(const std::map<int, ThreadReport>& threads, std::size_t count) {
    std::vector<ThreadReport> list = transformed(threads, [](const auto& each) { return each.second; });
    std::ranges::stable_sort(list, std::greater(), &ThreadReport::cpu_seconds);
    list.resize(std::min(list.size(), count));
    return list;
}

} // namespace

std::vector<ProcessKey> ProcessSums::ranked() const {
    std::vector<ProcessKey> keys = transformed(entries_, [](const auto& each) { return each.first; });
    std::ranges::stable_sort(keys, std::greater(), [&](ProcessKey key) {
        const ProcessReport& report = entries_.at(key).report;
        return std::pair(report.peak_gpu_memory_bytes.value_or(0), report.cpu_seconds.value_or(0));
    });
    return keys;
}

ProcessSums::Entry& ProcessSums::entry(ProcessKey key, const std::shared_ptr<const ProcessIdentity>& identity) {
    if (entries_.size() >= most_entries) {
        const std::vector<ProcessKey> keys = ranked();
        std::for_each(keys.begin() + (most_entries / 2), keys.end(), [&](ProcessKey each) { entries_.erase(each); });
    }
    Entry& found = entries_[key];
    found.report.pid = key.pid;
    if (found.report.identity != identity) {
        found.report.identity = identity;
    }
    return found;
}

void ProcessSums::add(const Process& process, Instant time, double seconds) {
    Entry& found = entry(process.key(), process.identity);
    found.report.owner = found.report.owner == Owner::job ? Owner::job : process.owner;
    raise_to(found.report.peak_gpu_memory_bytes, process.readings["memory_bytes"]);
    raise_to(found.report.peak_host_memory_bytes, process.readings["host_memory_bytes"]);
    // A process on several GPUs comes once for each. The job's own are counted from their start, below.
    if (process.owner != Owner::job && std::exchange(found.counted_at, time) != time) {
        add_known(found.report.cpu_seconds, process.readings["cpu_percent"].scaled(seconds / 100));
    }
}

void ProcessSums::add(const JobProcess& process, double seconds) {
    Entry& found = entry(process.identity->key, process.identity);
    found.report.owner = Owner::job;
    add_known(found.report.cpu_seconds, process.readings["cpu_percent"].scaled(seconds / 100));
    raise_to(found.report.peak_host_memory_bytes, process.readings["host_memory_bytes"]);
    if (found.threads.size() >= most_followed_threads) {
        for (const ThreadReport& kept : busiest(std::exchange(found.threads, {}), most_followed_threads / 2)) {
            found.threads[kept.tid] = kept;
        }
    }
    for (const BusyThread& thread : process.threads) {
        ThreadReport& report = found.threads[thread.tid];
        report = {thread.tid, thread.name,
                  report.cpu_seconds + (thread.readings["cpu_percent"].value_or(0) / 100 * seconds)};
    }
}

std::vector<ProcessReport> ProcessSums::take() {
    std::vector<ProcessKey> keys = ranked();
    // A process that has just ended is still listed by the driver, but no longer visible.
    std::erase_if(keys, [&](ProcessKey key) {
        const auto next = entries_.upper_bound(key);
        return !entries_.at(key).report.identity && next != entries_.end() && next->first.pid == key.pid;
    });
    keys.resize(std::min(keys.size(), most_reported_processes));
    std::vector<ProcessReport> reports;
    for (const ProcessKey key : keys) {
        const Entry& found = entries_.at(key);
        reports.emplace_back(found.report).threads = busiest(found.threads, most_reported_threads);
    }
    return reports;
}

} // namespace gpuscope
