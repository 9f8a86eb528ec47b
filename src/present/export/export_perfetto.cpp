#include <set>

#include "base/text.hpp"
#include "present/export/export.hpp"
#include "present/json/report_json.hpp"
#include "present/wording/trace_words.hpp"
#include "stats/trace_reader.hpp"

namespace gpuscope::exports {
namespace {

// The format groups tracks by process and thread, so each group is given a number as if it were one.
constexpr int steps_group = 1;
constexpr int job_group = 2;
constexpr int host_group = 3;
constexpr int first_gpu_group = 100;
constexpr int first_writer = 1'000'000;
constexpr int first_traced_group = 2'000'000;

/// The start of one of the format's events.
JsonObject event(std::string_view phase, std::string_view name, int group, int thread) {
    JsonObject object;
    object.add("ph", phase)
        .add("name", name.empty() ? "(unnamed)" : name)
        .add("pid", number(group))
        .add("tid", number(thread));
    return object;
}

class Trace {
public:
    Trace(const Excerpt& excerpt, Output& output)
        : info_(excerpt.info()), output_(output), freshness_(excerpt.start()) {}

    void add_step(const Steps::Occurrence& step, const Steps& steps) {
        const int thread = first_writer + static_cast<int>(step.writer);
        name_group(steps_group, "Steps");
        name("thread_name", steps_group, thread,
             steps.writers[step.writer].empty() ? "main" : steps.writers[step.writer]);
        write(event("X", steps.names[step.name], steps_group, thread)
                  .add("cat", "step")
                  .add("ts", microseconds(step.start - info_.start.instant))
                  .add("dur", microseconds(step.end - step.start)));
    }

    void add_sample(const Sample& sample) {
        for (const GpuSample& gpu : sample.gpus) {
            const int group = first_gpu_group + gpu.device.index;
            const std::string label = "GPU " + gpu.device.label();
            name_group(group, label + ": " + gpu.device.display_name());
            add_counters(group, label, gpu.read_at, gpu.readings);
        }
        add_counters(job_group, "Job", sample.job.read_at, sample.job.readings);
        add_counters(host_group, "Host", sample.host_read_at, sample.host);
    }

    void add_event(const Event& what) {
        const int group = first_gpu_group + what.gpu_index;
        name_group(group, formatted("GPU {}", what.gpu_index));
        const std::string title =
            what.kind == EventKind::xid ? formatted("Xid {}", what.xid) : std::string(event_id(what.kind));
        write(event("i", title, group, group)
                  .add("cat", "event")
                  .add("s", "p")
                  .add("ts", microseconds(what.time - info_.start.instant))
                  .add_json("args", JsonObject().add("text", event_text(what)).text()));
    }

    void add_traced_counters(const TracedProcess& process, Instant time, Instant /*to*/) {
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
            name("thread_name", group, track, formatted("{} sums", trace_kind_id(kind)));
            JsonObject listed;
            for (std::size_t i = 0; i < items.size(); ++i) {
                const std::string text = item_text(kind, items[i]);
                const bool is_renamed = (kind == kernel || kind == collective) && !text.starts_with(items[i].name);
                listed.add(formatted("{:02}", i + 1),
                           is_renamed ? text + " · " + items[i].name.substr(0, longest_name) : text);
            }
            write(event("X", item_text(kind, items.front()), group, track)
                      .add("cat", "traced")
                      .add("ts", microseconds(from - info_.start.instant))
                      .add("dur", microseconds(to - from))
                      .add_json("args", listed.text()));
        }
    }

private:
    /// "GPU-" and the first group of digits.
    static constexpr std::size_t telling_length = 12;
    static constexpr std::size_t longest_name = 200;

    static std::string item_text(TraceKind kind, const TracedItem& item) {
        const std::string label = kind == TraceKind::blocked ? "blocked" : trace_label(kind, item.name);
        return formatted("{}: {}×{}{}", label.substr(0, longest_name), traced_count_text(item.totals.count, item.basis),
                         item.totals.seconds > 0 ? ", " + traced_time_text(item.totals.seconds, item.basis) : "",
                         (kind == TraceKind::copy || kind == TraceKind::migration) && item.totals.amount > 0
                             ? ", " + traced_bytes_text(item.totals.amount, item.basis)
                             : "");
    }

    static void add_peak(JsonObject& values, const TraceFigures& figures, std::string_view memory) {
        if (const TracedItem* const peak = figures.find(TraceKind::memory, memory)) {
            values.add(formatted("{}_bytes", memory), peak->totals.amount);
        }
    }

    static Field microseconds(Duration duration) { return number(duration / 1us); }

    void write(const JsonObject& object) {
        output_.write(std::exchange(separator_, ",\n"));
        output_.write(object.text());
    }

    /// Names a group or one of its tracks, unless it has a name.
    void name(std::string_view what, int group, int track, std::string_view text) {
        if (named_.insert(track).second) {
            write(event("M", what, group, track).add_json("args", JsonObject().add("name", text).text()));
        }
    }

    void name_group(int group, std::string_view text) { name("process_name", group, group, text); }

    int group_of(const TracedProcess& process) {
        constexpr std::size_t tracks_in_each = trace_kind_ids.size() + 1;
        const int next = first_traced_group + static_cast<int>(traced_groups_.size() * tracks_in_each);
        const auto& [label, group] = *traced_groups_.try_emplace(process_label(process), next).first;
        name_group(group, "Traced: " + label);
        return group;
    }

    void add_counter(int group, std::string_view label, Instant time, const JsonObject& values) {
        if (const std::string text = values.text(); text != "{}") {
            write(event("C", label, group, group)
                      .add("ts", microseconds(time - info_.start.instant))
                      .add_json("args", text));
        }
    }

    /// Perfetto makes a track of each argument, such as "GPU 0 power_watts". The format has no null.
    template <class Key>
    void add_counters(int group, std::string_view label, std::optional<Instant> read_at,
                      const PerMetric<Key, Reading>& readings) {
        if (!freshness_.is_new(group, read_at) || std::ranges::none_of(readings.items(), &Reading::known)) {
            return;
        }
        JsonObject values;
        for (const Key metric : Key::all()) {
            if (readings[metric].known()) {
                values.add(metric.info().name, readings[metric].value());
            }
        }
        name_group(group, label);
        add_counter(group, label, *read_at, values);
    }

    const RecordingInfo& info_;
    Output& output_;
    Freshness freshness_;
    std::set<int> named_;
    std::map<std::string, int> traced_groups_;
    const char* separator_ = "\n";
};

/// Cuts the excerpt into `most` equal parts or fewer, none shorter than `least` unless the whole is. Visits each traced
/// process in each part.
Result<void> for_each_part(const Excerpt& excerpt, Duration least, std::int64_t most, const auto& visit) {
    const Duration length = excerpt.end() - excerpt.start();
    const std::int64_t count = std::clamp<std::int64_t>(length / least, 1, most);
    std::vector<Instant> cuts;
    for (std::int64_t i = 0; i <= count; ++i) {
        cuts.push_back(excerpt.start() + (length * i / count));
    }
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

Result<void> write_perfetto(const Excerpt& excerpt, Output& output) {
    constexpr std::int64_t most_points = 500;
    constexpr std::int64_t most_slices = 100;
    output.write("{\"traceEvents\":[");
    Trace trace(excerpt, output);
    const Steps& steps = excerpt.recording.steps();
    for (const Steps::Occurrence& whole : steps.occurrences) {
        if (const auto step = excerpt.cut(whole)) {
            trace.add_step(*step, steps);
        }
    }
    RETURN_IF_FAILED(read_all(excerpt, output, [&](const Sample& sample) { trace.add_sample(sample); }));
    for (const Event& event : excerpt.recording.events()) {
        if (excerpt.holds(event.time)) {
            trace.add_event(event);
        }
    }
    RETURN_IF_FAILED(for_each_part(excerpt, 1s, most_points, std::bind_front(&Trace::add_traced_counters, &trace)));
    RETURN_IF_FAILED(for_each_part(excerpt, 10s, most_slices, std::bind_front(&Trace::add_slices, &trace)));
    output.write("],\n\"schema\":1,\n\"otherData\":" + facts_json(excerpt.info()) + "}\n");
    return output.flush();
}

} // namespace gpuscope::exports
