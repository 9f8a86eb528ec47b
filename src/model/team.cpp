#include "model/team.hpp"

#include <array>
#include <span>

#include "base/lists.hpp"
#include "base/text.hpp"

namespace gpuscope {
namespace {

/// More than any machine has. What an environment claims beyond it is no count of tasks.
constexpr int most_ranks = 1 << 20;

struct Launcher {
    std::string_view rank;
    std::string_view size; ///< empty if it does not tell
    std::string_view neighbours;
};

/// The innermost first: srun starts mpirun's daemons and torchrun, and mpirun starts torchrun.
constexpr auto launchers = std::to_array<Launcher>({
    {"RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE"}, // torchrun, Accelerate and DeepSpeed
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE"},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"}, // Hydra, of MPICH and Intel MPI
    {"PALS_RANKID", "", "PALS_LOCAL_SIZE"},
    {"PMIX_RANK", "", ""},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_TASKS_PER_NODE"},
});

constexpr auto job_variables = std::to_array<std::string_view>({"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"});
constexpr auto run_variables =
    std::to_array<std::string_view>({"TORCHELASTIC_RUN_ID", "OMPI_MCA_ess_base_jobid", "PMIX_NAMESPACE"});
constexpr auto other_variables = std::to_array<std::string_view>(
    {"LOCAL_RANK", "NODE_RANK", "LOCAL_SIZE", "LSB_JOBINDEX", "TORCHELASTIC_RESTART_COUNT", "SLURM_RESTART_COUNT",
     "SLURM_STEP_ID", "SLURM_CPUS_ON_NODE", "SLURM_NTASKS", "SLURM_NNODES"});

struct Environment {
    const std::map<std::string, std::string>& values;

    [[nodiscard]] std::string text(std::string_view name) const {
        const std::string value = find_value(values, std::string(name)).value_or("");
        return value == "none" ? "" : value; // torchrun's lack of an id
    }
    [[nodiscard]] std::string first_of(std::span<const std::string_view> names) const {
        const auto found = std::ranges::find_if(names, [&](std::string_view name) { return !text(name).empty(); });
        return found == names.end() ? "" : text(*found);
    }
    [[nodiscard]] std::optional<int> count(std::string_view name) const {
        const std::string value = text(name); // Slurm writes "16(x2),8".
        const auto number = parse_number<int>(value.substr(0, value.find_first_of("(,")));
        return number >= 0 && number <= most_ranks ? number : std::nullopt;
    }
    [[nodiscard]] int nodes() const { return std::max(count("SLURM_NNODES").value_or(1), 1); }
};

void take_rank(const Environment& given, Assignment& own) {
    const auto* const launcher = std::ranges::find_if(launchers, [&](const Launcher& each) {
        // With --mpi=pmix, srun's own variables tell more.
        const bool is_sruns = each.rank == "PMIX_RANK" && given.text("PMIX_NAMESPACE").starts_with("slurm.");
        return given.count(each.rank) && !is_sruns;
    });
    if (launcher == launchers.end()) {
        return;
    }
    const bool is_slurm = launcher == &launchers.back();
    own.nesting = static_cast<int>(launcher - launchers.begin());
    own.rank = given.count(launcher->rank);
    own.size = given.count(launcher->size);
    // A batch script is told that it is task 0 of all the job's, though it is alone.
    const bool is_script = given.text("SLURM_STEP_ID").empty() && !given.text("SLURM_CPUS_ON_NODE").empty();
    if (!own.size && is_slurm && !is_script) {
        own.size = given.count("SLURM_NTASKS");
    }
    // mpirun starts its daemons as a step, and its ranks on the first node outside any.
    if (is_slurm || (own.size && own.size == given.count("SLURM_STEP_NUM_TASKS"))) {
        own.launch += "/" + given.text("SLURM_STEP_ID");
    }
    const int spread = given.count("LOCAL_SIZE").value_or(own.size.value_or(1) / given.nodes()); // DeepSpeed's
    own.neighbours = std::max(given.count(launcher->neighbours).value_or(spread), 1);
}

/// Lightning starts the ranks of a node by itself, and tells each only its place on that node.
void take_local_rank(const Environment& given, Assignment& own) {
    const auto local = given.count("LOCAL_RANK");
    const int size = given.count("WORLD_SIZE").value_or(0);
    const bool is_told = own.is_one_of_several() && (own.nesting == 0 || own.size.value_or(size) >= size);
    if (!local || *local >= size || is_told) {
        return;
    }
    const std::int64_t node = given.count("NODE_RANK").value_or(own.rank.value_or(0));
    const int neighbours = std::max(given.count("LOCAL_WORLD_SIZE").value_or(size / given.nodes()), 1);
    // If the number of ranks on each node is unknown, only those of the first are known.
    const std::int64_t rank = (node * neighbours) + *local;
    own.rank = rank < size ? std::optional(static_cast<int>(rank)) : std::nullopt;
    own.size = size;
    own.neighbours = neighbours;
    own.nesting = 0;
}

} // namespace

Assignment Assignment::of(const std::map<std::string, std::string>& environment) {
    const Environment given{environment};
    Assignment own{.job = given.first_of(job_variables), .launch = given.first_of(run_variables)};
    own.scheduled = !own.job.empty();
    if (given.count("LSB_JOBINDEX") > 0) { // The elements of an LSF array share their id.
        own.job += "_" + given.text("LSB_JOBINDEX");
    }
    own.restart = given.count("TORCHELASTIC_RESTART_COUNT").value_or(0);
    own.requeues = given.count("SLURM_RESTART_COUNT").value_or(0);
    own.job = own.scheduled ? own.job : own.launch;
    own.launch += "/" + given.text("SLURM_RESTART_COUNT");
    take_rank(given, own);
    take_local_rank(given, own);
    return own;
}

Assignment Assignment::parse(std::string_view environment) {
    std::map<std::string, std::string> variables;
    for (std::string_view value : split(environment, '\0')) {
        if (const std::string_view name = take_until(value, '='); reads(name)) {
            variables.emplace(name, value);
        }
    }
    return of(variables);
}

bool Assignment::reads(std::string_view variable) {
    const auto is_in = [&](const auto& names) { return std::ranges::count(names, variable) > 0; };
    const auto sets_it = [&](const Launcher& each) { return is_in(std::array{each.rank, each.size, each.neighbours}); };
    return !variable.empty() && (std::ranges::any_of(launchers, sets_it) || is_in(job_variables) ||
                                 is_in(run_variables) || is_in(other_variables));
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
