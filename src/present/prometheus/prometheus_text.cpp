#include "present/prometheus/prometheus_text.hpp"

#include <algorithm>
#include <cctype>

#include "base/version.hpp"
#include "health/faults.hpp"
#include "model/clock_reasons.hpp"
#include "present/prometheus/exposition.hpp"

namespace gpuscope::prometheus {
namespace {

using exported::Family;
namespace label = exported::label;

// clang-format off
constexpr Family busy_seconds{"gpuscope_gpu_busy_seconds_total", "Time in which any kernel or copy ran. Its rate is the mean utilisation, also between scrapes."};
constexpr Family process_count{"gpuscope_gpu_processes", "Processes on this GPU."};
constexpr Family xids_watched{"gpuscope_gpu_xids_watched", "1 if Xid errors are counted, and 0 if the driver refuses to tell of them."};
constexpr Family dropped_readings{"gpuscope_gpu_dropped_readings_total", "Readings that were dropped as implausible."};
constexpr Family reading_age{"gpuscope_gpu_reading_age_seconds", "Time since this GPU last gave readings."};
constexpr Family slowdown_temperature{"gpuscope_gpu_slowdown_temperature_celsius", "The temperature at which the card slows itself down."};
constexpr Family remapped_rows{"gpuscope_gpu_remapped_rows", "Bad rows of memory that the card has replaced."};
constexpr Family repair_pending{"gpuscope_gpu_repair_pending", "1 if a bad row or page waits for a reset to be replaced."};
constexpr Family remapping_failed{"gpuscope_gpu_remapping_failed", "1 if a bad row could not be replaced."};
constexpr Family gpu_fault{"gpuscope_gpu_fault", "1 while the GPU has this fault. Otherwise it is absent."};
constexpr Family gpu_stalled{"gpuscope_gpu_stalled", "1 if a job on this GPU has stalled, and 0 if none has. Absent if the jobs cannot be looked at."};
constexpr Family stalled_seconds{"gpuscope_gpu_stalled_seconds", "Time for which a stalled job on this GPU has made no progress, or else 0."};
constexpr Family slice_sm_active{"gpuscope_slice_sm_active_ratio", "Share of a MIG slice's multiprocessors that had work. Here 1 is 100%."};
constexpr Family slice_used{"gpuscope_slice_memory_used_bytes", "Allocated memory of a MIG slice."};
constexpr Family slice_total{"gpuscope_slice_memory_total_bytes", "Size of a MIG slice's memory."};

constexpr Family exporter_info{"gpuscope_exporter_info", "Always 1. The label is gpuscope's version."};
constexpr Family exporter_start{"gpuscope_exporter_start_time_seconds", "When the exporter started, as Unix time."};
constexpr Family exporter_interval{"gpuscope_exporter_interval_seconds", "Planned time between readings."};
constexpr Family exporter_age{"gpuscope_exporter_sample_age_seconds", "Time since the exporter last sampled. Its readings are withheld if that is far too long."};
constexpr Family exporter_cpu{"gpuscope_exporter_cpu_seconds_total", "CPU time of the exporter and of its helper that reads the driver."};
constexpr Family exporter_ticks{"gpuscope_exporter_ticks_total", "Readings that were due."};
constexpr Family exporter_late{"gpuscope_exporter_late_ticks_total", "Those that were skipped, or came more than half an interval late."};
constexpr Family exporter_scrapes{"gpuscope_exporter_scrapes_total", "Scrapes that were answered."};
constexpr Family exporter_left_out{"gpuscope_exporter_processes_left_out", "Processes that have no series of their own because of --process-metrics' limit."};
// clang-format on

Reading one_if(bool condition) {
    return condition ? 1.0 : 0.0;
}

Labels host_labels(const Options& options) {
    return Labels().with(label::host, options.host);
}

/// Queries join a GPU's series by its UUID. One that has none, as most of AMD's and Intel's, gets its place instead.
Labels gpu_labels(const Options& options, const Device& device) {
    const bool has_none = device.uuid.empty() && !device.name.empty();
    return host_labels(options)
        .with(label::gpu, std::to_string(device.index))
        .with(label::uuid, has_none
                               ? formatted("{}/{}", options.host, device.pci_address.empty() ? "0" : device.pci_address)
                               : device.uuid)
        .with(label::integrated, device.integrated ? "true" : "");
}

/// A pod's name says little without its namespace, and Prometheus might fill in the exporter's own.
bool has_named_pod(const ProcessIdentity& identity) {
    return !identity.pod.empty() && !identity.pod_namespace.empty();
}

bool is_in_pod(const ProcessIdentity& identity) {
    return has_named_pod(identity) || identity.container.starts_with(exported::kubernetes_id_prefix);
}

/// The id is used only where names do not tell containers apart, because each restart would begin new series.
Labels container_labels(const Labels& labels, const ProcessIdentity& identity) {
    const std::string& name = identity.container_name.empty() ? identity.container : identity.container_name;
    if (has_named_pod(identity)) {
        return labels.with(label::container, name)
            .with(label::pod_namespace, identity.pod_namespace)
            .with(label::pod, identity.pod);
    }
    return labels.with(label::container, is_in_pod(identity) ? identity.container : name);
}

Labels holder_labels(const Labels& labels, const Process& process) {
    if (!process.identity) {
        return labels;
    }
    const ProcessIdentity& identity = *process.identity;
    Labels own = labels.with(label::user, identity.user)
                     .with(label::jupyterhub_user, identity.jupyterhub_user)
                     .with(label::slurm_job, identity.slurm_job);
    // A Slurm job stays one holder, however many containers it starts.
    if (!has_named_pod(identity) && (identity.container.empty() || !identity.slurm_job.empty())) {
        return own;
    }
    return container_labels(own, identity).with(label::runs_in, has_named_pod(identity) ? "pod" : "container");
}

/// The table's help, which speaks of the model's unit.
std::string help_of(const MetricInfo& info, const exported::Name& name) {
    const bool ratio = info.unit == Unit::percent && name.factor != 1;
    std::string help(info.help.substr(0, ratio ? info.help.find("; 100 is") : std::string_view::npos));
    return ratio ? formatted("{}{} Here 1 is 100%.", help, help.ends_with('.') ? "" : ", in cores.") : help;
}

template <class Key> void add_metric(Exposition& out, Key metric, const Labels& labels, Reading value) {
    const exported::Name name = exported::native_name(metric);
    out.add(name, help_of(metric.info(), name), labels, value);
}

GpuReadings readings_of(const GpuSample& gpu, const GpuTotals& totals) {
    GpuReadings readings = gpu.readings;
    const Reading joules = readings["energy_joules"];
    if (joules.known() && totals.earlier_joules.known()) {
        readings["energy_counter_joules"] = totals.earlier_joules.value() + joules.value();
    }
    return readings;
}

void add_gpu(Exposition& out, const Labels& labels, const GpuSample& gpu, const GpuTotals& totals) {
    for (const GpuStatus status : {GpuStatus::ok, GpuStatus::lost, GpuStatus::stale, GpuStatus::asleep}) {
        out.add(exported::gpu_status, labels.with(label::status, status_id(status)), one_if(status == gpu.status));
    }
    out.add(dropped_readings, labels, static_cast<double>(gpu.dropped_readings));
    if (gpu.status != GpuStatus::ok) {
        return;
    }
    const GpuReadings readings = readings_of(gpu, totals);
    for (const GpuMetric metric : GpuMetric::all()) {
        add_metric(out, metric, labels, readings[metric]);
    }
    out.add(busy_seconds, labels, readings["utilization_percent"].known() ? totals.busy_seconds : Reading());
    if (const Reading mask = readings["clock_reasons_mask"]; mask.known()) {
        for (const ClockReason& reason : known_clock_reasons) {
            out.add(exported::clock_held, labels.with(label::reason, reason.id),
                    one_if((static_cast<std::uint64_t>(mask.value()) & reason.bit) != 0));
        }
    }
    if (gpu.processes_unknown == Reason::none) {
        out.add(process_count, labels, static_cast<double>(gpu.processes.size()));
    }
    if (gpu.properties) {
        out.add(slowdown_temperature, labels, gpu.properties->slowdown_celsius);
        out.add(remapped_rows, labels, gpu.properties->rows_remapped);
        out.add(repair_pending, labels, gpu.properties->repair_pending);
        out.add(remapping_failed, labels, gpu.properties->remapping_failed);
    }
    for (const Slice& slice : gpu.slices) {
        const Labels own = labels.with("slice", std::to_string(slice.index)).with("profile", slice.profile);
        out.add(slice_sm_active, own, slice.sm_active_percent.scaled(0.01));
        out.add(slice_used, own, slice.memory_used_bytes);
        out.add(slice_total, own, slice.memory_total_bytes);
    }
}

/// Also of a lost GPU: they say why it is lost.
void add_xids(Exposition& out, const Labels& labels, const GpuSample& gpu, const GpuTotals& totals,
              const Anchor& present) {
    if (gpu.xids_unknown != Reason::not_read) {
        out.add(xids_watched, labels, one_if(gpu.xids_unknown == Reason::none));
    }
    for (const auto& [code, xid] : totals.xids) {
        const Labels own = labels.with(label::xid, std::to_string(code));
        out.add(exported::xid_errors, own, static_cast<double>(xid.count));
        out.add(exported::last_xid, own,
                to_seconds(std::chrono::round<std::chrono::seconds>(present.to_unix(xid.last))));
    }
}

/// A desktop keeps nobody off a GPU. Most of its programs only draw, but a display server may also open CUDA.
bool holds_gpu(const Process& process) {
    constexpr auto display_servers = std::to_array<std::string_view>(
        {"X", "Xorg", "Xorg.bin", "Xwayland", "gnome-shell", "mutter", "kwin_x11", "kwin_wayland", "sway", "weston",
         "Hyprland", "cinnamon", "cosmic-comp", "gnome-remote-de", "gnome-remote-desktop-daemon"});
    return process.type() != "G" &&
           (!process.identity || std::ranges::count(display_servers, process.identity->name) == 0);
}

/// The sums over one holder's processes on a GPU.
struct HolderUsage {
    double processes = 0;
    bool computes = false;
    Reading memory_bytes = 0.0;
    Reading utilization_percent = 0.0;

    void add(const Process& process) {
        ++processes;
        computes = computes || holds_gpu(process);
        add_required(memory_bytes, process.readings["memory_bytes"], Reason::not_read);
        add_required(utilization_percent, process.readings["utilization_percent"], Reason::not_read);
    }
};

using UsageByLabels = std::map<Labels, HolderUsage>;

void add_usage(Exposition& out, const Labels& labels, const GpuSample& gpu) {
    UsageByLabels holders;
    for (const Process& process : gpu.processes) {
        holders[holder_labels(labels, process)].add(process);
    }
    const auto sharing = std::ranges::count_if(holders, [](const auto& each) { return each.second.computes; });
    for (const auto& [own, holder] : holders) {
        out.add(exported::usage_processes, own, holder.processes);
        out.add(exported::usage_gpus, own, holder.computes ? 1 / static_cast<double>(sharing) : Reading());
        out.add(exported::usage_memory, own, holder.memory_bytes);
        out.add(exported::usage_utilization, own, holder.utilization_percent.scaled(0.01));
    }
}

/// Those with the most GPU memory.
void add_processes(Exposition& out, const Options& options, const Sample& sample) {
    const Labels host = host_labels(options);
    // The kernel's name. A longer one is taken from the command line, which a program may have filled with anything.
    constexpr std::size_t longest_name = 15;
    std::map<int, double> bytes;
    for (const GpuSample& gpu : sample.gpus) {
        for (const Process& process : gpu.processes) {
            bytes[process.pid] += process.readings["memory_bytes"].value_or(0);
        }
    }
    std::vector<std::pair<int, double>> largest(bytes.begin(), bytes.end());
    std::ranges::stable_sort(largest, std::greater(), &std::pair<int, double>::second);
    for (std::size_t i = options.most_processes; i < largest.size(); ++i) {
        bytes.erase(largest[i].first);
    }
    out.add(exporter_left_out, host, static_cast<double>(largest.size() - bytes.size()));
    for (const GpuSample& gpu : sample.gpus) {
        for (const Process& process : gpu.processes) {
            if (!bytes.contains(process.pid)) {
                continue;
            }
            const auto add = [&](const Labels& labels, ProcessMetric metric) {
                const std::string name = process.identity ? process.identity->name.substr(0, longest_name) : "";
                add_metric(out, metric,
                           holder_labels(labels, process).with("pid", std::to_string(process.pid)).with("name", name),
                           process.readings[metric]);
            };
            add(gpu_labels(options, gpu.device), "memory_bytes");
            add(gpu_labels(options, gpu.device), "utilization_percent");
            add(host, "cpu_percent");
            add(host, "host_memory_bytes");
        }
    }
}

/// Where the job cannot be looked at, a GPU that has long been spinning still shows a stall.
void add_stall(Exposition& out, const Labels& labels, const GpuSample& gpu, Reading seconds,
               const Diagnosis& diagnosis) {
    constexpr Duration slack = 10s; // The window remembers a stall that has ended.
    for (const Finding& finding : diagnosis.findings) {
        if (finding.id == "stalled" && seconds.value_or(0) == 0 && !finding.facts.has("hang") &&
            finding.facts.has("spinning_gpus") && gpu.read_at && finding.to + slack >= *gpu.read_at &&
            std::ranges::count(finding.gpus, gpu.device) > 0) {
            seconds = finding.cost_seconds;
        }
    }
    out.add(gpu_stalled, labels, seconds.known() ? one_if(seconds.value() > 0) : Reading());
    out.add(stalled_seconds, labels, seconds);
}

void add_diagnosis(Exposition& out, const Options& options, const Sample& sample, const Diagnosis& diagnosis) {
    for (const GpuDiagnosis& each : diagnosis.gpus) {
        // The window still remembers what a GPU did before it was lost.
        if (const GpuSample* const gpu = find_gpu(sample, each.device.index);
            gpu != nullptr && gpu->status == GpuStatus::ok) {
            out.add(exported::verdict,
                    gpu_labels(options, gpu->device).with(label::verdict, verdict_id(each.assessment.verdict)), 1.0);
        }
    }
    for (const Finding& finding : diagnosis.findings) {
        const auto add = [&](const Labels& labels) {
            out.add(exported::finding,
                    labels.with(label::finding, finding.id).with(label::severity, severity_id(finding.severity)), 1.0);
        };
        if (finding.gpus.empty()) {
            add(host_labels(options));
        }
        for (const Device& device : finding.gpus) {
            if (const GpuSample* const gpu = find_gpu(sample, device.index)) {
                add(gpu_labels(options, gpu->device));
            }
        }
    }
}

Labels dcgm_labels(const Device& device, const DriverInfo& driver, const Options& options) {
    namespace dcgm = exported::dcgm_label;
    constexpr std::size_t domain_digits = 8;
    std::string bus = device.pci_address;
    std::ranges::transform(bus, bus.begin(), [](unsigned char c) { return static_cast<char>(std::toupper(c)); });
    bus.insert(0, domain_digits - std::min(bus.find(':'), domain_digits), '0');
    return Labels()
        .with(dcgm::gpu, std::to_string(device.index))
        .with(dcgm::uuid, device.uuid)
        .with(dcgm::pci_address, bus)
        .with(dcgm::device, formatted("nvidia{}", device.index)) // It goes by the index, and not by the minor number.
        .with(dcgm::model, device.name)
        .with(dcgm::host, options.dcgm_names.older ? options.host : "")
        .with(dcgm::newer_host, options.host)
        .with(dcgm::driver_version, options.dcgm_names.older ? driver.version : "")
        .with(dcgm::newer_driver_version, options.dcgm_names.newer ? driver.version : "");
}

/// Writes a field under the name that each of the chosen versions has for it.
struct DcgmWriter {
    Exposition& out;
    DcgmVersions versions;

    void add(const exported::DcgmField& field, std::string_view help, const Labels& labels, Reading value,
             Kind kind = Kind::gauge) const {
        for (const auto& [wanted, spelling] :
             {std::pair(versions.older, field.older), std::pair(versions.newer, field.newer)}) {
            if (wanted) {
                out.add({std::string(spelling.name), spelling.factor, kind == Kind::counter}, help, labels, value);
            }
        }
    }
};

void add_dcgm_readings(const DcgmWriter& out, const Labels& labels, const GpuReadings& readings) {
    using exported::DcgmDefault;
    for (const exported::DcgmName& row : exported::dcgm_names) {
        const MetricInfo& info = row.metric.info();
        const DcgmVersions versions{out.versions.older && row.by_default == DcgmDefault::all,
                                    out.versions.newer && row.by_default != DcgmDefault::none};
        DcgmWriter{out.out, versions}.add(row.field, formatted("{}, in dcgm-exporter's unit.", info.label), labels,
                                          readings[row.metric], info.kind);
    }
}

/// The pods on one of MIG's GPU instances, or without `instance` on a GPU that is not divided.
UsageByLabels pods_on(const Labels& labels, const GpuSample& gpu, Reading instance = {}) {
    UsageByLabels pods;
    for (const Process& process : gpu.processes) {
        const auto is_its_slice = [&](const Slice& slice) {
            return process.slice == slice.index && instance.known() && slice.gpu_instance == instance;
        };
        if (process.identity && is_in_pod(*process.identity) &&
            (gpu.slices.empty() || std::ranges::any_of(gpu.slices, is_its_slice))) {
            pods[container_labels(labels, *process.identity)].add(process);
        }
    }
    return pods;
}

/// As dcgm-exporter does, this repeats the readings for each pod. Pods that share a GPU get their own utilisation and
/// used memory, as with its --kubernetes-virtual-gpus, and the GPU's are then in series without a pod.
void add_dcgm_by_pod(const DcgmWriter& out, const Labels& labels, const GpuReadings& readings,
                     const UsageByLabels& pods) {
    if (pods.size() <= 1) {
        add_dcgm_readings(out, pods.empty() ? labels : pods.begin()->first, readings);
        return;
    }
    GpuReadings whole;
    whole["utilization_percent"] = readings["utilization_percent"];
    whole["memory_used_bytes"] = readings["memory_used_bytes"];
    add_dcgm_readings(out, labels, whole);
    for (const auto& [pod, usage] : pods) {
        GpuReadings own = readings;
        own["utilization_percent"] = usage.utilization_percent;
        own["memory_used_bytes"] = usage.memory_bytes;
        add_dcgm_readings(out, pod, own);
    }
}

void add_dcgm_repairs(const DcgmWriter& out, const Labels& labels, const Properties& properties) {
    out.add(exported::dcgm_remapping_failed, remapping_failed.help, labels, properties.remapping_failed);
    const Reading uncorrectable = properties.rows_remapped_uncorrectable;
    if (uncorrectable.known() && properties.rows_remapped.known()) {
        out.add(exported::dcgm_uncorrectable_rows, "Rows of memory that were replaced after an uncorrectable error.",
                labels, uncorrectable, Kind::counter);
        out.add(exported::dcgm_correctable_rows, "Rows of memory that were replaced after correctable errors.", labels,
                properties.rows_remapped.value() - uncorrectable.value(), Kind::counter);
    }
}

/// What is no row of the metric table.
void add_dcgm_others(const DcgmWriter& out, const Labels& labels, const GpuSample& gpu, const GpuTotals& totals) {
    if (totals.last_xid != 0 || gpu.xids_unknown == Reason::none) {
        out.add(exported::dcgm_last_xid, "The code of the last Xid error, or 0 if none came.",
                labels.with("err_code", std::to_string(totals.last_xid)), static_cast<double>(totals.last_xid));
    }
    if (gpu.status != GpuStatus::ok) {
        return;
    }
    out.add(exported::dcgm_engine_active, "Share of the time in which the GPU had work, from 0 to 1.", labels,
            gpu.readings["utilization_percent"]);
    if (gpu.properties) {
        add_dcgm_repairs(out, labels, *gpu.properties);
    }
}

void add_dcgm(const DcgmWriter& out, const Labels& labels, const GpuSample& gpu, const GpuTotals& totals) {
    const UsageByLabels pods = pods_on(labels, gpu);
    for (const auto& [own, usage] : pods.empty() ? UsageByLabels{{labels, {}}} : pods) {
        add_dcgm_others(out, own, gpu, totals);
    }
    if (gpu.status != GpuStatus::ok) {
        return;
    }
    GpuReadings readings = readings_of(gpu, totals);
    for (const Slice& slice : gpu.slices) {
        if (slice.gpu_instance.known() && slice.memory_used_bytes.known() && slice.memory_total_bytes.known()) {
            // A sum over the series must not count the memory twice.
            readings["memory_used_bytes"] = readings["memory_free_bytes"] = readings["memory_total_bytes"] =
                Reason::mig;
            GpuReadings own;
            own["memory_total_bytes"] = slice.memory_total_bytes;
            own["memory_used_bytes"] = slice.memory_used_bytes;
            own["memory_free_bytes"] = slice.memory_total_bytes.value() - slice.memory_used_bytes.value();
            // The compute instances of one GPU instance share its memory: 1c.3g.40gb is a part of 3g.40gb.
            const std::size_t part = slice.profile.find("c.");
            const Labels of_slice =
                labels
                    .with(exported::dcgm_label::slice_profile,
                          slice.profile.substr(part == std::string::npos ? 0 : part + 2))
                    .with(exported::dcgm_label::slice_id, formatted("{}", slice.gpu_instance.value()));
            add_dcgm_by_pod(out, of_slice, own, pods_on(of_slice, gpu, slice.gpu_instance));
        }
    }
    add_dcgm_by_pod(out, labels, readings, pods);
}

} // namespace

std::string readings_text(const Sample& sample, const Totals& totals, const Diagnosis& diagnosis, const Anchor& present,
                          const Options& options) {
    Exposition out;
    const Labels host = host_labels(options);
    if (sample.failure || !sample.gpus.empty()) {
        out.add(exported::driver_up, host, one_if(!sample.failure));
    }
    for (const HostMetric metric : HostMetric::all()) {
        add_metric(out, metric, host, sample.host[metric]);
    }
    for (const GpuSample& gpu : sample.gpus) {
        if (is_opening(gpu)) {
            continue; // It may not have told its UUID yet, and would come back as other series.
        }
        const Labels labels = gpu_labels(options, gpu.device);
        const GpuTotals& own = totals.at(gpu.device.index);
        const bool is_nvidia = gpu.device.vendor == Vendor::nvidia;
        out.add(exported::gpu_info,
                labels.with(label::model, gpu.device.name)
                    .with(label::pci_address, gpu.device.pci_address)
                    .with(label::vendor, about(gpu.device.vendor).id)
                    .with(label::driver_version, is_nvidia ? sample.driver.version : ""),
                1.0);
        add_gpu(out, labels, gpu, own);
        for (const Notice& fault : health::faults(gpu, sample)) {
            out.add(gpu_fault, labels.with("fault", fault.id).with(label::severity, severity_id(fault.severity)), 1.0);
        }
        add_stall(out, labels, gpu, own.stalled_seconds, diagnosis);
        add_xids(out, labels, gpu, own, present);
        add_usage(out, labels, gpu);
        if (is_nvidia && (options.dcgm_names.older || options.dcgm_names.newer)) {
            add_dcgm({out, options.dcgm_names}, dcgm_labels(gpu.device, sample.driver, options), gpu, own);
        }
    }
    if (options.most_processes > 0) {
        add_processes(out, options, sample);
    }
    add_diagnosis(out, options, sample, diagnosis);
    return out.text();
}

std::string health_text(const Health& health, const Sample* sample, Instant time, const Options& options) {
    Exposition out;
    const Labels host = host_labels(options);
    out.add(exporter_info, host.with("version", version()), 1.0);
    out.add(exporter_start, host, to_seconds(health.started_at));
    out.add(exporter_interval, host, to_seconds(health.interval));
    out.add(exporter_cpu, host, to_seconds(health.cpu_time));
    out.add(exporter_ticks, host, static_cast<double>(health.ticks));
    out.add(exporter_late, host, static_cast<double>(health.late_ticks));
    out.add(exporter_scrapes, host, static_cast<double>(health.scrapes));
    if (sample != nullptr) {
        const auto age = [&](Instant since) { return to_seconds(std::max(time - since, Duration())); };
        out.add(exporter_age, host, age(sample->time));
        for (const GpuSample& gpu : sample->gpus) {
            out.add(reading_age, gpu_labels(options, gpu.device), gpu.read_at ? age(*gpu.read_at) : Reading());
        }
    }
    return out.text();
}

} // namespace gpuscope::prometheus
