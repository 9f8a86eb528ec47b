#include "sources/host/identity.hpp"

#include <algorithm>
#include <atomic>
#include <climits>

#include "model/text.hpp"
#include "platform/clock.hpp"

namespace gpuscope {
namespace {

constexpr std::size_t longest_command = 4096;
constexpr std::size_t longest_short_name = 15; // The kernel cuts a process's name here.
constexpr std::size_t most_ancestors = 32;
constexpr int most_open_questions = 64;
/// A process can change its command line without changing its name.
constexpr Duration details_period = 30s;

std::atomic<int> open_questions = 0;

std::optional<unsigned> read_uid(const HostRoot& root, int pid) {
    const std::string status = read_file(root.process(pid, "status")).value_or("");
    std::string_view uids = value_of(status, "Uid:").value_or("");
    return parse_number<unsigned>(take_word(uids));
}

std::vector<Ancestor> read_ancestors(const HostRoot& root, int pid) {
    std::vector<Ancestor> ancestors;
    while (pid > 1 && ancestors.size() < most_ancestors) {
        const auto stat = read_proc_stat(root, pid);
        if (!stat) {
            break;
        }
        ancestors.push_back({.pid = pid, .name = stat->name});
        pid = stat->parent_pid;
    }
    return ancestors;
}

/// `arguments` is the text of /proc/PID/cmdline.
void set_command(ProcessIdentity& identity, std::string arguments) {
    const std::string_view program = base_name(std::string_view(arguments).substr(0, arguments.find('\0')));
    if (identity.name.size() == longest_short_name && program.starts_with(identity.name)) {
        identity.name = program.substr(0, NAME_MAX);
    }
    identity.arguments = arguments;
    std::ranges::replace(arguments, '\0', ' ');
    identity.command = trim(arguments);
}

} // namespace

ProcessIdentity& IdentityReader::edit() { // Earlier samples share the identity, so it is copied.
    auto copy = std::make_shared<ProcessIdentity>(identity_ ? *identity_ : ProcessIdentity());
    identity_ = copy;
    return *copy;
}

void IdentityReader::notice(const HostRoot& root, int pid, const ProcStat& stat) {
    if (identity_ && stat.name == short_name_ && stat.parent_pid == parent_pid_) {
        return;
    }
    ProcessIdentity& identity = edit();
    identity.key = {.pid = pid, .start_ticks = stat.start_ticks};
    identity.name = short_name_ = stat.name;
    identity.uid = read_uid(root, pid);
    identity.ancestors = read_ancestors(root, parent_pid_ = stat.parent_pid);
    details_due_ = true;
}

void IdentityReader::learn(Frameworks frameworks) {
    frameworks |= identity_->frameworks;
    if (frameworks != identity_->frameworks) {
        edit().frameworks = frameworks;
    }
}

void IdentityReader::complete(const HostRoot& root, UserNames& users, Instant time, Instant deadline) {
    Duration patience = 0s;
    if ((details_due_ || time - details_at_ >= details_period) && !details_.open() &&
        open_questions < most_open_questions) {
        patience = std::exchange(details_due_, false) ? deadline - now() : 0s;
        details_at_ = time;
        ++open_questions;
        details_ = Pending<Details>([root, pid = identity_->key.pid] {
            Details details{.arguments = read_file(root.process(pid, "cmdline"), longest_command).value_or(""),
                            .placement = parse_placement(read_file(root.process(pid, "cgroup")).value_or(""),
                                                         read_file(root.process(pid, "environ")).value_or(""))};
            --open_questions;
            return details;
        });
    }
    if (auto details = details_.take(patience)) {
        ProcessIdentity& identity = edit();
        set_command(identity, std::move(details->arguments));
        identity.container = std::move(details->placement.container);
        identity.slurm_job = std::move(details->placement.slurm_job);
    }
    if (const auto uid = identity_->uid) {
        if (std::string user = users.name(*uid, deadline); user != identity_->user) {
            edit().user = std::move(user);
        }
    }
}

} // namespace gpuscope
