#pragma once

#include "stacks/access.hpp"
#include "stacks/waits.hpp"

namespace gpuscope::stacks {

/// Takes the samples of one Python thread.
class WatchedThread {
public:
    /// The thread's name is read here, once: with another name it would count as another thread.
    WatchedThread(const HostRoot& root, SampledThread identity, python::Thread first_state);

    /// Looks at it now. None at the first look, after a torn read, and while it runs no Python code.
    std::optional<StackSample> look(python::Interpreter& interpreter, const Access& access, const Caller& caller);

    [[nodiscard]] const SampledThread& identity() const { return identity_; }
    /// That of the last sample.
    [[nodiscard]] const python::Stack& stack() const { return stack_; }
    /// It has lately wanted a CPU for a fair share of the time, and run Python code.
    [[nodiscard]] bool is_busy(Instant time) const { return time < busy_until_ && time < in_python_until_; }
    /// For how long it has not run.
    [[nodiscard]] Duration rest() const { return looked_at_ - ran_at_; }
    [[nodiscard]] bool has_ended() const { return has_ended_; }

    python::Thread state; ///< A thread that enters Python again gets a new one.

private:
    /// /proc/PID/task/TID/schedstat. All are 0 where the kernel keeps none.
    struct Turns {
        std::uint64_t running_ns = 0;
        std::uint64_t queued_ns = 0;
        std::uint64_t count = 0;

        bool operator==(const Turns&) const = default;
    };

    [[nodiscard]] Turns read_turns() const;
    void count_turns(const Turns& turns, Instant time);
    /// `running` or `queued`, each as often as the thread's time has lately been shared between them.
    ThreadState runnable_state();
    /// False if the read was torn.
    bool read(python::Interpreter& interpreter, const Access& access, const Caller& caller);

    SampledThread identity_;
    PolledFile stat_file_;
    PolledFile turns_file_;
    bool has_ended_ = false;

    Turns turns_;
    Instant looked_at_;
    Instant ran_at_;
    std::optional<Instant> sampled_until_;
    double running_seconds_ = 0; ///< These two fade.
    double queued_seconds_ = 0;
    double queued_owed_ = 0.5;
    Instant busy_until_;
    Instant in_python_until_;

    python::Stack stack_;
    ThreadState doing_ = ThreadState::unknown;
    bool is_at_rest_ = false; ///< `stack_` and `doing_` hold until it gets its next turn
    /// The last wait that could be told, which it is likely to come back to.
    struct Wait {
        std::vector<std::shared_ptr<const python::Place>> places;
        std::string call;
        ThreadState state = ThreadState::blocked;
    } wait_;
};

} // namespace gpuscope::stacks
