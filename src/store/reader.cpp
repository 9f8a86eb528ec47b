#include "store/reader.hpp"

#include <algorithm>

#include "base/lists.hpp"
#include "store/catalogue.hpp"
#include "store/cursor.hpp"
#include "store/gpu_state.hpp"
#include "store/ranks.hpp"
#include "store/stack_reader.hpp"
#include "store/trace.hpp"

namespace gpuscope::store {
namespace {

template <class Readings> void unpack_plain(const Cursor& cursor, Readings& readings) {
    readings.fill(Reason::not_recorded);
    cursor.unpack(readings.items(), [](std::size_t) { return Reason::not_recorded; });
}

/// Merges the tables, which each have their own times, into whole samples.
class StoredRecording : public LoadedRecording {
public:
    StoredRecording(std::string path, Database database, Damage damage)
        : path_(std::move(path)), database_(std::move(database)), damage_(damage) {
        load();
    }

    Result<void> read(Instant from, Instant to, const Visitor& visit) override {
        using std::chrono::milliseconds;
        const Instant start = info_.start.instant;
        const std::int64_t from_ms =
            std::chrono::ceil<milliseconds>(std::clamp(from, start, info_.end + 1ms) - start).count();
        const std::int64_t to_ms =
            std::chrono::floor<milliseconds>(std::clamp(to, start - 1ms, info_.end) - start).count();
        try {
            if (!last_ms_ || from_ms <= *last_ms_ || from_ms > next_ms()) {
                jump(from_ms);
            }
            for (std::int64_t time_ms = next_ms(); time_ms <= to_ms; time_ms = next_ms()) {
                assemble(time_ms);
                visit(sample_);
            }
            return {};
        } catch (const DatabaseError& error) {
            last_ms_.reset();
            return tl::unexpected(read_failure(path_, error));
        }
    }

    Result<void> read_trace(const TraceVisitor& visit) override {
        const auto pass_on = [&](const TraceSum& stored) {
            TraceSum sum = stored;
            sum.lane.rank = find_value(ranks_, sum.lane.pid);
            visit(sum);
        };
        return attempt(
            [&] { store::read_trace(database_, info_, damage_, ranks_.empty() ? visit : TraceVisitor(pass_on)); });
    }

    Result<std::shared_ptr<const StackTable>> stack_table() override {
        return attempt([&] { stacks_.table(); }).map([&] { return stacks_.table(); });
    }

    Result<void> read_stacks(Instant from, Instant to, const StackVisitor& visit) override {
        return attempt([&] { stacks_.read(info_, from, to, visit); });
    }

    Result<bool> refresh() override {
        try {
            const RecordingInfo fresh = info_.complete ? info_ : read_info(database_);
            if (fresh.end == info_.end && fresh.complete == info_.complete) {
                return false;
            }
            load();
            return true;
        } catch (const DatabaseError& error) {
            return tl::unexpected(read_failure(path_, error));
        }
    }

private:
    Result<void> attempt(const std::function<void()>& work) const {
        try {
            work();
            return {};
        } catch (const DatabaseError& error) {
            return tl::unexpected(read_failure(path_, error));
        }
    }

    /// The facts come first: whatever is read after them covers at least the time that they name.
    void load() {
        RecordingInfo info = read_info(database_);
        std::vector<Cursor> cursors;
        for (std::size_t table = 0; table < packed_count; ++table) {
            cursors.emplace_back(database_, static_cast<Packed>(table), (info.end - info.start.instant) / 1ms, damage_);
            cursors.back().seek(last_ms_.value_or(-1) + 1);
        }
        std::vector<GpuSample> gpus = read_gpus(database_);
        steps_ = read_steps(database_, info, damage_);
        events_ = read_events(database_, info, damage_);
        ranks_ = read_ranks(database_, damage_);
        find_ranks_on_gpus(database_, info, damage_, ranks_, gpus);
        names_.emplace(database_, damage_, ranks_);
        select_state_ = database_.prepare("SELECT key, state FROM gpu_states WHERE key <= ?1 AND key > ?2 AND "
                                          "(key - ?1) % ?3 = 0 ORDER BY key DESC LIMIT 1");
        select_next_state_ = database_.prepare("SELECT min(key) FROM gpu_states WHERE key > ?");
        cursors_ = std::move(cursors);
        info_ = std::move(info);
        gpus_ = std::move(gpus);
        if (!std::ranges::equal(gpus_, sample_.gpus, {}, &GpuSample::device, &GpuSample::device)) {
            last_ms_.reset();
        }
        for (std::size_t i = 0; last_ms_ && i < gpus_.size(); ++i) {
            sample_.gpus[i].properties = gpus_[i].properties;
            sample_.gpus[i].used_by_job = gpus_[i].used_by_job;
        }
        forget_state_changes();
        stacks_.outdate();
    }

    void jump(std::int64_t time_ms) {
        sample_ = {.anchor = info_.start, .hostname = info_.hostname, .driver = info_.driver, .gpus = gpus_};
        if (gpus_.empty() && !info_.driver_failure.empty()) {
            sample_.failure = Failure{info_.driver_failure};
        }
        sample_.host.fill(Reason::not_recorded);
        places_.fill(nullptr);
        for (GpuSample& gpu : sample_.gpus) {
            places_.at(static_cast<std::size_t>(gpu.device.index)) = &gpu;
        }
        states_.assign(gpus_.size(), {});
        events_seen_ = 0;
        for (Cursor& cursor : cursors_) {
            cursor.seek(time_ms);
        }
        last_ms_ = time_ms - 1;
    }

    [[nodiscard]] std::int64_t next_ms() const {
        return std::ranges::min_element(cursors_, {}, &Cursor::time_ms)->time_ms();
    }

    void assemble(std::int64_t time_ms) {
        last_ms_ = time_ms;
        sample_.time = info_.start.instant + (time_ms * 1ms);
        const auto each_row = [&](Packed table, void (StoredRecording::*take)(const Cursor&)) {
            for (Cursor& cursor = cursors_[table]; cursor.time_ms() == time_ms; cursor.next()) {
                (this->*take)(cursor);
            }
        };
        each_row(gpu_rows, &StoredRecording::take_gpu);
        each_row(spike_rows, &StoredRecording::take_spike);
        each_row(slice_rows, &StoredRecording::take_slice);
        each_row(gpu_process_rows, &StoredRecording::take_gpu_process);
        each_row(host_rows, &StoredRecording::take_host);
        each_row(job_rows, &StoredRecording::take_job);
        each_row(task_rows, &StoredRecording::take_task);
        if (events_seen_ < events_.size() && events_[events_seen_].time < sample_.time + 1ms) {
            const auto end = std::ranges::lower_bound(events_, sample_.time + 1ms, {}, &Event::time);
            events_seen_ = static_cast<std::size_t>(end - events_.begin());
            sample_.events.assign(end - static_cast<std::ptrdiff_t>(std::min(events_seen_, most_sample_events)), end);
        }
    }

    /// A GPU's state, and the key up to which no row of `gpu_states` can change it.
    struct State {
        GpuState state;
        std::int64_t key = -1;
        std::int64_t holds_until = -1;
    };

    void forget_state_changes() {
        for (State& state : states_) {
            state.holds_until = -1;
        }
    }

    void update_state(State& known, GpuSample& gpu, std::int64_t key) {
        const bool first = known.key < 0;
        for (select_state_->with({key, known.key, most_gpus}); step_over_damage(*select_state_, damage_);) {
            const bool was_stale = known.state.status == GpuStatus::stale;
            known.state = parse_state(select_state_->text(1));
            known.state.apply(gpu);
            const Instant since = info_.start.instant + (select_state_->integer(0) / most_gpus * 1ms);
            gpu.silent_since = was_stale ? gpu.silent_since : gpu.read_at.value_or(since);
        }
        if (first) {
            known.state.apply(gpu);
        }
        known.key = key;
        known.holds_until = Cursor::at_end;
        for (select_next_state_->with({key}); step_over_damage(*select_next_state_, damage_);) {
            known.holds_until =
                std::isnan(select_next_state_->number(0)) ? Cursor::at_end : select_next_state_->integer(0) - 1;
        }
    }

    [[nodiscard]] GpuSample* gpu_at(std::optional<std::int64_t> index) const {
        return index ? places_.at(static_cast<std::size_t>(*index)) : nullptr;
    }

    void take_gpu(const Cursor& row) {
        GpuSample* const gpu = gpu_at(row.slot());
        if (gpu == nullptr) {
            return;
        }
        constexpr GpuMetric counter = "energy_counter_joules";
        const Reading last_count = gpu->readings[counter];
        State& known = states_[static_cast<std::size_t>(gpu - sample_.gpus.data())];
        if (const std::int64_t key = (row.time_ms() * most_gpus) + row.slot(); key > known.holds_until) {
            update_state(known, *gpu, key);
        }
        row.unpack(gpu->readings.items(), [&](std::size_t metric) { return known.state.reasons.items()[metric]; });
        if (gpu->status == GpuStatus::ok) {
            gpu->read_at = sample_.time;
            gpu->readings[counter] =
                gpu->readings[counter].known() || !last_count.known() ? gpu->readings[counter] : last_count;
        }
        gpu->processes.clear();
        gpu->memory_spike.reset();
        for (Slice& slice : gpu->slices) {
            slice.sm_active_percent = Reason::not_recorded;
        }
    }

    void take_slice(const Cursor& row) {
        if (GpuSample* const gpu = gpu_at(row.fixed(0, most_gpus - 1))) {
            const auto slice = std::ranges::find(gpu->slices, row.fixed(1).value_or(-1), &Slice::index);
            if (slice != gpu->slices.end()) {
                row.unpack(std::span(&slice->sm_active_percent, 1), [](std::size_t) { return Reason::not_recorded; });
            }
        }
    }

    void take_spike(const Cursor& row) {
        const auto bytes = row.fixed(1, most_bytes);
        if (GpuSample* const gpu = gpu_at(row.slot()); gpu != nullptr && bytes) {
            const Duration earlier = row.fixed(0, static_cast<double>(row.time_ms())).value_or(0) * 1ms;
            gpu->memory_spike = {sample_.time - earlier, static_cast<double>(*bytes)};
        }
    }

    void take_gpu_process(const Cursor& row) {
        if (GpuSample* const gpu = gpu_at(row.fixed(0, most_gpus - 1))) {
            const Names::Process& named = names_->process(row.fixed(1).value_or(0));
            const std::int64_t lists = row.fixed(2).value_or(0);
            const auto slice = row.fixed(3, most_gpus);
            const auto owner = static_cast<Owner>(row.fixed(4, static_cast<int>(Owner::stranger)).value_or(0));
            gpu->processes.push_back({.pid = named.pid,
                                      .compute = (lists & compute_list) != 0,
                                      .graphics = (lists & graphics_list) != 0,
                                      .mps_client = (lists & mps_list) != 0,
                                      .slice = slice ? std::optional(static_cast<int>(*slice)) : std::nullopt,
                                      .owner = owner,
                                      .identity = info_.is_outsider(owner) ? named.outsider : named.identity});
            unpack_plain(row, gpu->processes.back().readings);
        }
    }

    void take_host(const Cursor& row) {
        sample_.host_read_at = sample_.time;
        unpack_plain(row, sample_.host);
    }

    void take_job(const Cursor& row) {
        sample_.job.read_at = sample_.time;
        unpack_plain(row, sample_.job.readings);
        if (sample_.job.readings["process_count"] == 0.0) {
            sample_.job.processes.clear();
        }
    }

    void take_task(const Cursor& row) {
        std::vector<JobProcess>& processes = sample_.job.processes;
        if (std::exchange(sample_.job.processes_read_at, sample_.time) != sample_.time) {
            processes.clear();
        }
        const auto& identity = names_->process(row.fixed(0).value_or(0)).identity;
        if (const auto thread = row.fixed(1); identity && !thread) {
            unpack_plain(row, processes.emplace_back(identity).readings);
        } else if (identity && !processes.empty()) { // Threads follow their process.
            unpack_plain(row, processes.back().threads.emplace_back(names_->thread(*thread)).readings);
        }
    }

    std::string path_;
    Database database_;
    Damage damage_;
    std::map<int, int> ranks_;
    StackReader stacks_{database_, damage_, ranks_};
    std::vector<GpuSample> gpus_;
    std::optional<Names> names_;
    std::optional<Statement> select_state_;
    std::optional<Statement> select_next_state_;
    std::vector<Cursor> cursors_;

    std::optional<std::int64_t> last_ms_; ///< up to which `sample_` has been brought
    Sample sample_;
    std::array<GpuSample*, most_gpus> places_{};
    std::vector<State> states_;
    std::size_t events_seen_ = 0;
};

} // namespace

Result<std::unique_ptr<Recording>> open_recording(const std::string& path, Damage damage) {
    auto database = open_database(path, damage);
    RETURN_IF_FAILED(database);
    try {
        return std::make_unique<StoredRecording>(path, std::move(*database), damage);
    } catch (const DatabaseError& error) {
        return tl::unexpected(read_failure(path, error));
    }
}

} // namespace gpuscope::store
