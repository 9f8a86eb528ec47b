#include "model/team.hpp"

#include <array>

#include "base/text.hpp"

namespace gpuscope {
namespace {

/// More than any machine has. What an environment claims beyond it is no count of tasks.
constexpr int most_ranks = 1 << 20;

struct Launcher {
    const char* rank;
    const char* size;
    const char* neighbours;
};

/// The innermost first: srun starts mpirun's daemons and torchrun, and mpirun starts torchrun.
constexpr auto launchers = std::to_array<Launcher>({
    {"RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_TASKS_PER_NODE"},
});

constexpr auto job_variables = std::to_array({"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"});
constexpr auto run_variables = std::to_array({"TORCHELASTIC_RUN_ID", "OMPI_MCA_ess_base_jobid", "PMIX_NAMESPACE"});

} // namespace

Assignment Assignment::of(const std::map<std::string, std::string>& environment) {
    const auto text = [&](const char* name) {
        const auto found = environment.find(name);
        return found == environment.end() || found->second == "none" ? "" : found->second; // torchrun's lack of an id
    };
    const auto first_of = [&](const auto& names) {
        const auto found = std::ranges::find_if(names, [&](const char* name) { return !text(name).empty(); });
        return found == names.end() ? "" : text(*found);
    };
    const auto count = [&](const char* name) {
        const std::string value = text(name); // Slurm writes "16(x2),8".
        const auto number = parse_number<int>(value.substr(0, value.find_first_of("(,")));
        return number >= 0 && number <= most_ranks ? number : std::nullopt;
    };
    Assignment own{.job = first_of(job_variables), .launch = first_of(run_variables)};
    own.scheduled = !own.job.empty();
    if (count("LSB_JOBINDEX") > 0) { // The elements of an LSF array share their id.
        own.job += "_" + text("LSB_JOBINDEX");
    }
    own.restart = count("TORCHELASTIC_RESTART_COUNT").value_or(0);
    own.requeues = count("SLURM_RESTART_COUNT").value_or(0);
    own.job = own.scheduled ? own.job : own.launch;
    own.launch += "/" + text("SLURM_RESTART_COUNT");
    const auto* const launcher =
        std::ranges::find_if(launchers, [&](const Launcher& each) { return count(each.rank).has_value(); });
    if (launcher == launchers.end()) {
        return own;
    }
    own.rank = count(launcher->rank);
    own.size = count(launcher->size);
    // A batch script is told that it is task 0 of all the job's, though it is alone.
    const bool is_script = text("SLURM_STEP_ID").empty() && !text("SLURM_CPUS_ON_NODE").empty();
    if (!own.size && launcher == &launchers.back() && !is_script) {
        own.size = count("SLURM_NTASKS");
    }
    // mpirun starts its daemons as a step, and its ranks on the first node outside any.
    if (launcher == &launchers.back() || own.size == count("SLURM_STEP_NUM_TASKS")) {
        own.launch += "/" + text("SLURM_STEP_ID");
    }
    const int spread = own.size.value_or(1) / std::max(count("SLURM_NNODES").value_or(1), 1);
    own.neighbours = std::max(count(launcher->neighbours).value_or(spread), 1);
    return own;
}

std::string Task::name() const {
    return rank ? formatted("rank {} on {}", *rank, host) : host;
}

const Task* Team::first_failure(std::size_t launch) const {
    const Task* first = nullptr;
    for (const Task& task : tasks) {
        if (task.launch == launch && task.failed() && (first == nullptr || task.end < first->end)) {
            first = &task;
        }
    }
    return first;
}

const Task* Team::fatal_failure() const {
    for (auto launch = launches.begin(); launch != launches.end(); ++launch) {
        const Task* const failure = first_failure(static_cast<std::size_t>(launch - launches.begin()));
        if (failure == nullptr || launches.back().requeues > launch->requeues) {
            continue;
        }
        const auto next = std::ranges::find(launch + 1, launches.end(), launch->id, &Launch::id);
        if (next == launches.end() || next->restarts <= launch->restarts) {
            return failure;
        }
    }
    return nullptr;
}

std::vector<int> Team::missing_ranks() const {
    std::vector<int> all;
    for (const Launch& launch : launches) {
        all.insert(all.end(), launch.missing_ranks.begin(), launch.missing_ranks.end());
    }
    std::ranges::sort(all);
    all.erase(std::ranges::unique(all).begin(), all.end());
    return all;
}

std::string rank_list(const std::vector<int>& ranks) {
    constexpr std::size_t most_runs = 12;
    std::vector<std::string> runs;
    auto first = ranks.begin();
    while (first != ranks.end() && runs.size() < most_runs) {
        const auto last = std::min(std::adjacent_find(first, ranks.end(), [](int a, int b) { return b > a + 1; }),
                                   std::prev(ranks.end()));
        runs.push_back(*first == *last ? std::to_string(*first) : formatted("{}-{}", *first, *last));
        first = std::next(last);
    }
    return join(runs, ", ") + (first == ranks.end() ? "" : formatted(" and {} more", ranks.end() - first));
}

std::string ranks_text(const std::vector<int>& ranks) {
    return (ranks.size() == 1 ? "rank " : "ranks ") + rank_list(ranks);
}

} // namespace gpuscope
