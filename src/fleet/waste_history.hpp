#pragma once

// Which state one GPU of a fleet was in at each point. waste.cpp adds these up.

#include <map>
#include <span>

#include "diagnosis/polling/spin.hpp"
#include "diagnosis/thresholds.hpp"
#include "fleet/waste.hpp"
#include "health/faults.hpp"

namespace gpuscope::waste {

using evidence::percent;
static_assert(idle_below_percent * percent == threshold::active);

/// Drawing a desktop takes a few percent of a GPU. More than this is work, such as rendering.
inline constexpr double most_desktop_load = 0.2;
/// The driver does not list all the memory of a desktop. More than this belongs to a process that cannot be seen.
inline constexpr double most_desktop_overhead_bytes = 0x1p30;

/// The most that cards of one model were seen to do. It stands in for limits that are not exported.
struct ModelPeaks {
    double power_watts = 0;
    double sm_clock_mhz = 0;
};

inline std::uint64_t slowing_reasons(const FleetGpu& gpu, std::size_t point) {
    return health::slowing_reasons(gpu.metrics["clock_reasons_mask"][point]);
}

inline std::map<std::string, ModelPeaks> peaks_of_models(const Fleet& fleet) {
    std::map<std::string, ModelPeaks> models;
    for (const FleetGpu& gpu : fleet.gpus) {
        ModelPeaks& peaks = models[gpu.device.name];
        for (std::size_t point = 0; point < gpu.presence.size(); ++point) {
            peaks.power_watts = std::max(peaks.power_watts, gpu.metrics["power_watts"][point].value_or(0));
            if (gpu.metrics["utilization_percent"][point].value_or(0) >= health::loaded_percent &&
                slowing_reasons(gpu, point) == 0) {
                peaks.sm_clock_mhz = std::max(peaks.sm_clock_mhz, gpu.metrics["sm_clock_mhz"][point].value_or(0));
            }
        }
    }
    return models;
}

/// One GPU's state at each point, and at present.
class StateHistory {
public:
    StateHistory(const Fleet& fleet, const FleetGpu& gpu, const ModelPeaks& peaks)
        : fleet_(fleet), gpu_(gpu), peaks_(peaks), points_(fleet.axis.size()) {
        for (std::size_t point = 0; point <= points_; ++point) {
            states_.push_back(state_at(point));
        }
        const Duration idle = std::min<Duration>(least_idle_time, (fleet.axis.to - fleet.axis.from) / 2);
        for (std::size_t first = 0, end = 1; first <= points_; first = end++) {
            const std::optional<State> state = states_[first];
            double length = seconds(first) * held_part(first);
            for (std::size_t next = end; next <= points_; ++next) {
                if (goes_on(first, next) && (next == end || same_holder(end - 1, next))) {
                    length += seconds(next) * held_part(next);
                    end = next + 1;
                } else if (!may_hide(state, next)) {
                    break;
                }
            }
            const bool is_known_spell =
                end > points_ && std::ranges::any_of(holdings(points_), [&](const Holding& each) {
                    return idle_since(each.holder).has_value();
                });
            if ((state == State::idle && length < to_seconds(idle) && !is_known_spell) ||
                (state == State::stalled && length < evidence::least_stall_seconds)) {
                std::ranges::replace(std::span(states_).subspan(first, end - first), state, State::working);
            }
        }
    }

    [[nodiscard]] std::optional<State> operator[](std::size_t point) const { return states_[point]; }
    [[nodiscard]] Instant start(std::size_t point) const {
        return point < points_ ? fleet_.axis.start(point) : fleet_.axis.to;
    }
    /// Of the point's step, the time that its state is known of.
    [[nodiscard]] double seconds(std::size_t point) const {
        const double whole = to_seconds(start(point + 1) - start(point));
        return std::min(whole, gpu_.of_tiles(OfTiles::scraped)[point].scaled(to_seconds(fleet_tile)).value_or(whole));
    }
    /// The same as `start`, but for a GPU that came within the step.
    [[nodiscard]] Instant seen_from(std::size_t point) const { return start(point + 1) - from_seconds(seconds(point)); }
    /// The first point of the present state.
    [[nodiscard]] std::size_t onset() const {
        const bool has_no_holder = states_[points_] == State::lost || states_[points_] == State::silent;
        std::size_t first = points_;
        for (std::size_t point = points_; point-- > 0;) {
            if (states_[point] == states_[points_] && (has_no_holder || same_holder(point, points_))) {
                first = point;
            } else if (!may_hide(states_[points_], point)) {
                break;
            }
        }
        return first;
    }
    /// When the present state began, as closely as the steps and their tiles tell it.
    [[nodiscard]] Instant step_since() const {
        const std::size_t first = onset();
        if (states_[first] == State::silent && first > 1 && states_[first - 2]) {
            return start(first - 1) + from_seconds(seconds(first - 1));
        }
        return start(first + 1) - from_seconds(seconds(first) * held_part(first));
    }
    /// The same, but more exact for an idle GPU.
    [[nodiscard]] Instant since() const {
        Instant since = step_since();
        for (const Holding& holding : holdings(points_)) {
            since = std::min(since, idle_since(holding.holder).value_or(never));
        }
        return since;
    }
    /// When the holder's idle spell began, if it still goes on.
    [[nodiscard]] std::optional<Instant> idle_since(std::size_t holder) const {
        const auto spells = gpu_.idle_spells.find(holder);
        return states_[points_] == State::idle && spells != gpu_.idle_spells.end() && !spells->second.empty() &&
                       spells->second.back().to >= fleet_.axis.to
                   ? std::optional(std::max(spells->second.back().from, fleet_.axis.from))
                   : std::nullopt;
    }
    /// None for a GPU that is not held. The holder is one past Fleet::holders where it is unknown.
    [[nodiscard]] std::vector<Holding> holdings(std::size_t point) const {
        if (!held(point)) {
            return {};
        }
        if (!gpu_.holdings[point].empty()) {
            return gpu_.holdings[point];
        }
        const double filled = std::min(gpu_.of_tiles(OfTiles::filled)[point].value_or(0), 1.0);
        if (filled == 0) {
            return {{fleet_.holders.size(), 1}};
        }
        const double share = std::clamp(busy(point), filled, 1.0);
        return {{fleet_.holders.size(), share, busy(point) / percent / share}};
    }
    [[nodiscard]] bool held(std::size_t point) const {
        const Reading used = gpu_.metrics["memory_used_bytes"][point];
        const auto has_job = [&](const Holding& holding) { return !fleet_.holders[holding.holder].job.empty(); };
        if (gpu_.presence[point] != Presence::reported) {
            return false;
        }
        if (const Reading desktop = gpu_.desktop_bytes[point]; desktop.known() && gpu_.holdings[point].empty()) {
            return busy(point) >= most_desktop_load ||
                   used.value_or(0) - desktop.value() >= most_desktop_overhead_bytes;
        }
        if (gpu_.device.vendor != Vendor::nvidia) { // An MI300's driver keeps 280 MiB for itself.
            return !gpu_.holdings[point].empty() || busy(point) >= threshold::active ||
                   used.value_or(0) >= most_desktop_overhead_bytes;
        }
        return std::ranges::any_of(gpu_.holdings[point], has_job) || busy(point) >= threshold::active ||
               (used.known() ? used.value() >= held_from_bytes : !gpu_.holdings[point].empty());
    }
    /// The part of the point's time that is wasted.
    [[nodiscard]] double wasted(std::size_t point) const {
        if (states_[point] == State::throttled) {
            const Reading clock = percent_of(gpu_.metrics["sm_clock_mhz"][point], peaks_.sm_clock_mhz);
            return std::max(0.0, 1 - clock.scaled(percent).value_or(1));
        }
        return states_[point] == State::idle || states_[point] == State::stalled || states_[point] == State::lost ? 1
                                                                                                                  : 0;
    }

private:
    /// Of a step with tiles in which it was idle or stalled, the part in which anyone had it.
    [[nodiscard]] double held_part(std::size_t point) const {
        if (!fleet_.axis.has_tiles() || (states_[point] != State::idle && states_[point] != State::stalled)) {
            return 1;
        }
        double part = 0;
        for (const Holding& holding : holdings(point)) {
            part += holding.share;
        }
        return std::min(part, 1.0);
    }
    [[nodiscard]] double busy(std::size_t point) const {
        const auto reading = [&](GpuMetric metric) { return gpu_.metrics[metric][point]; };
        return health::is_counter_stuck(reading) ? 0 : reading("utilization_percent").value_or(0) * percent;
    }
    [[nodiscard]] Reading power(std::size_t point) const {
        const Reading limit = gpu_.metrics["power_limit_watts"][points_];
        return percent_of(gpu_.metrics["power_watts"][point], limit.value_or(peaks_.power_watts)).scaled(percent);
    }
    [[nodiscard]] bool same_holder(std::size_t one, std::size_t other) const {
        return (gpu_.holdings[one].empty() && gpu_.holdings[other].empty()) ||
               std::ranges::any_of(gpu_.holdings[one], [&](const Holding& holding) {
                   return std::ranges::count(gpu_.holdings[other], holding.holder, &Holding::holder) > 0;
               });
    }
    /// A spell lasts through an outage of Prometheus, if it is the same on the other side.
    [[nodiscard]] bool may_hide(std::optional<State> state, std::size_t point) const {
        return state && states_[point] == State::silent;
    }
    [[nodiscard]] bool goes_on(std::size_t first, std::size_t point) const {
        return states_[point] == states_[first] &&
               (states_[first] != State::stalled ||
                std::abs(power(point).value() - power(first).value()) <= evidence::flat_power);
    }

    [[nodiscard]] bool spins(std::size_t point) const {
        evidence::Signals signals;
        signals[evidence::Signal::busy] = busy(point);
        signals[evidence::Signal::power] = power(point);
        signals[evidence::Signal::memory_busy] = gpu_.metrics["memory_utilization_percent"][point].scaled(percent);
        signals[evidence::Signal::sm] = gpu_.metrics["sm_active_percent"][point].scaled(percent);
        return evidence::spins(signals);
    }

    [[nodiscard]] std::optional<State> state_at(std::size_t point) const {
        if (const Presence presence = gpu_.presence[point]; presence != Presence::reported) {
            return presence == Presence::absent
                       ? std::nullopt
                       : std::optional(presence == Presence::silent ? State::silent : State::lost);
        }
        if (!gpu_.metrics["utilization_percent"][point].known()) {
            return held(point) || !gpu_.metrics["memory_used_bytes"][point].known() ? State::unknown : State::free;
        }
        if (!held(point)) {
            return State::free;
        }
        if (busy(point) < threshold::active) {
            return State::idle;
        }
        if (busy(point) >= health::loaded_percent * percent && slowing_reasons(gpu_, point) != 0) {
            return State::throttled;
        }
        return busy(point) >= evidence::stall_busy && spins(point) ? State::stalled : State::working;
    }

    const Fleet& fleet_;
    const FleetGpu& gpu_;
    const ModelPeaks& peaks_;
    std::size_t points_;
    std::vector<std::optional<State>> states_;
};

} // namespace gpuscope::waste
