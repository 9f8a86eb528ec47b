#include "diagnosis/deaths/casualties.hpp"

#include <csignal>
#include <ranges>
#include <set>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "diagnosis/deaths/errors.hpp"
#include "diagnosis/lines/naming.hpp"
#include "model/team.hpp"

namespace gpuscope::deaths {
namespace {

/// A parent that fails later than this after its child has got over the child's end. If its error names a child, it
/// may have been busy for longer.
constexpr Duration prompt_reaction = 5s;
constexpr Duration slow_reaction = 1min;
/// One kill of a whole job reaches its processes within this time.
constexpr Duration same_blow = 250ms;
/// Even a thread that rests has a sample in this time.
constexpr Duration last_samples = 15s;

/// In the order in which they were gone.
using Ends = std::vector<Casualty>;

/// Of several launches, that of the one which ended the job.
std::pair<Instant, Instant> fatal_span(const RecordingInfo& info) {
    const Task* const failed = info.team ? info.team->fatal_failure() : nullptr;
    if (failed == nullptr) {
        return {info.start.instant, info.end};
    }
    std::pair span(failed->start, failed->end);
    for (const Task& task : info.team->tasks) {
        if (task.launch == failed->launch) {
            span = {std::min(span.first, task.start), std::max(span.second, task.end)};
        }
    }
    return span;
}

/// Sets their roles, and leaves out the ranks that were started again, with their workers.
void keep_last_attempt(Ends& ends, const StackTable& table, const lines::GpuProcesses& on_gpus) {
    std::map<ProcessKey, std::optional<int>> ranks;
    for (const SampledThread& thread : table.threads) {
        ranks[lines::process_of(thread)] = thread.rank;
    }
    std::map<int, int> attempts;
    std::set<ProcessKey> launchers;
    Ends kept;
    for (Casualty& each : ends | std::views::reverse) {
        const std::optional<int> rank = each.thread.rank;
        const bool is_rank = rank && ranks[lines::parent_of(each.thread)] != rank;
        each.leads = is_rank || on_gpus.contains(each.key());
        if (each.leads) {
            launchers.insert(lines::parent_of(each.thread));
        }
        if (rank && is_rank) {
            ++attempts[*rank];
        }
        if (!rank || attempts[*rank] <= 1) {
            kept.push_back(std::move(each));
        }
    }
    ends.assign(kept.rbegin(), kept.rend());
    for (Casualty& each : ends) {
        each.launches = launchers.contains(each.key()) && !on_gpus.contains(each.key());
    }
}

/// Whether a failure can have brought about `next`, which is its parent's or the whole job's.
bool led_to(const Casualty& failure, const ProcessEnd& next, bool job_stalled_then) {
    constexpr int shell_signal_base = 128;
    const ProcessEnd& end = failure.end;
    const Duration gap = next.from - end.to;
    const bool is_passed_on = error_line(next).empty() && next.exit_code &&
                              next.exit_code == (end.signal ? shell_signal_base + *end.signal : end.exit_code);
    if (is_passed_on || job_stalled_then || (blames_another(next) && gap <= slow_reaction)) {
        return true;
    }
    // A program ends its workers when it ends, and one kill may take them all.
    const int signal = signal_of(end);
    const bool was_taken_along = signal != 0 && !is_crash(signal) && (signal != SIGKILL || gap < same_blow);
    return gap <= prompt_reaction && (failure.leads || !was_taken_along);
}

/// When each process was first sampled in the last minute. That is needed only if several without a rank have failed.
Result<std::map<ProcessKey, Instant>> read_arrivals(Recording& recording, const StackTable& table, const Ends& ends,
                                                    Instant end) {
    std::map<ProcessKey, Instant> arrivals;
    const auto see = [&](const StackSample& sample) {
        const SampledThread& thread = table.threads[sample.thread];
        arrivals.try_emplace(lines::process_of(thread), sample.time);
    };
    if (std::ranges::count_if(ends, [](const Casualty& each) { return !each.thread.rank && has_failed(each.end); }) >
        1) {
        RETURN_IF_FAILED(recording.read_stacks(end - slow_reaction, end, {.sample = see}));
    }
    return arrivals;
}

/// Leaves out the failures that the job got over. It gets over none of a rank.
Ends fatal_failures(const Ends& ends, const RecordingInfo& info, Instant end,
                    const std::map<ProcessKey, Instant>& arrivals, std::span<const Stall> stalls) {
    const ProcessEnd job{.from = end, .exit_code = info.exit_code};
    std::map<ProcessKey, const ProcessEnd*> seen; // null unless it is fatal
    Instant last_arrival;
    Ends fatal;
    for (const Casualty& each : ends | std::views::reverse) {
        const bool stalled = std::ranges::any_of(stalls, [&](const Stall& stall) {
            return !stall.went_on && abs(stall.from - each.end.from) <= prompt_reaction;
        });
        const ProcessEnd* const next =
            find_value(seen, lines::parent_of(each.thread)).value_or(has_failed(job) ? &job : nullptr);
        // In a script, a later command may have failed for reasons of its own.
        const bool is_fatal =
            has_failed(each.end) &&
            ((each.leads && each.thread.rank) || each.thread.pid == info.pid ||
             (next != nullptr && (stalled || each.end.to >= last_arrival) && led_to(each, *next, stalled)));
        seen[each.key()] = is_fatal ? &each.end : nullptr;
        if (is_fatal) {
            fatal.push_back(each);
        }
        if (is_fatal && !blames_another(each.end)) {
            last_arrival = std::max(last_arrival, find_value(arrivals, each.key()).value_or(Instant()));
        }
    }
    return {fatal.rbegin(), fatal.rend()};
}

/// The time by which failures are ordered. A peer notices a death before we do, so the kind of each counts too.
Instant time_for_order(const Casualty& each, bool follows_an_end) {
    constexpr Duration noticed_late = 200ms;
    constexpr Duration after_own_failures = 10s;
    const Instant time = each.end.from + (each.launches ? 2s : 0s);
    const int signal = has_own_error(each.end) ? 0 : signal_of(each.end);
    if (blames_another(each.end)) {
        return time + after_own_failures;
    }
    if (is_crash(signal) || (signal != 0 && !follows_an_end)) {
        return time - noticed_late;
    }
    return time + (signal != 0 && signal != SIGKILL ? 2 * after_own_failures : 0s); // A launcher has sent it.
}

Ends in_order_of_blame(const Ends& failures) {
    std::vector<std::pair<Instant, const Casualty*>> timed;
    Instant first_gone = never;
    for (const Casualty& each : failures) {
        timed.emplace_back(time_for_order(each, first_gone <= each.end.from), &each);
        first_gone = each.launches ? first_gone : std::min(first_gone, each.end.to);
    }
    std::ranges::stable_sort(timed, {}, &std::pair<Instant, const Casualty*>::first);
    return transformed(timed, [](const auto& each) { return *each.second; });
}

/// The process that a failure speaks of, if that was not seen to fail: a rank that left early, or a child whose status
/// is unknown.
const Casualty* missed_by(const Casualty& failure, const Ends& ends) {
    const auto found = std::ranges::find_if(ends, [&](const Casualty& each) {
        const bool is_peer = each.leads && !each.launches && failure.leads;
        const bool is_child = lines::parent_of(each.thread) == failure.key() && !each.end.exit_code;
        return !has_failed(each.end) && (is_peer || is_child) && abs(each.end.to - failure.end.from) <= prompt_reaction;
    });
    return blames_another(failure.end) && found != ends.end() ? &*found : nullptr;
}

/// torch.multiprocessing and torchrun quote a child's error, after a line of their own.
void take_error_from_parent(Casualty& child, const Ends& later) {
    const auto parent = std::ranges::find(later, lines::parent_of(child.thread), &Casualty::key);
    if (parent != later.end() && error_line(child.end).empty() && !child.end.signal &&
        is_one_of(parent->end.error_type, "ProcessRaisedException ChildFailedError") &&
        !contains(parent->end.error_message, "Root Cause")) {
        std::string_view message = parent->end.error_message;
        take_until(message, '\n');
        child.end.error_message = message;
        child.end.stack = parent->end.stack;
    }
}

/// After its script, Python runs exit handlers, which say nothing of why it ended.
bool is_of_program(const StackTable& table, StackId stack) {
    const std::vector<const Frame*> frames = table.frames_of(stack);
    return !frames.empty() && (frames.front()->language != Language::python ||
                               is_one_of(frames.front()->function, "<module> _run_module_as_main"));
}

/// That of the process's main thread. If it has none, that of another process, best one on a GPU.
Result<StackId> last_stack(Recording& recording, const StackTable& table, std::optional<ProcessKey> process,
                           Instant time, const lines::GpuProcesses& on_gpus) {
    std::tuple<bool, bool, Instant, StackId> best;
    std::map<StackId, bool> usable;
    const auto see = [&](const StackSample& sample) {
        const SampledThread& thread = table.threads[sample.thread];
        const ProcessKey key = lines::process_of(thread);
        const auto [known, is_new] = usable.try_emplace(sample.stack);
        known->second = is_new ? is_of_program(table, sample.stack) : known->second;
        if (thread.tid == thread.pid && known->second &&
            (!process || key == process || lines::parent_of(thread) == process)) {
            best = std::max(best, {key == process, on_gpus.contains(key), sample.time, sample.stack});
        }
    };
    return recording.read_stacks(time - last_samples, time, {.sample = see}).map([&] {
        return std::get<StackId>(best);
    });
}

} // namespace

Result<Casualties> read_casualties(Recording& recording, const evidence::LastMinute& last,
                                   const lines::GpuProcesses& on_gpus, std::span<const Stall> stalls) {
    const RecordingInfo& info = recording.info();
    const auto stacks = recording.stack_table();
    RETURN_IF_FAILED(stacks);
    if (!*stacks) {
        return {};
    }
    const StackTable& table = **stacks;
    Ends ends;
    const auto [from, to] = fatal_span(info);
    const auto take = [&](const ProcessEnd& end) { ends.push_back({table.threads[end.thread], end}); };
    RETURN_IF_FAILED(recording.read_stacks(from, to, {.ends = take}));
    std::ranges::stable_sort(ends, {}, [](const Casualty& each) { return each.end.to; });
    keep_last_attempt(ends, table, on_gpus);
    const auto arrivals = read_arrivals(recording, table, ends, last.end());
    RETURN_IF_FAILED(arrivals);
    Casualties found{.later = in_order_of_blame(fatal_failures(ends, info, last.end(), *arrivals, stalls))};
    if (found.later.empty() && info.exit_code == 0) {
        return found;
    }
    StackId stack = 0;
    std::optional<ProcessKey> process;
    Instant time = last.end();
    if (!found.later.empty()) {
        const Casualty* const missed = missed_by(found.later.front(), ends);
        Casualty& first = found.first.emplace(missed != nullptr ? *missed : found.later.front());
        found.later.erase(found.later.begin(), found.later.begin() + (missed != nullptr ? 0 : 1));
        take_error_from_parent(first, found.later);
        std::tie(stack, process, time) = std::tuple(first.end.stack, first.key(), first.end.from);
    } else if (const auto gone = last.first_to_go(info.interval); gone.size() == 1) {
        process = {.pid = gone.front()->identity->key.pid, .host = gone.front()->identity->key.host};
        time = std::min(time, gone.front()->last_seen + info.interval);
    }
    found.line_raised = stack != 0;
    const Result<StackId> shown = stack != 0 ? stack : last_stack(recording, table, process, time, on_gpus);
    RETURN_IF_FAILED(shown);
    const lines::Site site = lines::site_of(table, *shown);
    if (const Frame* const place = lines::place_of(site)) {
        found.line = *place;
        found.inside = site.own != nullptr ? lines::public_name(lines::called_function(site.below)) : "";
    }
    return found;
}

} // namespace gpuscope::deaths
