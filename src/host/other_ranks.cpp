#include "host/other_ranks.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "host/proc_stat.hpp"
#include "model/team.hpp"

namespace gpuscope {
namespace {

/// A process, as far as it tells which job it is a rank of.
struct RankCandidate {
    int pid = 0;
    ProcStat stat;
    Assignment assignment;
    std::string meeting_place; ///< MASTER_ADDR and MASTER_PORT
    std::string user;

    static RankCandidate of(const HostRoot& root, int pid) {
        std::string environment = read_file(root.process(pid, "environ")).value_or("");
        const std::string status = read_value(root.process(pid, "status"));
        RankCandidate candidate{.pid = pid,
                                .stat = read_proc_stat(root, pid).value_or(ProcStat()),
                                .assignment = Assignment::parse(environment),
                                .user = std::string(value_of(status, "Uid:").value_or(""))};
        std::ranges::replace(environment, '\0', '\n');
        if (const auto port = value_of(environment, "MASTER_PORT=")) {
            candidate.meeting_place = formatted("{}:{}", value_of(environment, "MASTER_ADDR=").value_or(""), *port);
        }
        return candidate;
    }

    [[nodiscard]] auto job() const {
        return std::tie(user, assignment.job, assignment.launch, assignment.size, assignment.nesting, meeting_place);
    }
    [[nodiscard]] bool names_its_job() const { return !assignment.job.empty() || !meeting_place.empty(); }
};

using RankCandidates = std::map<int, RankCandidate>;

/// Each task may have a `gpuscope run` of its own, which has the rank's variables too.
bool is_gpuscope(const ProcStat& stat) {
    return stat.name.starts_with("gpuscope") || stat.name == "signal-listener";
}

/// The first process of each rank on this machine. Its workers inherit its variables.
RankCandidates first_processes(const HostRoot& root) {
    RankCandidates all;
    for (const int pid : numbers_in(root / "/proc")) {
        if (RankCandidate each = RankCandidate::of(root, pid);
            each.assignment.is_one_of_several() && !is_gpuscope(each.stat)) {
            all.emplace(pid, std::move(each));
        }
    }
    RankCandidates first = all;
    std::erase_if(first, [&](const auto& entry) {
        const RankCandidate& each = entry.second;
        const auto parent = all.find(each.stat.parent_pid);
        return parent != all.end() && parent->second.job() == each.job() &&
               parent->second.assignment.rank == each.assignment.rank;
    });
    return first;
}

/// The nearest ancestor that is neither a part of the same rank nor gpuscope.
int starter_of(const HostRoot& root, const RankCandidate& rank) {
    RankCandidate above = RankCandidate::of(root, rank.stat.parent_pid);
    while (above.pid > 1 && (is_gpuscope(above.stat) || above.assignment.rank == rank.assignment.rank)) {
        above = RankCandidate::of(root, above.stat.parent_pid);
    }
    return above.pid;
}

/// Two jobs can look alike, so for each rank the process counts that is closest to `own`.
std::vector<int> peers_of(const HostRoot& root, const RankCandidate& own) {
    const int starter = starter_of(root, own);
    const auto program_of = [&](const RankCandidate& each) {
        return std::pair(read_link(root.process(each.pid, "cwd")), read_value(root.process(each.pid, "cmdline")));
    };
    std::map<std::optional<int>, std::tuple<bool, std::uint64_t, int>> closest;
    for (const auto& [pid, other] : first_processes(root)) {
        if (other.job() != own.job() || other.assignment.rank == own.assignment.rank) {
            continue;
        }
        const bool has_other_starter = starter_of(root, other) != starter;
        if (!has_other_starter || own.names_its_job() || program_of(other) == program_of(own)) {
            const auto [earlier, later] = std::minmax(own.stat.start_ticks, other.stat.start_ticks);
            const std::tuple distance(has_other_starter, later - earlier, pid);
            auto& best = closest.try_emplace(other.assignment.rank, distance).first->second;
            best = std::min(best, distance);
        }
    }
    return transformed(closest, [](const auto& each) { return std::get<int>(each.second); });
}

/// srun has its tasks started by Slurm's daemon. They can be told only while its job has one step.
std::vector<int> tasks_of_srun(const HostRoot& root, const RankCandidate& srun) {
    std::set<std::string> steps;
    std::vector<int> pids;
    for (const auto& [pid, task] : first_processes(root)) {
        if (srun.assignment.scheduled && task.assignment.job == srun.assignment.job) {
            steps.insert(task.assignment.nesting > 0 ? task.assignment.launch : "");
            pids.push_back(pid);
        }
    }
    steps.erase("");
    return steps.size() <= 1 ? pids : std::vector<int>();
}

/// Ranks that a script starts by itself, as with torch.multiprocessing or Lightning, are not told apart by /proc. But
/// their parent runs the same program, and it or another of its children is on a GPU too.
bool is_started_by_script(const HostRoot& root, const Sample& sample, const RankCandidate& own) {
    const int parent = own.stat.parent_pid;
    const bool is_worker = own.stat.forked_only || own.assignment.is_one_of_several() ||
                           contains(read_value(root.process(own.pid, "cmdline")), "--multiprocessing-fork");
    const auto is_relative = [&](const Process& other) {
        return other.identity && other.pid != own.pid &&
               (other.pid == parent || (!own.assignment.is_one_of_several() && !other.identity->ancestors.empty() &&
                                        other.identity->ancestors.front().pid == parent));
    };
    return is_worker && read_link(root.process(parent, "exe")) == read_link(root.process(own.pid, "exe")) &&
           std::ranges::any_of(sample.gpus,
                               [&](const GpuSample& gpu) { return std::ranges::any_of(gpu.processes, is_relative); });
}

} // namespace

void add_other_ranks(const HostRoot& root, const Sample& sample, JobRoots& roots) {
    const std::vector<int> given = roots.pids;
    for (const int pid : given) {
        const RankCandidate own = RankCandidate::of(root, pid);
        std::vector<int> others = own.stat.name == "srun"              ? tasks_of_srun(root, own)
                                  : own.assignment.is_one_of_several() ? peers_of(root, own)
                                                                       : std::vector<int>();
        if (is_started_by_script(root, sample, own)) {
            others.push_back(own.stat.parent_pid);
        }
        std::ranges::copy_if(others, std::back_inserter(roots.pids),
                             [&](int other) { return std::ranges::count(roots.pids, other) == 0; });
    }
}

} // namespace gpuscope
