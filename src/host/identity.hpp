#pragma once

#include <memory>

#include "host/container_directory.hpp"
#include "host/memory_map.hpp"
#include "host/placement.hpp"
#include "host/proc_stat.hpp"
#include "host/users.hpp"
#include "model/process.hpp"
#include "model/team.hpp"
#include "platform/background.hpp"

namespace gpuscope {

/// Keeps one process's identity up to date. What can block (a stuck process's command line, LDAP) is read in the
/// background.
class IdentityReader {
public:
    /// Null before the first `notice`.
    [[nodiscard]] const std::shared_ptr<const ProcessIdentity>& get() const { return identity_; }
    /// Reads it afresh if the process has a new name or parent.
    void notice(const HostRoot& root, int pid, const ProcStat& stat);
    /// After `notice`: adds the slow parts, if they come by `deadline`.
    void complete(const HostRoot& root, UserNames& users, ContainerDirectory& containers, Instant time,
                  Instant deadline);
    /// After `notice`: adds what it was seen to have loaded, and its context.
    void learn(const MemoryMap& map);
    /// Takes what its variables say now. That counts for more than what it was started with.
    void learn(const Assignment& live);

    // For `settle_ranks`.
    [[nodiscard]] const Assignment& assignment() const { return assignment_; }
    void set_rank(std::optional<int> rank);
    bool is_launcher = false; ///< It stays one after its ranks have ended.

private:
    /// Reading these takes the process's memory lock, which a hung driver call may hold.
    struct Details {
        std::string arguments;
        Placement placement;
        Assignment assignment;
    };

    ProcessIdentity& edit();
    void set_names(const ContainerNames& names);

    std::shared_ptr<const ProcessIdentity> identity_;
    std::string short_name_;
    int parent_pid_ = 0;
    bool details_due_ = false;
    Instant details_at_;
    Pending<Details> details_;
    Placement placement_;
    Assignment assignment_;
    bool is_assignment_live_ = false;
};

} // namespace gpuscope
