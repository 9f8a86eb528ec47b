#include "host/new_process_finder.hpp"

#include <algorithm>
#include <ctime>

#include "base/text.hpp"

namespace gpuscope {
namespace {

/// Some 500 times the cost of listing one.
constexpr Duration period_per_listed_pid = 500us;
/// A listing finds what trying cannot, as when the PIDs have gone all the way round between two looks.
constexpr Duration longest_unlisted = 10s;

/// A thread's number opens a folder in /proc too, but only a process's names a CPU clock.
bool is_process(int pid) {
    clockid_t clock{};
    return clock_getcpuclockid(pid, &clock) == 0;
}

} // namespace

NewProcessFinder::NewProcessFinder(const HostRoot& root, bool outer_pids)
    : proc_(root / "/proc"), loadavg_(root / "/proc/loadavg"), outer_pids_(outer_pids) {}

// It is of the reader's own namespace, whichever /proc shows, and 0 in a sandbox that keeps no count.
int NewProcessFinder::latest_pid() const {
    const std::string_view load = outer_pids_ ? "" : trim(loadavg_.read().value_or(""));
    return std::max(parse_number<int>(load.substr(load.rfind(' ') + 1)).value_or(0), 0);
}

std::vector<int> NewProcessFinder::take(Instant time) {
    const int latest = latest_pid();
    const Duration age = listed_at_ ? time - *listed_at_ : Duration::max();
    // A try costs about as much as an entry of the listing.
    const bool few = settled_ > 0 && latest >= latest_ && latest - settled_ <= std::ssize(seen_);
    std::vector<int> found;
    if (few && (age < longest_unlisted || latest == latest_at_listing_)) {
        found = try_up_to(latest);
        settled_ = latest_;
    } else if (age >= period_per_listed_pid * std::ssize(seen_)) {
        found = list(time);
        latest_at_listing_ = latest;
        constexpr int most_being_born = 8;
        settled_ = latest > 0 ? std::max(latest - most_being_born, 1) : 0;
    } else {
        return {};
    }
    latest_ = latest;
    return found;
}

std::vector<int> NewProcessFinder::list(Instant time) {
    std::vector<int> listed;
    for (const std::string& name : list_directory(proc_).value_or(std::vector<std::string>())) {
        if (const auto pid = parse_number<int>(name)) {
            listed.push_back(*pid);
        }
    }
    std::ranges::sort(listed);
    std::vector<int> found;
    std::ranges::set_difference(listed, seen_, std::back_inserter(found));
    seen_ = std::move(listed);
    listed_at_ = time;
    return found;
}

std::vector<int> NewProcessFinder::try_up_to(int latest) {
    std::vector<int> found;
    for (int before = settled_; before < latest; ++before) {
        const int pid = before + 1;
        if (const auto place = std::ranges::lower_bound(seen_, pid);
            (place == seen_.end() || *place != pid) && is_process(pid)) {
            seen_.insert(place, pid);
            found.push_back(pid);
        }
    }
    return found;
}

} // namespace gpuscope
