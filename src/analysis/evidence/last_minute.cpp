#include "analysis/evidence/last_minute.hpp"

#include <algorithm>

#include "analysis/thresholds.hpp"

namespace gpuscope::evidence {
namespace {

constexpr std::size_t most_lives = 4096;

void add_traces(std::vector<Trace>& sums, const Moment& moment) {
    sums.resize(moment.traces.size());
    for (std::size_t i = 0; i < sums.size(); ++i) {
        sums[i].add(moment.traces[i]);
    }
}

} // namespace

void LastMinute::see(const std::shared_ptr<const ProcessIdentity>& identity, Instant time, bool on_gpu,
                     Reading host_bytes) {
    if (lives_.size() < most_lives || lives_.contains(identity->key)) {
        Life& life = lives_.try_emplace(identity->key, Life{.first_seen = time}).first->second;
        life = {identity, life.first_seen, std::max(life.last_seen, time), life.on_gpu || on_gpu,
                std::max(life.peak_host_bytes, host_bytes.value_or(0))};
    }
}

void LastMinute::add(const Sample& sample, const Moment& moment) {
    const JobReadings& job = sample.job.readings;
    if (const Reading kills = job["oom_kills"];
        kills.known() && kills.value() > std::exchange(oom_kills, kills).value_or(0)) {
        oom_killed_at = sample.time;
    }
    memory_limit_bytes = job["memory_limit_bytes"].known() ? job["memory_limit_bytes"] : memory_limit_bytes;
    const double left = to_seconds(end_ - sample.time);
    if (left > threshold::last_minute_seconds) {
        return;
    }
    add_traces(minute, moment);
    if (left <= threshold::last_moments_seconds) {
        add_traces(moments, moment);
    }
    peak_host_bytes = std::max(peak_host_bytes, job["host_memory_bytes"].value_or(0));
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

const LastMinute::Life* LastMinute::first_to_go() const {
    // Helpers come and go in any healthy job. Those that matter are on a GPU, or are the one that the kernel chose.
    const Life* const victim = oom_killed_at ? largest() : nullptr;
    const Life* first = nullptr;
    Instant last;
    for (const auto& [key, life] : lives_) {
        if ((life.on_gpu || &life == victim) && to_seconds(end_ - life.last_seen) <= threshold::last_minute_seconds) {
            first = first == nullptr || life.last_seen < first->last_seen ? &life : first;
            last = std::max(last, life.first_seen);
        }
    }
    // One that ended before another began is an earlier stage of the job, and no casualty.
    if (first != nullptr && first->last_seen < last) {
        first = nullptr;
        for (const auto& [key, life] : lives_) {
            if (life.on_gpu && life.last_seen >= last && (first == nullptr || life.last_seen < first->last_seen)) {
                first = &life;
            }
        }
    }
    return first;
}

const LastMinute::Life* LastMinute::largest() const {
    const auto found =
        std::ranges::max_element(lives_, {}, [](const auto& each) { return each.second.peak_host_bytes; });
    return found == lives_.end() || found->second.peak_host_bytes == 0 ? nullptr : &found->second;
}

} // namespace gpuscope::evidence
