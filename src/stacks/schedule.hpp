#pragma once

#include <random>
#include <set>

#include "stacks/end_watch.hpp"
#include "stacks/pace.hpp"

namespace gpuscope::stacks {

/// Decides which threads of a job are looked at when, and does that.
class Schedule {
public:
    using Note = std::function<void(const std::string&)>;
    /// Takes those of a Python process: when it is found, when it has reached a GPU, and ever more rarely after that.
    using TakeVariables = std::function<void(int pid, Variables)>;

    Schedule(Access access, EndWatch& ends, TakeSample take, Note note, TakeVariables take_variables);

    /// Takes the job's living processes, in order. It finds most new ones sooner by itself.
    void follow(const std::vector<int>& pids, std::set<int> on_gpus);
    /// Does what is due, and gives the time until it should be called again.
    Duration advance();
    /// Looks for an exception in each process, first in those on a GPU.
    void seek_errors();

private:
    struct Process {
        Process(const Access& access, int pid) : watched(access, pid) {}

        WatchedProcess watched;
        Instant found_at;
        Instant search_at;
        bool leads = false; ///< It uses a GPU, or is likely to be the one that will.
        bool has_reached_gpu = false;
        Instant variables_due;
        Duration refresh_due{};
        Duration due{}; ///< the earliest of all its times on the clock `seldom_`
    };

    void admit(int pid);
    [[nodiscard]] const WatchedProcess* parent_of(const WatchedProcess& process) const;
    [[nodiscard]] bool leads(const WatchedProcess& process) const;
    /// False once it is of no more use.
    bool refresh(Process& process);
    void tell_variables(Process& process);
    void remove(int pid);
    void take_news();
    void search_some();
    void search(Process& process);
    /// Looks at its threads of one kind that are due. Gives the earliest time at which one will be again.
    Duration look_at_threads(Process& process, bool often);
    void choose_often(Process& process);
    /// Since the last call.
    Duration take_cpu_time();
    void spend(Duration often, Duration seldom);
    void advance_often();
    void advance_seldom();
    Duration jittered(Duration period, double spread);

    Access access_;
    EndWatch& ends_;
    TakeSample take_;
    Note note_;
    TakeVariables take_variables_;
    std::map<int, Process> processes_;
    std::set<int> on_gpus_;
    std::set<int> leaders_;
    std::set<int> with_news_; ///< It is new, has got an interpreter or a GPU, or may have ended.
    std::set<int> to_search_;
    std::minstd_rand random_{std::random_device()()};
    Instant time_;
    Instant eager_until_;
    bool has_reached_gpu_ = false;
    Duration cpu_time_{}; ///< of this thread, up to which it has been counted
    Pace often_;
    Pace seldom_;
    Duration often_due_{};
    Duration seldom_due_{};
    Instant searches_paid_at_; ///< when the searches so far will have been earned
};

} // namespace gpuscope::stacks
