#include "host/threads.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpuscope {
namespace {

constexpr double least_busy_percent = 5;
/// Of a pool of equal workers, a few tell the story. The process's own figure has them all.
constexpr std::size_t most_busy = 16;
constexpr std::size_t most_followed = 2048;

/// How long the thread has been ready to run without having a CPU.
Reading nanoseconds_waited(const std::string& folder, int tid) {
    const std::string text = read_value(formatted("{}{}/schedstat", folder, tid));
    std::string_view words = text;
    take_word(words);
    const auto waited = parse_number<double>(take_word(words));
    return waited ? Reading(*waited) : Reason::unsupported;
}

} // namespace

void CpuRates::update(Instant time, const ProcStat& stat, TaskReadings& readings) {
    readings["cpu_percent"] = all_.update(time, static_cast<double>(stat.cpu_ticks)).scaled(percent_per_tick());
    readings["system_cpu_percent"] =
        system_.update(time, static_cast<double>(stat.system_ticks)).scaled(percent_per_tick());
}

ThreadReader::Summary ThreadReader::read(const HostRoot& root, int pid, const ProcStat& process, Instant time) {
    const std::string folder = root.process(pid, "task/");
    Summary summary;
    const auto read_thread = [&](int tid, Thread& thread) {
        const auto stat = parse_proc_stat(thread.stat.read().value_or(""));
        if (stat) {
            TaskReadings readings;
            thread.cpu.update(time, *stat, readings);
            summary.blocked += stat->state == 'D' ? 1 : 0;
            if (readings["cpu_percent"].value_or(0) >= least_busy_percent) {
                summary.busy.push_back({tid, stat->name, readings});
            }
            if (stat->state == 'R') { // A thread that is kept waiting is nearly always in this state.
                const Reading waited = nanoseconds_waited(folder, tid);
                const double share = thread.waited.update(time, waited).value_or(0) / 1e9;
                add_required(summary.waiting, waited.known() ? Reading(share) : waited, Reason::unsupported);
            }
        }
        return stat.has_value();
    };
    for (auto thread = threads_.begin(); thread != threads_.end();) {
        thread = read_thread(thread->first, thread->second) ? std::next(thread) : threads_.erase(thread);
    }
    if (threads_.size() < std::min<std::size_t>(process.threads, most_followed)) {
        for (const std::string& name : list_directory(folder).value_or(std::vector<std::string>())) {
            if (const auto tid = parse_number<int>(name);
                tid && !threads_.contains(*tid) && threads_.size() < most_followed) {
                read_thread(*tid, threads_
                                      .emplace(*tid, Thread{PolledFile(folder + name + "/stat"), CpuRates(read_at_),
                                                            CounterRate(read_at_)})
                                      .first->second);
            }
        }
    }
    read_at_ = time;
    std::ranges::stable_sort(summary.busy, std::greater(),
                             [](const BusyThread& thread) { return thread.readings["cpu_percent"].value(); });
    summary.busy.resize(std::min(summary.busy.size(), most_busy));
    return summary;
}

} // namespace gpuscope
