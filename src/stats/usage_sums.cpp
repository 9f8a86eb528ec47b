#include "stats/usage_sums.hpp"

#include <algorithm>
#include <numeric>

#include "stats/alignment.hpp"
#include "stats/energy_sums.hpp"
#include "stats/process_sums.hpp"
#include "stats/tally.hpp"

namespace gpuscope {
namespace {

/// A busy driver can hold a reading up for this long. After a longer silence, what the GPU did is unknown.
constexpr Duration longest_lateness = 30s;
/// Of a logger that takes a few readings at a time, as from cron.
constexpr Duration longest_pause_between_bursts = 5min;

/// The memory and utilisation of the job's processes, or of the others.
std::pair<Reading, Reading> summed(const GpuSample& gpu, bool in_job) {
    std::pair<Reading, Reading> sums{0.0, 0.0};
    for (const Process& process : gpu.processes) {
        if (process.owner == Owner::unknown) {
            return {};
        }
        if (process.in_job() == in_job) {
            add_required(sums.first, process.readings["memory_bytes"], Reason::not_recorded);
            add_required(sums.second, process.readings["utilization_percent"], Reason::not_recorded);
        }
    }
    return gpu.processes_unknown == Reason::none ? sums : std::pair<Reading, Reading>();
}

} // namespace

/// The times of one series of readings.
class ReadingTrack {
public:
    ReadingTrack(std::span<const ScopeSpan> spans, ReadingSpans times) : sweep_(spans), times_(times) {}

    /// Moves on if `read_at` is new.
    bool advance(const std::optional<Instant>& read_at) {
        if (!read_at || !times_.is_new(read_at)) {
            return false;
        }
        start_ = times_.advance(*read_at);
        end_ = *read_at;
        shares_ = sweep_.shares(start_, end_);
        return true;
    }
    [[nodiscard]] bool follows() const { return times_.follows(); }
    [[nodiscard]] Instant start() const { return start_; }
    [[nodiscard]] Instant end() const { return end_; }
    [[nodiscard]] double seconds() const { return to_seconds(end_ - start_); }
    [[nodiscard]] std::span<const Share> shares() const { return shares_; }
    /// Those of the report as a whole.
    [[nodiscard]] double reported_seconds() const {
        return !shares_.empty() && shares_.front().scope == 0 ? shares_.front().seconds : 0;
    }

private:
    Sweep sweep_;
    ReadingSpans times_;
    Instant start_;
    Instant end_;
    std::span<const Share> shares_;
};

class UsageSums::Parts {
public:
    Parts(const RecordingInfo& info, std::span<const ScopeSpan> spans, std::size_t scopes)
        : info_(info), spans_(spans), scopes_(scopes), host_(scopes_), job_(scopes_), recorded_seconds_(scopes_),
          recorded_(spans), host_track_(track(1s)), job_track_(track(longest_job_period)),
          task_track_(track(longest_job_period)) {}

    void add(const Sample& sample) {
        Instant from = never;
        Instant to = recorded_until_;
        for (std::size_t i = 0; i < sample.gpus.size(); ++i) {
            Gpu& gpu = find(sample.gpus[i], i);
            gpu.reported.counts = gpu.reported.counts || (info_.has_job() ? sample.gpus[i].used_by_job
                                                                          : !is_bystander(sample.gpus[i], sample));
            add_gpu(sample.gpus[i], gpu, sample.time, sample.anchor.instant);
            if (gpu.reported.counts && gpu.track.end() > recorded_until_) {
                from = std::min(from, gpu.track.start());
                to = std::max(to, gpu.track.end());
            }
        }
        if (from < to) {
            for (const Share& share : recorded_.shares(std::max(from, std::exchange(recorded_until_, to)), to)) {
                recorded_seconds_[share.scope] += share.seconds;
            }
        }
        if (host_track_.advance(sample.host_read_at)) {
            for (const Share& share : host_track_.shares()) {
                add_readings(host_[share.scope], sample.host, share);
            }
        }
        if (job_track_.advance(sample.job.read_at)) {
            for (const Share& share : job_track_.shares()) {
                add_readings(job_[share.scope], sample.job.readings, share);
            }
        }
        if (task_track_.advance(sample.job.processes_read_at) && task_track_.reported_seconds() > 0) {
            for (const JobProcess& process : sample.job.processes) {
                processes_.add(process, task_track_.reported_seconds());
            }
        }
    }

    Totals finish() {
        Totals totals{.processes = processes_.take()};
        for (Gpu& gpu : gpus_) {
            gpu.energy.close();
            totals.gpus.push_back(gpu.reported);
        }
        for (std::size_t scope = 0; scope < scopes_; ++scope) {
            totals.scopes.push_back(usage(scope));
        }
        return totals;
    }

private:
    struct GpuTallies {
        PerMetric<GpuMetric, Tally> metrics;
        std::array<Tally, 2> memory; ///< the others' and the job's
        std::array<Tally, 2> utilization;
        double seconds = 0;
    };
    /// For a reading that came late.
    struct Wait {
        Instant from;
        Instant to;
        double watts = 0;
        bool counted = false;
    };
    struct Gpu {
        ReportedGpu reported;
        ReadingTrack track;
        Sweep spikes;
        Sweep late;
        EnergySums energy;
        std::vector<GpuTallies> tallies;
        Instant part; ///< the start of the file that its last reading was in
        Point power;  ///< the last
        Wait wait;    ///< likewise
        Instant power_known_at;
    };

    [[nodiscard]] ReadingTrack track(Duration least_interval) const { return {spans_, {info_, least_interval}}; }

    Gpu& find(const GpuSample& sample, std::size_t likely) {
        if (const std::size_t place = places_.of(sample.device, likely); place < gpus_.size()) {
            return gpus_[place];
        }
        return gpus_.emplace_back(ReportedGpu{sample.device}, track(0s), Sweep(spans_), Sweep(spans_),
                                  EnergySums(scopes_), std::vector<GpuTallies>(scopes_));
    }

    void add_gpu(const GpuSample& sample, Gpu& gpu, Instant time, Instant part) {
        const bool has_job = info_.has_job();
        gpu.reported.in_job = gpu.reported.in_job || gpu.reported.counts || sample.given_to_job;
        if (!gpu.track.advance(sample.status == GpuStatus::ok ? sample.read_at : time)) {
            return;
        }
        for (const Share& share : gpu.track.shares()) {
            GpuTallies& tallies = gpu.tallies[share.scope];
            add_readings(tallies.metrics, sample.readings, share);
            tallies.seconds += share.seconds;
            for (std::size_t side = 0; has_job && side < 2; ++side) {
                const auto [memory, utilization] = summed(sample, side == 1);
                add_reading(tallies.memory[side], memory, Kind::level, share);
                add_reading(tallies.utilization[side], utilization, Kind::gauge, share);
            }
        }
        const bool new_part = std::exchange(gpu.part, part) != part;
        const Point last_power = std::exchange(gpu.power, {gpu.track.end(), sample.readings["power_watts"]});
        if (gpu.power.reading.known()) {
            gpu.power_known_at = gpu.power.time;
        } else if (sample.status == GpuStatus::ok && gpu.power.time <= gpu.power_known_at + longest_power_gap()) {
            gpu.power.reading = last_power.reading; // The card drew power, whether or not it could be read.
        }
        if (!gpu.track.follows() && (new_part || info_.team)) {
            gpu.energy.close();
        } else if (!gpu.track.follows()) {
            add_late_energy(gpu, last_power);
        }
        const bool before_start = time == info_.start.instant;
        gpu.energy.add(gpu.track.seconds(), before_start ? std::span<const Share>() : gpu.track.shares(),
                       gpu.power.reading, {gpu.track.end(), sample.readings["energy_counter_joules"]});
        if (const auto& spike = sample.memory_spike) {
            for (const Share& share : gpu.spikes.shares(spike->time - 1us, spike->time)) {
                gpu.tallies[share.scope].metrics["memory_used_bytes"].add_peak(spike->reading.value_or(0));
            }
        }
        for (std::size_t i = 0; i < sample.processes.size() && gpu.track.reported_seconds() > 0; ++i) {
            processes_.add(sample.processes[i], time, gpu.track.reported_seconds());
        }
    }

    [[nodiscard]] Duration longest_power_gap() const { return std::max(10 * info_.interval, longest_lateness); }

    /// A GPU goes on drawing power while a reading is late. Two long waits of one length are a slower rhythm.
    void add_late_energy(Gpu& gpu, const Point& before) const {
        const Wait earlier = std::exchange(gpu.wait, {});
        if (!before.reading.known() || !gpu.power.reading.known() || before.time >= gpu.track.start()) {
            return;
        }
        Wait& wait = gpu.wait = {before.time, gpu.track.start(),
                                 std::midpoint(before.reading.value(), gpu.power.reading.value())};
        const auto count = [&](const Wait& each) {
            gpu.energy.add(to_seconds(each.to - each.from), gpu.late.shares(each.from, each.to), each.watts, {});
        };
        const Duration length = wait.to - wait.from;
        const bool repeats = (wait.from - earlier.to <= info_.interval || length <= longest_pause_between_bursts) &&
                             std::chrono::abs(length - (earlier.to - earlier.from)) <= length / 10;
        if (repeats && !earlier.counted) {
            count(earlier);
        }
        wait.counted = repeats || length <= longest_power_gap();
        if (wait.counted) {
            count(wait);
        }
    }

    [[nodiscard]] Usage usage(std::size_t scope) const {
        Usage usage{.host = results(host_[scope]), .job = results(job_[scope])};
        for (const Gpu& gpu : gpus_) {
            const GpuTallies& tallies = gpu.tallies[scope];
            GpuUsage& own =
                usage.gpus.emplace_back(GpuUsage{.metrics = results(tallies.metrics),
                                                 .job_memory_bytes = tallies.memory[1].result(),
                                                 .job_utilization_percent = tallies.utilization[1].result(),
                                                 .others_memory_bytes = tallies.memory[0].result(),
                                                 .others_utilization_percent = tallies.utilization[0].result()});
            gpu.energy.write(scope, gpu.reported.device, own);
            // The GPUs of one launch begin and end a little apart.
            constexpr double nearly_all = 0.9;
            own.presence = tallies.seconds < nearly_all * recorded_seconds_[scope]
                               ? tallies.seconds / recorded_seconds_[scope]
                               : 1;
            if (gpu.reported.counts) {
                add_known(usage.energy_joules, own.energy_joules);
            }
        }
        return usage;
    }

    const RecordingInfo& info_;
    std::span<const ScopeSpan> spans_;
    std::size_t scopes_;
    GpuPlaces places_;
    std::vector<Gpu> gpus_;
    std::vector<PerMetric<HostMetric, Tally>> host_;
    std::vector<PerMetric<JobMetric, Tally>> job_;
    std::vector<double> recorded_seconds_; ///< in which any GPU that counts was
    Sweep recorded_;
    Instant recorded_until_;
    ReadingTrack host_track_;
    ReadingTrack job_track_;
    ReadingTrack task_track_;
    ProcessSums processes_;
};

UsageSums::UsageSums(const RecordingInfo& info, std::span<const ScopeSpan> spans, std::size_t scopes)
    : parts_(std::make_unique<Parts>(info, spans, scopes)) {}

UsageSums::~UsageSums() = default;

void UsageSums::add(const Sample& sample) {
    parts_->add(sample);
}

UsageSums::Totals UsageSums::finish() {
    return parts_->finish();
}

} // namespace gpuscope
