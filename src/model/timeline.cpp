#include "model/timeline.hpp"

#include <algorithm>

namespace gpuscope {
namespace {

constexpr Duration thinning_period = 2min;
/// An ended process keeps its history for a while, for whoever is looking at it or has paused.
constexpr Duration afterlife = 10min;
constexpr std::size_t most_ended_processes = 64;

template <class Key> void thin_all(PerMetric<Key, Series>& history, Instant now) {
    for (const Key metric : Key::all()) {
        history[metric].thin(now, Timeline::horizon, metric.info().kind);
    }
}

} // namespace

template <class Key>
void Timeline::extend(MetricHistory<Key>& history, Instant time, const PerMetric<Key, Reading>& readings) const {
    const bool after_gap = !history.last || time - *history.last > (2 * interval_) + 1s;
    // A reading says little of the time before it, so after a gap it covers a second at most.
    const Instant start = time - std::min<Duration>(interval_, 1s);
    for (const Key metric : Key::all()) {
        Series& series = history.history[metric];
        const bool backfilled = !history.last && series.size() > 0;
        if (after_gap && !backfilled) {
            series.add(start, Reason::not_read);
        }
        series.add(time, readings[metric]);
    }
    history.last = time;
}

void Timeline::add(const Sample& sample) {
    extend(host_, sample.time, sample.host);
    if (sample.job.read_at) {
        extend(job_, sample.time, sample.job.readings);
    }
    for (const GpuSample& gpu : sample.gpus) {
        if (gpu.status == GpuStatus::ok && !gpu.read_at) {
            continue;
        }
        // A GPU that is slow to answer still shows its last readings; they must not count twice.
        const Instant time = gpu.status == GpuStatus::ok ? gpu.read_at.value_or(sample.time) : sample.time;
        MetricHistory<GpuMetric>& history = gpus_[gpu.device.index];
        for (const Point& point : gpu.earlier_utilization) {
            history.history["utilization_percent"].add(point.time, point.reading);
        }
        extend(history, time, gpu.readings);
        for (const Process& process : gpu.processes) {
            extend(processes_[{gpu.device.index, process.key()}], time, process.readings);
        }
    }
    forget_ended_processes(sample.time);
    if (sample.time - thinned_at_ >= thinning_period) {
        thin(sample.time);
    }
}

void Timeline::forget_ended_processes(Instant now) {
    std::vector<Instant> ends;
    for (const auto& [key, history] : processes_) {
        if (history.last < gpus_[key.first].last) {
            ends.push_back(history.last.value_or(now));
        }
    }
    Instant cutoff = now - afterlife;
    if (ends.size() > most_ended_processes) {
        std::ranges::sort(ends, std::greater());
        cutoff = std::max(cutoff, ends[most_ended_processes]);
    }
    std::erase_if(processes_, [&](const auto& entry) {
        return entry.second.last <= cutoff && entry.second.last < gpus_[entry.first.first].last;
    });
}

void Timeline::thin(Instant now) {
    thinned_at_ = now;
    thin_all(host_.history, now);
    thin_all(job_.history, now);
    for (auto& [index, history] : gpus_) {
        thin_all(history.history, now);
    }
    for (auto& [key, history] : processes_) {
        thin_all(history.history, now);
    }
}

const GpuHistory& Timeline::gpu(int index) const {
    static const GpuHistory empty;
    const auto found = gpus_.find(index);
    return found == gpus_.end() ? empty : found->second.history;
}

const ProcessHistory& Timeline::process(int gpu_index, ProcessKey key) const {
    static const ProcessHistory empty;
    const auto found = processes_.find({gpu_index, key});
    return found == processes_.end() ? empty : found->second.history;
}

} // namespace gpuscope
