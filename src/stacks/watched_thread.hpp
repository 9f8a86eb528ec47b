#pragma once

#include "stacks/access.hpp"
#include "stacks/waits.hpp"

namespace gpuscope::stacks {

/// Takes the samples of one Python thread.
class WatchedThread {
public:
    /// The thread's name is read here, once: with another name it would count as another thread.
    WatchedThread(const HostRoot& root, SampledThread identity, python::Thread first_state);

    /// Looks at it now. None after a torn read, and while it runs no Python code.
    std::optional<StackSample> look(python::Interpreter& interpreter, const Access& access, const Caller& caller);

    [[nodiscard]] const SampledThread& identity() const { return identity_; }
    /// That of the last sample.
    [[nodiscard]] const python::Stack& stack() const { return stack_; }
    /// The share of the last seconds in which it was on a CPU. It is 0 if it has run no Python code in them.
    [[nodiscard]] double load() const { return looked_at_ < in_python_until_ ? load_ : 0; }
    /// It was last seen waiting to be given something to do.
    [[nodiscard]] bool is_idle() const {
        return stack_.places.empty() || doing_ == ThreadState::lock || doing_ == ThreadState::pipe;
    }
    [[nodiscard]] Duration age() const { return looked_at_ - found_at_; }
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
    Instant found_at_;
    Instant looked_at_;
    Instant ran_at_;
    Instant sampled_until_;
    double running_seconds_ = 0; ///< These two fade.
    double queued_seconds_ = 0;
    double queued_owed_ = 0.5;
    double load_ = 0;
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
