#include "stacks/native/native_sampler.hpp"

#include <condition_variable>
#include <mutex>
#include <random>

#include <unistd.h>

#include "base/text.hpp"
#include "host/proc_stat.hpp"
#include "platform/background.hpp"
#include "platform/clock.hpp"
#include "stacks/native/choice.hpp"
#include "stacks/native/followed_thread.hpp"
#include "stacks/watched_process.hpp"

namespace gpuscope::stacks::native {
namespace {

/// Each takes 260 kB of the user's share of locked memory.
constexpr std::size_t most_followed_threads = 12;
/// The threads that lead share one sample a period between them. The others get one in so many periods.
constexpr int longest_stride = 6;
/// A thread that was busy is followed for this long afterwards, since where it waits matters too.
constexpr Duration interest_span = 10s;
/// A program can start an interpreter at any time.
constexpr Duration python_search_period = 10s;

static_assert(longest_stride < InstructionSampler::capacity_with_stacks);

} // namespace

class NativeSampler::Follower {
public:
    Follower(Access access, Take take) : access_(std::move(access)), take_(std::move(take)) {}

    void serve() {
        std::minstd_rand random(std::random_device{}());
        for (std::unique_lock lock(mutex_); !stopped_ && !is_refused_;) {
            const auto news = std::exchange(news_, std::nullopt);
            lock.unlock();
            if (news) {
                follow(*news);
            }
            const int periods = look();
            lock.lock();
            if (threads_.empty()) {
                changed_.wait(lock, [&] { return stopped_ || news_; });
            } else { // The times of the looks must not depend on the job's rhythm, or on anything else.
                const double jitter = std::uniform_real_distribution(0.8, 1.2)(random);
                changed_.wait_for(lock, FollowedThread::period * periods * jitter, [&] { return stopped_; });
            }
        }
    }
    void tell(std::vector<Candidate> candidates) {
        const std::scoped_lock lock(mutex_);
        news_ = std::move(candidates);
        changed_.notify_one();
    }
    void stop() {
        const std::scoped_lock lock(mutex_);
        stopped_ = true;
        changed_.notify_one();
    }

private:
    struct Process {
        std::string program;
        Instant searched_at;
        Instant wanted_at;
        std::shared_ptr<FollowedProcess> followed; ///< null if it runs Python
    };
    struct Thread {
        FollowedThread followed;
        int pid = 0;
        bool leads = false;
        Instant wanted_at;
        int periods_waited = 0;
    };

    /// Null if it runs Python, or may.
    std::shared_ptr<FollowedProcess> search(int pid, std::shared_ptr<FollowedProcess> known) const {
        auto process =
            known && !known->memory.is_gone() ? std::move(known) : std::make_shared<FollowedProcess>(access_, pid);
        const std::string maps = read_maps(access_.root(), pid);
        process->memory.use_map(maps);
        const auto found = python::Interpreter::find_in_maps(maps, process->caller.read);
        // Python's own program runs native code for a moment before it has an interpreter.
        return !found || *found || contains(maps, "bin/python") ? nullptr : process;
    }

    void start(SampledThread identity, bool leads) {
        const HostRoot& root = access_.root();
        auto sampler =
            InstructionSampler::open(identity.tid, FollowedThread::period, InstructionSampler::Detail::stack);
        const auto stat =
            parse_proc_stat(read_value(root.process(identity.pid, formatted("task/{}/stat", identity.tid))));
        if (sampler && stat) {
            identity.name = stat->name;
            identity.parent_pid = stat->parent_pid;
            threads_.emplace(identity.tid, Thread{{root, identity, std::move(*sampler)}, identity.pid, leads, now()});
        }
    }

    void follow(const std::vector<Candidate>& candidates) {
        const Instant time = now();
        // Nothing is read of a process before the kernel has shown that it could be sampled.
        if (!candidates.empty() && !std::exchange(has_asked_, true)) {
            is_refused_ = !InstructionSampler::open(0, 1s);
        }
        for (const auto& [identity, program, leads] :
             std::span(candidates).first(is_refused_ ? 0 : candidates.size())) {
            const auto [entry, is_new] = processes_.try_emplace(identity.pid);
            Process& process = entry->second;
            if (is_new || process.program != program ||
                (process.followed && time - process.searched_at >= python_search_period)) {
                process = {program, time, time, search(identity.pid, process.followed)};
            }
            process.wanted_at = time;
            if (const auto known = threads_.find(identity.tid); known != threads_.end()) {
                known->second.wanted_at = time;
                known->second.leads = leads;
            } else if (process.followed && threads_.size() < most_followed_threads) {
                start(identity, leads);
            }
        }
        std::erase_if(threads_, [&](const auto& entry) {
            const Thread& thread = entry.second;
            return time - thread.wanted_at > interest_span || !processes_.at(thread.pid).followed ||
                   !exists(access_.root().process(thread.pid, formatted("task/{}", entry.first)));
        });
        std::erase_if(processes_, [&](const auto& entry) { return time - entry.second.wanted_at > 2 * interest_span; });
    }

    /// Looks at the threads that are due. Returns in how many periods that should be done again.
    int look() {
        const auto leaders = std::ranges::count_if(threads_, [](const auto& entry) { return entry.second.leads; });
        const int pause = leaders == 0 ? longest_stride : std::min(static_cast<int>(leaders), longest_stride);
        for (auto& [tid, thread] : threads_) {
            const int stride = thread.leads ? pause : longest_stride;
            thread.periods_waited += pause;
            if (thread.periods_waited + pause > stride) {
                thread.periods_waited = 0;
                thread.followed.look(*processes_.at(thread.pid).followed, namer_, stride, take_);
            }
        }
        return pause;
    }

    Access access_;
    Take take_;
    Namer namer_;
    std::map<int, Process> processes_;
    std::map<int, Thread> threads_;
    bool has_asked_ = false;
    bool is_refused_ = false;

    std::mutex mutex_; ///< guards what follows
    std::condition_variable changed_;
    std::optional<std::vector<Candidate>> news_;
    bool stopped_ = false;
};

NativeSampler::NativeSampler(const Access& access, Take take) {
    // To the kernel, the numbers of another /proc would mean other threads.
    if (!InstructionSampler::is_switched_off() && read_link(access.root() / "/proc/self") == std::to_string(getpid())) {
        follower_ = std::make_shared<Follower>(access, std::move(take));
        std::ignore = try_detached([follower = follower_] { follower->serve(); });
    }
}

NativeSampler::~NativeSampler() {
    if (follower_) {
        follower_->stop();
    }
}

void NativeSampler::follow(const JobSample& job, const std::set<int>& on_gpus) {
    if (follower_ && std::exchange(followed_at_, job.processes_read_at) != job.processes_read_at) {
        follower_->tell(choose_threads(job, on_gpus));
    }
}

} // namespace gpuscope::stacks::native
