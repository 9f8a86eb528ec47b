#include "inputs/tasks/sample_merger.hpp"

#include <algorithm>
#include <numeric>

#include "base/lists.hpp"
#include "base/text.hpp"

namespace gpuscope::tasks {
namespace {

constexpr GpuMetric energy_counter = "energy_counter_joules";
constexpr std::size_t most_identities = 8192;

void raise(Reading& most, Reading part) {
    most = part.known() && part.value() >= most.value_or(part.value()) ? part : most;
}

bool is_share(const MetricInfo& metric) {
    return metric.unit == Unit::percent && metric.max == 100;
}

/// Of a cgroup, which the tasks on a host are taken to share.
bool is_of_cgroup(JobMetric metric) {
    constexpr auto all =
        std::to_array<JobMetric>({"cpu_limit_percent", "memory_limit_bytes", "cgroup_memory_bytes", "oom_kills"});
    return std::ranges::count(all, metric) > 0;
}

std::optional<Instant> moved(std::optional<Instant> time, const Member& member) {
    return time ? std::optional(*time - member.task.clock_skew) : std::nullopt;
}

} // namespace

SampleMerger::SampleMerger(const TaskIndex& index)
    : index_(index), views_(index.members.size()), everyone_(index.members.size()) {
    for (std::size_t i = 0; i < views_.size(); ++i) {
        const Member& member = index.members[i];
        views_[i].gpus.resize(member.gpus.size());
        views_[i].cpus = member.machine("cpu_affinity");
        views_[i].host_cpus = parse_number<double>(member.machine("cpus")).value_or(0);
    }
    std::iota(everyone_.begin(), everyone_.end(), 0);
    std::ranges::stable_sort(everyone_, {},
                             [&](std::size_t i) { return std::tie(index.members[i].host, views_[i].cpus); });
    sample_ = {.anchor = index.info.start, .hostname = index.info.hostname, .driver = index.info.driver};
    sample_.host.fill(Reason::not_recorded);
    sample_.gpus = transformed(index.gpus, &SharedGpu::blank);
    if (index.gpus.empty() && !index.info.driver_failure.empty()) {
        sample_.failure = Failure{index.info.driver_failure};
    }
    find_groups();
}

// Tasks that use the same GPU are of one group.
void SampleMerger::find_groups() {
    std::vector<std::size_t> leaders(index_.gpus.size());
    std::iota(leaders.begin(), leaders.end(), 0);
    const auto leader = [&](std::size_t gpu) {
        while (leaders[gpu] != gpu) {
            gpu = leaders[gpu];
        }
        return gpu;
    };
    for (const Member& member : index_.members) {
        for (const int gpu : member.task.gpus) {
            leaders[leader(static_cast<std::size_t>(gpu))] = leader(static_cast<std::size_t>(member.task.gpus.front()));
        }
    }
    std::map<std::size_t, std::size_t> places;
    for (const std::size_t member : everyone_) {
        if (const std::vector<int>& gpus = index_.members[member].task.gpus; !gpus.empty()) {
            const std::size_t place =
                places.emplace(leader(static_cast<std::size_t>(gpus.front())), groups_.size()).first->second;
            (place == groups_.size() ? groups_.emplace_back() : groups_[place]).push_back(member);
        }
    }
    sample_.job.groups.resize(groups_.size());
    for (std::size_t gpu = 0; gpu < leaders.size(); ++gpu) {
        if (const auto group = places.find(leader(gpu)); group != places.end()) {
            sample_.job.groups[group->second].gpus.push_back(gpu);
        }
    }
}

void SampleMerger::adopt(std::size_t member, std::shared_ptr<const ProcessIdentity>& identity) {
    auto& known = views_[member].identities;
    if (known.size() >= most_identities) {
        known.clear();
    }
    std::shared_ptr<const ProcessIdentity>& adopted = known[identity];
    if (!adopted) {
        const Member& from = index_.members[member];
        auto copy = std::make_shared<ProcessIdentity>(*identity);
        copy->key.host = from.host;
        copy->host = index_.host_label(from);
        copy->rank = copy->rank ? copy->rank : from.usual_rank();
        adopted = std::move(copy);
    }
    identity = adopted;
}

void SampleMerger::take_gpu(std::size_t member, const GpuSample& read, GpuSample& kept) {
    const Member& from = index_.members[member];
    const std::optional<Instant> read_at = moved(read.read_at, from);
    if (read_at == kept.read_at && read.status == kept.status) {
        return;
    }
    // If a newer reading arrives before this one was merged, the peak of the two is kept.
    std::optional<Point> peak;
    if (kept.read_at > sample_.time) {
        peak = kept.memory_spike.value_or(Point{*kept.read_at, kept.readings["memory_used_bytes"]});
    }
    kept = read;
    kept.read_at = read_at;
    kept.silent_since -= from.task.clock_skew;
    if (kept.memory_spike) {
        kept.memory_spike->time -= from.task.clock_skew;
    }
    const Reading most = kept.memory_spike ? kept.memory_spike->reading : kept.readings["memory_used_bytes"];
    if (peak && peak->reading.value_or(0) > most.value_or(0)) {
        kept.memory_spike = peak;
    }
    for (Process& process : kept.processes) {
        process.host = from.host;
    }
}

void SampleMerger::take(std::size_t member, const Sample& sample) {
    const Member& from = index_.members[member];
    View& view = views_[member];
    for (std::size_t i = 0; i < std::min(sample.gpus.size(), view.gpus.size()); ++i) {
        take_gpu(member, sample.gpus[i], view.gpus[i]);
    }
    view.host_read_at = moved(sample.host_read_at, from);
    view.host = sample.host;
    view.job.read_at = moved(sample.job.read_at, from);
    view.job.readings = sample.job.readings;
    if (const auto read_at = moved(sample.job.processes_read_at, from);
        std::exchange(view.job.processes_read_at, read_at) != read_at || sample.job.processes.empty()) {
        view.job.processes = sample.job.processes;
        for (JobProcess& process : view.job.processes) {
            adopt(member, process.identity);
        }
    }
}

// To each task the others' processes are strangers. One is a stranger to the job if none of the GPU's users claims it.
void SampleMerger::settle_owner(const SharedGpu& shared, const std::vector<Process>& before, Process& process) {
    bool undecided = false;
    for (const auto& [member, own] : shared.watchers) {
        if (!index_.members[member].gpus[own].used_by_job) {
            break;
        }
        const GpuSample& seen = views_[member].gpus[own];
        const auto same = std::ranges::find(seen.processes, process.pid, &Process::pid);
        if (views_[member].present && same != seen.processes.end() && same->in_job()) {
            process.owner = same->owner;
            copy_framework_metrics(same->readings, process.readings);
            process.identity = same->identity;
            if (process.identity) {
                adopt(member, process.identity);
            }
            return;
        }
        // It may only not have looked since the process came.
        undecided =
            undecided || (views_[member].present && seen.status == GpuStatus::ok && same == seen.processes.end() &&
                          (!seen.read_at || seen.processes_unknown == Reason::none));
    }
    const auto known = std::ranges::find(before, process.pid, &Process::pid);
    if (known != before.end() && known->owner != Owner::unknown) {
        process.owner = known->owner;
        process.identity = process.identity ? known->identity : nullptr;
        return;
    }
    process.owner = undecided ? Owner::unknown : process.owner;
    if (process.identity) {
        auto copy = std::make_shared<ProcessIdentity>(*process.identity);
        copy->key.host = process.host;
        copy->host = shared.blank.device.host;
        process.identity = std::move(copy);
    }
}

void SampleMerger::merge_gpu(const SharedGpu& shared, Instant time, GpuSample& gpu) {
    const GpuSample* source = nullptr;
    int best = 0;
    Reading count = gpu.read_at ? gpu.readings[energy_counter] : Reading(Reason::not_recorded);
    for (const auto& [member, own] : shared.watchers) {
        const GpuSample& seen = views_[member].gpus[own];
        const bool fresh = seen.read_at >= time - (2 * index_.info.interval) - 1s;
        const int worth = seen.status != GpuStatus::ok ? 1 : fresh ? 2 : 0;
        if (views_[member].present && worth > best) {
            source = &seen;
            best = worth;
        }
        // Each task reads the card's counter at times of its own, and it must never seem to go back.
        raise(count, views_[member].present && fresh ? seen.readings[energy_counter] : Reading());
    }
    if (source == nullptr) {
        gpu = shared.blank;
        return;
    }
    if (source->status == GpuStatus::ok && gpu.status == GpuStatus::ok && source->read_at <= gpu.read_at) {
        return;
    }
    const std::vector<Process> before = std::move(gpu.processes);
    gpu = *source;
    gpu.device = shared.blank.device;
    gpu.properties = shared.blank.properties;
    gpu.given_to_job = shared.blank.given_to_job;
    gpu.used_by_job = shared.blank.used_by_job;
    if (gpu.status == GpuStatus::ok && count.known()) {
        gpu.readings[energy_counter] = count;
    }
    for (Process& process : gpu.processes) {
        settle_owner(shared, before, process);
    }
}

std::optional<JobReadings> SampleMerger::job_of(const Members& members) const {
    static constexpr auto metrics = JobMetric::all();
    std::optional<JobReadings> sum;
    const View* last = nullptr;
    int last_host = -1;
    for (const std::size_t member : members) {
        const View& view = views_[member];
        if (!view.present || !view.job.read_at) {
            continue;
        }
        const bool same_host = std::exchange(last_host, index_.members[member].host) == index_.members[member].host;
        const bool same_cpus = same_host && last != nullptr && last->cpus == view.cpus;
        last = &view;
        if (!sum) {
            sum = view.job.readings;
            continue;
        }
        for (const JobMetric metric : metrics) {
            const bool shared = metric == JobMetric("allowed_cpus") ? same_cpus : same_host && is_of_cgroup(metric);
            if (is_share(metric.info()) || (shared && metric == JobMetric("oom_kills"))) {
                raise((*sum)[metric], view.job.readings[metric]);
            } else if (!shared) {
                add_known((*sum)[metric], view.job.readings[metric]);
            }
        }
    }
    return sum;
}

std::optional<HostReadings> SampleMerger::hosts_of(const Members& members) const {
    static constexpr auto metrics = HostMetric::all();
    HostReadings sum;
    sum.fill(Reason::not_recorded);
    PerMetric<HostMetric, double> counts;
    int last_host = -1;
    for (const std::size_t member : members) {
        const View& view = views_[member];
        const int host = index_.members[member].host;
        if (view.present && view.host_read_at && std::exchange(last_host, host) != host) {
            for (const HostMetric metric : metrics) {
                add_known(sum[metric], view.host[metric]);
                counts[metric] += view.host[metric].known() ? 1 : 0;
            }
        }
    }
    for (const HostMetric metric : metrics) {
        sum[metric] = sum[metric].scaled(is_share(metric.info()) ? 1 / std::max(counts[metric], 1.0) : 1);
    }
    return last_host < 0 ? std::nullopt : std::optional(sum);
}

void SampleMerger::merge_groups() {
    std::map<std::pair<int, std::string_view>, double> used; // cores, by host and list of CPUs
    const auto key = [&](std::size_t member) {
        return std::pair<int, std::string_view>(index_.members[member].host, views_[member].cpus);
    };
    const auto cores = [&](std::size_t member) {
        return views_[member].present ? views_[member].job.readings["cpu_percent"].value_or(0) / 100 : 0;
    };
    for (const std::size_t member : everyone_) {
        used[key(member)] += cores(member);
    }
    for (std::size_t i = 0; i < groups_.size(); ++i) {
        TaskGroup& group = sample_.job.groups[i];
        group.job = job_of(groups_[i]).value_or(JobReadings());
        group.host = hosts_of(groups_[i]).value_or(HostReadings());
        // Where tasks share a part of the machine, a group has only the cores that the others leave it.
        const std::size_t first = groups_[i].front();
        double others = used[key(first)];
        for (const std::size_t member : groups_[i]) {
            others -= key(member) == key(first) ? cores(member) : 0;
        }
        if (Reading& allowed = group.job["allowed_cpus"];
            allowed.known() && allowed.value() < views_[first].host_cpus) {
            allowed = std::max(allowed.value() - others, std::min(allowed.value(), 1.0));
        }
    }
}

void SampleMerger::merge_memory_by_host() {
    std::vector<HeldMemory>& hosts = sample_.job.memory_by_host;
    hosts.assign(index_.info.team->hosts.size(), {});
    for (std::size_t i = 0; i < views_.size(); ++i) {
        if (views_[i].present) {
            HeldMemory& host = hosts[static_cast<std::size_t>(index_.members[i].host)];
            add_known(host.bytes, views_[i].job.readings["host_memory_bytes"]);
            raise(host.limit_bytes, views_[i].job.readings["memory_limit_bytes"]);
        }
    }
}

void SampleMerger::merge_processes(Instant time) {
    const auto before = std::exchange(sample_.job.processes_read_at, time);
    sample_.job.processes.clear();
    for (const View& view : views_) {
        if (view.present || view.job.processes_read_at > before.value_or(never)) {
            sample_.job.processes.insert(sample_.job.processes.end(), view.job.processes.begin(),
                                         view.job.processes.end());
        }
    }
}

const Sample& SampleMerger::merge(Instant from, Instant time, bool with_all) {
    for (std::size_t i = 0; i < views_.size(); ++i) {
        views_[i].present = index_.members[i].task.start <= time && index_.members[i].task.end > from;
    }
    sample_.time = time;
    for (std::size_t i = 0; i < index_.gpus.size(); ++i) {
        merge_gpu(index_.gpus[i], time, sample_.gpus[i]);
    }
    if (const auto job = job_of(everyone_)) {
        sample_.job.read_at = time;
        sample_.job.readings = *job;
        merge_groups();
        merge_memory_by_host();
        if (with_all) {
            merge_processes(time);
        }
    }
    if (const auto hosts = with_all ? hosts_of(everyone_) : std::nullopt) {
        sample_.host_read_at = time;
        sample_.host = *hosts;
    }
    const auto end = std::ranges::upper_bound(index_.events, time, {}, &Event::time);
    if (const auto seen = static_cast<std::size_t>(end - index_.events.begin());
        std::exchange(events_seen_, seen) != seen) {
        sample_.events.assign(end - static_cast<std::ptrdiff_t>(std::min(seen, most_sample_events)), end);
    }
    return sample_;
}

} // namespace gpuscope::tasks
