#pragma once

#include "diagnosis/ledger/traced_time.hpp"
#include "diagnosis/lines/profile.hpp"
#include "diagnosis/setting.hpp"

namespace gpuscope {

/// How the GPUs of one job, or its ranks on one GPU, wait for each other.
struct Imbalance {
    enum class Kind : std::uint8_t {
        uneven,   ///< One needs longer for its work than the others.
        starved,  ///< One waits for its own host, and the others wait for it in a collective.
        changing, ///< Now one is last and now another, as their data differ.
        turns,    ///< One process uses them one after another.
    };
    /// What shows how much each one works.
    enum class Gauge : std::uint8_t { utilization, sm_activity, power, trace, stacks };

    /// Of a rank whose GPU is unknown.
    static constexpr std::size_t no_card = SIZE_MAX;

    struct Member {
        std::size_t card = 0;
        double work = 0;    ///< by the gauge
        double waiting = 0; ///< the share of the time in which it waited for the straggler
        LaneTime traced;    ///< its lane names a process where ranks are compared, and not GPUs
    };

    Kind kind = Kind::uneven;
    Gauge gauge = Gauge::utilization;
    Basis basis = Basis::inferred;
    bool spins = false; ///< Those that wait read as busy, because they do it in a collective.
    std::vector<Member> members;
    std::size_t straggler = 0;   ///< a place in `members`
    double exposure = 1;         ///< the share of the straggler's own work that its kernels do not hide
    std::optional<Hotspot> line; ///< where it was meanwhile, if stacks show that

    [[nodiscard]] double mean_waiting() const;
    [[nodiscard]] double longest_waiting() const;
    /// Each once, in order.
    [[nodiscard]] std::vector<std::size_t> cards() const;
};

/// None if the team's GPUs keep in step. `traced` is used if it is not empty. `seconds` is the time that is judged.
std::optional<Imbalance> find_imbalance(const Setting& setting, const evidence::Evidence& evidence,
                                        std::vector<std::size_t> team, const TracedTime& traced, double seconds);

} // namespace gpuscope
