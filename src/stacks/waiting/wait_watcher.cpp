#include "stacks/waiting/wait_watcher.hpp"

#include <atomic>
#include <mutex>
#include <thread>

#include <unistd.h>

#include "host/proc_stat.hpp"
#include "platform/background.hpp"
#include "platform/clock.hpp"
#include "stacks/waiting/stand.hpp"

namespace gpuscope::stacks {
namespace {

constexpr Duration round_period = 400ms;
/// A Python process has given its first sample by then.
constexpr Duration time_for_samples = 1500ms;
/// Looking for changes may take a 500th of a core, and 200 ms in advance. A new wait is looked at in any case.
constexpr int second_look_price = 500;
constexpr Duration second_look_credit = second_look_price * 200ms;

} // namespace

class WaitWatcher::Watch {
public:
    Watch(Access access, Take take) : tools_{std::move(access)}, take_(std::move(take)) {}

    void serve() {
        for (; !stopped; std::this_thread::sleep_for(round_period)) {
            follow_processes();
            for (const Stand& stand : due_stands()) {
                look_at(stand);
            }
        }
    }

    std::atomic<bool> stopped = false;
    std::mutex mutex; ///< guards these two
    std::vector<int> pids;
    std::map<int, Stand> stands; ///< by thread id

private:
    struct Process {
        Instant found_at;
        std::optional<SampledThread> main;
        std::optional<KnownChild> reaped; ///< the last of its children that has gone
    };

    void forget(const Process& process) {
        if (const auto parent = processes_.find(process.main ? process.main->parent_pid : 0);
            process.main && parent != processes_.end()) {
            parent->second.reaped = {process.main->pid, process.main->name};
        }
    }

    void follow_processes() {
        std::unique_lock lock(mutex);
        const std::vector<int> living = pids;
        for (const int pid : living) {
            Process& process = processes_.try_emplace(pid, Process{now()}).first->second;
            if (const auto stand = stands.find(pid); !process.main && stand != stands.end()) {
                process.main = stand->second.thread;
            }
        }
        lock.unlock();
        const HostRoot& root = tools_.access.root();
        for (auto each = processes_.begin(); each != processes_.end();) {
            auto& [pid, process] = *each;
            if (!std::ranges::binary_search(living, pid)) {
                forget(process);
                each = processes_.erase(each);
                continue;
            }
            if (!process.main && now() - process.found_at >= time_for_samples && pid != getpid()) {
                const ProcStat stat = read_proc_stat(root, pid).value_or(ProcStat());
                process.main = {pid, stat.parent_pid, pid, stat.name};
                const std::scoped_lock adding(mutex);
                stands.try_emplace(pid, Stand{.thread = *process.main, .since = process.found_at});
            }
            ++each;
        }
    }

    /// The longest due comes first.
    std::vector<Stand> due_stands() {
        const Instant time = now();
        std::vector<Stand> due;
        const std::scoped_lock lock(mutex);
        for (const auto& [tid, stand] : stands) {
            const StandExaminer& examiner = examiners_[tid];
            if (examiner.due(stand) <= time && (!examiner.has_told(stand) || can_pay())) {
                due.push_back(stand);
            }
        }
        std::ranges::sort(due, {}, [&](const Stand& stand) { return examiners_[stand.thread.tid].due(stand); });
        return due;
    }

    [[nodiscard]] bool can_pay() const { return paid_at_ < now() + second_look_credit; }

    void look_at(const Stand& stand) {
        StandExaminer& examiner = examiners_[stand.thread.tid];
        const bool is_second_look = examiner.has_told(stand);
        if (stopped || (is_second_look && !can_pay())) {
            return;
        }
        const Duration before = thread_cpu_time();
        const auto process = processes_.find(stand.thread.pid);
        const auto reaped = process == processes_.end() ? std::nullopt : process->second.reaped;
        if (const auto wait = examiner.look(tools_, stand, reaped)) {
            take_(stand.thread, stand.stack, *wait);
        }
        if (is_second_look) {
            paid_at_ = std::max(paid_at_, now()) + (thread_cpu_time() - before) * second_look_price;
        }
        if (examiner.has_ended()) {
            examiners_.erase(stand.thread.tid);
            const std::scoped_lock lock(mutex);
            stands.erase(stand.thread.tid);
        }
    }

    StandExaminer::Tools tools_;
    Take take_;
    std::map<int, Process> processes_;
    std::map<int, StandExaminer> examiners_; ///< by thread id
    Instant paid_at_;                        ///< when the second looks so far will have been earned
};

WaitWatcher::WaitWatcher(Access access, Take take)
    : watch_(std::make_shared<Watch>(std::move(access), std::move(take))) {
    std::ignore = try_detached([watch = watch_] { watch->serve(); });
}

WaitWatcher::~WaitWatcher() {
    watch_->stopped = true;
}

void WaitWatcher::follow(std::vector<int> pids) {
    const std::scoped_lock lock(watch_->mutex);
    watch_->pids = std::move(pids);
}

void WaitWatcher::see(const SampledThread& thread, const python::Stack& stack, const StackSample& sample) {
    const std::scoped_lock lock(watch_->mutex);
    Stand& stand = watch_->stands[thread.tid];
    stand.thread = thread;
    stand.see(stack, sample);
}

} // namespace gpuscope::stacks
