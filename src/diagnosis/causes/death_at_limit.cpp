// A job's death at a limit of host memory or of time.

#include <algorithm>
#include <cmath>
#include <csignal>

#include "base/text.hpp"
#include "diagnosis/causes/death.hpp"
#include "model/team.hpp"

namespace gpuscope::causes {
namespace {

using evidence::LastMinute;

/// As `timeout` exits.
constexpr int timed_out = 124;
/// Slurm checks time limits twice a minute, and waits half a minute before it kills.
constexpr double time_limit_slack_seconds = 120;

/// Each host has a limit of its own, so the job's sum tells nothing. It is the host of the task that failed, or else
/// the fullest. None if the job has only one.
std::optional<std::size_t> suspect_host(const Case& at) {
    const std::vector<LastMinute::Peak>& peaks = at.run->last_minute->peak_by_host;
    if (peaks.size() < 2) {
        return std::nullopt;
    }
    if (const std::optional<deaths::Casualty>& first = at.run->casualties->first;
        first && std::cmp_less(first->thread.host, peaks.size())) {
        return first->thread.host;
    }
    const Team& team = *at.setting.info.team;
    if (const Task* const task = team.fatal_failure()) {
        return std::ranges::find(team.hosts, task->host) - team.hosts.begin();
    }
    const auto fullness = [](const LastMinute::Peak& peak) { return std::pair(peak.share_of_limit(), peak.bytes); };
    return std::ranges::max_element(peaks, {}, fullness) - peaks.begin();
}

/// With `counted`, if the kernel says so. Otherwise, if the job was killed at its limit.
std::optional<Death> of_host_memory(const Case& at, int signal, bool counted) {
    const LastMinute& last = *at.run->last_minute;
    const bool killed = signal == SIGKILL;
    const std::optional<std::size_t> host = suspect_host(at);
    const LastMinute::Peak& peak = host ? last.peak_by_host.at(*host) : last.peak;
    const bool at_limit = peak.share_of_limit() >= 1 - fatal_headroom;
    // The other ranks may wait for minutes after one was killed.
    const auto is_near = [&](Instant time) {
        const std::optional<deaths::Casualty>& first = at.run->casualties->first;
        return last.has(time) || (first && to_seconds(abs(time - first->end.to)) <= threshold::last_moments_seconds);
    };
    if (counted ? !last.oom_killed_at || !is_near(*last.oom_killed_at) : !at_limit || !killed) {
        return std::nullopt;
    }
    Death death{"host-memory", !counted ? possible : killed ? confirmed : likely, Remedy::less_host_memory};
    death.facts.number("held_bytes", peak.bytes)
        .number("limit_bytes", peak.limit_bytes)
        .set("host", host ? at.setting.info.team->hosts.at(*host) : "");
    if (counted && last.oom_killed_at) {
        death.facts.set("killed_at", at.setting.time_of(*last.oom_killed_at));
    }
    if (const LastMinute::Life* const largest = last.largest(host)) {
        death.facts.set("largest", std::vector<fact::Thread>{{largest->identity->key.pid, largest->identity}})
            .number("largest_bytes", largest->peak_host_bytes);
    }
    return death;
}

std::optional<Death> of_time_limit(const Case& at, int signal) {
    const RecordingInfo& job = at.setting.info;
    if (signal == SIGXCPU) {
        return Death{"cpu-time-limit", confirmed};
    }
    if (job.exit_code == timed_out) {
        return Death{"timeout", contains(job.command, "timeout") ? confirmed : possible, Remedy::more_time};
    }
    const auto limit = parse_number<double>(at.setting.variable("SLURM_JOB_END_TIME"));
    const double past = limit ? to_seconds(job.start.to_unix(at.run->last_minute->end())) - *limit : 0;
    if (limit && std::abs(past) <= time_limit_slack_seconds &&
        (signal == SIGTERM || signal == SIGKILL || (!job.complete && past >= -threshold::lasting_seconds))) {
        Death death{"slurm-time-limit", likely, Remedy::more_time};
        death.facts.number("from_limit_seconds", std::max(std::abs(past), 1.0));
        return death;
    }
    if (!limit && signal == SIGTERM && at.setting.under_slurm()) {
        return Death{"slurm", possible, Remedy::more_time};
    }
    return std::nullopt;
}

} // namespace

// A cause that is certain comes before one that is only inferred.
std::optional<Death> of_limit(const Case& at, const ProcessEnd& end) {
    const int signal = deaths::signal_of(end);
    if (auto counted = of_host_memory(at, signal, true)) {
        return counted;
    }
    // A time limit ends all ranks alike.
    const bool was_alone = signal == SIGKILL && std::ranges::any_of(at.run->casualties->later, [](const auto& each) {
                               return each.leads && !each.launches && deaths::signal_of(each.end) != SIGKILL;
                           });
    std::optional<Death> timed = was_alone ? std::nullopt : of_time_limit(at, signal);
    const std::optional<Death> inferred =
        timed && timed->confidence > possible ? std::nullopt : of_host_memory(at, signal, false);
    return inferred ? inferred : timed;
}

} // namespace gpuscope::causes
