#include "server/exporter.hpp"

#include <algorithm>

#include "base/lists.hpp"
#include "health/faults.hpp"
#include "platform/clock.hpp"

namespace gpuscope::server {
namespace {

/// A diagnosis costs CPU time, so a new one is made at most this often, however short the interval is.
constexpr Duration verdict_period = 900ms;

/// A sampler that has been silent for longer is stuck, and its last readings would pass for present ones.
Duration longest_silence(Duration interval) {
    return (2 * interval) + 10s;
}

} // namespace

MetricsExporter::MetricsExporter(prometheus::Options options, Duration interval, Diagnose diagnose)
    : options_(std::move(options)), diagnose_(std::move(diagnose)),
      health_{.interval = interval, .started_at = anchor_now().unix_time} {}

void MetricsExporter::add(std::shared_ptr<const Sample> sample, const SamplerStats& stats,
                          const std::map<int, Reading>& stalled_seconds) {
    const std::scoped_lock lock(mutex_);
    for (const GpuSample& gpu : sample->gpus) {
        count(*sample, gpu);
        totals_[gpu.device.index].stalled_seconds = find_value(stalled_seconds, gpu.device.index).value_or(Reading());
    }
    sample_ = std::move(sample);
    health_.ticks = stats.ticks;
    health_.late_ticks = stats.late_ticks;
    // A helper's successor counts from nothing, and a counter must not fall.
    health_.cpu_time += std::max(stats.helper_cpu_time - helper_cpu_time_, Duration());
    helper_cpu_time_ = stats.helper_cpu_time;
}

void MetricsExporter::count(const Sample& sample, const GpuSample& gpu) {
    prometheus::GpuTotals& totals = totals_[gpu.device.index];
    Counted& counted = counted_[gpu.device.index];
    // A sample repeats the latest events. The Xids of one reading come together, and have the same time.
    const Instant known_to = counted.xids_to;
    for (const Event& event : sample.events) {
        if (event.kind == EventKind::xid && event.gpu_index == gpu.device.index && event.time > known_to) {
            prometheus::GpuTotals::Xid& xid = totals.xids[event.xid];
            ++xid.count;
            xid.last = counted.xids_to = event.time;
            totals.last_xid = event.xid;
        }
    }

    const Reading utilization = health::true_utilization(gpu);
    const auto until = utilization.known() ? gpu.read_at : std::nullopt;
    if (const auto since = std::exchange(counted.busy_to, until); until) {
        const Duration span = *until - since.value_or(*until);
        const double seconds = span <= longest_silence(health_.interval) ? to_seconds(span) : 0;
        totals.busy_seconds = totals.busy_seconds.value_or(0) + (utilization.value() / 100 * seconds);
    }

    if (const Reading counter = gpu.readings["energy_counter_joules"];
        counter.known() && !totals.earlier_joules.known()) {
        totals.earlier_joules = counter.value() - gpu.readings["energy_joules"].value_or(0);
    }
}

std::string MetricsExporter::scrape(const Anchor& present) {
    const std::scoped_lock one_at_a_time(scrape_mutex_);
    std::unique_lock lock(mutex_);
    ++health_.scrapes;
    prometheus::Health health = health_;
    const std::shared_ptr<const Sample> sample = sample_;
    const bool is_new = sample != written_;
    const prometheus::Totals totals = is_new ? totals_ : prometheus::Totals();
    lock.unlock();

    health.cpu_time += cpu_time(0);
    std::string text = prometheus::health_text(health, sample.get(), present.instant, options_);
    if (!sample || present.instant - sample->time > longest_silence(health.interval)) {
        return text;
    }
    if (is_new) {
        if (!diagnosed_at_ || sample->time - *diagnosed_at_ >= verdict_period) {
            diagnosis_ = diagnose_(sample->time);
            diagnosed_at_ = sample->time;
        }
        text_ = prometheus::readings_text(*sample, totals, diagnosis_, present, options_);
        written_ = sample;
    }
    return text + text_;
}

} // namespace gpuscope::server
