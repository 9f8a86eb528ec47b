#pragma once

#include <map>

#include "host/proc_stat.hpp"
#include "stacks/memory.hpp"
#include "stacks/origin.hpp"
#include "stacks/variables.hpp"
#include "stacks/watched_thread.hpp"

namespace gpuscope::stacks {

/// Takes a sample whose `thread` and `stack` are not set yet.
using TakeSample = std::function<void(const SampledThread&, const python::Stack&, const Origin&, const StackSample&)>;

/// One program in one process of the job. It may turn out to have a Python interpreter, at any time.
class WatchedProcess {
public:
    struct Thread {
        WatchedThread watched;
        // The sampler's.
        bool is_often = false;
        Duration due{};
        Instant count_due; ///< of its loops
    };

    WatchedProcess(const Access& access, int pid);
    WatchedProcess(const WatchedProcess&) = delete;
    WatchedProcess& operator=(const WatchedProcess&) = delete;

    /// False once the process has ended or runs another program. This is then of no more use.
    bool refresh();
    /// Whether a process still has its PID and start time.
    [[nodiscard]] bool lives() const;
    /// Whether it has no interpreter yet, and has changed since the last `search`.
    [[nodiscard]] bool is_worth_a_search() const;
    /// Looks for an interpreter, which takes up to milliseconds. It fails, once, for one that can never be read.
    /// `parent` may be null.
    Result<void> search(const WatchedProcess* parent);
    /// Brings `threads` up to date, if they may have changed.
    void list_threads(Instant time);
    /// With `counts`, the stack that is taken can read the counters of its loops.
    void look_at(Thread& thread, const TakeSample& take, bool counts);
    /// It must have Python. Its main thread takes the rank that they give.
    std::optional<Variables> variables();
    /// It must have Python for these two. They are those of python::Interpreter, for its main thread.
    std::optional<python::Error> uncaught_error() { return interpreter_->uncaught_error(); }
    std::optional<python::Error> handled_error();
    /// Those that its main thread has started.
    [[nodiscard]] std::vector<int> children() const;

    [[nodiscard]] bool has_python() const { return interpreter_ != nullptr; }
    [[nodiscard]] const SampledThread& main_thread() const { return main_; }
    [[nodiscard]] const std::string& name() const { return stat_.name; }
    [[nodiscard]] const Origin& origin() const { return origin_; }

    std::map<int, Thread> threads; ///< by their ids as we see them

private:
    /// 0 if there is none.
    int outer_tid(int inner_tid);

    const Access& access_;
    SampledThread main_;
    PolledFile stat_file_; ///< of its main thread: the process's own file adds up all threads
    PolledFile children_file_;
    ProcStat stat_;
    std::optional<ProcStat> searched_;
    int failures_ = 0;
    Memory memory_;
    Instant pages_checked_at_;
    Instant list_at_;
    std::uint64_t listed_count_ = 0; ///< of all its threads, at the last listing
    std::unique_ptr<python::Interpreter> interpreter_;
    std::shared_ptr<const std::string> maps_; ///< in which the interpreter was found
    std::uint64_t environment_ = 0;
    Caller caller_;
    Origin origin_;
    bool has_own_pids_ = false; ///< It is in a PID namespace below that of our /proc.
    std::map<int, int> outer_tids_;
};

} // namespace gpuscope::stacks
