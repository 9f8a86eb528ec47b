#include "gpu/drm/clients.hpp"

#include <algorithm>
#include <cerrno>

#include <unistd.h>

#include "base/text.hpp"
#include "host/proc_stat.hpp"

namespace gpuscope::drm {
namespace {

/// A process is searched again after this share of its age, but within these limits.
constexpr int age_divisor = 8;
constexpr Duration shortest_pause = 200ms;
constexpr Duration longest_pause = 60s;
/// One that has a GPU open may soon open it again.
constexpr Duration longest_pause_of_client = 5s;
constexpr Duration shortest_sweep_period = 5s;

} // namespace

Clients::Clients(HostRoot root, std::vector<std::string> prefixes)
    : root_(std::move(root)), prefixes_(std::move(prefixes)), finder_(root_, !root_.prefix.empty()) {}

bool Clients::search(int pid, Entry& entry, Instant time) const {
    const std::string folder = root_.process(pid, "fd/");
    const auto descriptors = list_directory(folder);
    if (!descriptors && errno != EACCES) {
        return false;
    }
    entry.refused = !descriptors;
    entry.nodes.clear();
    for (const std::string& fd : descriptors.value_or(std::vector<std::string>())) {
        std::string target = read_link(folder + fd);
        target.erase(0, target.starts_with(root_.prefix) ? root_.prefix.size() : 0);
        if (std::ranges::any_of(prefixes_, [&](const std::string& prefix) { return target.starts_with(prefix); })) {
            entry.nodes.push_back({pid, fd, std::move(target)});
        }
    }
    const Duration pause = std::clamp((time - entry.born) / age_divisor, shortest_pause,
                                      entry.nodes.empty() ? longest_pause : longest_pause_of_client);
    constexpr int steps = 32; // The old processes must not all come due at the same tick.
    entry.due = time + pause - (pause * (pid % steps) / (2 * steps));
    return true;
}

Clients::Found Clients::find(Instant time, bool is_unexplained) {
    const std::scoped_lock lock(mutex_);
    const bool is_first = !finder_.has_looked();
    for (const int pid : finder_.take(time)) {
        const auto stat = is_first ? read_proc_stat(root_, pid) : std::nullopt;
        const double start = stat ? static_cast<double>(stat->start_ticks) * percent_per_tick() / 100 : 0;
        if (pid != getpid()) {
            processes_[pid] = {.born = is_first ? Instant(from_seconds(start)) : time};
        }
    }
    wants_sweep_ = wants_sweep_ || is_unexplained;
    const bool sweeps = is_first || (wants_sweep_ && time - swept_at_ >= shortest_sweep_period);
    wants_sweep_ = wants_sweep_ && !sweeps;
    swept_at_ = sweeps ? time : swept_at_;
    Found found;
    for (auto each = processes_.begin(); each != processes_.end();) {
        auto& [pid, entry] = *each;
        if ((sweeps || time >= entry.due) && !search(pid, entry, time)) {
            finder_.forget(pid);
            each = processes_.erase(each);
            continue;
        }
        found.all_searched = found.all_searched && !entry.refused;
        found.nodes.insert(found.nodes.end(), entry.nodes.begin(), entry.nodes.end());
        ++each;
    }
    return found;
}

} // namespace gpuscope::drm
