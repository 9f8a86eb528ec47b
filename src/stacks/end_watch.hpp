#pragma once

#include <deque>

#include "host/exit_watch.hpp"
#include "stacks/traceback_bell.hpp"
#include "stacks/watched_process.hpp"

namespace gpuscope::stacks {

/// Takes an end whose `thread` and `stack` are not set yet, with the traceback of its error.
using TakeEnd = std::function<void(const SampledThread&, const python::Stack&, const Origin&, const ProcessEnd&)>;

/// Finds out when and how a job's processes end, and with what error.
class EndWatch {
public:
    /// The end of `root_pid` is given only by `finish`, because its parent knows its status.
    EndWatch(HostRoot root, int root_pid, TakeEnd take);

    /// Follows a process from now on, if it has Python or a GPU. To be called whenever that may have changed.
    void add(const WatchedProcess& process, bool is_on_gpu);
    /// To be called after each look at one of its threads.
    void see(WatchedProcess& process, const WatchedThread& thread);
    /// Looks for an exception in it now, because some process is printing a traceback.
    void seek_error(WatchedProcess& process);
    /// To be called for a process that may have ended.
    void check(int pid);

    void watch(PollSet& poll) const;
    void advance(const PollSet& poll);
    /// Gives the ends of all that have ended or are failing. The root's has that status, if it is known.
    void finish(std::optional<int> root_status);

    TracebackBell bell;

private:
    struct Followed {
        Followed(const HostRoot& root, int pid) : exit(root, pid) {}

        ExitWatch exit;
        SampledThread thread;
        Origin origin;
        std::string log; ///< the path of its standard error, if that is a regular file
        bool has_python = false;
        bool rings = false;      ///< The bell knows its script.
        bool is_leaving = false; ///< It was last seen after the end of its script.
        std::optional<python::Error> error;
        bool is_fatal = false; ///< Nothing in the program caught `error`.
        Instant error_seen_at;
        Instant failed_at = never;
        Instant gone_at = never;
    };

    void listen_to_script(Followed& followed, WatchedProcess& process, const python::Stack& stack);
    static void note_error(Followed& followed, std::optional<python::Error> error, bool is_uncaught);
    void remember(const python::Error& error);
    /// Forgets an exception that it did not die of.
    void set_aside(Followed& followed);
    [[nodiscard]] std::optional<python::Error> error_in_log(const Followed& followed, bool has_aborted) const;
    void give(Followed& followed, std::optional<int> status);

    HostRoot root_;
    int root_pid_;
    TakeEnd take_;
    Descriptor exits_; ///< an epoll of their descriptors
    std::map<int, Followed> followed_;
    std::deque<std::string> explained_; ///< the first lines of the last errors that were given or handled
};

} // namespace gpuscope::stacks
