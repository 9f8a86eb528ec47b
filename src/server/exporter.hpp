#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "present/prometheus/prometheus_text.hpp"

namespace gpuscope::server {

/// Holds the state behind /metrics. The sampling thread only hands samples over. Their text is made by the first scrape
/// that wants it and kept for the others, so neither a flood of scrapes nor a lack of any costs that thread time.
class MetricsExporter {
public:
    /// The sampler's own statistics.
    struct SamplerStats {
        std::int64_t ticks = 0;
        std::int64_t late_ticks = 0;
        Duration helper_cpu_time{}; ///< of the helper that runs now
    };
    /// Of the window that ends at that time.
    using Diagnose = std::function<Diagnosis(Instant)>;

    MetricsExporter(prometheus::Options options, Duration interval, Diagnose diagnose);

    /// `stalled_seconds` is by GPU index, as in prometheus::GpuTotals.
    void add(std::shared_ptr<const Sample> sample, const SamplerStats& stats,
             const std::map<int, Reading>& stalled_seconds = {});
    /// For any thread.
    std::string scrape(const Anchor& present);

private:
    /// How far one GPU's totals have got.
    struct Counted {
        Instant xids_to;
        std::optional<Instant> busy_to;
    };

    void count(const Sample& sample, const GpuSample& gpu);

    const prometheus::Options options_;
    const Diagnose diagnose_;

    std::mutex mutex_; ///< for what follows, and held only briefly
    std::shared_ptr<const Sample> sample_;
    prometheus::Totals totals_;
    std::map<int, Counted> counted_;
    prometheus::Health health_; ///< with only the helpers' CPU time
    Duration helper_cpu_time_{};

    std::mutex scrape_mutex_;               ///< for what follows
    std::shared_ptr<const Sample> written_; ///< what `text_` is of
    std::string text_;
    std::optional<Instant> diagnosed_at_;
    Diagnosis diagnosis_;
};

} // namespace gpuscope::server
