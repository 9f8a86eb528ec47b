#include "stacks/schedule.hpp"

#include <unistd.h>

#include "platform/clock.hpp"

namespace gpuscope::stacks {
namespace {

/// Between two looks at the threads that may feed a GPU. All else is done at those times too, as waking costs more than
/// a look. Each pause is drawn at random, so as not to beat with the job's loop.
constexpr Duration tick_period = 12ms;
constexpr Duration worker_period = 100ms;
constexpr Duration quiet_period = 320ms;
/// A thread that has not run for so long is looked at so many times less often.
constexpr Duration long_rest = 2s;
constexpr int rest_factor = 4;

/// A new process is read more often, so that one that lives for a moment is seen too: every quarter of its age.
constexpr int looks_per_age = 4;
constexpr Duration shortest_period = 20ms;
constexpr Duration leader_refresh_period = 80ms; ///< That finds its workers.
constexpr Duration python_refresh_period = 700ms;
constexpr Duration other_refresh_period = 2s;
constexpr Duration listing_period = 300ms;

// Shares of a core.
constexpr double share_per_leader = 0.006;
constexpr double most_leaders_share = 0.015;
constexpr double seldom_share = 0.003;
constexpr double most_often_stretch = 20;
constexpr double most_seldom_stretch = 200;
/// A search for an interpreter is paid for by so many times its cost, but many may be made in advance.
constexpr int search_price = 250;
constexpr Duration search_credit = search_price * 400ms;
constexpr Duration longest_search_period = 5s;
/// At one time, so that the looks go on meanwhile.
constexpr Duration longest_searching = 1ms;

} // namespace

Schedule::Schedule(Access access, TakeSample take, Note note)
    : access_(std::move(access)), take_(std::move(take)), note_(std::move(note)), time_(now()),
      often_(most_often_stretch), seldom_(most_seldom_stretch), searches_paid_at_(time_) {}

Duration Schedule::jittered(Duration period, double spread) {
    return from_seconds(to_seconds(period) * std::uniform_real_distribution(1 - spread, 1 + spread)(random_));
}

void Schedule::admit(int pid) {
    // A program that records itself has started us.
    if (pid != getpid() && !processes_.contains(pid)) {
        processes_.try_emplace(pid, access_, pid).first->second.found_at = time_;
        seldom_due_ = {};
    }
}

void Schedule::follow(const std::vector<int>& pids, std::set<int> on_gpus) {
    for (const int pid : pids) {
        admit(pid);
    }
    for (const int pid : on_gpus) {
        if (const auto found = processes_.find(pid); found != processes_.end() && !on_gpus_.contains(pid)) {
            found->second.due = found->second.refresh_due = seldom_due_ = {};
        }
    }
    on_gpus_ = std::move(on_gpus);
}

const WatchedProcess* Schedule::parent_of(const WatchedProcess& process) const {
    const auto parent = processes_.find(process.main_thread().parent_pid);
    return parent == processes_.end() ? nullptr : &parent->second.watched;
}

bool Schedule::leads(const WatchedProcess& process) const {
    const SampledThread& main = process.main_thread();
    if (!process.has_python() || !on_gpus_.empty()) {
        return process.has_python() && on_gpus_.contains(main.pid);
    }
    const WatchedProcess* const parent = parent_of(process);
    return parent == nullptr || !parent->has_python() || parent->main_thread().rank != main.rank;
}

bool Schedule::refresh(Process& process) {
    WatchedProcess& watched = process.watched;
    const int pid = watched.main_thread().pid;
    const bool lives = watched.refresh();
    process.leads = lives && leads(watched);
    if (process.leads) {
        leaders_.insert(pid);
    } else {
        leaders_.erase(pid);
    }
    if (!lives) {
        return false;
    }
    const Duration young_period = std::max((time_ - process.found_at) / looks_per_age, shortest_period);
    if (watched.has_python() && time_ - process.listed_at >= std::min(young_period, listing_period)) {
        process.listed_at = time_;
        watched.list_threads();
    }
    if (time_ >= process.search_at && watched.is_worth_a_search()) {
        to_search_.insert(pid);
    }
    for (const int child : watched.children()) {
        admit(child);
    }
    for (auto& [tid, thread] : watched.threads) {
        if (thread.is_often != (process.leads && (tid == pid || thread.watched.is_busy(time_)))) {
            thread.is_often = !thread.is_often;
            thread.due = often_due_ = {};
        }
    }
    const Duration period = process.leads          ? leader_refresh_period
                            : watched.has_python() ? python_refresh_period
                                                   : other_refresh_period;
    process.refresh_due = seldom_.clock() + jittered(std::min(young_period, period), 0.25);
    return true;
}

void Schedule::search_some() {
    for (const Instant limit = now() + longest_searching; !to_search_.empty() && now() < limit;) {
        const auto on_gpu = std::ranges::find_first_of(to_search_, on_gpus_);
        if (on_gpu == to_search_.end() && searches_paid_at_ > time_ + search_credit) {
            return;
        }
        const int pid = to_search_.extract(on_gpu != to_search_.end() ? on_gpu : to_search_.begin()).value();
        if (const auto found = processes_.find(pid); found != processes_.end() && found->second.watched.refresh()) {
            search(found->second);
        }
    }
}

void Schedule::search(Process& process) {
    const Duration before = thread_cpu_time();
    if (const auto searched = process.watched.search(parent_of(process.watched)); !searched) {
        note_(searched.error().message());
    }
    const Duration price = (thread_cpu_time() - before) * search_price;
    searches_paid_at_ = std::max(searches_paid_at_, time_) + price;
    process.search_at = time_ + std::min({price, (time_ - process.found_at) / looks_per_age, longest_search_period});
    if (process.watched.has_python()) {
        process.found_at = time_;
        process.due = process.refresh_due = seldom_due_ = {};
    }
}

Duration Schedule::period_for(const Process& process, WatchedProcess::Thread& thread) const {
    const WatchedThread& watched = thread.watched;
    const int factor = watched.rest() >= long_rest ? rest_factor : 1;
    if (thread.is_often) {
        return tick_period * (factor - 1); // Mostly that is the next tick.
    }
    const bool works = watched.identity().tid == watched.identity().pid || watched.is_busy(time_);
    return std::clamp((time_ - process.found_at) / looks_per_age, shortest_period,
                      (works ? worker_period : quiet_period) * factor);
}

Duration Schedule::look_at_threads(Process& process, bool often) {
    const Duration clock = (often ? often_ : seldom_).clock();
    Duration earliest = clock + other_refresh_period;
    for (auto& [tid, thread] : process.watched.threads) {
        if (thread.is_often != often) {
            continue;
        }
        if (thread.due <= clock) {
            process.watched.look_at(thread, take_);
            thread.due = clock + jittered(period_for(process, thread), 0.3);
        }
        earliest = std::min(earliest, thread.due);
    }
    return earliest;
}

void Schedule::advance_often() {
    Duration earliest = often_.clock() + other_refresh_period;
    for (const int pid : leaders_) {
        earliest = std::min(earliest, look_at_threads(processes_.at(pid), true));
    }
    often_due_ = earliest + jittered(tick_period, 0.5);
}

void Schedule::advance_seldom() {
    const Duration clock = seldom_.clock();
    seldom_due_ = clock + other_refresh_period;
    std::vector<int> changed;
    for (auto& [pid, process] : processes_) {
        if (process.due <= clock) {
            if (process.refresh_due <= clock && !refresh(process)) {
                changed.push_back(pid);
                continue;
            }
            process.due = std::min(process.refresh_due, look_at_threads(process, false));
        }
        seldom_due_ = std::min(seldom_due_, process.due);
    }
    for (const int pid : changed) {
        if (processes_.extract(pid).mapped().watched.lives()) {
            admit(pid); // It runs another program.
        }
    }
}

Duration Schedule::advance() {
    const Duration elapsed = now() - time_;
    time_ += elapsed;
    often_.advance(elapsed);
    seldom_.advance(elapsed);
    const Duration start = thread_cpu_time();
    if (often_due_ <= often_.clock()) {
        advance_often();
    }
    const Duration middle = thread_cpu_time();
    if (seldom_due_ <= seldom_.clock()) {
        advance_seldom();
    }
    const auto leaders = static_cast<double>(std::max<std::size_t>(leaders_.size(), 1));
    often_.spend(middle - start, std::min(share_per_leader * leaders, most_leaders_share));
    seldom_.spend(thread_cpu_time() - middle, seldom_share);
    search_some();
    // The times of the looks at a GPU's threads must not depend on anything else.
    const Duration often = often_.until(often_due_);
    const Duration other =
        std::min(seldom_.until(seldom_due_), to_search_.empty() ? often : searches_paid_at_ - search_credit - time_);
    return often <= 2 * tick_period ? often : std::min(often, std::max(other, tick_period));
}

} // namespace gpuscope::stacks
