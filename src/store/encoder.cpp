#include "store/encoder.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "model/command_line.hpp"

namespace gpuscope::store {
namespace {

constexpr double null = std::numeric_limits<double>::quiet_NaN();
/// A process or thread that has not been seen for this long is forgotten. If it returns, it gets a new row.
constexpr std::int64_t memory_span_ms = 600'000;

Value text(const std::string& value) {
    return value.empty() ? Value() : Value(value);
}

Value whole(auto value) {
    return static_cast<std::int64_t>(value);
}

bool take_if_new(std::optional<Instant>& stored, const std::optional<Instant>& read_at) {
    return read_at && std::exchange(stored, read_at) != read_at;
}

const std::vector<double>& factors_of(Packed table) {
    static const auto factors =
        transformed(packed_tables, [](const PackedTable& each) { return transformed(each.metrics, storage_factor); });
    return factors[table];
}

/// A command line is read in the background, and is empty before that and once the process has ended. The names of
/// its user and its container can come later still.
bool tells_more(const ProcessIdentity& fresh, const ProcessIdentity& stored) {
    const auto adds = [&](std::string ProcessIdentity::* name) {
        return !(fresh.*name).empty() && (stored.*name).empty();
    };
    return (!fresh.command.empty() || stored.command.empty()) &&
           (fresh.name != stored.name || fresh.command != stored.command || adds(&ProcessIdentity::container_name) ||
            adds(&ProcessIdentity::pod) || adds(&ProcessIdentity::jupyterhub_user) ||
            (fresh.user != stored.user && !fresh.user.empty() && !parse_number<unsigned>(fresh.user)));
}

std::vector<Value> process_row(std::int64_t id, int pid, const ProcessIdentity& identity) {
    const Ancestor parent = identity.ancestors.empty() ? Ancestor() : identity.ancestors.front();
    return {id, whole(pid), identity.key.pid == 0 ? Value() : whole(identity.key.start_ticks), text(identity.name),
            // Without arguments it comes from another recording.
            text(identity.arguments.empty() ? identity.command : shell_command(identity.arguments)),
            identity.uid ? whole(*identity.uid) : Value(), text(identity.user), text(identity.container),
            text(identity.slurm_job), parent.pid == 0 ? Value() : whole(parent.pid), text(parent.name),
            text(identity.frameworks.text()), identity.rank ? whole(*identity.rank) : Value(),
            whole(identity.has_context), text(identity.container_name), text(identity.pod),
            text(identity.pod_namespace), text(identity.jupyterhub_user)};
}

} // namespace

void Encoder::add(const Sample& sample) {
    time_ms_ = (std::max(sample.time, earliest_sample_time()) - start_) / 1ms;
    slot_ = 0;
    for (const GpuSample& gpu : sample.gpus) {
        if (gpu.device.index >= 0 && gpu.device.index < most_gpus) {
            add_gpu(gpu);
        }
    }
    if (take_if_new(host_read_at_, sample.host_read_at)) {
        append(host_rows, 0, {}, sample.host.items());
    }
    if (take_if_new(job_read_at_, sample.job.read_at)) {
        append(job_rows, 0, {}, sample.job.readings.items());
    }
    if (take_if_new(tasks_read_at_, sample.job.processes_read_at)) {
        add_tasks(sample.job.processes);
    }
    if (sample.events != events_) {
        add_events(sample.events);
    }
}

std::size_t Encoder::append(Packed table, std::int64_t slot, std::initializer_list<double> fixed,
                            std::span<const Reading> readings) {
    const PackedTable& layout = packed_tables[table];
    const std::vector<double>& factors = factors_of(table);
    std::vector<double>& numbers = batch_.readings[table];
    numbers.push_back(static_cast<double>((time_ms_ * layout.slots) + slot));
    numbers.insert(numbers.end(), fixed);
    const std::size_t first = numbers.size();
    numbers.resize(first + readings.size(), null);
    for (std::size_t i = 0; i < readings.size(); ++i) {
        if (readings[i].known()) {
            numbers[first + i] = packed(layout.metrics[i], factors[i], readings[i].value());
        }
    }
    return first;
}

void Encoder::describe_gpu(const GpuSample& gpu, Gpu& known) {
    const Device& device = gpu.device;
    const auto description = std::tie(device, gpu.given_to_job, gpu.used_by_job, gpu.properties);
    if (known.description == description) {
        return;
    }
    known.description = description;
    batch_.rows.push_back(
        {"REPLACE INTO gpus VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
         {whole(device.index), text(device.uuid), text(device.name), text(device.pci_address), whole(gpu.given_to_job),
          whole(gpu.used_by_job), gpu.properties ? Value(properties_json(*gpu.properties)) : Value(),
          text(std::string(about(device.vendor).id)), whole(device.integrated)}});
}

std::set<Vendor> Encoder::job_vendors() const {
    std::set<Vendor> others;
    std::set<Vendor> used;
    for (const auto& [index, gpu] : gpus_) {
        if (gpu.description) {
            const auto& [device, is_given, is_used, properties] = *gpu.description;
            (is_used ? used : others).insert(device.vendor);
        }
    }
    return used.empty() ? others : used;
}

void Encoder::add_gpu(const GpuSample& gpu) {
    const int index = gpu.device.index;
    Gpu& known = gpus_[index];
    describe_gpu(gpu, known);
    if (!take_if_new(known.read_at, gpu.read_at) && gpu.status == GpuStatus::ok) {
        return;
    }
    if (known.state.update(gpu)) {
        batch_.rows.push_back(
            {"INSERT INTO gpu_states VALUES (?, ?)", {(time_ms_ * most_gpus) + index, state_json(known.state)}});
    }
    const std::size_t first = append(gpu_rows, index, {}, gpu.readings.items());
    // The counter is seldom read, and a value is of use only with the time of its reading.
    constexpr GpuMetric counter = "energy_counter_joules";
    if (std::exchange(known.energy_counter, gpu.readings[counter]) == gpu.readings[counter]) {
        batch_.readings[gpu_rows][first + counter.row()] = null;
    }
    if (gpu.memory_spike && gpu.memory_spike->reading.known()) {
        const auto earlier_ms = static_cast<double>(time_ms_ - ((gpu.memory_spike->time - start_) / 1ms));
        append(spike_rows, index, {earlier_ms, gpu.memory_spike->reading.value()}, {});
    }
    for (const Slice& slice : gpu.slices) {
        if (slice.sm_active_percent.known() && slot_ < most_rows_at_once) {
            append(slice_rows, slot_++, {static_cast<double>(index), static_cast<double>(slice.index)},
                   {&slice.sm_active_percent, 1});
        }
    }
    for (const Process& process : gpu.processes) {
        const int lists = (process.compute ? compute_list : 0) + (process.graphics ? graphics_list : 0) +
                          (process.mps_client ? mps_list : 0);
        if (slot_ < most_rows_at_once) {
            append(gpu_process_rows, slot_++,
                   {static_cast<double>(index), process_id(process.pid, process.identity), static_cast<double>(lists),
                    process.slice ? *process.slice : null, static_cast<double>(process.owner)},
                   process.readings.items());
        }
    }
}

void Encoder::add_tasks(const std::vector<JobProcess>& processes) {
    std::int64_t slot = 0;
    for (const JobProcess& process : processes) {
        if (slot + std::ssize(process.threads) >= most_rows_at_once) {
            return;
        }
        const double id = process_id(process.identity->key.pid, process.identity, true);
        append(task_rows, slot++, {id, null}, process.readings.items());
        for (const BusyThread& thread : process.threads) {
            append(task_rows, slot++, {id, thread_id(id, thread)}, thread.readings.items());
        }
    }
}

double Encoder::process_id(int pid, const std::shared_ptr<const ProcessIdentity>& identity, bool is_task) {
    const auto [entry, is_new] = processes_.try_emplace(identity ? identity->key : ProcessKey{.pid = pid});
    Known& known = entry->second;
    known.id = is_new ? ++last_id_ : known.id;
    known.seen_ms = time_ms_;
    const bool renamed = is_new || (identity && known.identity && tells_more(*identity, *known.identity));
    if (renamed) {
        known.identity = identity;
    }
    // A process on a GPU comes twice, also as one of the job, and either may know more. The job's tree knows its rank.
    const auto learnt = std::tie(known.frameworks, known.rank, known.has_context);
    const std::tuple before(known.frameworks, known.rank, known.has_context);
    if (identity) {
        known.is_task = known.is_task || is_task;
        known.frameworks |= identity->frameworks;
        known.rank = is_task == known.is_task ? identity->rank : known.rank;
        known.has_context = known.has_context || identity->has_context;
    }
    if (renamed || learnt != before) {
        ProcessIdentity all = known.identity ? *known.identity : ProcessIdentity();
        std::tie(all.frameworks, all.rank, all.has_context) = learnt;
        batch_.rows.push_back({"REPLACE INTO processes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                               process_row(known.id, pid, all)});
    }
    return static_cast<double>(known.id);
}

double Encoder::thread_id(double process, const BusyThread& thread) {
    const auto [entry, is_new] = threads_.try_emplace({process, thread.tid});
    Known& known = entry->second;
    known.id = is_new ? ++last_id_ : known.id;
    known.seen_ms = time_ms_;
    if (is_new || known.name != thread.name) {
        known.name = thread.name;
        batch_.rows.push_back(
            {"REPLACE INTO threads VALUES (?, ?, ?, ?)", {known.id, process, whole(thread.tid), text(thread.name)}});
    }
    return static_cast<double>(known.id);
}

void Encoder::add_events(const std::vector<Event>& events) {
    for (const Event& event : events) {
        // A sample repeats the latest ones, and two can be alike.
        if (const auto stored = std::ranges::find(events_, event); stored != events_.end()) {
            events_.erase(stored);
        } else if (event.time >= start_) {
            batch_.rows.push_back({"INSERT INTO events VALUES (?, ?, ?, ?, ?)",
                                   {seconds(event.time), whole(event.gpu_index), std::string(event_id(event.kind)),
                                    event.kind == EventKind::xid ? whole(event.xid) : Value(),
                                    event.gpu_instance ? whole(*event.gpu_instance) : Value()}});
        }
    }
    events_ = events;
}

void Encoder::add(const Step& step) {
    batch_.rows.push_back({"REPLACE INTO steps VALUES (?, ?, ?, ?, ?, ?)",
                           {step.id, step.name, step.writer, whole(step.depth), seconds(step.start),
                            step.end == never ? Value() : seconds(step.end)}});
}

Batch Encoder::take(RecordingInfo info) {
    info.end = std::max(info.end, start_ + (time_ms_ * 1ms));
    for (auto& [name, value] : facts_of(info)) {
        const auto [stored, is_new] = facts_.try_emplace(name);
        // That CUDA_VISIBLE_DEVICES is set and empty is a fact.
        if (stored->second != value || (is_new && name.starts_with("environment."))) {
            stored->second = value;
            batch_.rows.push_back({"REPLACE INTO facts VALUES (?, ?)", {name, value}});
        }
    }
    const auto forgotten = [&](const auto& entry) { return time_ms_ - entry.second.seen_ms > memory_span_ms; };
    std::erase_if(processes_, forgotten);
    std::erase_if(threads_, forgotten);
    stacks_.move_to(batch_);
    return std::exchange(batch_, {});
}

void Encoder::restart(Instant start) {
    start_ = start;
    time_ms_ = -1;
    facts_.clear();
    trace_ = {};
    stacks_ = StackEncoder(start);
    processes_.clear();
    threads_.clear();
    for (auto& [index, known] : gpus_) {
        known = {.read_at = known.read_at, .energy_counter = known.energy_counter};
    }
}

} // namespace gpuscope::store
