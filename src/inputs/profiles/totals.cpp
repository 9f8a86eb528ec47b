#include "inputs/profiles/totals.hpp"

#include <algorithm>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "inputs/profiles/iterations.hpp"
#include "inputs/profiles/thread_stacks.hpp"
#include "model/secrets.hpp"

namespace gpuscope::profiles {
namespace {

/// The parts of TraceKind::budget. Where several go on at once, the time counts for the first.
enum Part : std::uint8_t { kernels, collectives, copies_in, copies_out, device_copies, setup, gaps };
constexpr auto part_names = std::to_array<std::string_view>(
    {"kernels", "collectives", "copies_in", "copies_out", "device_copies", "setup", "gaps"});

/// Under a profiler, a framework needs up to this long to get from one launch to the next.
constexpr Nanos longest_launch_gap = 100'000;
/// Any call to CUDA that takes this long beside an idle GPU is starting CUDA, or loading kernels.
constexpr Nanos shortest_loading = 2'000'000;
/// A kernel that takes this long is over within its launch only if that waits for it.
constexpr Nanos outlasts_a_launch = 8'000;
/// Of a process. CUDA queues about a thousand launches, and numbers all its calls, so these reach far enough back.
constexpr std::size_t remembered_calls = 1 << 15;
/// Beyond these, kernels are summed without their names, and calls without their stacks.
constexpr std::size_t most_sums = 200'000;
constexpr std::size_t most_call_sums = 200'000;

double as_seconds(Nanos time) {
    return static_cast<double>(time) / 1e9;
}

/// Adds up the events of one process.
class ProcessSweep {
public:
    ProcessSweep(const ProfileFile& file, std::size_t process, const Placement& placement, Names& names, Totals& totals)
        : names_(names), totals_(totals), threads_(file, process, names, totals.stacks),
          start_(file.window.start + placement.shift), end_(file.window.end + placement.shift),
          own_lane_(number_of(placement.processes[process])),
          // It is odd, so that it keeps in step with no loop and no clock.
          look_period_(((end_ - start_) / totals.looks / 2 * 2) + 1), next_look_(start_ + (look_period_ / 2)) {
        for (std::uint32_t place = 0; place < file.lanes.size(); ++place) {
            if (file.lanes[place].process == process) {
                Lane& lane = lanes_[place] = {.number = number_of(placement.lanes[place]), .settled = start_};
                lane.until.fill(start_);
                totals.ticks[lane.number].resize(static_cast<std::size_t>(totals.length / totals.tick) + 1);
                if (const double peak =
                        find_value(file.gpus, file.lanes[place].gpu).value_or(ProfileFile::Gpu()).peak_bytes;
                    peak > 0) {
                    sum(lane.number, TraceKind::memory, word("device"), start_).amount = peak;
                }
            }
        }
        const TraceLane& who = placement.processes[process];
        writer_ = formatted("pid:{}", who.pid);
        thread_ = totals.stacks.thread({.pid = who.pid, .tid = who.pid, .name = who.process_name, .rank = who.rank});
        if (threads_.main_thread() && file.threads[*threads_.main_thread()].launches > 0) {
            // Its calls were traced, so it is known if none of them waited.
            sum(own_lane_, TraceKind::blocked, word(""), start_);
        }
        std::ranges::transform(part_names, part_words_.begin(), [&](std::string_view part) { return word(part); });
    }

    void add(const Event& event) {
        advance(event.start);
        if (event.is_on_gpu()) {
            add_gpu_work(event);
            return;
        }
        threads_.enter(event);
        if (event.kind == Kind::cuda_call) {
            add_call(event);
        } else if (names_[event.name].is_step && event.place == threads_.main_thread()) {
            begin_step(event);
        }
    }

    void finish() {
        advance(end_);
        settle_all(end_);
        for (const Extent& span : iterations_.spans()) {
            add_step(iteration_word_, iteration_depth_, std::max(span.start, start_), std::min(span.end, end_));
        }
        if (10 * awaited_kernels_ > 9 * long_kernels_) {
            sum(own_lane_, TraceKind::blocked, word("launch"), start_).count += static_cast<double>(awaited_kernels_);
        }
    }

private:
    struct Lane {
        std::uint32_t number = 0;        ///< in Totals::lanes
        Nanos settled = 0;               ///< The budget has all its time up to here.
        std::array<Nanos, gaps> until{}; ///< when each part that has begun is over

        [[nodiscard]] Part part_at(Nanos time) const {
            return static_cast<Part>(std::ranges::find_if(until, [&](Nanos end) { return end > time; }) -
                                     until.begin());
        }
    };
    struct Launch {
        std::uint32_t correlation = 0;
        StackId stack = 0;
        std::size_t iteration = 0;
        Extent call;
    };
    struct OpenStep {
        std::uint32_t name = 0;
        Nanos end = 0;
    };

    std::uint32_t number_of(const TraceLane& lane) {
        const auto found = std::ranges::find(totals_.lanes, lane);
        const auto number = static_cast<std::uint32_t>(found - totals_.lanes.begin());
        if (found == totals_.lanes.end()) {
            totals_.lanes.push_back(lane);
        }
        return number;
    }
    /// One of our own words, as a name.
    std::uint32_t word(std::string_view text) { return names_.number_of(Kind::copy, text); }

    TraceTotals& sum(std::uint32_t lane, TraceKind kind, std::uint32_t name, Nanos time) {
        const Nanos span = kind == TraceKind::budget ? totals_.tick : totals_.period;
        Totals::SumKey key{lane, steps_, kind, name, std::clamp<Nanos>(time, 0, totals_.length - 1) / span * span};
        if (totals_.sums.size() > most_sums && !totals_.sums.contains(key)) {
            key.steps = 0;
            key.name = kind == TraceKind::kernel || kind == TraceKind::collective ? word("other kernels") : name;
        }
        return totals_.sums[key];
    }

    void add_to_stack(StackId stack, TraceKind kind, std::uint32_t name, Nanos start, Nanos length) {
        Totals::CallKey key{thread_, stack, steps_, kind, name, start / totals_.period};
        if (kind == TraceKind::budget) { // The diagnosis asks whether a wait goes on, or is only the warm-up.
            key.period = (2 * key.period) + (2 * start < start_ + end_ ? 0 : 1);
        }
        if (totals_.calls.size() > most_call_sums && !totals_.calls.contains(key)) {
            key = {.thread = thread_, .kind = kind, .name = kind == TraceKind::budget ? name : word("other")};
        }
        Totals::CallTotals& calls = totals_.calls[key];
        calls.seen.add(start, start + length);
        calls.count += 1;
        calls.seconds += as_seconds(length);
    }

    void settle(Lane& lane, Nanos time) {
        for (time = std::min(time, end_); lane.settled < time;) {
            const Nanos from = lane.settled;
            const Part part = lane.part_at(from);
            const Nanos tick = from / totals_.tick;
            lane.settled = std::min({time, part == gaps ? time : lane.until.at(part), (tick + 1) * totals_.tick});
            sum(lane.number, TraceKind::budget, part_words_.at(part), from).seconds += as_seconds(lane.settled - from);
            Totals::Tick& reading = totals_.ticks[lane.number][static_cast<std::size_t>(tick)];
            reading.watched += lane.settled - from;
            reading.busy += part < setup ? lane.settled - from : 0;
        }
    }

    void settle_all(Nanos time) {
        for (auto& [place, lane] : lanes_) {
            settle(lane, time);
        }
    }

    void begin_part(Lane& lane, Part part, const Event& event) {
        settle(lane, event.start);
        lane.until.at(part) = std::max(lane.until.at(part), event.end);
    }

    /// Ends the steps, and takes the looks, that come before this time.
    void advance(Nanos time) {
        for (time = std::min(time, end_);;) {
            if (!open_steps_.empty() && open_steps_.back().end <= std::min(time, next_look_)) {
                settle_all(open_steps_.back().end);
                open_steps_.pop_back();
                find_step_set();
            } else if (next_look_ < time) {
                look(std::exchange(next_look_, next_look_ + look_period_));
            } else {
                return;
            }
        }
    }

    /// Notes where the process is at this moment, and what its GPUs do meanwhile.
    void look(Nanos time) {
        if (!threads_.main_thread()) {
            return;
        }
        Part part = gaps;
        Nanos idle_since = start_ - longest_launch_gap;
        for (const auto& [place, lane] : lanes_) {
            part = std::min(part, lane.part_at(time));
            idle_since = std::max(idle_since, *std::max_element(lane.until.begin(), lane.until.begin() + setup));
        }
        const bool is_short = part == gaps && time - idle_since < longest_launch_gap;
        add_to_stack(threads_.stack_at(time), TraceKind::budget,
                     is_short ? word(launch_gaps_name) : part_words_.at(part), time - (look_period_ / 2), look_period_);
    }

    void find_step_set() {
        std::vector<std::uint32_t> set = transformed(open_steps_, &OpenStep::name);
        if (iteration_word_ != 0) { // The iterations follow each other without a gap, so one is always open.
            set.push_back(iteration_word_);
        }
        std::ranges::sort(set);
        set.erase(std::ranges::unique(set).begin(), set.end());
        const auto found = std::ranges::find(totals_.step_sets, set);
        steps_ = static_cast<std::uint32_t>(found - totals_.step_sets.begin());
        if (found == totals_.step_sets.end()) {
            totals_.step_sets.push_back(std::move(set));
        }
    }

    void add_step(std::uint32_t name, std::size_t depth, Nanos start, Nanos end) {
        totals_.steps.push_back({std::ssize(totals_.steps) + 1, masked_step(valid_utf8(names_[name].text)), writer_,
                                 static_cast<int>(depth), Instant(start / 1000 * 1us), Instant(end / 1000 * 1us)});
    }

    void begin_step(const Event& event) {
        const Nanos start = std::max(event.start, start_);
        const Nanos end = std::min(event.end, open_steps_.empty() ? end_ : open_steps_.back().end);
        if (end <= start || open_steps_.size() + 1 >= StepTracker::deepest) {
            return;
        }
        settle_all(start);
        if (names_[event.name].text == profiled_iteration) {
            iterations_.begin(start, end);
            iteration_word_ = event.name;
            iteration_depth_ = open_steps_.size();
        } else {
            add_step(event.name, open_steps_.size() + (iteration_word_ != 0 ? 1 : 0), start, end);
            open_steps_.push_back({event.name, end});
        }
        find_step_set();
    }

    /// Its name in TraceKind::setup. Empty if it sets nothing up.
    [[nodiscard]] std::string_view setup_name(const Event& event, Call call) const {
        const auto is_idle = [&](const auto& each) { return each.second.part_at(event.start) == gaps; };
        const bool loads =
            call <= Call::launch && event.end - event.start >= shortest_loading && std::ranges::all_of(lanes_, is_idle);
        return call == Call::allocation ? "allocation"
               : call == Call::free     ? "free"
               : call == Call::module   ? "module"
               : loads                  ? "function"
                                        : "";
    }

    void add_call(const Event& event) {
        const Call call = names_[event.name].call;
        if (call == Call::launch || call == Call::copy) {
            launches_[event.correlation % remembered_calls] = {
                event.correlation, threads_.stack_of(event), iterations_.present(), {event.start, event.end}};
        }
        const std::string_view sets_up = setup_name(event, call);
        if ((sets_up.empty() && call != Call::wait) || event.end < start_ || event.start > end_) {
            return;
        }
        const Nanos from = std::max({event.start, start_, call == Call::wait ? blocked_until_ : start_});
        const Nanos length = std::max<Nanos>(std::min(event.end, end_) - from, 0);
        const TraceKind kind = call == Call::wait ? TraceKind::blocked : TraceKind::setup;
        sum(own_lane_, kind, word(sets_up), from).add(kind, {.count = 1, .seconds = as_seconds(length)});
        add_to_stack(threads_.stack_of(event), kind, word(sets_up), from, length);
        if (call == Call::wait) {
            blocked_until_ = std::max(blocked_until_, event.end);
        } else {
            std::ranges::for_each(lanes_, [&](auto& each) { begin_part(each.second, setup, event); });
        }
    }

    void add_gpu_work(const Event& event) {
        const Name& name = names_[event.name];
        Lane& lane = lanes_.at(event.place);
        const TraceKind kind = event.kind == Kind::copy ? TraceKind::copy
                               : name.is_collective     ? TraceKind::collective
                                                        : TraceKind::kernel;
        if (kind != TraceKind::copy) {
            begin_part(lane, name.is_collective ? collectives : kernels, event);
        } else if (name.text != "host") {
            begin_part(lane,
                       name.text.starts_with("in_")    ? copies_in
                       : name.text.starts_with("out_") ? copies_out
                                                       : device_copies,
                       event);
        }
        const Nanos length = event.end - event.start;
        TraceTotals& own = sum(lane.number, kind, event.name, event.start);
        const auto amount = static_cast<double>(event.amount);
        own.add(kind, {.count = 1, .seconds = as_seconds(length), .amount = amount});
        if (kind != TraceKind::copy) {
            const int multiprocessors = totals_.lanes[lane.number].multiprocessors;
            // A graph's kernels, and those of ROCm, have no grid. They are not called small for that.
            own.filled_seconds += multiprocessors > 0
                                      ? as_seconds(length) * (amount > 0 ? std::min(amount / multiprocessors, 1.0) : 1)
                                      : 0;
            own.durations.count(length);
        }
        const Launch& launch = launches_[event.correlation % remembered_calls];
        const bool has_launch = launch.correlation == event.correlation && launch.stack != 0;
        iterations_.add_work(has_launch ? launch.iteration : 0, event.end);
        if (has_launch) {
            add_to_stack(launch.stack, kind, event.name, event.start, length);
        }
        if (has_launch && kind == TraceKind::kernel && length >= outlasts_a_launch) {
            long_kernels_ += 1;
            awaited_kernels_ += launch.call.end >= event.end && launch.call.length() >= length ? 1 : 0;
        }
    }

    Names& names_;
    Totals& totals_;
    ThreadStacks threads_;
    Nanos start_;
    Nanos end_;
    std::uint32_t own_lane_; ///< for what belongs to no GPU
    Nanos look_period_;
    Nanos next_look_;
    std::uint32_t thread_ = 0; ///< in Totals::stacks
    std::string writer_;
    std::array<std::uint32_t, part_names.size()> part_words_{};
    std::map<std::uint32_t, Lane> lanes_; ///< by their place in the file
    std::unordered_map<std::size_t, Launch> launches_;
    Nanos blocked_until_ = 0;
    std::int64_t long_kernels_ = 0;
    std::int64_t awaited_kernels_ = 0; ///< of those, by their own launch
    Iterations iterations_;
    std::uint32_t iteration_word_ = 0; ///< their name, once the first has begun
    std::size_t iteration_depth_ = 0;
    std::vector<OpenStep> open_steps_;
    std::uint32_t steps_ = 0; ///< the set of those
};

} // namespace

Result<void> add_up(const ProfileFile& file, const Placement& placement, Collection& collection, Totals& totals) {
    std::deque<ProcessSweep> sweeps;
    for (std::size_t process = 0; process < file.processes.size(); ++process) {
        sweeps.emplace_back(file, process, placement, collection.names, totals);
    }
    RETURN_IF_FAILED(collection.events.read(file.runs, [&](Event event) {
        // What lies far outside the window is brought nearer, so that no sum of times can overflow.
        const auto placed = [&](Nanos time) {
            return std::clamp(time, file.window.start - file.window.length() - 1'000'000, file.window.end + 1) +
                   placement.shift;
        };
        event.start = placed(event.start);
        event.end = placed(event.end);
        sweeps[event.is_on_gpu() ? file.lanes[event.place].process : file.threads[event.place].process].add(event);
    }));
    std::ranges::for_each(sweeps, &ProcessSweep::finish);
    return {};
}

} // namespace gpuscope::profiles
