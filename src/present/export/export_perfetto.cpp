#include <set>

#include "base/text.hpp"
#include "present/export/export.hpp"
#include "present/export/export_trace.hpp"
#include "present/json/report_json.hpp"

namespace gpuscope::exports {
namespace {

// The format groups tracks by process and thread, so each group is given a number as if it were one.
constexpr int steps_group = 1;
constexpr int job_group = 2;
constexpr int host_group = 3;
constexpr int first_gpu_group = 100;
constexpr int first_writer = 1'000'000;
constexpr int first_traced_group = 2'000'000;

class Trace {
public:
    Trace(const Excerpt& excerpt, Output& output)
        : info_(excerpt.info()), output_(output), freshness_(excerpt.start()) {}

    void add_step(const Steps::Occurrence& step, const Steps& steps) {
        const int thread = first_writer + static_cast<int>(step.writer);
        name_group(steps_group, "Steps");
        if (named_.insert(thread).second) {
            const std::string& writer = steps.writers[step.writer];
            write(event("M", "thread_name", steps_group, thread)
                      .add_json("args", JsonObject().add("name", writer.empty() ? "main" : writer).text()));
        }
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
        const std::string name =
            what.kind == EventKind::xid ? formatted("Xid {}", what.xid) : std::string(event_id(what.kind));
        write(event("i", name, group, group)
                  .add("cat", "event")
                  .add("s", "p")
                  .add("ts", microseconds(what.time - info_.start.instant))
                  .add_json("args", JsonObject().add("text", event_text(what)).text()));
    }

    void write(const JsonObject& object) {
        output_.write(std::exchange(separator_, ",\n"));
        output_.write(object.text());
    }

private:
    static Field microseconds(Duration duration) { return number(duration / 1us); }

    void name_group(int group, std::string_view name) {
        if (named_.insert(group).second) {
            write(event("M", "process_name", group, group).add_json("args", JsonObject().add("name", name).text()));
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
        write(event("C", label, group, group)
                  .add("ts", microseconds(*read_at - info_.start.instant))
                  .add_json("args", values.text()));
    }

    const RecordingInfo& info_;
    Output& output_;
    Freshness freshness_;
    std::set<int> named_;
    const char* separator_ = "\n";
};

} // namespace

JsonObject event(std::string_view phase, std::string_view name, int group, int thread) {
    JsonObject object;
    object.add("ph", phase)
        .add("name", name.empty() ? "(unnamed)" : name)
        .add("pid", number(group))
        .add("tid", number(thread));
    return object;
}

Result<void> write_perfetto(const Excerpt& excerpt, Output& output) {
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
    RETURN_IF_FAILED(trace_events(excerpt, first_traced_group, [&](const JsonObject& each) { trace.write(each); }));
    output.write("],\n\"schema\":1,\n\"otherData\":" + facts_json(excerpt.info()) + "}\n");
    return output.flush();
}

} // namespace gpuscope::exports
