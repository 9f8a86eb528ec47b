#pragma once

#include <functional>
#include <optional>

#include "fleet/prometheus/api.hpp"

namespace gpuscope::prometheus {

/// Up to this step, the points themselves show idle spells well enough.
inline constexpr Duration finest_idle_grain = 15s;

/// How often Prometheus checks for idleness. Each check of each GPU costs it a few microseconds.
Duration idle_grain(Duration range, std::size_t gpus);
Instant next_multiple(Instant time, Duration of);

/// The time that a question is about, and the points that suit it.
struct TimeRange {
    Instant from;
    Instant to;
    Duration scrape_interval{}; ///< once a step has proved shorter

    /// The points of a `repeated` question fall on multiples of the step, so that earlier answers can be used again.
    [[nodiscard]] FleetAxis axis(std::size_t gpu_count, std::optional<Duration> chosen_step, bool repeated) const;
    /// Narrows the range to where the answers have values, and notes how far apart those are. `has_ended` is asked
    /// only if they stop early.
    void narrow(const FleetAxis& asked, const std::vector<SeriesList>& answers, const std::function<bool()>& has_ended);
};

} // namespace gpuscope::prometheus
