#pragma once

#include "stacks/waiting/last_run.hpp"
#include "stacks/waiting/wait_finder.hpp"

namespace gpuscope::stacks {

/// A shorter wait is part of a job's ordinary work.
inline constexpr Duration shortest_stand = 2s;

/// A thread's stay in one place, by its samples.
struct Stand {
    SampledThread thread;
    python::Stack stack; ///< empty for a process that gives no samples
    Instant since;
    Instant seen_at;      ///< when it was last seen waiting there
    bool is_away = false; ///< at the last sample

    void see(const python::Stack& present, const StackSample& sample);
};

/// Looks at one thread now and then, and remembers what it has told of it.
class StandExaminer {
public:
    /// What all examiners share.
    struct Tools {
        Access access;
        OpenFileIndex index{access.root()};
        LastRunClock clock;
    };

    /// When it should next be looked at. A thread may have been asleep for hours, so the first look is due at once.
    [[nodiscard]] Instant due(const Stand& stand) const;
    /// Whether this stand's wait is known, so that a look can only find a change.
    [[nodiscard]] bool has_told(const Stand& stand) const { return told_ && stand.since == since_; }
    [[nodiscard]] bool has_ended() const { return has_ended_; }
    /// Gives the thread's wait if that is news.
    std::optional<Wait> look(Tools& tools, const Stand& stand, const std::optional<KnownChild>& reaped);

private:
    /// Notes whether the thread has run since the last look. Gives the letter of its state.
    char read_state(Tools& tools, const Stand& stand);
    /// Whether it is worth finding its wait again, which costs far more than a look at its state.
    [[nodiscard]] bool may_have_changed(const HostRoot& root, const Stand& stand, char state, bool has_reaped) const;
    [[nodiscard]] bool is_news(const Wait& wait, bool is_new_sleep) const;

    Instant since_; ///< of the stand that the rest is about
    Instant looked_at_;
    Instant found_at_; ///< when its wait was last worked out
    Instant due_;
    bool has_ended_ = false;
    std::string turns_; ///< It changes whenever the thread runs.
    Instant fell_asleep_;
    bool is_exact_ = false;    ///< `fell_asleep_` is the kernel's word, and not only when we first saw this sleep
    Duration longest_sleep_{}; ///< of those from which it came back to this place
    std::optional<Wait> told_;
};

} // namespace gpuscope::stacks
