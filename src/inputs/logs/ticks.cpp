#include "inputs/logs/ticks.hpp"

#include <algorithm>
#include <bit>

namespace gpuscope::logs {
namespace {

constexpr Duration shortest_gap = 1ms;
constexpr std::size_t most_held_rows = 65536;

constexpr NoteKind crowded_ticks{"reading that came less than a millisecond after the previous one was left out",
                                 "readings that came less than a millisecond after the previous one were left out"};
constexpr NoteKind renumbered{"GPU has the same index as another in the log, and was given a new one",
                              "GPUs have the same indices as others in the log, and were given new ones"};

bool are_different_gpus(const Row& a, const Row& b) {
    const auto differ = [](const std::string& x, const std::string& y) { return !x.empty() && !y.empty() && x != y; };
    const bool by_place = differ(a.bus, b.bus) || differ(a.host, b.host) || (!a.host.empty() && a.index != b.index);
    return a.uuid.empty() || b.uuid.empty() ? by_place : a.uuid != b.uuid;
}

} // namespace

Result<int> Ticks::identify(const Row& row) {
    // A UUID that two indices share has been blanked out for sharing the log, so it only counts against an index.
    auto index = static_cast<std::size_t>(row.index.value_or(0));
    if (!row.index || (index < known_.size() && are_different_gpus(known_[index].first, row))) {
        const auto is_same = [&](const Row& known) {
            return !are_different_gpus(known, row) &&
                   ((!row.uuid.empty() && known.uuid == row.uuid) || (!row.bus.empty() && known.bus == row.bus) ||
                    (!row.host.empty() && known.index == row.index));
        };
        index = static_cast<std::size_t>(std::ranges::find_if(known_, is_same, &Known::first) - known_.begin());
        if (row.index && index == known_.size()) {
            notes_->count(renumbered, row.place, row.uuid);
        }
    }
    if (index >= most_gpus) {
        return fail(formatted("The index on {} is {}, and the limit is {}.", row.place.text(), index, most_gpus - 1),
                    "Import each machine's rows separately, or write - for that column in --columns.");
    }
    known_.resize(std::max(known_.size(), index + 1));
    auto& [device, first, files] = known_[index];
    if (files.empty() && row.moment && row.moment->stepped_back) {
        return fail(formatted("The time jumps back on {}, where the rows of another GPU begin.", row.place.text()),
                    "Sort the rows by time, or put each GPU's rows in a separate file.");
    }
    if (files.empty() || (first.uuid.empty() && !row.uuid.empty()) || (first.name.empty() && !row.name.empty())) {
        first = row;
        // nvidia-smi gives the PCI domain eight digits, and sysfs four.
        device = {static_cast<int>(index), row.uuid, row.name,
                  lower_case(row.bus.substr(row.bus.find(':') == 8 && row.bus.starts_with("0000") ? 4 : 0))};
        device.vendor = vendor_by_name(row.name);
    }
    // A GPU may go on in another file. If it comes back to an earlier one, the files are of different machines.
    if (const auto file = std::ranges::find(files, row.place.path); file == files.end()) {
        files.push_back(row.place.path);
    } else if (*file != files.back()) {
        return fail(formatted("{} and {} overlap: both have rows for GPU {}.", row.place.path, files.back(), index),
                    "Import them one at a time.");
    }
    return device.index;
}

/// Each row has a stamp of its own, some milliseconds after the last, so equal times do not make a tick.
bool Ticks::starts_tick(const Row& row) const {
    if (held_.empty() || in_tick_.test(static_cast<std::size_t>(*row.index))) {
        return true;
    }
    // The tick before has lost this GPU's row, or the log began in the middle of it.
    const Row& last = held_.back();
    return row.moment && last.moment &&
           (row.moment->stepped_back || row.moment->time - last.moment->time >= (row.index < last.index ? 100ms : 2s));
}

Result<void> Ticks::add(Row&& row) {
    RETURN_IF_FAILED(identify(row).map([&](int index) { row.index = index; }));
    row.starts_block = starts_tick(row);
    counts_ticks_ = counts_ticks_ || !row.moment || row.moment->guessed;
    if (!held_.empty() && row.starts_block) {
        std::optional<RowTime>& held = held_.front().moment;
        const bool same_time = !counts_ticks_ && row.moment->time == held->time;
        if (same_time && row.has_old_stamp) {
            held->resolution = 24h;
        }
        counts_ticks_ = counts_ticks_ || row.moment->dated != held->dated ||
                        (same_time && held->resolution > 1s && !interval_ && !row.from_dmon);
        if (counts_ticks_ || !same_time) {
            RETURN_IF_FAILED(release(counts_ticks_ ? std::nullopt : std::optional(row.moment->time)));
            row.moment = counts_ticks_ ? std::nullopt : row.moment;
        }
    }
    if (held_.size() == most_held_rows) {
        return fail(formatted("More than {} rows have the same time, up to {}.", most_held_rows, row.place.text()),
                    "Skip the time column by writing - for it in --columns, and give --interval.");
    }
    if (row.starts_block) {
        in_tick_.reset();
        ++held_ticks_;
    }
    in_tick_.set(static_cast<std::size_t>(*row.index));
    held_.push_back(std::move(row));
    return {};
}

std::pair<Duration, Duration> Ticks::first_time_and_step(std::optional<Duration> next_time) {
    const Row& first = held_.front();
    if (!first.moment && last_shown_) {
        if (!interval_) {
            info_->has_durations = info_->has_durations && first.from_dmon;
            notes_->add(first.from_dmon ? "The log has no times, so dmon's default of --interval 1s was assumed."
                                        : "The log has no usable times, so only means and peaks are given. For more, "
                                          "give the time between its readings, as in --interval 1s.");
        }
        const std::int64_t gaps = first.from_dmon ? 0 : info_->health.ticks - 1; // Their mean keeps the weights even.
        const Duration step = interval_.value_or(gaps > 0 ? (*last_shown_ - info_->start.instant) / gaps : 1s);
        return {info_->start.to_unix(*last_shown_) + std::clamp<Duration>(step, shortest_gap, 720h), {}};
    }
    const RowTime moment = first.moment.value_or(RowTime());
    if (held_ticks_ == 1 || moment.resolution <= shortest_gap) {
        return {moment.time, {}};
    }
    notes_->add("Some readings have the same timestamp. They were spaced evenly in time.");
    const Duration span =
        std::min<Duration>(moment.resolution, next_time > moment.time ? *next_time - moment.time : 24h);
    const Duration step = std::min<Duration>(span / held_ticks_, interval_.value_or(1s));
    // A log starts somewhere within its first stamp, and runs on to the end of it.
    const bool ends_span = !last_shown_ && next_time && interval_ && moment.resolution < 24h;
    return {ends_span ? moment.time + span - held_ticks_ * step : moment.time, step};
}

Result<void> Ticks::release(std::optional<Duration> next_time) {
    const auto [first, step] = first_time_and_step(next_time);
    const RowTime moment = held_.front().moment.value_or(RowTime());
    if (!last_shown_) {
        info_->has_wall_clock = moment.dated;
        info_->start.unix_time = std::min(first, earliest_.value_or(first));
        sample_.anchor = info_->start;
        sample_.host.fill(Reason::not_recorded);
        sample_.job.readings.fill(Reason::not_recorded);
    }
    RETURN_IF_FAILED(processes_->read_up_to(moment.time));
    auto end = held_.begin();
    for (std::int64_t tick = 0; tick < held_ticks_; ++tick) {
        const auto begin = std::exchange(end, std::ranges::find_if(end + 1, held_.end(), &Row::starts_block));
        const Instant time = info_->start.instant + (first + tick * step - info_->start.unix_time);
        if (last_shown_ && time < *last_shown_ + shortest_gap) {
            notes_->count(crowded_ticks, begin->place);
            continue;
        }
        std::for_each(begin, end, [&](Row& row) { apply(row, time); });
        processes_->fill(sample_, tick, held_ticks_);
        if (last_shown_) { // Six bits of each gap give their median to about 3%.
            const auto length = static_cast<std::uint64_t>((time - *last_shown_).count());
            const int dropped_bits = std::max(static_cast<int>(std::bit_width(length)) - 6, 0);
            auto& [count, sum] = gaps_[length >> dropped_bits << dropped_bits];
            ++count;
            sum += time - *last_shown_;
        }
        last_shown_ = sample_.time = time;
        ++info_->health.ticks;
        sample_.driver = info_->driver;
        (*visit_)(sample_);
    }
    held_ticks_ = 0;
    held_.clear();
    return {};
}

void Ticks::apply(Row& row, Instant time) {
    auto gpu = std::ranges::lower_bound(sample_.gpus, *row.index, {}, [](auto& each) { return each.device.index; });
    if (gpu == sample_.gpus.end() || gpu->device.index != row.index) {
        gpu = sample_.gpus.insert(gpu, {.xids_unknown = Reason::not_recorded});
    }
    bool lost = false;
    for (const GpuMetric metric : GpuMetric::all()) {
        const Reason reason = row.readings[metric].reason();
        const bool is_hidden = row.mig && reason == Reason::unsupported && metric.info().unit == Unit::percent &&
                               metric != GpuMetric("fan_percent");
        gpu->readings[metric] = is_hidden ? Reason::mig : row.readings[metric];
        lost = lost || reason == Reason::lost;
    }
    gpu->device = known_[static_cast<std::size_t>(*row.index)].device;
    gpu->read_at = time;
    gpu->mig = row.mig;
    gpu->processes_unknown = row.processes ? Reason::none : Reason::not_recorded;
    gpu->processes = std::move(row.processes).value_or(std::vector<Process>());
    if (!gpu->properties && row.highest_clock_mhz.known()) {
        gpu->properties = std::make_shared<const Properties>(Properties{.max_sm_clock_mhz = row.highest_clock_mhz});
    }
    gpu->status = lost ? GpuStatus::lost : GpuStatus::ok;
    gpu->problem.cause = lost ? "the log says that it is lost" : "";
}

Result<void> Ticks::finish() {
    if (interval_ && held_.front().moment && held_.front().moment->resolution < 1s) {
        notes_->add("The log has timestamps, so --interval does not change its times.");
    }
    RETURN_IF_FAILED(release(std::nullopt));
    info_->end = *last_shown_;
    info_->interval = interval_.value_or(1s);
    for (std::int64_t seen = 0; const auto& [length, gaps] : gaps_) {
        if (2 * std::exchange(seen, seen + gaps.first) < info_->health.ticks - 1) {
            info_->interval = std::chrono::round<std::chrono::milliseconds>(gaps.second / gaps.first);
        }
    }
    return processes_->read_up_to(Duration::max());
}

} // namespace gpuscope::logs
