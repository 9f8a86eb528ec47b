#include "inputs/profiles/as_recording.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/demangle.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "inputs/profiles/source_lines.hpp"
#include "model/secrets.hpp"

namespace gpuscope::profiles {
namespace {

constexpr Nanos millisecond = 1'000'000;

/// The more processes a profile has, the less detail each gets, so that memory stays bounded.
Totals empty_totals(const Layout& layout) {
    std::set<TraceLane> lanes;
    std::int64_t processes = 0;
    for (const Placement& placement : layout.placements) {
        lanes.insert(placement.lanes.begin(), placement.lanes.end());
        processes += std::ssize(placement.processes);
    }
    const std::int64_t ticks = std::clamp<std::int64_t>(16'000 / std::ssize(lanes), 16, 1000);
    const Nanos length = std::max<Nanos>(layout.length, 1000);
    // A recording keeps its times in milliseconds.
    const auto span_of = [&](std::int64_t parts) { return (((length - 1) / parts / millisecond) + 1) * millisecond; };
    return {.length = length,
            .tick = span_of(ticks),
            .period = span_of(lanes.size() > 16 ? 1 : 8),
            .looks = std::clamp<std::int64_t>(100'000 / std::max<std::int64_t>(processes, 1), 200, 50'000)};
}

/// Holds the totals until they have been written.
class SummedProfile : public LoadedRecording {
public:
    SummedProfile(Names names, Totals totals, PlacedStacks stacks, Instant start)
        : names_(std::move(names)), totals_(std::move(totals)), start_(start),
          table_(std::make_shared<const StackTable>(std::move(stacks.table))), places_(std::move(stacks.places)) {}

    Result<void> read(Instant /*from*/, Instant /*to*/, const Visitor& /*visit*/) override { return {}; }

    Result<void> read_trace(const TraceVisitor& visit) override {
        for (const auto& [key, totals] : totals_.sums) {
            const Nanos span = key.kind == TraceKind::budget ? totals_.tick : totals_.period;
            visit({key.kind, instant(key.from), instant(key.from + span), totals_.lanes[key.lane], steps_of(key.steps),
                   text_of(key.name), false, totals});
        }
        return {};
    }

    Result<std::shared_ptr<const StackTable>> stack_table() override { return table_; }

    Result<void> read_stacks(Instant /*from*/, Instant /*to*/, const StackVisitor& visit) override {
        for (const auto& [key, totals] : totals_.calls) {
            visit.calls({key.kind, text_of(key.name), instant(totals.seen.start), instant(totals.seen.end),
                         steps_of(key.steps), key.thread, places_[key.stack], totals.count, totals.seconds});
        }
        return {};
    }

private:
    [[nodiscard]] Instant instant(Nanos time) const { return start_ + (time / 1000 * 1us); }
    [[nodiscard]] std::string text_of(std::uint32_t name) const { return demangled(valid_utf8(names_[name].text)); }
    [[nodiscard]] std::vector<std::string> steps_of(std::uint32_t set) const {
        std::vector<std::string> steps = transformed(
            totals_.step_sets[set], [&](std::uint32_t name) { return masked_step(valid_utf8(names_[name].text)); });
        std::ranges::sort(steps);
        return steps;
    }

    Names names_;
    Totals totals_;
    Instant start_;
    std::shared_ptr<const StackTable> table_;
    std::vector<StackId> places_;
};

/// The readings that polling would have given, if it were exact.
void visit_samples(const Layout& layout, const Totals& totals, const RecordingInfo& info, Frameworks frameworks,
                   const Recording::Visitor& visit) {
    Sample sample{.anchor = info.start, .hostname = info.hostname};
    std::vector<std::vector<std::uint32_t>> lanes_on_gpu;
    for (const Layout::Gpu& gpu : layout.gpus) {
        GpuSample& own = sample.gpus.emplace_back(gpu.description);
        own.readings["memory_total_bytes"] = gpu.total_bytes;
        lanes_on_gpu.emplace_back();
        for (const auto& [number, ticks] : totals.ticks) {
            if (const TraceLane& lane = totals.lanes[number]; lane.gpu_uuid == own.device.uuid) {
                lanes_on_gpu.back().push_back(number);
                own.processes.push_back(
                    {.pid = lane.pid,
                     .compute = true,
                     .owner = Owner::job,
                     .identity = std::make_shared<const ProcessIdentity>(ProcessIdentity{.key = {lane.pid},
                                                                                         .name = lane.process_name,
                                                                                         .frameworks = frameworks,
                                                                                         .rank = lane.rank,
                                                                                         .has_context = true})});
            }
        }
    }
    for (Nanos start = 0; start == 0 || start + millisecond <= totals.length; start += totals.tick) {
        sample.time = info.start.instant + (std::min(start + totals.tick, totals.length) / millisecond * 1ms);
        for (std::size_t place = 0; place < sample.gpus.size(); ++place) {
            Totals::Tick sum;
            for (const std::uint32_t lane : lanes_on_gpu[place]) {
                const Totals::Tick& tick = totals.ticks.at(lane)[static_cast<std::size_t>(start / totals.tick)];
                sum = {std::max(sum.watched, tick.watched), sum.busy + tick.busy};
            }
            sample.gpus[place].read_at = sample.time;
            sample.gpus[place].readings["utilization_percent"] =
                percent_of(static_cast<double>(std::min(sum.busy, sum.watched)), static_cast<double>(sum.watched));
        }
        visit(sample);
    }
}

RecordingInfo info_of(const Collection& collection, const Layout& layout, const Totals& totals) {
    constexpr Nanos year_2010 = 1'262'304'000'000'000'000; // Earlier times count from something else than 1970.
    const ProfileFile& first = collection.files.front();
    RecordingInfo info{.subject = Subject::profile, .has_wall_clock = layout.start > year_2010, .complete = true};
    info.start.unix_time = info.has_wall_clock ? layout.start / 1000 * 1us : 0us;
    info.start.instant = Instant(info.start.unix_time + 24h);
    info.end = info.start.instant + (totals.length / 1000 * 1us);
    info.interval = totals.tick / 1000 * 1us;
    info.notes = collection.notes;
    std::set<std::string> hosts;
    std::set<int> ranks;
    double overhead_share = 0;
    for (const ProfileFile& file : collection.files) {
        hosts.insert(file.host);
        for (const ProfileFile::Process& process : file.processes) {
            ranks.insert(process.rank.value_or(0));
            const double seconds = static_cast<double>(std::max(file.window.length(), millisecond)) / 1e9;
            overhead_share = std::max(overhead_share, std::min(process.overhead_seconds / seconds, 1.0));
        }
    }
    info.hostname = hosts.size() == 1 ? valid_utf8(first.host) : "";
    info.health.cpu_seconds = overhead_share * info.seconds_at(info.end);
    if (first.world_size > 1) {
        info.environment["WORLD_SIZE"] = std::to_string(*first.world_size);
    }
    if (first.world_size > std::ssize(ranks)) {
        info.notes.push_back(formatted("This profile has {} of the job's {} ranks. Time in collectives may be spent "
                                       "waiting for one of the others.",
                                       ranks.size(), *first.world_size));
    }
    if (collection.bad_events > 0) {
        info.notes.push_back(
            formatted("{} had no valid time, and {} left out.",
                      counted(static_cast<std::size_t>(collection.bad_events), "kernel or copy", "kernels or copies"),
                      collection.bad_events == 1 ? "is" : "are"));
    }
    return info;
}

std::string note_on_lines(const ProfileFile& file, const StackTable& table) {
    if (!table.sources.empty()) {
        return formatted("The profile names only functions. Their lines were found in {}, by what they call. Where "
                         "several lines fit, the line that opens their loop or function is shown.",
                         first_few(transformed(table.sources, [](const auto& each) { return each.first; }), 3));
    }
    return file.has_python_calls
               ? "The profile names only functions, so a line number is where a function starts. To get "
                 "the line itself, run gpuscope in the folder of the unchanged script."
               : "";
}

} // namespace

Result<store::Remainder> as_recording(Collection collection, const Recording::Visitor& visit) {
    const auto layout = lay_out(collection);
    RETURN_IF_FAILED(layout);
    double seconds = 0;
    for (const ProfileFile& file : collection.files) {
        seconds += static_cast<double>(file.window.length()) / 1e9 * static_cast<double>(file.processes.size());
    }
    collection.names.choose_steps(seconds);
    Totals totals = empty_totals(*layout);
    for (std::size_t i = 0; i < collection.files.size(); ++i) {
        RETURN_IF_FAILED(add_up(collection.files[i], layout->placements[i], collection, totals));
    }
    store::Remainder remainder{.info = info_of(collection, *layout, totals), .steps = std::move(totals.steps)};
    const std::filesystem::path folder = std::filesystem::path(collection.files.front().path).parent_path() / ".";
    PlacedStacks stacks =
        with_source_lines(std::exchange(totals.stacks, {}).table, {".", folder}, collection.names.looping_functions());
    if (const std::string note = note_on_lines(collection.files.front(), stacks.table); !note.empty()) {
        remainder.info.notes.push_back(note);
    }
    const Instant start = remainder.info.start.instant;
    for (Step& step : remainder.steps) {
        step.start += start.time_since_epoch();
        step.end += start.time_since_epoch();
    }
    visit_samples(*layout, totals, remainder.info, collection.files.front().frameworks, visit);
    remainder.stacks =
        std::make_shared<SummedProfile>(std::move(collection.names), std::move(totals), std::move(stacks), start);
    remainder.read_trace = [kept = remainder.stacks](const TraceVisitor& visit_sum) {
        return kept->read_trace(visit_sum);
    };
    return remainder;
}

} // namespace gpuscope::profiles
