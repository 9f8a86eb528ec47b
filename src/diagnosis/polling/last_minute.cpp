#include "diagnosis/polling/last_minute.hpp"

#include <algorithm>
#include <utility>

#include "diagnosis/thresholds.hpp"
#include "model/team.hpp"

namespace gpuscope::evidence {
namespace {

constexpr std::size_t most_lives = 4096;

void add_counts(std::vector<Counts>& sums, const Moment& moment) {
    sums.resize(moment.counts.size());
    for (std::size_t i = 0; i < sums.size(); ++i) {
        sums[i].add(moment.counts[i]);
    }
}

Instant end_of(const RecordingInfo& info, Instant to) {
    const Task* const failed = info.team ? info.team->fatal_failure() : nullptr;
    return failed != nullptr ? std::min(failed->end, to) : to;
}

} // namespace

void LastMinute::Peak::add(const HeldMemory& held, bool counts) {
    if (held.limit_bytes.known() && (!limit_bytes.known() || held.bytes.value_or(0) >= bytes)) {
        limit_bytes = held.limit_bytes;
    }
    bytes = std::max(bytes, counts ? held.bytes.value_or(0) : 0);
}

LastMinute::LastMinute(const RecordingInfo& info, Instant to)
    : end_(end_of(info, to)), known_by_(end_ + info.interval + from_seconds(threshold::lasting_seconds)) {}

bool LastMinute::has(Instant time) const {
    return time <= known_by_ && end_ - time <= 1min;
}

void LastMinute::see(const std::shared_ptr<const ProcessIdentity>& identity, Instant time, bool on_gpu,
                     Reading host_bytes) {
    if (lives_.size() < most_lives || lives_.contains(identity->key)) {
        Life& life = lives_.try_emplace(identity->key, Life{.first_seen = time}).first->second;
        life = {identity, life.first_seen, std::max(life.last_seen, time), life.on_gpu || on_gpu,
                std::max(life.peak_host_bytes, host_bytes.value_or(0))};
    }
}

void LastMinute::add(const Sample& sample, const Moment& moment) {
    if (sample.time > known_by_) {
        return;
    }
    const JobReadings& job = sample.job.readings;
    if (const Reading kills = job["oom_kills"];
        kills.known() && kills.value() > std::exchange(oom_kills, kills).value_or(0)) {
        oom_killed_at = sample.time;
    }
    // Early recordings count a shared page once for each process. The cgroup's figure bounds that.
    const Reading held = job["host_memory_bytes"];
    const Reading charged = job["cgroup_memory_bytes"];
    peak.add({charged.value_or(most_bytes) < held.value_or(0) ? charged : held, job["memory_limit_bytes"]},
             has(sample.time));
    peak_by_host.resize(std::max(peak_by_host.size(), sample.job.memory_by_host.size()));
    for (std::size_t host = 0; const HeldMemory& each : sample.job.memory_by_host) {
        peak_by_host[host++].add(each, has(sample.time));
    }
    if (!has(sample.time)) {
        return;
    }
    add_counts(minute, moment);
    if (to_seconds(end_ - sample.time) <= threshold::last_moments_seconds) {
        add_counts(moments, moment);
    }
    if (const auto read_at = sample.job.processes_read_at) {
        processes_period_ =
            std::max(processes_period_, *read_at - std::exchange(processes_read_at_, read_at).value_or(*read_at));
    }
    for (const JobProcess& process : sample.job.processes) {
        // A process that has ended comes once more, with its last CPU time and no memory.
        if (const Reading bytes = process.readings["host_memory_bytes"]; bytes.known()) {
            see(process.identity, sample.job.processes_read_at.value_or(sample.time), false, bytes);
        }
    }
    for (const GpuSample& gpu : sample.gpus) {
        for (const Process& process : gpu.processes) {
            if (process.identity && process.in_job()) {
                see(process.identity, sample.time, true, process.readings["host_memory_bytes"]);
            }
        }
    }
}

std::vector<const LastMinute::Life*> LastMinute::first_to_go(Duration interval) const {
    // Helpers come and go in any healthy job, and a process that ended before another began is no casualty.
    const auto matters = [&](const Life& life) {
        return life.on_gpu || (to_seconds(life.last_seen - life.first_seen) >= threshold::lasting_seconds &&
                               to_seconds(end_ - life.last_seen) <= threshold::last_moments_seconds);
    };
    Instant last_arrival;
    std::vector<const Life*> gone;
    for (const auto& [key, life] : lives_) {
        if (matters(life)) {
            last_arrival = std::max(last_arrival, life.first_seen);
            gone.push_back(&life);
        }
    }
    std::erase_if(gone, [&](const Life* life) { return life->last_seen < last_arrival; });
    // Workers end before their parent does, which may take seconds to free its GPU.
    std::erase_if(gone, [&](const Life* life) {
        const ProcessIdentity& identity = *life->identity;
        const Life* const parent = identity.ancestors.empty()
                                       ? nullptr
                                       : life_of({.pid = identity.ancestors.front().pid, .host = identity.key.host});
        return !life->on_gpu && !oom_killed_at && parent != nullptr && parent->on_gpu &&
               to_seconds(parent->last_seen - life->last_seen - processes_period_) <=
                   threshold::longest_shutdown_seconds;
    });
    std::ranges::stable_sort(gone, {}, &Life::last_seen);
    Instant gone_by = never;
    for (const Life* life : gone) {
        gone_by = std::min(gone_by, life->last_seen + (life->on_gpu ? interval : processes_period_));
    }
    std::erase_if(gone, [&](const Life* life) { return life->last_seen >= gone_by; });
    // Of those that went together, the one on the GPU is the most telling.
    std::ranges::stable_partition(gone, &Life::on_gpu);
    return gone;
}

const LastMinute::Life* LastMinute::life_of(ProcessKey process) const {
    for (auto life = lives_.lower_bound({.pid = process.pid}); life != lives_.end() && life->first.pid == process.pid;
         ++life) {
        if (life->first.host == process.host) {
            return &life->second;
        }
    }
    return nullptr;
}

const LastMinute::Life* LastMinute::largest(std::optional<std::size_t> host) const {
    const auto bytes = [&](const auto& each) {
        return !host || std::cmp_equal(each.first.host, *host) ? each.second.peak_host_bytes : 0;
    };
    const auto found = std::ranges::max_element(lives_, {}, bytes);
    return found == lives_.end() || bytes(*found) == 0 ? nullptr : &found->second;
}

} // namespace gpuscope::evidence
