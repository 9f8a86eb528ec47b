#pragma once

#include <memory>

#include "host/placement.hpp"
#include "host/proc_stat.hpp"
#include "host/users.hpp"
#include "model/process.hpp"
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
    void complete(const HostRoot& root, UserNames& users, Instant time, Instant deadline);
    /// After `notice`: adds to those that it was seen to have loaded.
    void learn(Frameworks frameworks);

private:
    /// Reading these takes the process's memory lock, which a hung driver call may hold.
    struct Details {
        std::string arguments;
        Placement placement;
    };

    ProcessIdentity& edit();

    std::shared_ptr<const ProcessIdentity> identity_;
    std::string short_name_;
    int parent_pid_ = 0;
    bool details_due_ = false;
    Instant details_at_;
    Pending<Details> details_;
};

} // namespace gpuscope
