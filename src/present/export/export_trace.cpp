#include "present/export/export_trace.hpp"

#include <algorithm>
#include <set>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "platform/clock.hpp"
#include "present/wording/hosts.hpp"
#include "present/wording/trace_words.hpp"
#include "stats/trace_reader.hpp"

namespace gpuscope::exports {
namespace {

/// By the name of each step, the greatest depth at which it occurs.
std::map<std::string_view, int> step_depths(const Steps& steps) {
    std::map<std::string_view, int> depths;
    for (const Steps::Occurrence& each : steps.occurrences) {
        int& depth = depths[steps.names[each.name]];
        depth = std::max(depth, each.depth);
    }
    return depths;
}

/// What a sum's numbers mean depends on its kind: those that it lacks are unknown.
std::array<Field, 6> number_fields(const TraceSum& sum) {
    using enum TraceKind;
    const TraceTotals& totals = sum.totals;
    const TracedItem item{.totals = totals};
    const bool is_kernel = sum.kind == kernel || sum.kind == collective;
    const bool only_counts = sum.kind == dropped || (sum.kind == setup && sum.name == "thread") ||
                             (sum.kind == migration && sum.name.ends_with("_faults"));
    const bool has_bytes = sum.kind == copy || sum.kind == memory || (sum.kind == migration && !only_counts);
    return {sum.kind == budget || sum.kind == memory ? Field() : totals.count,
            sum.kind == memory || only_counts ? Field() : from_seconds(std::clamp(totals.seconds, -1e12, 1e12)),
            field(item.median_seconds().scaled(1e6)),
            has_bytes ? totals.amount : Field(),
            is_kernel ? field(item.mean_amount()) : Field(),
            is_kernel ? field(item.fill().scaled(100)) : Field()};
}

Result<void> trace_rows(const Excerpt& excerpt, Output& output, const RowVisitor& visit) {
    const RecordingInfo& info = excerpt.info();
    return TraceSurvey::of(excerpt.recording, excerpt.from, excerpt.to).and_then([&](const TraceSurvey& survey) {
        const std::map<std::string_view, int> depths = step_depths(excerpt.recording.steps());
        const auto depth_of = [&](const std::string& step) { return find_value(depths, step).value_or(0); };
        return excerpt.recording.read_trace([&](const TraceSum& sum) {
            const double share = share_between(sum, excerpt.from, excerpt.to);
            if (share <= 0 || output.failed()) {
                return;
            }
            const TraceSurvey::Scale scale = survey.scale(sum);
            const bool is_stood_for = scale.has_windows && sum.kind == TraceKind::budget && sum.name == "untraced";
            const std::string time = info.has_wall_clock ? utc_text(info.start.to_unix(sum.from)) : "";
            const std::string steps = join(sum.steps, "; ");
            std::vector<Field> row{time,
                                   sum.from - info.start.instant,
                                   host_name(sum.lane.host, info),
                                   sum.to - sum.from,
                                   number(sum.lane.pid),
                                   sum.lane.process_name,
                                   sum.lane.gpu_uuid,
                                   sum.steps.empty() ? Field()
                                                     : Field(*std::ranges::max_element(sum.steps, {}, depth_of)),
                                   steps,
                                   trace_kind_id(sum.kind),
                                   sum.name};
            std::ranges::copy(number_fields(sum), std::back_inserter(row));
            row.emplace_back(sum.sampled);
            row.emplace_back(sum.kind == TraceKind::memory ? 1 : is_stood_for ? 0 : share * scale.weight);
            visit(row);
        });
    });
}

/// Equal parts, none shorter than `least` unless the whole is.
std::vector<Instant> cuts_of(const Excerpt& excerpt, Duration least, std::int64_t most) {
    const Duration length = excerpt.end() - excerpt.start();
    const std::int64_t count = std::clamp<std::int64_t>(length / least, 1, most);
    std::vector<Instant> cuts;
    for (std::int64_t i = 0; i <= count; ++i) {
        cuts.push_back(excerpt.start() + (length * i / count));
    }
    return cuts;
}

class Tracks {
public:
    Tracks(Instant start, int first_group, const std::function<void(const JsonObject&)>& write)
        : start_(start), first_group_(first_group), write_(write) {}

    void add_counters(const TracedProcess& process, Instant time) {
        const int group = group_of(process);
        for (const TracedGpu& gpu : process.gpus) {
            JsonObject values;
            const double traced = gpu.figures.seconds() - gpu.figures.seconds("untraced");
            for (const TraceName& use : traced_uses) {
                if (traced > 0 && use.name != "untraced") {
                    values.add(formatted("{}_percent", use.name), 100 * gpu.figures.seconds(use.name) / traced);
                }
            }
            add_peak(values, gpu.figures, "device");
            add_counter(group, gpu.uuid.substr(0, telling_length), time, values);
        }
        JsonObject values;
        add_peak(values, process.figures, "managed");
        add_peak(values, process.figures, "pinned");
        add_counter(group, "Process", time, values);
    }

    /// A slice on each kind's track, which is named after what took longest and lists the rest.
    void add_slices(const TracedProcess& process, Instant from, Instant to) {
        constexpr std::size_t most_listed = 10;
        using enum TraceKind;
        for (const TraceKind kind : {kernel, collective, copy, blocked, migration, setup, range, dropped}) {
            const std::vector<TracedItem> items = process.figures.top(kind, most_listed);
            if (items.empty()) {
                continue;
            }
            const int group = group_of(process);
            const int track = group + 1 + static_cast<int>(kind);
            if (tracks_.insert(track).second) {
                name("thread_name", group, track, formatted("{} sums", trace_kind_id(kind)));
            }
            JsonObject listed;
            for (std::size_t i = 0; i < items.size(); ++i) {
                listed.add(formatted("{:02}", i + 1), item_text(kind, items[i]));
            }
            write_(event("X", item_text(kind, items.front()), group, track)
                       .add("cat", "traced")
                       .add("ts", number((from - start_) / 1us))
                       .add("dur", number((to - from) / 1us))
                       .add_json("args", listed.text()));
        }
    }

private:
    /// "GPU-" and the first group of digits.
    static constexpr std::size_t telling_length = 12;

    static std::string item_text(TraceKind kind, const TracedItem& item) {
        constexpr std::size_t longest_name = 200;
        const std::string name = kind == TraceKind::blocked ? "blocked" : trace_label(kind, item.name);
        return formatted("{}: {}×{}{}", name.substr(0, longest_name), traced_count_text(item.totals.count, item.basis),
                         item.totals.seconds > 0 ? ", " + traced_time_text(item.totals.seconds, item.basis) : "",
                         (kind == TraceKind::copy || kind == TraceKind::migration) && item.totals.amount > 0
                             ? ", " + traced_bytes_text(item.totals.amount, item.basis)
                             : "");
    }

    static void add_peak(JsonObject& values, const TraceFigures& figures, std::string_view name) {
        if (const TracedItem* const peak = figures.find(TraceKind::memory, name)) {
            values.add(formatted("{}_bytes", name), peak->totals.amount);
        }
    }

    void add_counter(int group, std::string_view label, Instant time, const JsonObject& values) {
        if (const std::string text = values.text(); text != "{}") {
            write_(event("C", label, group, group).add("ts", number((time - start_) / 1us)).add_json("args", text));
        }
    }

    void name(std::string_view what, int group, int track, std::string_view text) {
        write_(event("M", what, group, track).add_json("args", JsonObject().add("name", text).text()));
    }

    int group_of(const TracedProcess& process) {
        constexpr std::size_t tracks_in_each = trace_kind_ids.size() + 1;
        const auto [place, is_new] = groups_.try_emplace(
            process_label(process), first_group_ + static_cast<int>(groups_.size() * tracks_in_each));
        if (is_new) {
            name("process_name", place->second, place->second, "Traced: " + process_label(process));
        }
        return place->second;
    }

    Instant start_;
    int first_group_;
    const std::function<void(const JsonObject&)>& write_;
    std::map<std::string, int> groups_;
    std::set<int> tracks_;
};

Result<void> for_each_part(const Excerpt& excerpt, const std::vector<Instant>& cuts, const auto& visit) {
    return summarise_trace(excerpt.recording, {.from = excerpt.from, .to = excerpt.to, .cuts = cuts})
        .map([&](const TraceAnswer& answer) {
            for (std::size_t i = 0; i < answer.parts.size(); ++i) {
                for (std::size_t n = 0; answer.parts[i] && n < answer.parts[i]->processes.size(); ++n) {
                    visit(answer.parts[i]->processes[n], cuts[i], cuts[i + 1]);
                }
            }
        });
}

} // namespace

Table trace_table() {
    return {"trace",
            "trace",
            {"time", "seconds", "host", "span_seconds", "pid", "process", "uuid", "step", "steps", "kind", "name",
             "count", "total_seconds", "median_microseconds", "bytes", "mean_blocks", "fill_percent", "sampled",
             "weight"},
            trace_rows};
}

Result<void> trace_events(const Excerpt& excerpt, int first_group,
                          const std::function<void(const JsonObject&)>& write) {
    constexpr std::int64_t most_points = 500;
    constexpr std::int64_t most_slices = 100;
    Tracks tracks(excerpt.info().start.instant, first_group, write);
    const auto add_counters = [&](const TracedProcess& process, Instant from, Instant) {
        tracks.add_counters(process, from);
    };
    RETURN_IF_FAILED(for_each_part(excerpt, cuts_of(excerpt, 1s, most_points), add_counters));
    return for_each_part(excerpt, cuts_of(excerpt, 10s, most_slices), std::bind_front(&Tracks::add_slices, &tracks));
}

} // namespace gpuscope::exports
