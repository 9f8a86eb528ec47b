#include "present/wording/hang_words.hpp"

#include <cstring>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "model/team.hpp"
#include "present/wording/line_words.hpp"
#include "present/wording/phrases.hpp"

namespace gpuscope::wording {
namespace {

using Doing = Hang::Doing;
using Stop = Hang::Stop;
using WaitKind = Wait::Kind;

/// "rank 0 (PID 12)", "flock (PID 12)" or "PID 12". Empty if the wait names no process.
std::string other_process(const Stop& stop) {
    const Wait& wait = stop.wait;
    const std::string name = stop.other_rank ? formatted("rank {}", *stop.other_rank) : wait.other_name;
    return wait.other_pid == 0 ? ""
           : name.empty()      ? formatted("PID {}", wait.other_pid)
                               : formatted("{} (PID {})", name, wait.other_pid);
}

/// Empty if `part` is.
std::string around(std::string_view before, const std::string& part, std::string_view after = "") {
    return part.empty() ? "" : formatted("{}{}{}", before, part, after);
}

std::string ending_text(const ProcessEnd& end) {
    return end.signal                ? formatted("was killed by signal {} ({})", *end.signal, strsignal(*end.signal))
           : !end.error_type.empty() ? "failed with " + end.error_type
           : end.exit_code           ? formatted("has exited with status {}", *end.exit_code)
                                     : "has ended";
}

class HangWriter {
public:
    explicit HangWriter(const Hang& hang) : hang_(hang), names_(hang.directory, hang.table.get()) {}

    [[nodiscard]] std::string text() const;

private:
    [[nodiscard]] std::string waited_on(const Stop& stop) const;
    [[nodiscard]] std::string clause(const std::string& subject, const Stop& stop, bool is_plural) const;
    [[nodiscard]] std::string clause(const Hang::Group& group) const;

    const Hang& hang_;
    FileNames names_;
};

/// "waiting for a lock on cache.lock, held by rank 0 (PID 12)".
std::string HangWriter::waited_on(const Stop& stop) const {
    const Wait& wait = stop.wait;
    const std::string other = other_process(stop);
    const bool is_in_directory = !hang_.directory.empty() && wait.object.starts_with(hang_.directory + "/");
    const std::string object = wait.object.substr(is_in_directory ? hang_.directory.size() + 1 : 0);
    if (wait.other_has_ended && wait.kind != WaitKind::file_lock) {
        return "waiting for a child process that has died" +
               around(": ", &stop == &hang_.odd() && hang_.behind ? "" : other);
    }
    switch (wait.kind) {
    case WaitKind::file_lock:
        return "waiting for a lock on " + (object.empty() ? "a file" : object) +
               (other.empty()
                    ? ", whose holder is not visible from here" + around(". The file lies on ", wait.mount)
                    : around(stop.other_rank || wait.other_name.empty() ? ", held by " : ", held by the program ",
                             other));
    case WaitKind::socket:
        return "waiting on a socket" + around(" to ", object) + around(", whose other end is ", other);
    case WaitKind::listener:
        return "waiting for a connection" + around(" on ", object);
    case WaitKind::pipe:
        return "waiting on " + (object.empty() ? "a pipe" : "the pipe " + object) +
               around(", whose other end is ", other);
    case WaitKind::file:
        return "waiting for " + (object.empty() ? "a file" : "the file " + object) + around(" on ", wait.mount);
    case WaitKind::child:
        return "waiting for " + (other.empty() ? "a child process" : "its child " + other) + " to end";
    case WaitKind::signal:
        return other.empty() ? "stopped by a signal" : "stopped by the debugger " + other;
    default:
        break;
    }
    if (stop.doing == Doing::polls) {
        return stop.is_endless ? "in a loop that has no way out" : "in a loop that only checks and waits";
    }
    if (stop.doing == Doing::sleeps || wait.kind == WaitKind::timer) {
        return wait.timer > 0s ? "in a sleep of " + phrase::seconds(to_seconds(wait.timer)) : "asleep";
    }
    constexpr auto by_state = std::to_array<std::pair<ThreadState, std::string_view>>({
        {ThreadState::running, "running, with no file written and no work for the GPU"},
        {ThreadState::queued, "running, with no file written and no work for the GPU"},
        {ThreadState::storage, "waiting for storage"},
        {ThreadState::lock, "waiting for a lock, a queue or another thread"},
        {ThreadState::gil, "waiting for Python's global interpreter lock (GIL)"},
        {ThreadState::network, "waiting on a socket"},
        {ThreadState::pipe, "waiting for another process"},
    });
    return std::string(look_up(by_state, stop.state).value_or("waiting"));
}

std::string HangWriter::clause(const std::string& subject, const Stop& stop, bool is_plural) const {
    const std::string at = stop.line ? " at " + names_.place(*stop.line) : "";
    const std::string_view waits = is_plural ? "wait" : "waits";
    if (stop.doing == Doing::unrecorded) {
        return formatted("{} {} no recording", subject, is_plural ? "have" : "has");
    }
    if (stop.doing == Doing::ended) {
        return formatted("{} {}", subject, is_plural ? "have ended" : ending_text(stop.end));
    }
    if (stop.waits_for_ranks()) {
        return stop.doing == Doing::collective ? formatted("{} {} in {}{}", subject, waits, stop.call, at)
               : stop.doing == Doing::gpu
                   ? formatted("{} {} for the GPU{}", subject, waits, at)
                   : formatted("{} {} for {}{}", subject, waits, is_plural ? "another rank" : other_process(stop), at);
    }
    return formatted("{} {}{} {}", subject, is_plural ? "are" : "is", around("", at, ","), waited_on(stop));
}

std::string HangWriter::clause(const Hang::Group& group) const {
    constexpr std::size_t longest_list = 24;
    const bool is_odd = &group == &hang_.groups.front();
    const std::string list = rank_list(group.ranks);
    std::string subject;
    if (group.ranks.empty()) {
        subject = group.size() > 1 ? formatted("{} processes", group.size()) : formatted("PID {}", group.pids.front());
    } else if (group.size() == 1) {
        subject = "rank " + list;
    } else if (hang_.groups.size() == 1 && !hang_.has_unseen_ranks) {
        subject = group.size() == 2 ? "both ranks" : formatted("all {} ranks", group.size());
    } else {
        subject = is_odd && list.size() <= longest_list ? "ranks " + list : formatted("{} ranks", group.size());
    }
    return clause(subject, group.first, group.size() > 1);
}

std::string HangWriter::text() const {
    std::vector<std::string> clauses =
        transformed(std::span(hang_.groups).subspan(1), [&](const auto& group) { return clause(group); });
    if (hang_.left_out > 0) {
        clauses.push_back(formatted("{} more {} elsewhere", hang_.left_out, hang_.left_out > 1 ? "are" : "is"));
    }
    clauses.push_back(clause(hang_.groups.front()));
    std::vector<std::string> parts{phrase::capitalised(join(clauses, "; ")) + "."};
    if (const std::optional<Stop>& behind = hang_.behind) {
        const SampledThread& thread = behind->thread;
        const std::string subject = thread.pid == hang_.odd().thread.pid
                                        ? formatted("Its thread {}", thread.tid)
                                        : formatted("Its child {} (PID {})", thread.name, thread.pid);
        parts.push_back(clause(subject, *behind, false) + ".");
    }
    const auto awaits_gpu = [](const Hang::Group& each) {
        return each.first.doing == Doing::gpu && !each.ranks.empty();
    };
    if (std::ranges::any_of(hang_.groups, awaits_gpu)) {
        parts.emplace_back("A rank that waits for its GPU is usually waiting for the other ranks.");
    }
    if (hang_.all_wait_for_each_other() && hang_.has_unseen_ranks) {
        parts.emplace_back("The job has other ranks that are not seen here, and they may still be working.");
    }
    return phrase::sentences(std::move(parts));
}

std::string remedy_for_ranks(const Hang& hang) {
    if (!hang.odd().thread.rank) {
        return "Run it once with CUDA_LAUNCH_BLOCKING=1, so that it stops at the line of the kernel that never ends.";
    }
    if (hang.has_unseen_ranks) {
        return "Look at the other ranks: run `gpuscope why` on their launcher, or record all tasks into one folder.";
    }
    if (is_one_of(hang.odd().call, "init_process_group rendezvous")) {
        return "Check that as many ranks start as WORLD_SIZE says, and that each can reach MASTER_ADDR and "
               "MASTER_PORT.";
    }
    return hang.groups.size() > 1
               ? "Make every rank call the same collectives in the same order. Look for a collective under a condition "
                 "that "
                 "differs between ranks, and for ranks with different numbers of batches."
               : "Check that all ranks pass the same sizes to that collective. If they do, suspect the network: under "
                 "NCCL, NCCL_DEBUG=INFO shows its errors.";
}

std::string remedy_for_lock(const Stop& stop) {
    if (stop.other_rank) {
        return formatted("Make rank {} release the lock before it waits for the other ranks.", *stop.other_rank);
    }
    return stop.wait.other_pid != 0
               ? formatted("If PID {} no longer needs the lock, end that process, and the job will go on. Otherwise "
                           "give this job a lock file of its own.",
                           stop.wait.other_pid)
               : "Look for the holder with `lslocks` on each machine that uses the file, or give this job a lock file "
                 "of its own.";
}

} // namespace

std::string hang_text(const Hang& hang) {
    return HangWriter(hang).text();
}

std::string hang_remedy(const Hang& hang) {
    const Stop& root = hang.root();
    if (root.wait.other_has_ended || (hang.behind && root.doing == Doing::ended)) {
        return "Find out why the child died: the job's log may have its error, and `dmesg` shows a kill for lack of "
               "memory. Give the wait a time-out, so that the job fails instead of hanging.";
    }
    if (root.doing == Doing::ended) {
        return root.has_failed() ? "Fix what ended that rank, and make the launcher end all ranks when one fails."
                                 : "Make every rank run the same number of steps, so that none leaves while the others "
                                   "still need it.";
    }
    if (root.doing == Doing::unrecorded) {
        return "Check that the missing rank was started, and that it records into the same folder.";
    }
    if (root.waits_for_ranks()) {
        return remedy_for_ranks(hang);
    }
    const WaitKind kind = root.wait.kind;
    if (kind == WaitKind::file_lock) {
        return remedy_for_lock(root);
    }
    if (kind == WaitKind::signal) {
        return root.wait.other_pid != 0 ? "Let it continue in the debugger, or detach that."
                                        : formatted("Let it go on with `kill -CONT {}`.", root.thread.pid);
    }
    if (kind == WaitKind::socket || kind == WaitKind::listener || root.state == ThreadState::network) {
        return "Check why the other end does not answer, and give this call a time-out.";
    }
    if (kind == WaitKind::file || root.state == ThreadState::storage) {
        return "Check that the file system still answers, or copy the data to a local disk first.";
    }
    switch (root.doing) {
    case Doing::sleeps:
        return "Shorten or remove this sleep.";
    case Doing::polls:
        return "Check why what this loop waits for never comes, and give the loop a time limit.";
    case Doing::computes:
    case Doing::native:
        return "Check that this code can end. If it only takes long, share its work among the ranks.";
    default:
        return root.state == ThreadState::lock
                   ? "Look for a thread that ended or failed without releasing a lock, or for two locks that are taken "
                     "in "
                     "different orders. Give the wait a time-out."
                   : "Check what the other side is waiting for, and give this wait a time-out.";
    }
}

} // namespace gpuscope::wording
