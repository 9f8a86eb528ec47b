#pragma once

// What a stack says about a job's progress: whether its thread works, waits, or only looks busy.

#include "diagnosis/hangs/hang.hpp"
#include "diagnosis/lines/looks.hpp"

namespace gpuscope::hangs {

using Doing = Hang::Doing;

/// A sleep that is this long will not end soon. No loop paces itself so slowly.
inline constexpr Duration long_sleep = 2min;

/// All samples that found a thread in the same place and state.
struct Stance {
    /// The callers and the line. It stays the same within a collective, a polling loop or the machinery of a wait.
    using Place = std::pair<StackId, int>;

    Doing doing = Doing::waits;
    Place place;
    const Frame* line = nullptr; ///< the user's, or else the most telling one
    std::string call;            ///< as in Hang::Stop
    Duration sleep{};            ///< as its code gives it; zero if that is no plain number
    bool may_await_gpu = false;
    bool may_await_helper = false; ///< a thread, a worker or a child
    bool may_await_native = false; ///< the threads of a compiled library
    bool is_housekeeping = false;  ///< a logger, a heartbeat or a launcher
    bool is_idle = false;          ///< It only waits for a task, or for a queue.
    bool is_chore = false;
    bool is_endless = false;
    bool imports = false;
    bool reads_input = false; ///< from a person
};

/// Works out each stance once.
class Stances {
public:
    explicit Stances(const StackTable& table) : table_(table), looks_(table) {}

    /// The result lasts as long as this does.
    const Stance& of(const StackSample& sample);
    /// Whether the innermost loop around that line only checks something and sleeps.
    [[nodiscard]] bool is_in_polling_loop(const Frame& frame);

private:
    struct Loop {
        int line = 0; ///< 0 unless it only polls
        bool is_endless = false;
        bool awaits_file = false;
    };

    Stance work_out(const StackSample& sample, bool has_rank);
    Loop polling_loop(const Frame& frame);

    const StackTable& table_;
    lines::Looks looks_;
    std::map<std::tuple<StackId, ThreadState, bool, bool>, Stance> known_;
    std::map<std::string_view, std::vector<std::string_view>> sources_;
};

/// Whether the name of a function or a step is that of something which may rightly take minutes.
bool names_a_chore(std::string_view name);

} // namespace gpuscope::hangs
