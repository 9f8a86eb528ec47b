#include "inputs/logs/ticks.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace gpuscope::logs {
namespace {

constexpr Duration shortest_gap = 1ms;
constexpr Duration dmon_interval = 1s;
constexpr std::size_t most_held_rows = 65536;

constexpr NoteKind crowded_ticks{"reading that came less than a millisecond after the previous one was left out",
                                 "readings that came less than a millisecond after the previous one were left out"};

} // namespace

Ticks::Ticks(const Options& options, Notes& notes, RecordingInfo& info, ProcessLog& processes,
             std::optional<Duration> earliest, const Recording::Visitor& visit)
    : options_(&options), notes_(&notes), info_(&info), processes_(&processes), earliest_(earliest), visit_(&visit) {
    sample_.host.fill(Reason::not_recorded);
    sample_.job.readings.fill(Reason::not_recorded);
}

Result<void> Ticks::add(const GpuRow& row) {
    RETURN_IF_FAILED(check_times(row));
    const auto index = devices_.identify(row, *notes_);
    RETURN_IF_FAILED(index);
    const bool starts = held_.empty() || starts_tick(row, *index);
    if (starts && !held_.empty() && (!row.moment || row.moment->time != held_moment_->time)) {
        RETURN_IF_FAILED(release(row.moment ? std::optional(row.moment->time) : std::nullopt));
    }
    if (held_.empty()) {
        held_moment_ = row.moment;
        held_place_ = row.place;
        from_dmon_ = row.from_dmon;
    }
    if (starts) {
        in_tick_.reset();
        ++held_ticks_;
    }
    held_.push_back({*index, starts, row.state});
    in_tick_.set(static_cast<std::size_t>(*index));
    last_index_ = *index;
    last_row_time_ = row.moment ? row.moment->time : 0s;
    return {};
}

Result<void> Ticks::check_times(const GpuRow& row) const {
    const auto kind = [](const std::optional<RowTime>& moment) -> std::string_view {
        if (!moment) {
            return "no time";
        }
        return moment->dated ? "a date" : "a time without a date";
    };
    if (!held_.empty() && kind(row.moment) != kind(held_moment_)) {
        return fail(formatted("The row on {} has {}, but the rows before it have {}.", row.place.text(),
                              kind(row.moment), kind(held_moment_)),
                    "Split the log there, and import the parts one at a time.");
    }
    if (held_.size() == most_held_rows) {
        return fail(formatted("More than {} rows have the same time as {}, which is too many to import.",
                              most_held_rows, held_place_.text()),
                    "Skip the time column by writing - for it in --columns, and give --interval.");
    }
    return {};
}

/// Each row has a stamp of its own, some milliseconds after the last, so equal times do not make a tick.
bool Ticks::starts_tick(const GpuRow& row, int index) const {
    if (in_tick_.test(static_cast<std::size_t>(index))) {
        return true;
    }
    if (!row.moment) {
        return false;
    }
    // The tick before has lost this GPU's row, or the log began in the middle of it.
    const Duration gap = row.moment->time - last_row_time_;
    return row.moment->stepped_back || gap >= (index < last_index_ ? 100ms : 2s);
}

Result<Ticks::Spacing> Ticks::count_out() {
    if (!options_->interval && released_ticks_ == 1) {
        if (!from_dmon_) {
            return fail(
                formatted("{} has no timestamp column, so the time between its rows is unknown.", held_place_.path),
                "Give it with --interval, such as --interval 1s.");
        }
        notes_->add("The log has no times, so dmon's default of 1 s between readings was assumed. Use --interval if "
                    "that is wrong.");
    }
    return Spacing{.first = released_ticks_ * std::max(options_->interval.value_or(dmon_interval), shortest_gap)};
}

Result<Ticks::Spacing> Ticks::spread(std::optional<Duration> next_time) {
    const Duration time = held_moment_->time;
    const Duration resolution = held_moment_->resolution;
    if (held_ticks_ == 1 || resolution <= shortest_gap) {
        return Spacing{.first = time};
    }
    if (resolution > 1s && !options_->interval) {
        return fail(formatted("{} readings have the same time as {}, because the timestamps have no seconds.",
                              held_ticks_, held_place_.text()),
                    "Give the time between them with --interval, such as --interval 1s.");
    }
    notes_->add("Some readings have the same timestamp. They were spaced evenly in time.");
    const Duration span = next_time > time ? std::min(resolution, *next_time - time) : resolution;
    const Duration step = std::min(span / held_ticks_, options_->interval.value_or(span));
    // A log starts somewhere within its first stamp, and runs on to the end of it.
    const bool ends_span = released_ticks_ == 0 && next_time;
    return Spacing{.first = ends_span && options_->interval ? time + span - held_ticks_ * step : time, .step = step};
}

Result<void> Ticks::release(std::optional<Duration> next_time) {
    const auto spacing = held_moment_ ? spread(next_time) : count_out();
    RETURN_IF_FAILED(spacing);
    if (released_ticks_ == 0) {
        info_->has_wall_clock = held_moment_ && held_moment_->dated;
        info_->start.unix_time = std::min(spacing->first, earliest_.value_or(spacing->first));
        sample_.anchor = info_->start;
    }
    RETURN_IF_FAILED(processes_->read_up_to(held_moment_ ? held_moment_->time : 0s));
    auto held = held_.begin();
    for (std::int64_t tick = 0; tick < held_ticks_; ++tick) {
        const auto end = std::find_if(held + 1, held_.end(), [](const Held& each) { return each.starts_tick; });
        const Instant time = info_->start.instant + (spacing->first + tick * spacing->step - info_->start.unix_time);
        if (last_shown_ && time < *last_shown_ + shortest_gap) {
            notes_->count(crowded_ticks, held_place_);
        } else {
            std::for_each(held, end, [&](const Held& each) { apply(each, time); });
            processes_->fill(sample_, tick, held_ticks_);
            show(time);
        }
        held = end;
    }
    released_ticks_ += std::exchange(held_ticks_, 0);
    held_.clear();
    return {};
}

void Ticks::apply(const Held& held, Instant time) {
    auto gpu =
        std::ranges::lower_bound(sample_.gpus, held.index, {}, [](const auto& each) { return each.device.index; });
    if (gpu == sample_.gpus.end() || gpu->device.index != held.index) {
        gpu =
            sample_.gpus.insert(gpu, {.processes_unknown = Reason::not_recorded, .xids_unknown = Reason::not_recorded});
    }
    gpu->device = devices_[held.index];
    gpu->read_at = time;
    gpu->readings = held.state.readings;
    gpu->mig = held.state.mig;
    if (!gpu->properties && held.state.highest_clock_mhz.known()) {
        gpu->properties =
            std::make_shared<const Properties>(Properties{.max_sm_clock_mhz = held.state.highest_clock_mhz});
    }
    gpu->status = held.state.lost ? GpuStatus::lost : GpuStatus::ok;
    gpu->problem.cause = held.state.lost ? "the log says that it is lost" : "";
}

void Ticks::show(Instant time) {
    if (last_shown_) {
        typical_gap_.add(time - *last_shown_);
    }
    last_shown_ = time;
    ++info_->health.ticks;
    sample_.time = time;
    sample_.driver.version = info_->driver.version;
    (*visit_)(sample_);
}

Result<void> Ticks::finish() {
    RETURN_IF_FAILED(release(std::nullopt));
    info_->end = *last_shown_;
    info_->interval = typical_gap_.get().value_or(options_->interval.value_or(dmon_interval));
    if (options_->interval && held_moment_ && held_moment_->resolution < 1s) {
        notes_->add("The log has timestamps, so --interval does not change its times.");
    }
    return processes_->read_up_to(Duration::max());
}

} // namespace gpuscope::logs
