#include "stacks/schedule.hpp"

#include <unistd.h>

#include "platform/clock.hpp"

namespace gpuscope::stacks {
namespace {

/// Between two looks at the threads that may feed a GPU. All else is done at those times too, as waking costs more than
/// a look. Each pause is drawn at random, so as not to beat with the job's loop.
constexpr Duration tick_period = 12ms;
/// Between two readings of their loops' counters. It varies widely, or a short loop could seem to be a slow, long one.
constexpr Duration count_period = 100ms;
constexpr Duration worker_period = 100ms;
/// For a thread that mostly waits for a task, as the helpers of a queue do.
constexpr Duration idle_period = 1500ms;
constexpr double least_working_load = 0.05;
constexpr double least_feeding_load = 0.005;
/// A thread that has not run for so long is looked at so many times less often.
constexpr Duration long_rest = 2s;
constexpr int rest_factor = 5;

/// What is new is read more often, so that it is seen even if it lives for a moment: every quarter of its age.
constexpr int looks_per_age = 4;
constexpr Duration shortest_period = 20ms;
constexpr Duration leader_refresh_period = 100ms; ///< That finds its workers.
constexpr Duration refresh_period = 2s;
/// An environment takes some hundred reads.
constexpr Duration shortest_variables_period = 250ms;
constexpr Duration longest_variables_period = 5min;

// Shares of a core. While the threads that feed a GPU wait, they cost little, and the workers get what is left over.
constexpr double share_per_leader = 0.003;
constexpr double most_leaders_share = 0.015;
constexpr double least_seldom_share = 0.001;
constexpr double share_per_process = 0.00001;
constexpr double most_processes_share = 0.003;
/// A short job needs enough samples too. So for some time after the start, and after the job has reached a GPU, the
/// shares are larger.
constexpr Duration eager_time = 10s;
constexpr double eager_factor = 6;
constexpr double most_often_stretch = 20;
constexpr double most_seldom_stretch = 200;
/// A search for an interpreter is paid for by so many times its cost, but many may be made in advance.
constexpr int search_price = 250;
constexpr Duration search_credit = search_price * 400ms;
constexpr Duration longest_search_period = 5s;
/// At one time, so that the looks go on meanwhile.
constexpr Duration longest_searching = 1ms;

Duration period_for(const WatchedProcess::Thread& thread) {
    const WatchedThread& watched = thread.watched;
    const int factor = watched.rest() >= long_rest ? rest_factor : 1;
    if (thread.is_often) {
        return tick_period * (factor - 1); // Mostly that is the next tick.
    }
    const bool works =
        watched.identity().tid == watched.identity().pid || watched.load() >= least_working_load || !watched.is_idle();
    return std::clamp(watched.age() / looks_per_age, shortest_period, works ? worker_period * factor : idle_period);
}

} // namespace

Schedule::Schedule(Access access, EndWatch& ends, TakeSample take, Note note, TakeVariables take_variables)
    : access_(std::move(access)), ends_(ends), take_(std::move(take)), note_(std::move(note)),
      take_variables_(std::move(take_variables)), time_(now()), eager_until_(time_ + eager_time),
      often_(most_often_stretch), seldom_(most_seldom_stretch), searches_paid_at_(time_) {}

Duration Schedule::jittered(Duration period, double spread) {
    return from_seconds(to_seconds(period) * std::uniform_real_distribution(1 - spread, 1 + spread)(random_));
}

void Schedule::admit(int pid) {
    // A program that records itself has started us.
    if (!processes_.contains(pid) && pid != getpid()) {
        processes_.try_emplace(pid, access_, pid).first->second.found_at = now();
        with_news_.insert(pid);
    }
}

void Schedule::follow(const std::vector<int>& pids, std::set<int> on_gpus) {
    for (const int pid : pids) {
        admit(pid);
    }
    for (const auto& [pid, process] : processes_) {
        if (!std::ranges::binary_search(pids, pid) || on_gpus.contains(pid) != on_gpus_.contains(pid)) {
            with_news_.insert(pid);
        }
    }
    on_gpus_ = std::move(on_gpus);
    if (!on_gpus_.empty() && !std::exchange(has_reached_gpu_, true)) {
        eager_until_ = now() + eager_time;
    }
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

// The GPU is fed by the main thread, or by one that is busier than it.
void Schedule::choose_often(Process& process) {
    auto& threads = process.watched.threads;
    const auto busiest =
        std::ranges::max_element(threads, {}, [](const auto& each) { return each.second.watched.load(); });
    for (auto& [tid, thread] : threads) {
        const bool feeds = tid == thread.watched.identity().pid ||
                           (tid == busiest->first && thread.watched.load() >= least_feeding_load);
        if (thread.is_often != (process.leads && feeds)) {
            thread.is_often = !thread.is_often;
            thread.due = often_due_ = {};
        }
        if (!thread.is_often && thread.due == Duration()) {
            thread.due = seldom_.clock() + jittered(period_for(thread), 0.3);
        }
    }
}

// A script that sets its own rank does so after its imports, and mostly before it uses a GPU.
void Schedule::tell_variables(Process& process) {
    const int pid = process.watched.main_thread().pid;
    const bool arrives = on_gpus_.contains(pid) && !std::exchange(process.has_reached_gpu, true);
    if (arrives || time_ >= process.variables_due) {
        process.variables_due =
            time_ + std::clamp((time_ - process.found_at) / 2, shortest_variables_period, longest_variables_period);
        if (auto variables = process.watched.variables()) {
            take_variables_(pid, std::move(*variables));
        }
    }
}

bool Schedule::refresh(Process& process) {
    WatchedProcess& watched = process.watched;
    const int pid = watched.main_thread().pid;
    const bool lives = watched.refresh();
    if (lives && watched.has_python()) {
        tell_variables(process);
    }
    process.leads = lives && leads(watched);
    if (process.leads) {
        leaders_.insert(pid);
    } else {
        leaders_.erase(pid);
    }
    if (!lives) {
        return false;
    }
    if (watched.has_python()) {
        watched.list_threads(time_);
        choose_often(process);
    }
    ends_.add(watched, on_gpus_.contains(pid));
    if (time_ >= process.search_at && watched.is_worth_a_search()) {
        to_search_.insert(pid);
    }
    for (const int child : watched.children()) {
        admit(child);
    }
    const Duration period = std::clamp((time_ - process.found_at) / looks_per_age,
                                       watched.has_python() ? leader_refresh_period : shortest_period,
                                       process.leads ? leader_refresh_period : refresh_period);
    process.refresh_due = seldom_.clock() + jittered(period, 0.25);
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
    if (const auto searched = process.watched.search(parent_of(process.watched)); !searched) {
        note_(searched.error().message());
    }
    const Duration price = take_cpu_time() * search_price;
    searches_paid_at_ = std::max(searches_paid_at_, time_) + price;
    process.search_at = time_ + std::min({price, (time_ - process.found_at) / looks_per_age, longest_search_period});
    if (process.watched.has_python()) {
        process.found_at = time_;
        with_news_.insert(process.watched.main_thread().pid);
    }
}

Duration Schedule::look_at_threads(Process& process, bool often) {
    const Duration clock = (often ? often_ : seldom_).clock();
    Duration earliest = clock + refresh_period;
    for (auto& [tid, thread] : process.watched.threads) {
        if (thread.is_often != often) {
            continue;
        }
        if (thread.due <= clock) {
            const bool counts = often && thread.count_due <= time_;
            thread.count_due = counts ? time_ + jittered(count_period, 0.7) : thread.count_due;
            process.watched.look_at(thread, take_, counts);
            ends_.see(process.watched, thread.watched);
            thread.due = clock + jittered(period_for(thread), 0.3);
        }
        earliest = std::min(earliest, thread.due);
    }
    return earliest;
}

void Schedule::advance_often() {
    Duration earliest = often_.clock() + refresh_period;
    for (const int pid : leaders_) {
        earliest = std::min(earliest, look_at_threads(processes_.at(pid), true));
    }
    often_due_ = earliest + jittered(tick_period, 0.5);
}

void Schedule::advance_seldom() {
    const Duration clock = seldom_.clock();
    seldom_due_ = clock + refresh_period;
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
        remove(pid);
    }
}

void Schedule::seek_errors() {
    for (const bool leaders : {true, false}) {
        for (auto& [pid, process] : processes_) {
            if (process.leads == leaders) {
                ends_.seek_error(process.watched);
            }
        }
    }
    ends_.bell.pay(take_cpu_time());
}

void Schedule::remove(int pid) {
    ends_.check(pid);
    if (processes_.extract(pid).mapped().watched.lives()) {
        admit(pid); // It runs another program.
    }
}

void Schedule::take_news() {
    for (const int pid : std::exchange(with_news_, {})) {
        const auto found = processes_.find(pid);
        if (found != processes_.end() && !refresh(found->second)) {
            remove(pid);
        } else if (found != processes_.end()) {
            found->second.due = seldom_due_ = {};
        }
    }
}

Duration Schedule::take_cpu_time() {
    const Duration before = std::exchange(cpu_time_, thread_cpu_time());
    return cpu_time_ - before;
}

void Schedule::spend(Duration often, Duration seldom) {
    const double factor = time_ < eager_until_ ? eager_factor : 1;
    const auto leaders = static_cast<double>(std::max<std::size_t>(leaders_.size(), 1));
    const double of_leaders = factor * std::min(share_per_leader * leaders, most_leaders_share);
    const double of_processes =
        std::min(share_per_process * static_cast<double>(processes_.size()), most_processes_share);
    often_.spend(often, of_leaders);
    seldom_.spend(seldom, (factor * least_seldom_share) + of_processes + std::max(of_leaders - often_.share(), 0.0));
}

Duration Schedule::advance() {
    const Duration elapsed = now() - time_;
    time_ += elapsed;
    often_.advance(elapsed);
    seldom_.advance(elapsed);
    const bool is_tick = often_due_ <= often_.clock();
    if (is_tick) {
        advance_often();
    }
    const Duration often_cost = is_tick ? take_cpu_time() : 0s; // with that of waking
    const bool has_more = !is_tick || seldom_due_ <= seldom_.clock();
    if (seldom_due_ <= seldom_.clock()) {
        advance_seldom();
    }
    spend(often_cost, has_more ? take_cpu_time() : 0s);
    if (!with_news_.empty() || !to_search_.empty()) {
        // This work comes as the job starts processes. Looking less often would not lessen it, so no Pace counts it.
        take_news();
        take_cpu_time();
        search_some();
        take_news();
        take_cpu_time();
    }
    // The times of the looks at a GPU's threads must not depend on anything else.
    const Duration often = often_.until(often_due_);
    const Duration other =
        std::min(seldom_.until(seldom_due_), to_search_.empty() ? often : searches_paid_at_ - search_credit - time_);
    return often <= 2 * tick_period ? often
                                    : std::min(often, with_news_.empty() ? std::max(other, tick_period) : tick_period);
}

} // namespace gpuscope::stacks
