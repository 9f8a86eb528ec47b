#include "host/container_directory.hpp"

#include <algorithm>

#include <unistd.h>

#include "base/text.hpp"
#include "host/docker_socket.hpp"
#include "host/read_placement.hpp"
#include "platform/clock.hpp"

namespace gpuscope {
namespace {

/// A name may appear late, and Docker's can change.
constexpr Duration container_names_period = 30s;
/// Longer than the longest interval between samples.
constexpr Duration unused_names_kept = 2h;
constexpr Duration docker_timeout = 2s;
/// A slow answer must leave a snapshot the time to read the other processes.
constexpr Duration longest_wait_for_names = 200ms;
constexpr int most_open_name_questions = 8;

/// The parts of the name in `folder` that has three, with underscores between them, and ends in `ending`.
std::vector<std::string> log_name_parts(const std::string& folder, const std::string& ending) {
    for (const std::string& name : list_directory(folder).value_or(std::vector<std::string>())) {
        if (name.ends_with(ending) && std::ranges::count(name, '_') == 2) {
            const std::vector<std::string_view> parts = split(name, '_');
            return {parts.begin(), parts.end()};
        }
    }
    return {};
}

/// The kubelet names each container's log, whatever the runtime. Only the names are read.
ContainerNames kubelets_names(const HostRoot& root, const ContainerRef& container, int pid) {
    // POD_NAMESPACE_CONTAINER-ID.log. A long one is cut, and could be made to end like another's id. Only a whole id
    // counts, since no container's name is long enough to hold one.
    const std::string ending = "-" + container.id + ".log";
    if (const auto parts = log_name_parts(root / "/var/log/containers", ending); !parts.empty()) {
        return {parts[2].substr(0, parts[2].size() - ending.size()), parts[0], parts[1]};
    }
    if (container.pod_uid.empty()) {
        return {};
    }
    // NAMESPACE_POD_UID. Recent kubelets let only root list these.
    const auto parts = log_name_parts(root / "/var/log/pods", "_" + container.pod_uid);
    return parts.empty() ? ContainerNames() : ContainerNames{container_name_in_pod(root, pid), parts[1], parts[0]};
}

ContainerNames look_up_names(const HostRoot& root, const ContainerRef& container, int pid) {
    const std::optional<unsigned> owner = container.rootless_uid;
    ContainerNames names = owner ? ContainerNames() : kubelets_names(root, container, pid);
    // Another user's socket could be a link to anything.
    if (names.empty() && container.of_docker && owner.value_or(geteuid()) == geteuid()) {
        const std::string path = owner ? formatted("/run/user/{}/docker.sock", *owner) : "/run/docker.sock";
        names.container = ask_docker_for_name(root / path, container.id, docker_timeout);
    }
    return names;
}

} // namespace

void ContainerDirectory::Entry::take_answer(Duration patience) {
    if (auto fresh = answer.take(patience); fresh && !fresh->empty()) {
        names = std::move(*fresh);
    }
}

int ContainerDirectory::tidy(Instant time) {
    int open = 0;
    for (auto& [container, entry] : entries_) {
        entry.take_answer(0s);
        open += entry.answer.open() ? 1 : 0;
    }
    std::erase_if(entries_, [&](const auto& each) {
        const Entry& entry = each.second;
        return !entry.answer.open() && time - entry.used_at > unused_names_kept;
    });
    return open;
}

ContainerNames ContainerDirectory::names(const HostRoot& root, const ContainerRef& container, int pid, Instant time,
                                         Instant deadline) {
    if (container.id.empty()) {
        return {};
    }
    Entry& entry = entries_[container];
    entry.used_at = time;
    Duration patience = 0s;
    if (!entry.answer.open() && (!entry.asked_at || time - *entry.asked_at >= container_names_period)) {
        if (const int open = tidy(time); open < most_open_name_questions) {
            // Only a first question is worth a wait, and only if the others were answered.
            patience = !entry.asked_at && open == 0 ? std::min(deadline - now(), longest_wait_for_names) : 0s;
            entry.asked_at = time;
            entry.answer =
                Pending<ContainerNames>([root, container, pid] { return look_up_names(root, container, pid); });
        }
    }
    entry.take_answer(patience);
    return entry.names;
}

} // namespace gpuscope
