#include <algorithm>
#include <cmath>
#include <csignal>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "diagnosis/causes/cause.hpp"
#include "diagnosis/gpu_errors.hpp"
#include "model/team.hpp"

namespace gpuscope::causes {
namespace {

using evidence::LastMinute;

/// As `timeout` exits.
constexpr int timed_out = 124;
constexpr int shell_signal_base = 128;
/// Of a memory. An allocation fails when it is larger than what is free, so a job can die before that is quite full.
constexpr double fatal_headroom = 0.15;
/// Slurm checks time limits twice a minute, and waits half a minute before it kills.
constexpr double time_limit_slack_seconds = 120;

/// One explanation of the job's end.
struct Death {
    std::string_view form;
    Confidence confidence = possible;
    std::optional<Remedy> remedy;
    Facts facts;
    Cards cards;
    Severity severity = critical;
};

/// The command's own, or that of a child, as a shell passes it on. 0 if there was none.
int signal_of(const RecordingInfo& info) {
    // A program can exit with any status, so only the signals that do end jobs are read into one.
    constexpr std::array fatal{SIGHUP,  SIGINT,  SIGQUIT, SIGILL,  SIGABRT, SIGBUS,  SIGFPE,  SIGKILL,
                               SIGUSR1, SIGSEGV, SIGUSR2, SIGPIPE, SIGALRM, SIGTERM, SIGXCPU, SIGXFSZ};
    const int code = info.exit_code.value_or(0) - shell_signal_base;
    return info.signal.value_or(std::ranges::count(fatal, code) > 0 ? code : 0);
}

/// Each host has a limit of its own, so the job's sum tells nothing. It is the host of the task that failed, or else
/// the fullest. None if the job has only one.
std::optional<std::size_t> suspect_host(const Case& at) {
    const std::vector<LastMinute::Peak>& peaks = at.run->last_minute->peak_by_host;
    if (peaks.size() < 2) {
        return std::nullopt;
    }
    const Team& team = *at.setting.info.team;
    if (const Task* const task = team.fatal_failure()) {
        return std::ranges::find(team.hosts, task->host) - team.hosts.begin();
    }
    const auto fullness = [](const LastMinute::Peak& peak) { return std::pair(peak.share_of_limit(), peak.bytes); };
    return std::ranges::max_element(peaks, {}, fullness) - peaks.begin();
}

/// With `counted`, if the kernel says so. Otherwise, if the job was killed at its limit.
std::optional<Death> of_host_memory(const Case& at, bool counted) {
    const LastMinute& last = *at.run->last_minute;
    const bool killed = signal_of(at.setting.info) == SIGKILL;
    const std::optional<std::size_t> host = suspect_host(at);
    const LastMinute::Peak& peak = host ? last.peak_by_host.at(*host) : last.peak;
    const bool at_limit = peak.share_of_limit() >= 1 - fatal_headroom;
    if (counted ? !last.oom_killed_at || !last.has(*last.oom_killed_at) : !at_limit || !killed) {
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

std::optional<Death> of_gpu_fault(const Case& at) {
    const LastMinute& last = *at.run->last_minute;
    const int signal = signal_of(at.setting.info);
    if (signal == SIGINT || signal == SIGHUP || signal == SIGPIPE) { // No error of a GPU sends these.
        return std::nullopt;
    }
    for (const std::size_t place : at.setting.counted()) {
        const Card& card = at.setting.cards[place];
        for (const Event& event : errors_on(at.setting, card)) {
            // A job can hang for long before it gives up: NCCL waits ten minutes under PyTorch.
            const Aftermath then = aftermath(at.setting, card, event);
            if ((then == Aftermath::work_stopped && event.time < last.end()) ||
                (then != Aftermath::went_on && last.has(event.time))) {
                const bool soon = to_seconds(last.end() - event.time) <= threshold::last_moments_seconds;
                Death death{.form = "gpu-error", .confidence = soon ? likely : possible, .cards = {place}};
                death.facts.set("events", std::vector<fact::TimedEvent>{{at.setting.time_of(event.time), event}});
                return death;
            }
        }
    }
    for (const Card& card : at.setting.cards) {
        for (const Card::Fault& fault : card.faults) {
            if (is_one_of(fault.notice.id, "recovery fabric not-ready") && may_be_the_jobs(at.setting, card) &&
                fault.to >= card.read_to && (last.has(fault.from) || card.worked_at == Instant())) {
                Death death{"gpu-error"};
                death.facts.set("faults", std::vector{fault.notice});
                return death;
            }
        }
    }
    return std::nullopt;
}

std::optional<Death> of_time_limit(const Case& at) {
    const RecordingInfo& job = at.setting.info;
    const int signal = signal_of(job);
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

/// A cause that is certain comes before one that is only inferred.
std::optional<Death> of_limit(const Case& at) {
    if (auto counted = of_host_memory(at, true)) {
        return counted;
    }
    std::optional<Death> timed = of_time_limit(at);
    const std::optional<Death> inferred =
        timed && timed->confidence > possible ? std::nullopt : of_host_memory(at, false);
    return inferred ? inferred : timed;
}

std::optional<Death> of_full_gpu(const Case& at) {
    // A failed allocation is an error that the program sees. It exits, aborts, or crashes on the null pointer.
    const int signal = signal_of(at.setting.info);
    if (signal != 0 && signal != SIGABRT && signal != SIGSEGV) {
        return std::nullopt;
    }
    const std::vector<Counts>& moments = at.run->last_minute->moments;
    std::optional<Death> death;
    double least = fatal_headroom;
    for (const std::size_t place : at.setting.counted()) {
        const Card& card = at.setting.cards[place];
        const Counts counts = place < moments.size() ? moments[place] : Counts();
        if (const double free = counts.least_free_bytes / card.total_bytes.value_or(1); free < least) {
            least = free;
            const bool pool = card.is_only_pool(counts.peak_used_bytes);
            death = Death{"full-gpu",
                          free < threshold::little_headroom && !pool ? likely : possible,
                          Remedy::less_memory,
                          {},
                          {place}};
            death->facts.number("headroom_bytes", counts.least_free_bytes)
                .number("headroom_percent", 100 * free)
                .flag("pool", pool);
        }
    }
    return death;
}

Death of_signal_or_status(const RecordingInfo& job) {
    const auto plain = [](std::string_view form, Severity severity = critical) {
        return Death{.form = form, .confidence = confirmed, .severity = severity};
    };
    switch (signal_of(job)) {
    case 0:
        return plain("failed", warning);
    case SIGINT:
        return plain("interrupted", info);
    case SIGPIPE:
        return plain("broken-pipe", info);
    case SIGHUP:
        return plain("hangup");
    case SIGKILL:
        return plain("killed");
    case SIGSEGV:
    case SIGBUS:
    case SIGABRT:
    case SIGFPE:
    case SIGILL:
        return plain("crashed");
    case SIGXFSZ:
        return plain("file-size-limit");
    default:
        return plain("terminated");
    }
}

void add_holders(const Case& at, const Cards& cards, Facts& facts) {
    const std::vector<Counts>& minute = at.run->last_minute->minute;
    const auto peak = [&](std::size_t card) {
        return card < minute.size() && minute[card].fullest ? minute[card].peak_used_bytes : -1;
    };
    if (const auto card = std::ranges::max_element(cards, {}, peak); card != cards.end() && peak(*card) >= 0) {
        facts.set("fullest_gpu", at.setting.devices({*card}))
            .set("holders", minute[*card].fullest)
            .flag("slice", at.setting.cards[*card].memory_is_of_slice);
    }
}

void find_job_died(Case& at) {
    const RecordingInfo& job = at.setting.info;
    if (at.run->last_minute == nullptr || !job.has_job() || job.exit_code == 0) {
        return;
    }
    const LastMinute& last = *at.run->last_minute;
    // Without a status, as when the recorder was killed too, only a cause that leaves no doubt shows a death.
    std::optional<Death> death = of_limit(at);
    if (job.exit_code || job.signal) {
        death = death ? death : of_gpu_fault(at);
        death = death ? death : of_full_gpu(at);
        death = death ? death : of_signal_or_status(job);
    } else if (death) {
        death->confidence = possible;
    } else {
        return;
    }
    const int signal = signal_of(job);
    if (!job.signal && signal != 0 && !last.oom_killed_at) { // The program may have chosen that status itself.
        death->confidence = std::min(death->confidence, likely);
    }
    // Of several tasks, the ending is that of the first to fail. Its recording says more than any poll.
    const Task* const task = job.team ? job.team->fatal_failure() : nullptr;
    const auto gone = task != nullptr ? std::vector<const LastMinute::Life*>() : last.first_to_go(job.interval);
    const Cards cards = death->cards.empty() ? at.setting.counted() : death->cards;
    Finding& finding = at.raise(death->form, death->severity, death->confidence, cards, death->remedy);
    finding.from = gone.empty() ? last.end() : gone.front()->last_seen;
    finding.to = job.end;
    finding.step = at.setting.step_at(finding.from);
    for (const auto& [name, value] : death->facts.entries()) {
        finding.facts.set(name, value);
    }
    auto first = transformed(
        gone, [](const LastMinute::Life* life) { return fact::Thread{life->identity->key.pid, life->identity}; });
    finding.facts.number("exit_code", job.exit_code && !job.signal ? Reading(*job.exit_code) : Reading())
        .number("signal", signal != 0 ? Reading(signal) : Reading())
        .flag("complete", job.complete)
        .number("end_seconds", job.seconds_at(last.end()))
        .set("task", task != nullptr ? std::vector{*task} : std::vector<Task>())
        .flag("went_together", first.size() > 1)
        .number("first_pid", first.empty() ? Reading() : Reading(first.front().pid))
        .set("first_to_go", std::move(first))
        .set("last_seen", at.setting.time_of(finding.from))
        .flag("counts_oom_kills", last.oom_kills.known())
        .number("peak_host_memory_bytes", last.peak.bytes);
    if (death->severity != info) {
        add_holders(at, cards, finding.facts);
    }
}

const Cause job_died("job-died", Cause::whole_run, find_job_died);

} // namespace
} // namespace gpuscope::causes
