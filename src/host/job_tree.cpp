#include "host/job_tree.hpp"

#include <algorithm>

#include <sched.h>
#include <unistd.h>

#include "host/prompt.hpp"
#include "host/ranks.hpp"
#include "platform/clock.hpp"

namespace gpuscope {
namespace {

// Each period is some 500 to 1000 times the cost of what it spaces out.
constexpr Duration period_per_process = 20ms;
constexpr Duration period_per_thread = 10ms;
/// CPU time comes in 10 ms ticks, so a rate over much less than this is noise. Both allow for a tick that is early.
constexpr Duration shortest_totals_period = 150ms;
constexpr Duration shortest_processes_period = 900ms;
constexpr Duration longest_period = 10s;
constexpr Duration command_timeout = 5ms;
/// However many processes there are, their maps are read no more often than this in the long run.
constexpr Duration period_per_map = 5s;
constexpr int maps_in_advance = 32;
constexpr std::size_t most_maps_at_once = 4;

constexpr std::array<std::string_view, 4> io_keys{"rchar:", "wchar:", "read_bytes:", "write_bytes:"};
constexpr std::size_t first_io = 2;
constexpr std::array<JobMetric, 6> counted_metrics{"cpu_percent",
                                                   "system_cpu_percent",
                                                   "read_bytes_per_second",
                                                   "write_bytes_per_second",
                                                   "disk_read_bytes_per_second",
                                                   "disk_write_bytes_per_second"};

bool is_due(const std::optional<Instant>& last, Instant time, Duration period, Duration shortest) {
    return !last || time - *last >= std::clamp(period, shortest, longest_period);
}

/// A process whose first thread has left is a zombie too, while the others work on.
bool is_alive(const ProcStat& stat) {
    return (stat.state != 'Z' && stat.state != 'X') || stat.threads > 1;
}

/// Adds the CPUs that a process may use to `all`, and counts them.
Reading allowed_cpus(int pid, std::span<cpu_set_t> all) {
    std::vector<cpu_set_t> set(all.size());
    if (sched_getaffinity(pid, all.size_bytes(), set.data()) != 0) {
        return Reason::failed;
    }
    CPU_OR_S(all.size_bytes(), all.data(), all.data(), set.data());
    return CPU_COUNT_S(all.size_bytes(), set.data());
}

/// As where a container has the host's /proc mounted: its numbers are not those of our system calls.
bool shows_outer_pids(const HostRoot& root) {
    const std::string self = read_link(root / "/proc/self");
    return !self.empty() && self != std::to_string(getpid());
}

} // namespace

JobTree::Member::Member(const HostRoot& root, int pid, std::optional<Instant> absent_at)
    : stat_file(root.process(pid, "stat")), io_file(root.process(pid, "io")), cpu(absent_at), bytes_read(absent_at),
      bytes_written(absent_at), threads(absent_at) {}

// Between reading a parent and its child, the one may reap the other: the counts are missed once, and then are back.
double JobTree::Tally::growth(double total, double of_the_living) {
    const double change = total - std::exchange(last, total);
    return std::max(change - std::exchange(missing, std::max(of_the_living - change, 0.0)), of_the_living);
}

JobTree::JobTree(HostRoot root, JobRoot job, MapReaders maps)
    : root_(std::move(root)), job_(std::move(job)), outer_pids_(shows_outer_pids(root_)), finder_(root_, outer_pids_),
      cgroup_(root_, job_.pid), memory_(root_, job_.neighbours), maps_(std::move(maps)), driver_share_(root_) {
    allow_many_open_files(); // Two for each process, and one for each thread.
    if (job_.reaper_pid != 0) {
        // Whatever the reaper has counted so far is not the job's.
        reaper_.emplace(root_, job_.reaper_pid, std::nullopt);
        read_totals(job_.start);
        cgroup_.read(job_.start, sample_.readings);
        sample_.read_at = sample_.processes_read_at = job_.start;
    }
    if (const auto stat = read_proc_stat(root_, job_.pid)) {
        admit(job_.pid, *stat);
    }
    for (const int pid : job_.other_pids) {
        if (const auto stat = read_proc_stat(root_, pid)) {
            admit(pid, *stat);
        }
    }
}

void JobTree::admit(int pid, const ProcStat& stat) {
    Member& member = members_.try_emplace(pid, root_, pid, sample_.processes_read_at).first->second;
    member.stat = stat;
    member.identity.notice(root_, pid, stat);
    member.map = maps_.of(root_, member.identity.get()->key);
    const std::string its_namespace = read_link(root_.process(pid, "ns/pid"));
    spans_pid_namespaces_ =
        spans_pid_namespaces_ || (!its_namespace.empty() && its_namespace != read_link(root_ / "/proc/self/ns/pid"));
}

// As system("x &") leaves one before we have seen it. It is still in its process group, and its new parent is not.
// Without a reaper, as under `record --pid`, an orphan is missed if it left its process group before we saw it.
bool JobTree::is_members_orphan(const ProcStat& stat) const {
    if (stat.group <= 1 ||
        std::ranges::none_of(members_, [&](const auto& each) { return each.second.stat.group == stat.group; })) {
        return false;
    }
    const auto parent = read_proc_stat(root_, stat.parent_pid);
    return !parent || parent->group != stat.group;
}

/// Gives the CPU time that a process used between the last reading of the processes and the last sight of it.
void JobTree::take_leave(int pid, Member& member, Instant time) {
    if (!std::exchange(member.accounted, true)) {
        TaskReadings readings;
        member.cpu.update(time, member.stat, readings);
        if (readings["cpu_percent"].value_or(0) > 0) {
            if (member.identity.get()->command.empty()) {
                member.identity.notice(root_, pid, member.stat); // It may have been found before its exec.
            }
            member.identity.learn(member.map->get());
            sample_.processes.push_back({member.identity.get(), readings});
        }
    }
}

void JobTree::discover(Instant time) {
    const bool first = !finder_.has_looked();
    std::map<int, ProcStat> new_processes;
    for (const int pid : finder_.take(time)) {
        if (auto stat = std::ranges::count(job_.excluded, pid) == 0 ? read_proc_stat(root_, pid) : std::nullopt) {
            new_processes.emplace(pid, std::move(*stat));
        }
    }
    const auto admit_child = [&](const auto& process) {
        const int parent = process.second.parent_pid;
        const bool is_child = members_.contains(parent) ||
                              (reaper_ ? parent == job_.reaper_pid : !first && is_members_orphan(process.second));
        if (is_child) {
            admit(process.first, process.second);
        }
        return is_child;
    };
    while (std::erase_if(new_processes, admit_child) > 0) { // PIDs wrap around, so a child can come before its parent.
    }
}

void JobTree::read_totals(Instant time) {
    Counters totals;
    totals.fill(Reason::unsupported);
    std::array<double, counter_count> of_the_living{};
    std::vector<JobMemory::Process> living;
    double threads = 0;
    const auto read_member = [&](Member& member, bool is_reaper) {
        const auto stat = parse_proc_stat(member.stat_file.read().value_or(""));
        if (!stat || (!is_reaper && stat->start_ticks != member.stat.start_ticks)) { // Its PID may be another's by now.
            return false;
        }
        member.stat = *stat;
        Counters counters{static_cast<double>(stat->reaped_cpu_ticks + (is_reaper ? 0 : stat->cpu_ticks)),
                          static_cast<double>(stat->reaped_system_ticks + (is_reaper ? 0 : stat->system_ticks))};
        const auto io = member.io_file.read();
        for (std::size_t i = 0; i < counter_count; ++i) {
            const Reading fresh = i < first_io ? counters[i] : io_counter(io, io_keys[i - first_io]);
            const Reading before = member.counters[i];
            member.counters[i] = fresh.known() || !before.known() ? fresh : before;
            add_known(totals[i], member.counters[i]);
        }
        return true;
    };
    if (reaper_) {
        read_member(*reaper_, true);
    }
    for (auto entry = members_.begin(); entry != members_.end();) {
        Member& member = entry->second;
        const ProcStat before = member.stat;
        if (!read_member(member, false)) {
            finder_.forget(entry->first);
            departed_.emplace_back(entry->first, std::move(member));
            entry = members_.erase(entry);
            continue;
        }
        of_the_living[0] += static_cast<double>(member.stat.cpu_ticks) - static_cast<double>(before.cpu_ticks);
        of_the_living[1] += static_cast<double>(member.stat.system_ticks) - static_cast<double>(before.system_ticks);
        if (is_alive(member.stat)) {
            living.push_back({entry->first, &member.stat});
            threads += static_cast<double>(member.stat.threads);
        }
        ++entry;
    }
    JobReadings& readings = sample_.readings;
    for (std::size_t i = 0; i < counter_count; ++i) {
        const double growth = totals[i].known() ? tallies_[i].growth(totals[i].value(), of_the_living[i]) : 0;
        const bool has_rate = totals[i].known() && sample_.read_at && time > *sample_.read_at;
        readings[counted_metrics[i]] =
            has_rate ? Reading(growth / to_seconds(time - *sample_.read_at) * (i < first_io ? percent_per_tick() : 1))
                     : Reason::not_read;
    }
    const Reading held = readings["host_memory_bytes"] = memory_.read(living, time);
    readings["heap_bytes"] = held.known() ? Reading(memory_.heap_bytes()) : held;
    readings["process_count"] = static_cast<double>(living.size());
    readings["thread_count"] = threads;
    sample_.read_at = time;
}

void JobTree::ask_for_maps(Instant time) {
    std::vector<Member*> due;
    for (auto& [pid, member] : members_) {
        if (is_alive(member.stat)) {
            member.map->notice(member.stat, false);
            member.identity.learn(member.map->get());
            if (member.map->due(time)) {
                due.push_back(&member);
            }
        }
    }
    // A framework makes a process large, and a mere fork has only what its parent had.
    std::ranges::stable_sort(due, std::greater(), [](const Member* member) {
        return std::pair(!member->stat.forked_only, member->stat.resident_pages);
    });
    for (const Member* const member : std::span(due).first(std::min(due.size(), most_maps_at_once))) {
        if (maps_paid_at_ < time + (maps_in_advance * period_per_map)) {
            maps_paid_at_ = std::max(maps_paid_at_, time) + period_per_map;
            member->map->start(time);
        }
    }
}

void JobTree::read_driver_shares(Instant time) {
    std::vector<DriverShare::Subject> subjects;
    for (JobProcess& process : sample_.processes) {
        for (BusyThread& thread : process.threads) {
            subjects.push_back({&thread, &members_.at(process.identity->key.pid).map->get()});
        }
    }
    driver_share_.update(std::move(subjects), time);
}

void JobTree::identify(Instant time) {
    const Instant deadline = now() + command_timeout;
    std::map<int, IdentityReader*> identities;
    for (auto& [pid, member] : departed_) {
        identities[pid] = &member.identity;
    }
    for (auto& [pid, member] : members_) {
        identities[pid] = &member.identity;
        if (is_alive(member.stat)) {
            member.identity.notice(root_, pid, member.stat);
            member.identity.complete(root_, users_, containers_, time, deadline);
            member.identity.learn(member.map->get(deadline));
        }
    }
    settle_ranks(identities);
}

void JobTree::learn(int pid, const Assignment& live) {
    if (const auto found = members_.find(pid); found != members_.end()) {
        found->second.identity.learn(live);
    }
}

void JobTree::read_processes(Instant time) {
    constexpr std::size_t sets_for_8192_cpus = 8;
    std::array<cpu_set_t, sets_for_8192_cpus> cpus{};
    double blocked = 0;
    Reading waiting = 0.0;
    std::vector<LivingProcess> living;
    sample_.processes.clear();
    ask_for_maps(time);
    identify(time);
    for (auto& [pid, member] : std::exchange(departed_, {})) {
        take_leave(pid, member, time);
    }
    for (auto& [pid, member] : members_) {
        if (!is_alive(member.stat)) {
            take_leave(pid, member, time);
            continue;
        }
        ThreadReader::Summary summary = member.threads.read(root_, pid, member.stat, time);
        blocked += summary.blocked;
        add_required(waiting, summary.waiting, Reason::unsupported);
        TaskReadings readings;
        member.cpu.update(time, member.stat, readings);
        readings["host_memory_bytes"] = resident_bytes(member.stat);
        readings["read_bytes_per_second"] = member.bytes_read.update(time, member.counters[first_io]);
        readings["write_bytes_per_second"] = member.bytes_written.update(time, member.counters[first_io + 1]);
        readings["thread_count"] = static_cast<double>(member.stat.threads);
        readings["allowed_cpus"] = outer_pids_ ? Reason::not_visible : allowed_cpus(pid, cpus);
        sample_.processes.push_back({member.identity.get(), readings, std::move(summary.busy)});
        living.push_back({member.identity.get().get(), &member.stat});
    }
    read_driver_shares(time);
    const int allowed = CPU_COUNT_S(sizeof cpus, cpus.data());
    sample_.readings["allowed_cpus"] = allowed > 0 ? Reading(allowed) : Reason::not_read;
    sample_.readings["blocked_threads"] = blocked;
    sample_.readings["cpu_wait_percent"] = waiting.scaled(100);
    sample_.readings["prompt_percent"] = read_prompt(root_, job_.pid, living);
    cgroup_.read(time, sample_.readings);
    drop_implausible(sample_.readings);
    for (JobProcess& process : sample_.processes) {
        drop_implausible(process.readings);
        for (BusyThread& thread : process.threads) {
            drop_implausible(thread.readings);
        }
    }
    sample_.processes_read_at = time;
}

void JobTree::read(Instant time, bool last) {
    if (!last && !is_due(sample_.read_at, time, period_per_process * std::ssize(members_), shortest_totals_period)) {
        return;
    }
    time = std::max(time, sample_.read_at.value_or(Instant()) + 1ms); // A tick may have come just after the end.
    discover(time);
    read_totals(time);
    drop_implausible(sample_.readings);
    const auto threads = static_cast<Duration::rep>(sample_.readings["thread_count"].value_or(0));
    if (last || sample_.processes_read_at == job_.start ||
        is_due(sample_.processes_read_at, time, period_per_thread * threads, shortest_processes_period)) {
        read_processes(time);
    }
}

bool JobTree::includes(const ProcessIdentity& identity) const {
    if (const auto found = members_.find(identity.key.pid); found != members_.end()) {
        return found->second.stat.start_ticks == identity.key.start_ticks;
    }
    const auto is_excluded = [&](int pid) { return std::ranges::count(job_.excluded, pid) > 0; };
    for (const Ancestor& ancestor : identity.ancestors) {
        if (is_excluded(ancestor.pid)) {
            return false;
        }
        if (members_.contains(ancestor.pid) || ancestor.pid == job_.reaper_pid) {
            return !is_excluded(identity.key.pid);
        }
    }
    return false;
}

bool JobTree::lives(int pid) const {
    const auto found = members_.find(pid);
    return found != members_.end() && is_alive(found->second.stat);
}

std::vector<int> JobTree::pids() const {
    std::vector<int> living;
    for (const auto& [pid, member] : members_) {
        if (is_alive(member.stat)) {
            living.push_back(pid);
        }
    }
    return living;
}

} // namespace gpuscope
