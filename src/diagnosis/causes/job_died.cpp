// Chooses the explanation of a job's end, and says which process failed first.

#include <algorithm>
#include <csignal>
#include <set>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "diagnosis/causes/death.hpp"
#include "diagnosis/causes/memory_advice.hpp"
#include "diagnosis/hangs/hang.hpp"
#include "model/team.hpp"

namespace gpuscope::causes {
namespace {

using deaths::Casualty;

/// How the first process ended, or else the command. It has the signal of a child, as a shell passes that on.
ProcessEnd end_to_explain(const RecordingInfo& job, const std::optional<Casualty>& first) {
    // A program can exit with any status, so only the signals that do end jobs are read into one.
    constexpr int shell_signal_base = 128;
    constexpr std::array fatal{SIGHUP,  SIGINT,  SIGQUIT, SIGILL,  SIGABRT, SIGBUS,  SIGFPE,  SIGKILL,
                               SIGUSR1, SIGSEGV, SIGUSR2, SIGPIPE, SIGALRM, SIGTERM, SIGXCPU, SIGXFSZ};
    ProcessEnd end =
        first ? first->end : ProcessEnd{.exit_code = job.signal ? std::nullopt : job.exit_code, .signal = job.signal};
    if (const int code = end.exit_code.value_or(0) - shell_signal_base; std::ranges::count(fatal, code) > 0) {
        end.signal = code;
    }
    return end;
}

Death of_signal_or_status(const ProcessEnd& end) {
    const auto plain = [](std::string_view form, Severity severity = critical) {
        return Death{.form = form, .confidence = confirmed, .severity = severity};
    };
    const int signal = deaths::signal_of(end);
    if (deaths::has_own_error(end) || (signal == 0 && deaths::blames_another(end))) {
        Death death = plain("error");
        death.remedy = deaths::lacked_host_memory(end) ? std::optional(Remedy::less_host_memory) : std::nullopt;
        death.facts.flag("lacks_host_memory", death.remedy.has_value())
            .flag("of_cuda", std::ranges::any_of(std::array{"CUDA error", "cudaError", "HIP error", "hipError"},
                                                 [&](const char* words) { return contains(end.error_message, words); }))
            .flag("blames_another", deaths::blames_another(end));
        return death;
    }
    switch (signal) {
    case 0:
        return deaths::has_failed(end) ? plain("failed", warning) : Death{"left", likely};
    case SIGINT:
        return plain("interrupted", info);
    case SIGPIPE:
        return plain("broken-pipe", info);
    case SIGHUP:
        return plain("hangup");
    case SIGKILL:
        return plain("killed");
    case SIGXFSZ:
        return plain("file-size-limit");
    default:
        return plain(deaths::is_crash(signal) ? "crashed" : "terminated");
    }
}

/// The stall that the job was in when it ended. Null if there was none, or it then had an error other than a time-out.
const Stall* stall_before(const Case& at, const ProcessEnd& end, Instant failed_at) {
    const bool was_ended = deaths::has_timed_out(end) || !deaths::has_own_error(end);
    const auto found = std::ranges::find_if(at.run->stalls, [&](const Stall& stall) {
        return !stall.went_on && stall.is_sure && to_seconds(failed_at - stall.from) > threshold::lasting_seconds &&
               !(stall.hang && stall.hang->odd().has_failed());
    });
    return was_ended && found != at.run->stalls.end() ? &*found : nullptr;
}

/// None if the job may still be running.
std::optional<Death> choose_death(const Case& at, const ProcessEnd& end, const Stall* stall) {
    const bool failed_itself = deaths::has_own_error(end) || deaths::is_crash(deaths::signal_of(end));
    if (deaths::failed_allocation(end)) {
        return of_full_gpu(at, end);
    }
    std::optional<Death> death = failed_itself && at.run->casualties->first ? std::nullopt : of_limit(at, end);
    if (!deaths::has_failed(end) && !at.run->casualties->first) {
        // The recorder was killed too, so only a cause that leaves no doubt shows a death.
        if (death) {
            death->confidence = possible;
        }
    } else {
        death = death ? death : of_gpu_fault(at, end);
        death = death ? death : stall != nullptr ? std::nullopt : of_full_gpu(at, end);
        death = death ? death : of_signal_or_status(end);
    }
    if (death && stall != nullptr && !is_one_of(death->form, "host-memory gpu-error interrupted")) {
        return Death{"hung", likely};
    }
    return death;
}

fact::Thread process_fact(const Case& at, const Casualty& casualty) {
    const SampledThread& thread = casualty.thread;
    const evidence::LastMinute::Life* const life = at.run->last_minute->life_of(casualty.key());
    ProcessIdentity identity = life != nullptr ? *life->identity : ProcessIdentity{.name = thread.name};
    if (const auto& team = at.setting.info.team; life == nullptr && team && team->hosts.size() > 1) {
        identity.host = team->hosts.at(static_cast<std::size_t>(thread.host));
    }
    identity.rank = thread.rank;
    return {thread.pid, std::make_shared<const ProcessIdentity>(std::move(identity))};
}

/// The other ranks, by whether they failed as the first did, or only after it.
void add_later_ranks(const deaths::Casualties& casualties, const Casualty& first, Facts& facts) {
    const int signal = deaths::signal_of(first.end);
    std::array<std::set<int>, 2> ranks;
    for (const Casualty& each : casualties.later) {
        const bool is_alike =
            deaths::has_own_error(first.end)
                ? each.end.error_type == first.end.error_type && deaths::has_own_error(each.end)
                : signal != 0 && deaths::signal_of(each.end) == signal && each.end.from - first.end.from < 50ms;
        if (each.leads && !each.launches && each.thread.rank && each.thread.rank != first.thread.rank) {
            ranks.at(is_alike ? 1 : 0).insert(*each.thread.rank);
        }
    }
    const auto text = [](const std::set<int>& set) { return set.empty() ? "" : ranks_text({set.begin(), set.end()}); };
    facts.set("followers", text(ranks[0])).set("alike", text(ranks[1]));
}

void add_first_failure(const Case& at, const Casualty& first, Facts& facts) {
    const deaths::Casualties& casualties = *at.run->casualties;
    const auto witness =
        std::ranges::find_if(casualties.later, [](const Casualty& each) { return deaths::blames_another(each.end); });
    const auto parent = std::ranges::find(
        casualties.later, ProcessKey{.pid = first.thread.parent_pid, .host = first.thread.host}, &Casualty::key);
    const auto number = [](std::optional<int> value) { return value ? Reading(*value) : Reading(); };
    const int signal = deaths::signal_of(first.end);
    facts.set("first", std::vector{process_fact(at, first)})
        .number("first_pid", first.thread.pid)
        .number("first_rank", number(first.thread.rank))
        .number("first_exit_code", number(first.end.exit_code))
        .number("first_signal", signal != 0 && !deaths::has_own_error(first.end) ? Reading(signal) : Reading())
        .set("failed_at", at.setting.time_of(first.end.from))
        .flag("is_command", first.thread.pid == at.setting.info.pid)
        .set("error", signal == 0 || deaths::has_own_error(first.end) ? deaths::error_line(first.end) : "");
    if (!first.leads && parent != casualties.later.end() && parent->leads) {
        facts.set("parent", std::vector{process_fact(at, *parent)});
    }
    if (witness != casualties.later.end() && !deaths::has_failed(first.end)) {
        facts.set("witness", std::vector{process_fact(at, *witness)})
            .set("witness_error", deaths::error_line(witness->end));
    }
    add_later_ranks(casualties, first, facts);
}

/// Without recorded ends, the readings show which process went first, unless a task's own recording does.
Instant add_first_to_go(const Case& at, Facts& facts) {
    const RecordingInfo& job = at.setting.info;
    if (const Task* const task = job.team ? job.team->fatal_failure() : nullptr) {
        facts.set("task", std::vector{*task});
        return at.run->last_minute->end();
    }
    const auto gone = at.run->last_minute->first_to_go(job.interval);
    const Instant time = gone.empty() ? at.run->last_minute->end() : gone.front()->last_seen;
    facts.flag("went_together", gone.size() > 1)
        .number("first_pid", gone.empty() ? Reading() : Reading(gone.front()->identity->key.pid))
        .set("first_to_go",
             transformed(gone, [](const auto* life) { return fact::Thread{life->identity->key.pid, life->identity}; }))
        .set("last_seen", at.setting.time_of(time));
    return time;
}

void find_job_died(Case& at) {
    const RecordingInfo& job = at.setting.info;
    if (at.run->last_minute == nullptr || !job.has_job()) {
        return;
    }
    const evidence::LastMinute& last = *at.run->last_minute;
    const deaths::Casualties& casualties = *at.run->casualties;
    const ProcessEnd end = end_to_explain(job, casualties.first);
    // A script that starts its ranks with `&` and `wait` exits with 0 whatever became of them.
    if (job.exit_code == 0 && !deaths::has_own_error(end) && !deaths::is_crash(deaths::signal_of(end))) {
        return;
    }
    const Stall* const stall = stall_before(at, end, casualties.first ? end.from : last.end());
    std::optional<Death> death = choose_death(at, end, stall);
    if (!death) {
        return;
    }
    if (end.signal && end.exit_code && !last.oom_killed_at) { // The program may have chosen that status itself.
        death->confidence = std::min(death->confidence, likely);
    }
    const Cards cards = death->cards.empty() ? at.setting.counted() : death->cards;
    Finding& finding = at.raise(death->form, death->severity, death->confidence, cards, death->remedy);
    Facts& facts = finding.facts;
    for (const auto& [name, value] : death->facts.entries()) {
        facts.set(name, value);
    }
    name_framework(finding);
    if (casualties.first) {
        add_first_failure(at, *casualties.first, facts);
    }
    finding.from = casualties.first ? std::min(end.from, job.end) : add_first_to_go(at, facts);
    finding.to = job.end;
    finding.step = at.setting.step_at(std::min(finding.from, job.end - 1ms));
    finding.location = casualties.line;
    finding.inside = casualties.inside;
    const std::optional<int> signal = end_to_explain(job, std::nullopt).signal;
    facts.number("exit_code", job.exit_code && !job.signal ? Reading(*job.exit_code) : Reading())
        .number("signal", signal ? Reading(*signal) : Reading())
        .flag("complete", job.complete)
        .flag("failed_itself",
              !is_one_of(death->form, "timeout slurm-time-limit slurm terminated interrupted hangup broken-pipe"))
        .flag("line_raised", casualties.line && casualties.line_raised)
        .flag("line_seen", casualties.line && !casualties.line_raised)
        .number("end_seconds", job.seconds_at(last.end()))
        .flag("counts_oom_kills", last.oom_kills.known())
        .number("peak_host_memory_bytes", last.peak.bytes);
    if (is_one_of(death->form, "full-gpu failed")) {
        add_holders(at, cards, facts);
    }
}

const Cause job_died("job-died", Cause::whole_run, find_job_died);

} // namespace
} // namespace gpuscope::causes
