#pragma once

// Where the processes of a job that has stalled are, and what they wait for. docs/reference/failures.md explains it to
// users.

#include <memory>

#include "model/stacks.hpp"

namespace gpuscope {

struct Hang {
    enum class Doing : std::uint8_t {
        collective, ///< It waits for the other ranks.
        gpu,        ///< It waits for the GPU, which may itself be in a collective.
        native,     ///< It runs compiled code, which may compute or spin for the GPU.
        computes,
        sleeps, ///< The user's code has set a timer.
        polls,  ///< It is in a loop that only checks something and sleeps.
        waits,  ///< It is asleep for any other reason.
        ended,
        unrecorded, ///< It is a rank that has no recording.
    };

    /// One thread.
    struct Stop {
        SampledThread thread;
        Doing doing = Doing::waits;
        ThreadState state = ThreadState::unknown;
        std::optional<Frame> line;
        std::string call;              ///< the collective, or the library function under that line; may be empty
        bool is_chore = false;         ///< Its code is named as a checkpoint, an evaluation or the like.
        bool is_endless = false;       ///< Its loop has no way out.
        bool reads_input = false;      ///< from a person
        Wait wait;                     ///< of kind `unknown` if none was recorded
        std::optional<int> other_rank; ///< of the process that `wait` names, if that is a rank
        ProcessEnd end;                ///< if it has ended, and that was recorded

        [[nodiscard]] bool has_failed() const { return end.signal || end.exit_code.value_or(0) != 0; }
        /// It is held up by nothing but another rank.
        [[nodiscard]] bool waits_for_ranks() const {
            return (doing <= Doing::gpu || other_rank) && wait.kind != Wait::Kind::file_lock &&
                   wait.kind != Wait::Kind::signal;
        }
    };

    /// The processes that do the same at one line.
    struct Group {
        Stop first;
        std::vector<int> ranks; ///< sorted
        std::vector<int> pids;  ///< of those that have no rank

        [[nodiscard]] std::size_t size() const { return ranks.size() + pids.size(); }
    };

    std::vector<Group> groups;               ///< never empty; the odd one first, and then the largest
    std::size_t left_out = 0;                ///< the processes of further groups
    std::optional<Stop> behind;              ///< the worker, child or thread that the odd one waits for
    bool has_unseen_ranks = false;           ///< The job has more than the recording shows.
    bool has_serving_parent = false;         ///< The parent of the odd one waits for clients.
    bool was_ended = false;                  ///< One of these processes then failed, or was killed.
    std::shared_ptr<const StackTable> table; ///< This and the next give files their short names.
    std::string directory;

    [[nodiscard]] const Stop& odd() const { return groups.front().first; }
    /// The end of the chain of waits.
    [[nodiscard]] const Stop& root() const { return behind ? *behind : odd(); }
    /// No rank does anything but wait for the others.
    [[nodiscard]] bool all_wait_for_each_other() const { return odd().waits_for_ranks(); }
};

} // namespace gpuscope
