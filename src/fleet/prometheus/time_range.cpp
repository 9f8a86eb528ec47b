#include "fleet/prometheus/time_range.hpp"

#include "fleet/prometheus/fleet_builder.hpp"

namespace gpuscope::prometheus {
namespace {

constexpr auto round_steps = std::to_array<Duration>(
    {1s, 2s, 5s, 10s, 15s, 20s, 30s, 1min, 2min, 3min, 5min, 10min, 15min, 20min, 30min, 1h, 2h, 3h, 6h, 12h, 24h});
/// For all GPUs together, of one metric; and the bounds for each.
constexpr std::int64_t usual_values = 80'000;
constexpr std::int64_t least_points = 72;
constexpr std::int64_t usual_points = 1500;

Duration round_step(Duration least) {
    const auto* const step = std::ranges::lower_bound(round_steps, least);
    return step != round_steps.end() ? *step : std::chrono::ceil<std::chrono::days>(least);
}

} // namespace

Duration idle_grain(Duration range, std::size_t gpus) {
    constexpr auto most_checks = std::to_array<std::pair<Duration, std::int64_t>>(
        {{finest_idle_grain, 200'000}, {30s, 200'000}, {1min, 1'000'000}, {150s, 1'000'000}});
    for (const auto& [grain, most] : most_checks) {
        if (range / grain * static_cast<std::int64_t>(gpus) <= most) {
            return grain;
        }
    }
    return least_idle_time;
}

Instant next_multiple(Instant time, Duration of) {
    return Instant((time.time_since_epoch() + of - 1us) / of * of);
}

FleetAxis TimeRange::axis(std::size_t gpu_count, std::optional<Duration> chosen_step, bool repeated) const {
    const auto gpus = static_cast<std::int64_t>(std::max<std::size_t>(gpu_count, 1));
    const std::int64_t points = std::clamp(usual_values / gpus, least_points, usual_points);
    const Duration step = chosen_step.value_or(round_step(std::max((to - from) / points, scrape_interval)));
    FleetAxis planned{from, to, step, to};
    // A subquery is evaluated at multiples of its own step, and the tiles must not straddle ours.
    planned.last = repeated ? next_multiple(to, step) : planned.has_tiles() ? next_multiple(to, fleet_tile) : to;
    return planned;
}

void TimeRange::narrow(const FleetAxis& asked, const std::vector<SeriesList>& answers,
                       const std::function<bool()>& has_ended) {
    Instant first = never;
    Instant last;
    std::vector<std::size_t> gaps;
    for (const SeriesList& answer : answers) {
        for (const TimeSeries& series : answer) {
            for (std::size_t i = 0; i < series.values.size(); ++i) {
                const Instant time(from_seconds(series.values[i].seconds));
                first = std::min(first, time);
                last = std::max(last, time);
                const Duration gap = i == 0 ? 0s : time - Instant(from_seconds(series.values[i - 1].seconds));
                gaps.insert(gaps.end(), gap >= asked.step ? 1 : 0, static_cast<std::size_t>(gap / asked.step));
            }
        }
    }
    if (first > asked.from && first <= asked.last) {
        const auto gap = static_cast<std::int64_t>(usual_gap(std::move(gaps)));
        scrape_interval = gap > 1 ? gap * asked.step : scrape_interval;
        from = std::max(from, Instant(std::chrono::floor<std::chrono::seconds>(first - (gap * asked.step))));
        to = last + ((gap + 1) * asked.step) < to && has_ended() ? std::max(last, from + 1s) : to;
    }
}

} // namespace gpuscope::prometheus
