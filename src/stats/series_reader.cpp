#include "stats/series_reader.hpp"

#include <algorithm>

#include "base/lists.hpp"
#include "stats/alignment.hpp"

namespace gpuscope::series {
namespace {

/// However short the interval, the host may be read this seldom.
constexpr Duration host_period = 2s;

Duration interval_of(const RecordingInfo& info) {
    return std::max<Duration>(info.interval, 1ms);
}

/// The times of one part's readings, and the spans of the axis that the newest stands for.
class Track {
public:
    /// After a gap, a reading stands for `first_span`.
    Track(Duration period, Duration first_span) : patience_(longest_wait(period)), first_span_(first_span) {}

    /// False if the part was not read anew.
    bool advance(const std::optional<Instant>& read_at, Instant time) {
        if (!read_at || read_at == read_at_) {
            return false;
        }
        follows_ = read_at_ && time - to_ <= patience_;
        from_ = follows_ ? to_ : time - first_span_;
        to_ = time;
        read_at_ = read_at;
        return true;
    }
    /// Lets the last reading stand until `end`, if the next is not overdue by then.
    bool hold_until(Instant end) { return read_at_ && end > to_ && end - to_ <= patience_ && advance(never, end); }

    [[nodiscard]] bool follows() const { return follows_; }
    [[nodiscard]] Instant from() const { return from_; }
    [[nodiscard]] Instant to() const { return to_; }

private:
    Duration patience_;
    Duration first_span_;
    std::optional<Instant> read_at_;
    bool follows_ = false;
    Instant from_;
    Instant to_;
};

/// A GPU that does not answer has its reasons instead of readings, and those are always new.
std::optional<Instant> read_at(const GpuSample& gpu, const Sample& sample) {
    return gpu.status == GpuStatus::ok ? gpu.read_at : sample.time;
}

class Folder {
public:
    Folder(const RecordingInfo& info, Axis axis, const Choice& choice)
        : interval_(interval_of(info)), has_job_(info.has_job()), choice_(choice), table_{.axis = std::move(axis)},
          host_track_(std::max(interval_, host_period), std::max(interval_, host_period)),
          job_track_(std::max(interval_, longest_job_period), std::max(interval_, host_period)) {}

    void add(const Sample& sample) {
        if (!std::ranges::equal(sample.gpus, devices_, {}, &GpuSample::device)) {
            devices_ = transformed(sample.gpus, &GpuSample::device);
            places_ = table_.places_of(devices_);
            gpu_tracks_.resize(table_.gpus.size(), Track(interval_, interval_));
        }
        for (std::size_t i = 0; i < sample.gpus.size(); ++i) {
            if (Track& track = gpu_tracks_[places_[i]]; track.advance(read_at(sample.gpus[i], sample), sample.time)) {
                add_gpu(sample.gpus[i], track, table_.gpus[places_[i]]);
            }
        }
        if (host_track_.advance(sample.host_read_at, sample.time)) {
            spread(host_track_, host_ = sample.host, choice_.host, table_.host);
        }
        if (job_track_.advance(sample.job.read_at, sample.time)) {
            spread(job_track_, job_ = sample.job.readings, choice_.job, table_.job);
        }
    }

    /// `end` is the recording's. What is read seldom would otherwise stop short of it.
    Table finish(Instant end) {
        if (host_track_.hold_until(end)) {
            spread(host_track_, host_, choice_.host, table_.host);
        }
        if (job_track_.hold_until(end)) {
            spread(job_track_, job_, choice_.job, table_.job);
        }
        return std::move(table_);
    }

private:
    /// Visits the spans that the track's reading stands for, with its seconds in each.
    void each_span(const Track& track, const auto& visit) const {
        const Axis& axis = table_.axis;
        for (std::size_t i = axis.after(track.from()); i < axis.size() && axis.start_of(i) < track.to(); ++i) {
            const Duration share = std::min(axis.ends[i], track.to()) - std::max(axis.start_of(i), track.from());
            if (share > 0s) {
                visit(i, static_cast<float>(to_seconds(share)));
            }
        }
    }

    static Cell cell_of(Reading reading, float seconds) {
        const auto value = static_cast<float>(reading.value());
        return {value, value, value, seconds};
    }

    template <class Key>
    void spread(const Track& track, const PerMetric<Key, Reading>& readings, const PerMetric<Key, bool>& chosen,
                PerMetric<Key, Column>& columns) const {
        static constexpr auto metrics = Key::all();
        each_span(track, [&](std::size_t place, float seconds) {
            for (const Key metric : metrics) {
                if (chosen[metric] && readings[metric].known()) {
                    columns[metric].at(place).add(cell_of(readings[metric], seconds), metric.info().kind);
                }
            }
        });
    }

    void add_gpu(const GpuSample& sample, const Track& track, Gpu& gpu) const {
        gpu.in_job = gpu.in_job || !has_job_ || sample.used_by_job || sample.given_to_job;
        spread(track, sample.readings, choice_.gpu, gpu.metrics);
        each_span(track, [&](std::size_t place, float seconds) {
            for (const Process& process : sample.processes) {
                if (const Reading bytes = process.readings["memory_bytes"]; bytes.known()) {
                    ProcessMemory& own = gpu.processes[process.key()];
                    own.identity = process.identity;
                    own.owner = process.owner;
                    own.bytes.at(place).add(cell_of(bytes, seconds), Kind::level);
                }
            }
        });
        gpu.forget_small_processes();
        if (const auto& spike = sample.memory_spike; spike && spike->time > table_.axis.begin) {
            Column& used = gpu.metrics["memory_used_bytes"];
            if (const std::size_t place = table_.axis.after(spike->time - 1us); used[place].known()) {
                used.at(place).max = std::max(used[place].max, static_cast<float>(spike->reading.value_or(0)));
            }
        }
    }

    Duration interval_;
    bool has_job_;
    const Choice& choice_;
    Table table_;
    std::vector<Device> devices_;     ///< of the last sample
    std::vector<std::size_t> places_; ///< of those, in the table
    std::vector<Track> gpu_tracks_;   ///< as in the table
    Track host_track_;
    Track job_track_;
    HostReadings host_;
    JobReadings job_;
};

/// The times at which the GPUs were read, or without any the host, with a span for each gap. It stops at `most` + 1.
Result<Axis> own_times(const Excerpt& excerpt, std::size_t most) {
    const Duration interval = interval_of(excerpt.info());
    Track track(interval, interval);
    Axis axis{.begin = excerpt.start() - 1us};
    const auto visit = [&](const Sample& sample) {
        std::optional<Instant> newest = sample.gpus.empty() ? std::optional(sample.time) : std::nullopt;
        for (const GpuSample& gpu : sample.gpus) {
            newest = std::max(newest, read_at(gpu, sample));
        }
        if (!track.advance(newest, sample.time) || sample.time < excerpt.start() || axis.size() > most) {
            return;
        }
        if (axis.ends.empty()) {
            axis.begin = track.from();
        } else if (!track.follows()) {
            axis.ends.push_back(track.from());
        }
        if (sample.time > axis.start_of(axis.size())) {
            axis.ends.push_back(sample.time);
        }
    };
    return excerpt.recording.read(excerpt.start() - longest_wait(interval), excerpt.end(), visit).map([&] {
        return std::move(axis);
    });
}

bool has_gpu_readings(const Sample& sample) {
    return !std::ranges::all_of(sample.gpus, is_opening);
}

Result<Sample> last_within(Recording& recording, Instant from, Instant to) {
    const RecordingInfo& info = recording.info();
    Sample last{.time = to, .anchor = info.start, .hostname = info.hostname, .driver = info.driver};
    return recording.read(from, to, [&](const Sample& sample) { last = sample; }).map([&] { return std::move(last); });
}

} // namespace

Duration reach(const RecordingInfo& info) {
    return longest_wait(std::max(info.interval, longest_job_period));
}

Duration width_for(Duration length, std::size_t points, Duration unit) {
    // One span is held back, as the first and the last are cut.
    const Duration row = unit * static_cast<std::int64_t>(points - 1);
    return unit * std::max<std::int64_t>((length + row - 1us) / row, 1);
}

Result<Table> read_onto(Recording& recording, Axis axis, const Choice& choice) {
    const RecordingInfo& info = recording.info();
    const Instant from = axis.begin - reach(info);
    const Instant to = axis.start_of(axis.size()) + reach(info);
    Folder folder(info, std::move(axis), choice);
    return recording.read(from, to, [&](const Sample& sample) { folder.add(sample); }).map([&] {
        return folder.finish(info.end);
    });
}

Result<Table> read(const Excerpt& excerpt, std::size_t points, const Choice& choice) {
    const RecordingInfo& info = excerpt.info();
    if (std::cmp_less_equal((excerpt.end() - excerpt.start()) / interval_of(info), points)) {
        Result<Axis> axis = own_times(excerpt, points);
        RETURN_IF_FAILED(axis);
        if (axis->size() <= points) {
            return read_onto(excerpt.recording, std::move(*axis), choice).map([](Table table) {
                table.thinned = false;
                return table;
            });
        }
    }
    const Duration width = width_for(excerpt.end() - excerpt.start(), points, interval_of(info));
    return read_onto(excerpt.recording, Axis::regular(info.start.instant, width, excerpt.start(), excerpt.end()),
                     choice);
}

Result<Sample> sample_at(Recording& recording, Instant time) {
    const RecordingInfo& info = recording.info();
    time = std::clamp(time, info.start.instant, info.end);
    Result<Sample> sample = last_within(recording, time - reach(info), time);
    if (!sample || has_gpu_readings(*sample) || time - info.start.instant > reach(info)) {
        return sample;
    }
    // The driver takes a moment to start.
    const auto take_first = [&](const Sample& later) {
        if (!has_gpu_readings(*sample) && has_gpu_readings(later)) {
            sample = later;
        }
    };
    return recording.read(time, time + reach(info), take_first).and_then([&] { return sample; });
}

Result<Sample> last_sample(const Excerpt& excerpt) {
    for (Duration span = reach(excerpt.info());; span *= 4) {
        Result<Sample> sample = last_within(excerpt.recording, excerpt.end() - span, excerpt.end());
        if (!sample || !sample->gpus.empty() || sample->host_read_at || excerpt.end() - span <= excerpt.start()) {
            return sample;
        }
    }
}

} // namespace gpuscope::series
