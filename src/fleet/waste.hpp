#pragma once

// What a fleet's GPUs did with their time, who had them, and what of that was wasted.

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "model/fleet.hpp"

namespace gpuscope::waste {

enum class State : std::uint8_t { working, idle, stalled, throttled, lost, free, silent, unknown };

struct StateInfo {
    std::string_view id;
    std::string_view label;
    std::string_view help;
};

/// In the order of State.
inline constexpr auto states = std::to_array<StateInfo>({
    {"working", "Working", "The GPU is in use, and is running kernels or pausing briefly."},
    {"idle", "Held but idle", "A job or process holds the GPU, but has run nothing on it for five minutes or more."},
    {"stalled", "Stalled",
     "The GPU reports 100% utilisation, but draws low, constant power and moves no data. The job may be hanging."},
    {"throttled", "Throttled",
     "The GPU is under load, and its clocks are lowered because of heat or its power supply."},
    {"lost", "Lost", "The host responds, but its driver cannot read this GPU."},
    {"free", "Free", "No job or process is using the GPU."},
    {"silent", "Not reporting", "Prometheus has no data from this host. The host or its exporter is down."},
    {"unknown", "Unknown", "The GPU does not report its utilisation, for example because MIG is on."},
});

constexpr const StateInfo& info(State state) {
    return states.at(static_cast<std::size_t>(state));
}

template <class T> struct PerState {
    std::array<T, states.size()> items{};

    T& operator[](State state) { return items.at(static_cast<std::size_t>(state)); }
    T operator[](State state) const { return items.at(static_cast<std::size_t>(state)); }
};

/// Weighted by time, of the time in which it was known.
struct Mean {
    double integral = 0;
    double seconds = 0;

    [[nodiscard]] Reading get() const { return seconds > 0 ? Reading(integral / seconds) : Reason::not_recorded; }
};

/// All times are GPU-seconds: two GPUs for a minute are 120.
struct Account {
    PerState<double> seconds;
    double held_seconds = 0;
    /// Idle, stalled and lost time, and of throttled time the part by which the clock was lowered.
    double wasted_seconds = 0;
    Reading wasted_joules = Reason::not_recorded; ///< drawn while idle or stalled
    Mean utilization_percent;                     ///< while held
    Mean sm_active_percent;
    PerState<int> now; ///< GPUs
};

/// The account of one user, namespace, job or host.
struct Subtotal {
    Holder holder;
    std::string host;
    Account account;
    std::vector<std::size_t> gpus; ///< that it had at any time, as indices of Fleet::gpus
};

struct Gpu {
    Account account;
    std::optional<State> now; ///< none for one that has left the fleet, or the job
    Instant since;
};

/// GPUs of one holder or host that are in the same bad state at present.
struct Trouble {
    State state = State::idle;
    Holder holder; ///< of idle and stalled ones, if known
    std::vector<std::size_t> gpus;
    Instant since = never;     ///< at the axis's start, it may have begun earlier
    double wasted_seconds = 0; ///< since then; of silent GPUs, the time not seen
    std::string cause;         ///< of throttling, or the last Xid of a lost GPU; may be empty
};

struct Period {
    Instant end;
    PerState<double> gpus; ///< on average
};

struct Summary {
    Account total;
    std::vector<Trouble> troubles; ///< the costliest first, and silent hosts last
    std::vector<Subtotal> users;   ///< the most wasteful first
    std::vector<Subtotal> jobs;    ///< likewise
    /// Likewise. One without a name has the rest of the total. It is empty if no pod had a GPU.
    std::vector<Subtotal> namespaces;
    std::vector<Subtotal> hosts; ///< in the fleet's order
    std::vector<Gpu> gpus;       ///< as in Fleet::gpus
    std::vector<Period> timeline;
};

/// In time linear in the fleet's size.
Summary summarise(const Fleet& fleet);

/// "node1:0-3,6 node2:0", and beyond `most` hosts "and 3 more hosts".
std::string places_text(const Fleet& fleet, const std::vector<std::size_t>& gpus, std::size_t most = 3);

} // namespace gpuscope::waste
