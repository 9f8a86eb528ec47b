#include "host/identity.hpp"

#include <algorithm>
#include <atomic>
#include <climits>

#include "base/text.hpp"
#include "host/jupyterhub.hpp"
#include "host/read_placement.hpp"
#include "model/secrets.hpp"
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
        ancestors.push_back({.pid = pid, .name = masked(stat->name)});
        pid = stat->parent_pid;
    }
    return ancestors;
}

void set_command(ProcessIdentity& identity, std::string arguments) {
    const std::string_view program = base_name(std::string_view(arguments).substr(0, arguments.find('\0')));
    if (identity.name.size() == longest_short_name && program.starts_with(identity.name)) {
        // A program that sets its own title may have put arguments there.
        identity.name = program.substr(0, std::min<std::size_t>(program.find(' ', longest_short_name), NAME_MAX));
    }
    identity.arguments = arguments;
    std::ranges::replace(arguments, '\0', ' ');
    identity.command = trim(arguments);
}

/// With their secrets masked, and a NUL after each.
std::string read_arguments(const HostRoot& root, int pid) {
    std::string text = read_file(root.process(pid, "cmdline"), longest_command).value_or("");
    text.resize(without_cut_url(text, longest_command).size());
    text.resize(text.find_last_not_of('\0') + 1);
    return text.empty() ? text : masked(text + '\0');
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
    identity.name = masked(short_name_ = stat.name);
    identity.uid = read_uid(root, pid);
    identity.ancestors = read_ancestors(root, parent_pid_ = stat.parent_pid);
    details_due_ = true;
}

void IdentityReader::learn(const MemoryMap& map) {
    Frameworks frameworks = map.frameworks;
    frameworks |= identity_->frameworks;
    if (frameworks != identity_->frameworks) {
        edit().frameworks = frameworks;
    }
    if (map.has_context() && !identity_->has_context) {
        edit().has_context = true;
    }
}

void IdentityReader::learn(const Assignment& live) {
    if (live.rank) {
        is_launcher = is_launcher && live.size == assignment_.size; // Lightning's rank 0 looks like one at first.
        assignment_ = live;
        is_assignment_live_ = true;
    }
}

void IdentityReader::set_rank(std::optional<int> rank) {
    if (rank != identity_->rank) {
        edit().rank = rank;
    }
}

void IdentityReader::complete(const HostRoot& root, UserNames& users, ContainerDirectory& containers, Instant time,
                              Instant deadline) {
    Duration timeout = 0s;
    if ((details_due_ || time - details_at_ >= details_period) && !details_.open() &&
        open_questions < most_open_questions) {
        timeout = std::exchange(details_due_, false) ? deadline - now() : 0s;
        details_at_ = time;
        ++open_questions;
        details_ = Pending<Details>([root, identity = identity_] {
            const int pid = identity->key.pid;
            const std::string environment = read_file(root.process(pid, "environ")).value_or("");
            Details details{.arguments = read_arguments(root, pid),
                            .placement = read_placement(root, *identity, environment),
                            .assignment = Assignment::parse(environment)};
            --open_questions;
            return details;
        });
    }
    if (auto details = details_.take(timeout)) {
        ProcessIdentity& identity = edit();
        set_command(identity, std::move(details->arguments));
        identity.container = details->placement.container;
        identity.slurm_job = details->placement.slurm_job;
        // A process that sets its own title overwrites the variables in /proc.
        if (details->placement.claimed_hub_user.empty()) {
            details->placement.claimed_hub_user = std::move(placement_.claimed_hub_user);
        }
        placement_ = std::move(details->placement);
        if (details->assignment.rank && !is_assignment_live_) {
            assignment_ = std::move(details->assignment);
        }
    }
    if (const auto uid = identity_->uid) {
        if (std::string user = users.name(*uid, deadline); user != identity_->user) {
            edit().user = std::move(user);
        }
    }
    const ContainerNames machines = containers.names(root, placement_.ref, identity_->key.pid, time, deadline);
    set_names(machines.empty() ? placement_.names : machines);
}

void IdentityReader::set_names(const ContainerNames& names) {
    if (names != ContainerNames{identity_->container_name, identity_->pod, identity_->pod_namespace}) {
        ProcessIdentity& identity = edit();
        identity.container_name = names.container;
        identity.pod = names.pod;
        identity.pod_namespace = names.pod_namespace;
    }
    if (std::string user = jupyterhub_user_of(*identity_, placement_); user != identity_->jupyterhub_user) {
        edit().jupyterhub_user = std::move(user);
    }
}

} // namespace gpuscope
