#include "host/process_table.hpp"

#include <algorithm>

#include "host/device_holders.hpp"
#include "host/host_facts.hpp"
#include "host/ranks.hpp"
#include "platform/clock.hpp"

namespace gpuscope {
namespace {

constexpr Duration retry_period = 5s;
/// CPU time comes in 10 ms ticks, so a rate over much less than this is noise.
constexpr Duration shortest_span = 200ms;
/// From here on a GPU does not wait for anyone.
constexpr double full_percent = 85;

constexpr std::array<ProcessMetric, 7> host_side{
    "cpu_percent",     "cpu_seconds",         "host_memory_bytes", "read_bytes_per_second", "write_bytes_per_second",
    "elapsed_seconds", "managed_mapped_bytes"};

} // namespace

ProcessTable::ProcessTable(HostRoot root, Scope scope, MapReaders maps, UserNames users)
    : root_(std::move(root)), scope_(scope), maps_(std::move(maps)),
      pids_may_be_foreign_(driver_pids_may_be_foreign(root_)), users_(std::move(users)) {
    allow_many_open_files(); // Each process takes two.
}

void ProcessTable::describe(std::vector<GpuSample>& gpus, Instant time, Duration timeout) {
    const Instant deadline = now() + timeout;
    std::vector<int> listed;
    std::map<int, IdentityReader*> visible;
    for (const GpuSample& gpu : gpus) {
        for (const Process& process : gpu.processes) {
            Entry& entry =
                refreshed(process.pid, pids_may_be_foreign_ && gpu.device.vendor == Vendor::nvidia, time, deadline);
            ask_for_map(entry, gpu, time);
            if (entry.identity.get()) {
                visible[process.pid] = &entry.identity;
            }
            listed.push_back(process.pid);
        }
    }
    std::ranges::sort(listed);
    settle_ranks(visible);
    for (GpuSample& gpu : gpus) {
        for (Process& process : gpu.processes) {
            Entry& entry = entries_.at(process.pid);
            if (entry.map) {
                const MemoryMap& map = entry.map->get(deadline);
                entry.identity.learn(map);
                entry.readings["managed_mapped_bytes"] = map.managed_bytes;
            }
            process.identity = entry.identity.get();
            for (const ProcessMetric metric : host_side) {
                process.readings[metric] =
                    process.identity ? metric.checked(entry.readings[metric]) : Reason::not_visible;
            }
            if (scope_.children && process.identity && process.compute &&
                gpu.readings["utilization_percent"].value_or(100) < full_percent) {
                entry.children.read(root_, process.pid, listed, time, process.readings);
            }
        }
    }
    std::erase_if(entries_, [&](const auto& entry) { return !std::ranges::binary_search(listed, entry.first); });
}

ProcessTable::Entry& ProcessTable::refreshed(int pid, bool may_be_foreign, Instant time, Instant deadline) {
    const auto [found, is_new] = entries_.try_emplace(pid, root_, pid);
    Entry& entry = found->second;
    if (!is_new && !entry.identity.get() && time < entry.retry_at) {
        return entry;
    }
    if (!entry.identity.get() || time - entry.read_at >= shortest_span) {
        auto stat = parse_proc_stat(entry.stat.read().value_or(""));
        if (!is_new && (!stat || !entry.identity.get() || stat->start_ticks != entry.last_stat.start_ticks)) {
            entry = Entry(root_, pid); // It has ended, and its PID may be another's by now.
            stat = parse_proc_stat(entry.stat.read().value_or(""));
        }
        // In a container the driver may give the host's PID, which here is somebody else's or
        // nobody's. Only a process that has a GPU open can be the one meant.
        if (!stat || (!entry.identity.get() && may_be_foreign && open_device_nodes(root_, pid).empty())) {
            entry.retry_at = time + retry_period;
            return entry;
        }
        entry.identity.notice(root_, pid, *stat);
        measure(entry, *stat, time);
    }
    entry.identity.complete(root_, users_, containers_, entry.read_at, deadline);
    return entry;
}

void ProcessTable::ask_for_map(Entry& entry, const GpuSample& gpu, Instant time) const {
    const bool closely = has_unattributed_memory(gpu);
    if (!entry.identity.get() || (!scope_.maps && !closely)) {
        return;
    }
    if (!entry.map) {
        entry.map = maps_.of(root_, entry.identity.get()->key);
    }
    entry.map->notice(entry.last_stat, true);
    if (entry.map->due(time, closely)) {
        entry.map->start(time);
    }
}

void ProcessTable::measure(Entry& entry, const ProcStat& stat, Instant time) {
    ProcessReadings& readings = entry.readings;
    readings["cpu_percent"] = entry.cpu.update(time, static_cast<double>(stat.cpu_ticks)).scaled(percent_per_tick());
    readings["cpu_seconds"] = static_cast<double>(stat.cpu_ticks) * percent_per_tick() / 100;
    readings["host_memory_bytes"] = resident_bytes(stat);
    readings["elapsed_seconds"] = std::max(0.0, to_seconds(time.time_since_epoch()) -
                                                    (static_cast<double>(stat.start_ticks) * percent_per_tick() / 100));

    const auto io = entry.io.read();
    readings["read_bytes_per_second"] = entry.bytes_read.update(time, io_counter(io, "rchar:"));
    readings["write_bytes_per_second"] = entry.bytes_written.update(time, io_counter(io, "wchar:"));
    entry.last_stat = stat;
    entry.read_at = time;
}

} // namespace gpuscope
