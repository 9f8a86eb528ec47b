#pragma once

#include <array>
#include <map>
#include <optional>
#include <vector>

#include "host/cgroup.hpp"
#include "host/driver_share.hpp"
#include "host/identity.hpp"
#include "host/job_memory.hpp"
#include "host/map_reader.hpp"
#include "host/new_process_finder.hpp"
#include "host/threads.hpp"
#include "model/job.hpp"

namespace gpuscope {

/// The root of a job's process tree.
struct JobRoot {
    int pid = 0;
    /// Its parent, if that started it at `start` and adopts its orphans; 0 if it was running before.
    int reaper_pid = 0;
    std::vector<int> excluded; ///< our own processes, with their descendants
    Instant start;
    int neighbours = 1;          ///< as in JobMemory
    std::vector<int> other_pids; ///< further processes that were running before, and count as part of the job
};

/// Follows a process and its descendants. One that was found stays a member when it becomes an orphan.
/// The larger the job, the less often it is read, so that the cost stays about the same.
class JobTree {
public:
    JobTree(HostRoot root, JobRoot job, MapReaders maps = {});

    /// Reads what is due, or with `last` all.
    void read(Instant time, bool last = false);
    [[nodiscard]] const JobSample& sample() const { return sample_; }

    /// Also for a process that has not been found yet.
    [[nodiscard]] bool includes(const ProcessIdentity& identity) const;
    [[nodiscard]] bool lives(int pid) const;
    [[nodiscard]] bool spans_pid_namespaces() const { return spans_pid_namespaces_; }
    /// The living ones.
    [[nodiscard]] std::vector<int> pids() const;
    /// Takes what a process's variables say now, if it is a member.
    void learn(int pid, const Assignment& live);
    /// Whether a member was seen to have a CUDA context.
    [[nodiscard]] bool has_context(int pid) const { return members_.at(pid).map->get().has_context(); }

private:
    /// CPU, CPU in the kernel, and four kinds of I/O.
    static constexpr std::size_t counter_count = 6;
    using Counters = std::array<Reading, counter_count>;

    struct Member {
        Member(const HostRoot& root, int pid, std::optional<Instant> absent_at);

        PolledFile stat_file;
        PolledFile io_file;
        ProcStat stat;
        Counters counters; ///< with those of the children that it has reaped
        IdentityReader identity;
        std::shared_ptr<MapReader> map; ///< null for the reaper
        CpuRates cpu;
        CounterRate bytes_read;
        CounterRate bytes_written;
        ThreadReader threads;
        bool accounted = false; ///< its last CPU time has been given
    };
    /// A sum of counters. A process that ends hands its counts to whoever reaps it, who may be no member.
    struct Tally {
        double last = 0;
        double missing = 0;

        double growth(double total, double of_the_living);
    };

    void discover(Instant time);
    void admit(int pid, const ProcStat& stat);
    [[nodiscard]] bool is_members_orphan(const ProcStat& stat) const;
    void take_leave(int pid, Member& member, Instant time);
    void read_totals(Instant time);
    void read_processes(Instant time);
    void ask_for_maps(Instant time);
    void identify(Instant time);
    void read_driver_shares(Instant time);

    HostRoot root_;
    JobRoot job_;
    bool outer_pids_;
    NewProcessFinder finder_;
    std::map<int, Member> members_;
    std::vector<std::pair<int, Member>> departed_; ///< since the single processes were last read
    bool spans_pid_namespaces_ = false;
    std::optional<Member> reaper_;
    std::array<Tally, counter_count> tallies_;
    CgroupReader cgroup_;
    JobMemory memory_;
    UserNames users_;
    ContainerDirectory containers_;
    MapReaders maps_;
    Instant maps_paid_at_; ///< when the reads of maps so far will have been earned
    DriverShare driver_share_;
    JobSample sample_;
};

} // namespace gpuscope
