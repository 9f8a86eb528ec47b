#pragma once

#include <memory>
#include <optional>
#include <stop_token>

#include "fleet/prometheus/api.hpp"
#include "model/recording.hpp"

namespace gpuscope::prometheus {

/// A time so long ago by Prometheus's clock, or a fixed one.
struct TimeSpec {
    Duration ago{};
    std::optional<Instant> at; ///< since 1970

    auto operator<=>(const TimeSpec&) const = default;
};

/// Looking for a job reads only that job's samples, so it can go far back.
inline constexpr Duration usual_job_since = 7 * 24h;

struct FleetQuery {
    TimeSpec since{.ago = 6h};
    TimeSpec until;
    std::string host;
    std::string job;
    std::optional<Duration> step; ///< Without one, it suits the range, the scrapes and the number of GPUs.
    bool all_metrics = true;      ///< or only those that tell waste

    auto operator<=>(const FleetQuery&) const = default;
};

/// The number of queries does not depend on that of the GPUs. A question that is asked again and again should bring
/// the same cache each time. If the question names neither host nor job, a fleet without GPUs is no failure.
Result<Fleet> read_fleet(const Access& access, const FleetQuery& question, RangeCache* cache = nullptr,
                         const std::stop_token& stop = {});

/// One small query, to learn at once of a wrong URL or password.
Result<void> try_access(const Access& access);

/// A sample for each point. It is of a job if the fleet is narrowed to one.
std::unique_ptr<Recording> as_recording(std::shared_ptr<const Fleet> fleet);

} // namespace gpuscope::prometheus
