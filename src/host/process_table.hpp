#pragma once

#include <map>
#include <memory>
#include <vector>

#include "host/children.hpp"
#include "host/identity.hpp"
#include "host/map_reader.hpp"
#include "host/proc_stat.hpp"
#include "host/users.hpp"
#include "model/counter_rate.hpp"
#include "model/sample.hpp"
#include "platform/file.hpp"
#include "platform/host_root.hpp"

namespace gpuscope {

/// Adds what /proc knows to the processes that the driver lists. It holds only those that are
/// listed now, and whatever can block (a stuck process's command line, LDAP) is read in the background.
class ProcessTable {
public:
    /// The optional, more expensive things to read.
    struct Scope {
        bool maps = true; ///< or only where a GPU has unattributed memory
        bool children = false;
    };

    ProcessTable(HostRoot root, Scope scope, MapReaders maps = {}, UserNames users = UserNames());

    /// Waits no longer than `timeout`, in all, for what is read in the background.
    void describe(std::vector<GpuSample>& gpus, Instant time, Duration timeout);

    [[nodiscard]] std::size_t size() const { return entries_.size(); }

private:
    struct Entry {
        Entry(const HostRoot& root, int pid) : stat(root.process(pid, "stat")), io(root.process(pid, "io")) {}

        PolledFile stat;
        PolledFile io;
        ProcStat last_stat;
        IdentityReader identity;
        std::shared_ptr<MapReader> map; ///< null until there is an identity
        ChildrenReader children;
        ProcessReadings readings;
        Instant read_at;
        Instant retry_at;
        CounterRate cpu;
        CounterRate bytes_read;
        CounterRate bytes_written;
    };

    Entry& refreshed(int pid, bool may_be_foreign, Instant time, Instant deadline);
    static void measure(Entry& entry, const ProcStat& stat, Instant time);
    void ask_for_map(Entry& entry, const GpuSample& gpu, Instant time) const;

    HostRoot root_;
    Scope scope_;
    MapReaders maps_;
    bool pids_may_be_foreign_;
    UserNames users_;
    ContainerDirectory containers_;
    std::map<int, Entry> entries_;
};

} // namespace gpuscope
