#pragma once

#include <map>
#include <string>
#include <vector>

#include "platform/poll_set.hpp"
#include "platform/signals.hpp"
#include "record/plan.hpp"
#include "record/signal_listener.hpp"

namespace gpuscope::record {

/// Runs a command as transparently as `time` does. The command keeps our streams, terminal, process group, limits and
/// signal dispositions. We adopt its orphans, pass on the signals that only we got, and stop when it does.
class Supervisor {
public:
    /// From here on signals are queued.
    Supervisor();

    /// Returns 0, or the errno. `marks_path` and `variables` are the only changes to its environment.
    int start(const std::vector<std::string>& command, const std::string& marks_path,
              const std::map<std::string, std::string>& variables = {});
    [[nodiscard]] int pid() const { return pid_; }
    [[nodiscard]] int listener_pid() const { return listener_ ? listener_->pid() : 0; }

    void watch(PollSet& poll) const { poll.watch(signals_.fd()); }
    /// Has a value once the command has ended.
    std::optional<Ending> advance(const PollSet& poll);
    /// Ends this process as the command did: by its signal, or else with its status.
    [[noreturn]] void exit_like_job(const Ending& ending);

private:
    SignalSet take_signals();
    void relay(SignalSet signals);
    std::optional<Ending> reap();

    SignalQueue signals_;
    bool ignored_children_;
    int pid_ = 0;
    std::optional<SignalListener> listener_;
    int job_stopped_by_ = 0;
    bool asked_to_stop_ = false;
};

} // namespace gpuscope::record
