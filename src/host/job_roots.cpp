#include "host/job_roots.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "host/proc_stat.hpp"

namespace gpuscope {
namespace {

void add_root(std::vector<int>& pids, int pid) {
    if (std::ranges::count(pids, pid) == 0) {
        pids.push_back(pid);
    }
}

/// 0 if there is none.
int nearest_ancestor_among(const HostRoot& root, int pid, const std::set<int>& wanted) {
    constexpr int most_generations = 64;
    for (int up = 0; up < most_generations && pid > 1; ++up) {
        pid = read_proc_stat(root, pid).value_or(ProcStat()).parent_pid;
        if (wanted.contains(pid)) {
            return pid;
        }
    }
    return 0;
}

} // namespace

Result<JobRoots> living_processes(const HostRoot& root, std::span<const int> ids) {
    JobRoots roots;
    std::vector<std::string> missing;
    for (const int id : ids) {
        const std::string status = read_value(root.process(id, "status"));
        const int pid = parse_number<int>(value_of(status, "Tgid:").value_or("")).value_or(id);
        const auto stat = read_proc_stat(root, pid);
        if (!stat || (stat->state == 'Z' && stat->threads <= 1)) {
            missing.push_back(std::to_string(id));
            continue;
        }
        if (pid != id) {
            roots.notes.push_back(formatted("{} is a thread, so gpuscope diagnoses its whole process, {}.", id, pid));
        }
        add_root(roots.pids, pid);
    }
    const std::string cause =
        formatted("There is no process {}, or it is not visible from here.", join(missing, " or "));
    if (roots.pids.empty()) {
        return fail(cause, "`gpuscope snapshot` lists the processes on the GPUs, and `ps` lists all processes.");
    }
    if (!missing.empty()) {
        roots.notes.push_back(cause + " gpuscope diagnoses the other processes.");
    }
    return roots;
}

void lead_to_gpus(const HostRoot& root, const Sample& sample, JobRoots& roots) {
    std::set<int> computing; // A terminal or an editor that only draws is nobody's job.
    std::set<int> with_gpu;  // these, and all that have one among their descendants
    bool knows_all = !sample.failure;
    for (const GpuSample& gpu : sample.gpus) {
        if (is_bystander(gpu, sample)) {
            continue;
        }
        knows_all = knows_all && gpu.status == GpuStatus::ok && gpu.processes_unknown == Reason::none;
        for (const Process& process : gpu.processes) {
            knows_all = knows_all && process.identity != nullptr;
            if (process.identity) {
                with_gpu.insert(process.pid);
                for (const Ancestor& ancestor : process.identity->ancestors) {
                    with_gpu.insert(ancestor.pid);
                }
                if (!process.graphics) {
                    computing.insert(process.pid);
                }
            }
        }
    }
    if (!with_gpu.empty()) {
        with_gpu.insert(1); // It is not listed among the ancestors.
    }
    for (const int pid : std::exchange(roots.pids, {})) {
        const int owner = with_gpu.contains(pid) ? 0 : nearest_ancestor_among(root, pid, computing);
        if (owner != 0 && std::ranges::count(roots.pids, owner) == 0) {
            roots.notes.push_back(formatted("Process {} uses no GPU, so gpuscope diagnoses process {}, which started "
                                            "it and does use one. All its workers are included.",
                                            pid, owner));
        }
        add_root(roots.pids, owner != 0 ? owner : pid);
    }
    const auto may_have_gpu = [&](int pid) { // The tasks of srun are not its descendants.
        return with_gpu.contains(pid) || read_proc_stat(root, pid).value_or(ProcStat()).name == "srun";
    };
    if (knows_all && std::ranges::none_of(roots.pids, may_have_gpu)) {
        roots.notes.push_back(formatted("No GPU is in use by process {} or its descendants at this moment. `gpuscope "
                                        "snapshot` lists the processes that use one.",
                                        join(roots.pids, ", ", [](int pid) { return std::to_string(pid); })));
    }
}

} // namespace gpuscope
