#include "present/export/export_tables.hpp"

#include <algorithm>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "platform/clock.hpp"
#include "present/export/step_index.hpp"
#include "present/wording/hosts.hpp"
#include "stats/series_reader.hpp"
#include "stats/trace_reader.hpp"

namespace gpuscope::exports {
namespace {

using Names = std::vector<std::string_view>;

/// Builds rows. Each begins with the time and the host.
class Rows {
public:
    Rows(const Excerpt& excerpt, const RowVisitor& visit)
        : info_(excerpt.info()), steps_(excerpt.recording.steps()), visit_(visit), freshness_(excerpt.start()) {}

    bool is_new(int part, std::optional<Instant> read_at) { return freshness_.is_new(part, read_at); }

    /// For the next row, which is of a GPU or a process.
    Rows& on(const std::string& host) {
        host_ = &host_name(host, info_);
        return *this;
    }

    void add(Instant time, std::initializer_list<Field> own) {
        begin(time, own);
        visit_(fields_);
    }

    template <class Key>
    void add(Instant time, std::initializer_list<Field> own, const PerMetric<Key, Reading>& readings) {
        begin(time, own);
        for (const Reading reading : readings.items()) {
            fields_.push_back(field(reading));
        }
        visit_(fields_);
    }

    /// A reading tells of the time before it, so one at a step's very end belongs to that step.
    [[nodiscard]] Field step(Instant time) const {
        const auto place = steps_.at(std::max(time - 1us, info_.start.instant));
        return place ? Field(steps_.name(*place)) : Field();
    }

    [[nodiscard]] const StepIndex& steps() const { return steps_; }

private:
    void begin(Instant time, std::initializer_list<Field> own) {
        utc_ = info_.has_wall_clock ? utc_text(info_.start.to_unix(time)) : "";
        fields_ = {utc_, time - info_.start.instant, *std::exchange(host_, &info_.hostname)};
        fields_.insert(fields_.end(), own);
    }

    const RecordingInfo& info_;
    const std::string* host_ = &info_.hostname;
    StepIndex steps_;
    const RowVisitor& visit_;
    Freshness freshness_;
    std::string utc_;
    std::vector<Field> fields_;
};

const ProcessIdentity& identity_of(const Process& process) {
    static const ProcessIdentity unknown;
    return process.identity ? *process.identity : unknown;
}

Field owner_of(const Process& process) {
    return process.owner == Owner::unknown ? Field() : owner_id(process.owner);
}

void gpu_rows(Rows& rows, const Sample& sample) {
    for (const GpuSample& gpu : sample.gpus) {
        const Device& device = gpu.device;
        if (rows.is_new(device.index, gpu.read_at)) {
            rows.on(device.host)
                .add(*gpu.read_at, {number(device.index_on_host()), device.uuid, device.name, rows.step(*gpu.read_at)},
                     gpu.readings);
        }
    }
}

void gpu_process_rows(Rows& rows, const Sample& sample) {
    for (const GpuSample& gpu : sample.gpus) {
        if (!rows.is_new(gpu.device.index, gpu.read_at)) {
            continue;
        }
        for (const Process& process : gpu.processes) {
            const ProcessIdentity& who = identity_of(process);
            rows.on(gpu.device.host)
                .add(*gpu.read_at,
                     {number(gpu.device.index_on_host()), gpu.device.uuid, number(process.slice), number(process.pid),
                      who.name, who.user, process.type(), owner_of(process), who.slurm_job, who.container, who.command,
                      rows.step(*gpu.read_at), number(who.rank), who.container_name, who.pod, who.pod_namespace,
                      who.jupyterhub_user},
                     process.readings);
        }
    }
}

void host_rows(Rows& rows, const Sample& sample) {
    if (rows.is_new(0, sample.host_read_at)) {
        rows.add(*sample.host_read_at, {rows.step(*sample.host_read_at)}, sample.host);
    }
}

void job_rows(Rows& rows, const Sample& sample) {
    if (rows.is_new(0, sample.job.read_at)) {
        rows.add(*sample.job.read_at, {rows.step(*sample.job.read_at)}, sample.job.readings);
    }
}

void process_rows(Rows& rows, const Sample& sample) {
    if (!rows.is_new(0, sample.job.processes_read_at)) {
        return;
    }
    const Instant time = *sample.job.processes_read_at;
    for (const JobProcess& process : sample.job.processes) {
        const ProcessIdentity& who = *process.identity;
        const Field parent = who.ancestors.empty() ? Field() : number(who.ancestors.front().pid);
        rows.on(who.host).add(time,
                              {number(who.key.pid), parent, who.name, who.command, rows.step(time), number(who.rank)},
                              process.readings);
    }
}

void thread_rows(Rows& rows, const Sample& sample) {
    if (!rows.is_new(0, sample.job.processes_read_at)) {
        return;
    }
    const Instant time = *sample.job.processes_read_at;
    for (const JobProcess& process : sample.job.processes) {
        for (const BusyThread& thread : process.threads) {
            rows.on(process.identity->host)
                .add(time, {number(process.identity->key.pid), number(thread.tid), thread.name, rows.step(time),
                            field(thread.readings["cpu_percent"]), field(thread.readings["system_cpu_percent"]),
                            number(process.identity->rank)});
        }
    }
}

template <void (*RowsOf)(Rows&, const Sample&)>
Result<void> from_samples(const Excerpt& excerpt, Output& output, const RowVisitor& visit) {
    Rows rows(excerpt, visit);
    return read_all(excerpt, output, [&](const Sample& sample) { RowsOf(rows, sample); });
}

Result<void> step_rows(const Excerpt& excerpt, Output& output, const RowVisitor& visit) {
    Rows rows(excerpt, visit);
    const Steps& steps = excerpt.recording.steps();
    for (StepIndex::Place place = 0; place < steps.occurrences.size() && !output.failed(); ++place) {
        const auto step = excerpt.cut(steps.occurrences[place]);
        if (!step) {
            continue;
        }
        const auto parent = rows.steps().parent(place);
        rows.add(step->start, {steps.names[step->name], step->end - step->start, steps.writers[step->writer],
                               number(step->depth), parent ? Field(rows.steps().name(*parent)) : Field()});
    }
    return {};
}

Result<void> event_rows(const Excerpt& excerpt, Output& /*output*/, const RowVisitor& visit) {
    Rows rows(excerpt, visit);
    const Result<Sample> last = excerpt.recording.events().empty() ? Sample() : series::last_sample(excerpt);
    RETURN_IF_FAILED(last);
    for (const Event& event : excerpt.recording.events()) {
        if (!excerpt.holds(event.time)) {
            continue;
        }
        const Field xid = event.kind == EventKind::xid ? number(event.xid) : Field();
        const Device gpu = device_of(event.gpu_index, last->gpus);
        rows.on(gpu.host).add(event.time, {number(gpu.index_on_host()), event_id(event.kind), xid, event_text(event),
                                           rows.step(event.time)});
    }
    return {};
}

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
            row.push_back(number(sum.lane.rank));
            visit(row);
        });
    });
}

Names columns(const Names& own, std::span<const MetricInfo> metrics = {}) {
    Names all{"time", "seconds", "host"};
    all.insert(all.end(), own.begin(), own.end());
    for (const MetricInfo& metric : metrics) {
        all.push_back(metric.name);
    }
    return all;
}

} // namespace

const std::vector<Table>& all_tables() {
    static const std::vector<Table> tables{
        {"gpus", "gpus", columns({"gpu_index", "uuid", "name", "step"}, gpu_metrics), from_samples<gpu_rows>},
        {"gpu-processes", "gpu_processes",
         columns({"gpu_index", "uuid", "slice", "pid", "name", "user", "type", "owner", "slurm_job", "container",
                  "command", "step", "rank", "container_name", "pod", "namespace", "jupyterhub_user"},
                 process_metrics),
         from_samples<gpu_process_rows>},
        {"host", "host", columns({"step"}, host_metrics), from_samples<host_rows>},
        {"job", "job", columns({"step"}, job_metrics), from_samples<job_rows>},
        {"processes", "processes", columns({"pid", "parent_pid", "name", "command", "step", "rank"}, task_metrics),
         from_samples<process_rows>},
        {"threads", "threads", columns({"pid", "tid", "name", "step", "cpu_percent", "system_cpu_percent", "rank"}),
         from_samples<thread_rows>},
        {"steps", "steps", columns({"step", "duration_seconds", "writer", "depth", "parent"}), step_rows},
        {"events", "events", columns({"gpu_index", "kind", "xid", "text", "step"}), event_rows},
        {"trace", "trace",
         columns({"span_seconds", "pid", "process", "uuid", "step", "steps", "kind", "name", "count", "total_seconds",
                  "median_microseconds", "bytes", "mean_blocks", "fill_percent", "sampled", "weight", "rank"}),
         trace_rows},
    };
    return tables;
}

const Table* find_table(std::string_view name) {
    const auto found =
        std::ranges::find_if(all_tables(), [&](const Table& table) { return table.name == name || table.key == name; });
    return found == all_tables().end() ? nullptr : &*found;
}

bool Freshness::is_new(int part, std::optional<Instant> read_at) {
    return read_at >= start_ && std::exchange(seen_[part], read_at) != read_at;
}

} // namespace gpuscope::exports
