#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstring>

#include "diagnosis/causes/rule.hpp"
#include "model/reading_text.hpp"
#include "model/team.hpp"

namespace gpuscope::findings {
namespace {

using evidence::LastMinute;

/// As `timeout` exits.
constexpr int timed_out = 124;
constexpr int shell_signal_base = 128;

struct Cause {
    std::string title;
    Confidence confidence = Confidence::possible;
    std::string evidence;
    std::string advice;
    Severity severity = Severity::critical;
    Cards cards;
};

/// The command's own, or that of a child, as a shell passes it on. 0 if there was none.
int signal_of(const RecordingInfo& info) {
    // A program can exit with any status, so only the signals that do end jobs are read into one.
    constexpr std::array fatal{SIGHUP,  SIGINT,  SIGQUIT, SIGILL,  SIGABRT, SIGBUS,  SIGFPE,  SIGKILL,
                               SIGUSR1, SIGSEGV, SIGUSR2, SIGPIPE, SIGALRM, SIGTERM, SIGXCPU, SIGXFSZ};
    const int code = info.exit_code.value_or(0) - shell_signal_base;
    return info.signal.value_or(std::ranges::count(fatal, code) > 0 ? code : 0);
}

std::string ending(const RecordingInfo& info) {
    const int signal = signal_of(info);
    if (!info.exit_code && signal == 0) {
        return info.complete ? "It ended" : "The recording breaks off";
    }
    if (info.signal) {
        return formatted("It was killed by signal {} ({})", signal, strsignal(signal));
    }
    return formatted(
        "It exited with status {}{}", *info.exit_code,
        signal == 0 ? ""
                    : formatted(", as a shell does when signal {} ({}) kills its child,", signal, strsignal(signal)));
}

/// Each host has a limit of its own, so the job's sum tells nothing. It is the host of the task that failed, or else
/// the fullest. None if the job has only one.
std::optional<std::size_t> suspect_host(const Case& at) {
    const std::vector<LastMinute::Peak>& peaks = at.last_minute->peak_by_host;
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
std::optional<Cause> host_memory(const Case& at, bool counted) {
    const LastMinute& last = *at.last_minute;
    const RecordingInfo& info = at.setting.info;
    const bool killed = signal_of(info) == SIGKILL;
    const std::optional<std::size_t> host = suspect_host(at);
    const LastMinute::Peak& peak = host ? last.peak_by_host.at(*host) : last.peak;
    const bool at_limit = peak.share_of_limit() >= 1 - threshold::fatal_headroom;
    if (counted ? !last.oom_killed_at || !last.has(*last.oom_killed_at) : !at_limit || !killed) {
        return std::nullopt;
    }
    const LastMinute::Life* const largest = last.largest(host);
    return Cause{
        "The job ran out of host memory",
        !counted ? Confidence::possible
        : killed ? Confidence::confirmed
                 : Confidence::likely,
        phrase::sentences(
            {counted ? formatted("The cgroup's out-of-memory killer struck {}.",
                                 phrase::moment(at.setting, *last.oom_killed_at))
                     : "",
             formatted("In the last minute the job held up to {} of host memory{}{}{}.", bytes_text(peak.bytes),
                       host ? " on " + info.team->hosts.at(*host) : "",
                       peak.limit_bytes.known() ? ", of a limit of " + bytes_text(peak.limit_bytes.value()) : "",
                       largest == nullptr
                           ? ""
                           : formatted("; most, {}, was in {}", bytes_text(largest->peak_host_bytes),
                                       phrase::process(largest->identity->key.pid, largest->identity.get())))}),
        at.advice(Topic::host_memory, {})};
}

std::optional<Cause> gpu_fault(const Case& at) {
    const int signal = signal_of(at.setting.info);
    if (signal == SIGINT || signal == SIGHUP || signal == SIGPIPE) { // No error of a GPU sends these.
        return std::nullopt;
    }
    for (const std::size_t place : at.setting.counted()) {
        const Card& card = at.setting.cards[place];
        for (const Event& event : errors_on(at, card)) {
            // A job can hang for long before it gives up: NCCL waits ten minutes under PyTorch.
            const Aftermath then = aftermath(at, card, event);
            if ((then == Aftermath::work_stopped && event.time < at.last_minute->end()) ||
                (then != Aftermath::went_on && at.last_minute->has(event.time))) {
                const bool soon = to_seconds(at.last_minute->end() - event.time) <= threshold::last_moments_seconds;
                return Cause{
                    soon ? "The job died of a GPU error" : "The job died, perhaps of a GPU error",
                    soon ? Confidence::likely : Confidence::possible,
                    formatted("{}, {}: {}.", at.name(place), phrase::moment(at.setting, event.time), event_text(event)),
                    "See the gpu-error finding.",
                    Severity::critical,
                    {place}};
            }
        }
    }
    for (const Card& card : at.setting.cards) {
        for (const Card::Fault& fault : card.faults) {
            if (is_one_of(fault.notice.id, "recovery fabric not-ready") && may_be_the_jobs(at, card) &&
                fault.to >= card.read_to && (at.last_minute->has(fault.from) || card.worked_at == Instant())) {
                return Cause{"The job died, perhaps of a GPU error", Confidence::possible, fault.notice.text,
                             "See the gpu-error finding."};
            }
        }
    }
    return std::nullopt;
}

std::optional<Cause> time_limit(const Case& at) {
    const RecordingInfo& info = at.setting.info;
    const int signal = signal_of(info);
    const std::string advice = at.advice(Topic::time_limit, {});
    if (signal == SIGXCPU) {
        return Cause{"The job reached its limit of CPU time", Confidence::confirmed, "",
                     "Raise it with `ulimit -t`. " + advice};
    }
    if (info.exit_code == timed_out) {
        return Cause{"The job reached its time limit",
                     contains(info.command, "timeout") ? Confidence::confirmed : Confidence::possible,
                     "That is how `timeout` exits.", advice};
    }
    const auto limit = parse_number<double>(at.setting.variable("SLURM_JOB_END_TIME"));
    const double past = limit ? to_seconds(info.start.to_unix(at.last_minute->end())) - *limit : 0;
    if (limit && std::abs(past) <= threshold::time_limit_slack_seconds &&
        (signal == SIGTERM || signal == SIGKILL || (!info.complete && past >= -threshold::lasting_seconds))) {
        return Cause{"The job reached its time limit", Confidence::likely,
                     formatted("That was within {} of the end of its Slurm allocation.",
                               phrase::seconds(std::max(std::abs(past), 1.0))),
                     advice};
    }
    if (!limit && signal == SIGTERM && at.setting.under_slurm()) {
        return Cause{"Slurm ended the job, perhaps at its time limit", Confidence::possible,
                     "Slurm sends that at a time limit, on `scancel` and on preemption.", advice};
    }
    return std::nullopt;
}

std::optional<Cause> full_gpu(const Case& at) {
    // A failed allocation is an error that the program sees. It exits, aborts, or crashes on the null pointer.
    const int signal = signal_of(at.setting.info);
    if (signal != 0 && signal != SIGABRT && signal != SIGSEGV) {
        return std::nullopt;
    }
    std::optional<Cause> cause;
    double least = threshold::fatal_headroom;
    for (const std::size_t place : at.setting.counted()) {
        const Card& card = at.setting.cards[place];
        const Trace trace = place < at.last_minute->moments.size() ? at.last_minute->moments[place] : Trace();
        const double free = trace.least_free_bytes / card.total_bytes.value_or(1);
        if (free < least) {
            least = free;
            const bool pool = card.is_only_pool(trace.peak_used_bytes);
            const bool sure = free < threshold::little_headroom && !pool;
            cause = Cause{sure ? "The job died with a full GPU" : "The job died, perhaps of a full GPU",
                          sure ? Confidence::likely : Confidence::possible,
                          formatted("In its last seconds {} had only {} free, {} of its memory.{}",
                                    at.memory_name(place), bytes_text(trace.least_free_bytes), phrase::percent(free),
                                    pool ? " It was that full from the start, as with a pool." : ""),
                          at.advice(Topic::less_memory, {place}),
                          Severity::critical,
                          {place}};
        }
    }
    return cause;
}

Cause plain_ending(const Case& at) {
    switch (signal_of(at.setting.info)) {
    case 0:
        return {"The job failed", Confidence::confirmed,
                "The readings show no cause. One allocation that is larger than what is free would not show.",
                "Its own last message should say why.", Severity::warning};
    case SIGINT:
        return {"The job was interrupted", Confidence::confirmed, "That is what Ctrl-C sends.",
                "Nothing is wrong if you meant it.", Severity::info};
    case SIGPIPE:
        return {"The job's reader went away", Confidence::confirmed, "Whatever read its output had ended.",
                "Send its output to a file.", Severity::info};
    case SIGHUP:
        return {"The job lost its terminal", Confidence::confirmed,
                "That is sent when a terminal or SSH connection closes.", "Start it under tmux or `nohup`."};
    case SIGKILL:
        return {"The job was killed", Confidence::confirmed,
                at.last_minute->oom_kills.known() ? "No out-of-memory kill was counted in its cgroup." : "",
                "`dmesg` or `journalctl -k` shows whether the machine ran out of memory. Otherwise a person or a "
                "scheduler sent it."};
    case SIGSEGV:
    case SIGBUS:
    case SIGABRT:
    case SIGFPE:
    case SIGILL:
        return {"The job crashed", Confidence::confirmed, "",
                "Run it under `gdb`, or Python with `-X faulthandler`. A bus error often means that /dev/shm is full."};
    case SIGXFSZ:
        return {"The job reached its limit of file size", Confidence::confirmed, "",
                "Raise it with `ulimit -f`, or write smaller files."};
    default:
        return {"The job was told to end", Confidence::confirmed, "",
                "A person, a scheduler or a shutdown sent that. Save checkpoints, and resume from them."};
    }
}

std::string first_to_go_text(const std::vector<const LastMinute::Life*>& gone) {
    const std::string first = phrase::process(gone.front()->identity->key.pid, gone.front()->identity.get());
    if (gone.size() == 1) {
        return "The first process to go was " + first;
    }
    const std::string second = phrase::process(gone[1]->identity->key.pid, gone[1]->identity.get());
    return formatted("The first to go, too close together to tell their order, were {}",
                     gone.size() == 2 ? phrase::listed({first, second})
                                      : phrase::listed({first, second, formatted("{} more", gone.size() - 2)}));
}

/// A cause that is certain comes before one that is only inferred.
std::optional<Cause> limit_reached(const Case& at) {
    if (auto counted = host_memory(at, true)) {
        return counted;
    }
    std::optional<Cause> timed = time_limit(at);
    if (timed && timed->confidence > Confidence::possible) {
        return timed;
    }
    const std::optional<Cause> inferred = host_memory(at, false);
    return inferred ? inferred : timed;
}

std::string gpu_holders(const Case& at, const Cards& cards) {
    const std::vector<Trace>& traces = at.last_minute->minute;
    const auto peak = [&](std::size_t card) {
        return card < traces.size() && traces[card].fullest ? traces[card].peak_used_bytes : -1;
    };
    const auto card = std::ranges::max_element(cards, {}, peak);
    if (card == cards.end() || peak(*card) < 0) {
        return "";
    }
    const MemorySplit& split = *traces[*card].fullest;
    const std::string holders = holders_text(split);
    return holders.empty() ? ""
                           : formatted("At its fullest in the last minute, {} ({}) held: {}.", at.memory_name(*card),
                                       reading_text(split.total_bytes, Unit::bytes), holders);
}

} // namespace

void job_died(const Case& at, Findings& found) {
    const RecordingInfo& info = at.setting.info;
    if (at.last_minute == nullptr || !info.has_job() || info.exit_code == 0) {
        return;
    }
    // Without a status, as when the recorder was killed too, only a cause that leaves no doubt shows a death.
    const bool failed = info.exit_code || info.signal;
    std::optional<Cause> cause = limit_reached(at);
    if (failed) {
        cause = cause ? cause : gpu_fault(at);
        cause = cause ? cause : full_gpu(at);
        cause = cause ? cause : plain_ending(at);
    } else if (cause) {
        cause->confidence = Confidence::possible;
    } else {
        return;
    }
    if (!info.signal && signal_of(info) != 0) { // The program may have chosen that status itself.
        cause->confidence =
            std::min(cause->confidence, at.last_minute->oom_killed_at ? Confidence::confirmed : Confidence::likely);
    }
    // Of several tasks, the ending is that of the first to fail. Its recording says more than any poll.
    const Task* const task = info.team ? info.team->fatal_failure() : nullptr;
    const Instant end = at.last_minute->end();
    const auto gone =
        task != nullptr ? std::vector<const LastMinute::Life*>() : at.last_minute->first_to_go(info.interval);
    const LastMinute::Life* const first = gone.empty() ? nullptr : gone.front();
    const Instant time = first != nullptr ? first->last_seen : end;
    const std::string step = at.setting.step_at(time);
    const std::string in_step = step.empty() ? "" : formatted(", in step \"{}\"", step);
    const Cards cards = cause->cards.empty() ? at.setting.counted() : cause->cards;
    const std::string how = formatted("{} after {}{}.", ending(info), phrase::seconds(info.seconds_at(end)),
                                      first == nullptr ? in_step : "");
    const std::string which_task = task == nullptr ? ""
                                                   : formatted("That was {}{}, the first to fail.",
                                                               task->rank ? "" : "the task on ", task->name());
    const std::string who_went = first == nullptr ? ""
                                                  : formatted("{}, last seen {}{}.", first_to_go_text(gone),
                                                              phrase::moment(at.setting, time), in_step);
    found.push_back(
        at.complete({.id = "job-died",
                     .severity = cause->severity,
                     .confidence = cause->confidence,
                     .title = cause->title,
                     .evidence = phrase::sentences({how, which_task, cause->evidence, who_went,
                                                    cause->severity == Severity::info ? "" : gpu_holders(at, cards)}),
                     .advice = cause->advice,
                     .figures = {{"first_pid", first == nullptr ? Reading() : Reading(first->identity->key.pid)},
                                 {"peak_host_memory_bytes", at.last_minute->peak.bytes}},
                     .step = step,
                     .from = time,
                     .to = info.end},
                    cards));
}

} // namespace gpuscope::findings
