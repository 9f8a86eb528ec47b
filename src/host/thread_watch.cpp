#include "host/thread_watch.hpp"

#include <algorithm>
#include <map>
#include <thread>

#include <unistd.h>

#include "base/text.hpp"
#include "host/proc_stat.hpp"
#include "model/secrets.hpp"
#include "platform/clock.hpp"

namespace gpuscope {
namespace {

/// It is no round number, so as not to beat with a job's loop.
constexpr Duration thread_look_period = 37ms;
/// With many threads, the pause is this many times the cost of a look at all.
constexpr int pause_per_look = 20;
constexpr double least_listed_percent = 5;
constexpr std::size_t most_watched = 20'000;
constexpr std::size_t most_listed_threads = 100;

struct ThreadLooks {
    std::string name;
    Instant first_at;
    Instant last_at;
    std::uint64_t first_ticks = 0;
    std::uint64_t last_ticks = 0;
    int count = 0;
    std::map<char, int> states;
    std::map<std::string, int> waits;
};

void add_descendants(const HostRoot& root, std::vector<int>& pids) {
    std::multimap<int, int> children;
    for (const int pid : numbers_in(root / "/proc")) {
        if (const auto stat = read_proc_stat(root, pid);
            stat && pid != getpid() && std::ranges::count(pids, pid) == 0) {
            children.emplace(stat->parent_pid, pid);
        }
    }
    for (std::size_t at = 0; at < pids.size(); ++at) {
        while (const auto child = children.extract(pids[at])) {
            pids.push_back(child.mapped());
        }
    }
}

void look_at_thread(const std::string& folder, ThreadLooks& looks) {
    const auto stat = parse_proc_stat(read_file(folder + "stat").value_or(""));
    if (!stat || stat->state == 'Z' || stat->state == 'X') {
        return;
    }
    looks.name = stat->name;
    looks.last_at = now();
    looks.last_ticks = stat->cpu_ticks;
    if (looks.count++ == 0) {
        looks.first_at = looks.last_at;
        looks.first_ticks = looks.last_ticks;
    }
    ++looks.states[stat->state];
    if (const std::string place = stat->state == 'R' ? "" : read_value(folder + "wchan"); place.size() > 1) {
        ++looks.waits[place]; // It is "0" for a thread that has woken, and for another user's.
    }
}

ThreadUse use_of(int pid, int tid, const ThreadLooks& looks) {
    const auto commonest = [](const auto& counts) {
        return *std::ranges::max_element(counts, {}, [](const auto& each) { return each.second; });
    };
    const auto ticks = static_cast<double>(looks.last_ticks - std::min(looks.first_ticks, looks.last_ticks));
    const auto [state, count] = commonest(looks.states);
    return {.pid = pid,
            .tid = tid,
            .name = masked(looks.name),
            .cpu_percent = std::min(ticks * percent_per_tick() / to_seconds(looks.last_at - looks.first_at), 100.0),
            .state = state,
            .state_share = static_cast<double>(count) / looks.count,
            .waits_in = looks.waits.empty() ? "" : commonest(looks.waits).first};
}

} // namespace

std::vector<ThreadUse> watch_threads(const HostRoot& root, std::vector<int> pids, const std::atomic<bool>& stop) {
    add_descendants(root, pids);
    std::map<std::pair<int, int>, ThreadLooks> threads;
    for (Instant due; !stop; std::this_thread::sleep_for(thread_look_period)) {
        const Instant start = now();
        if (start < due) {
            continue;
        }
        for (const int pid : pids) {
            for (const int tid : numbers_in(root.process(pid, "task"))) {
                if (threads.size() < most_watched || threads.contains({pid, tid})) {
                    look_at_thread(root.process(pid, formatted("task/{}/", tid)), threads[{pid, tid}]);
                }
            }
        }
        due = start + (pause_per_look * (now() - start));
    }
    // Time in state D, which is mostly a wait for storage, counts as much as time on a CPU.
    const auto weight = [](const ThreadUse& use) {
        return use.cpu_percent + (use.state == 'D' ? 100 * use.state_share : 0);
    };
    std::vector<ThreadUse> uses;
    for (const auto& [ids, looks] : threads) {
        if (looks.count > 1) {
            uses.push_back(use_of(ids.first, ids.second, looks));
        }
    }
    std::erase_if(uses, [&](const ThreadUse& use) { return use.tid != use.pid && weight(use) < least_listed_percent; });
    std::ranges::stable_sort(uses, std::greater(), weight);
    uses.resize(std::min(uses.size(), most_listed_threads));
    return uses;
}

} // namespace gpuscope
