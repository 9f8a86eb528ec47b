#pragma once

#include <map>
#include <utility>

#include "model/sample.hpp"
#include "model/series.hpp"

namespace gpuscope {

using GpuHistory = PerMetric<GpuMetric, Series>;
using ProcessHistory = PerMetric<ProcessMetric, Series>;
using HostHistory = PerMetric<HostMetric, Series>;
using JobHistory = PerMetric<JobMetric, Series>;

/// The history of every metric. Its size is bounded however long it runs: old points are thinned
/// and then forgotten, and so are processes that have ended.
class Timeline {
public:
    static constexpr Duration horizon = 1h;

    /// `interval` is the time between samples; a much longer wait for one is recorded as a gap.
    explicit Timeline(Duration interval) : interval_(interval) {}

    void add(const Sample& sample);

    /// Each is empty for a GPU or process that has no history.
    [[nodiscard]] const GpuHistory& gpu(int index) const;
    [[nodiscard]] const ProcessHistory& process(int gpu_index, ProcessKey key) const;
    [[nodiscard]] const HostHistory& host() const { return host_.history; }
    [[nodiscard]] const JobHistory& job() const { return job_.history; }
    [[nodiscard]] std::size_t process_count() const { return processes_.size(); }

private:
    template <class Key> struct MetricHistory {
        PerMetric<Key, Series> history;
        std::optional<Instant> last;
    };

    template <class Key>
    void extend(MetricHistory<Key>& history, Instant time, const PerMetric<Key, Reading>& readings) const;
    void forget_ended_processes(Instant now);
    void thin(Instant now);

    Duration interval_;
    Instant thinned_at_;
    std::map<int, MetricHistory<GpuMetric>> gpus_; ///< An index stays with its UUID: see Device.
    std::map<std::pair<int, ProcessKey>, MetricHistory<ProcessMetric>> processes_;
    MetricHistory<HostMetric> host_;
    MetricHistory<JobMetric> job_;
};

} // namespace gpuscope
