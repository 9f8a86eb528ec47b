#pragma once

// A job of several tasks, each with a recording of its own. docs/reference/cluster.md explains it to users.

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"

namespace gpuscope {

/// On a host with many tasks, each reads the GPUs of the others this often, and so learns of their errors this much
/// later.
inline constexpr Duration rare_read_period = 10s;

/// What a launcher has told a task through its environment. Unknown text is empty.
struct Assignment {
    std::string job;        ///< the scheduler's id, or else the launcher's
    std::string launch;     ///< tells apart the steps and restarts of one job
    bool scheduled = false; ///< `job` is a scheduler's, which never gives one id twice
    int restart = 0;        ///< how often torchrun has started the ranks again
    int requeues = 0;       ///< how often Slurm has started the job again
    std::optional<int> rank;
    std::optional<int> size; ///< of the launch
    int neighbours = 1;      ///< its tasks on this host, this one included
    int nesting = 0;         ///< A launcher with a higher number may start one with a lower number.

    /// Where launchers are nested, the innermost counts.
    static Assignment of(const std::map<std::string, std::string>& environment);
    /// The same of a text like that of /proc/PID/environ.
    static Assignment parse(std::string_view environment);
    /// Whether `of` looks at this variable. None of them holds a secret.
    static bool reads(std::string_view variable);
    [[nodiscard]] bool is_one_of_several() const { return rank && (rank > 0 || size.value_or(neighbours) > 1); }
    /// So many recorders run on its host that each should do less.
    [[nodiscard]] bool has_many_neighbours() const { return neighbours > 4; }
};

/// One recording of a team.
struct Task {
    std::string file;
    std::string host;
    std::optional<int> rank;
    std::size_t launch = 0; ///< a place in Team::launches
    Instant start;          ///< on the team's clock, like `end`
    Instant end;
    Duration clock_skew{}; ///< by which its own clock was ahead of that
    bool complete = false;
    std::optional<int> exit_code;
    std::optional<int> signal;
    std::vector<int> gpus; ///< the Device::index of those that it used

    [[nodiscard]] bool failed() const { return exit_code.value_or(0) != 0; }
    /// "rank 3 on node2", or without a rank "node2".
    [[nodiscard]] std::string name() const;
};

/// How often torchrun had restarted the tasks of a launch. Each node counts only the restarts that it caused.
struct Restarts {
    int most = 0;
    std::int64_t sum = 0;

    void add(int count) {
        most = std::max(most, count);
        sum += count;
    }
    auto operator<=>(const Restarts&) const = default;
};

/// The tasks that were started together, as by one `srun`.
struct Launch {
    std::optional<int> size;
    std::vector<int> missing_ranks; ///< that left no recording
    std::string id;                 ///< Assignment::launch, which a restart keeps
    int requeues = 0;
    Restarts restarts;
};

struct Team {
    std::string job;
    std::vector<std::string> hosts;
    std::vector<Launch> launches;            ///< by start
    std::vector<Task> tasks;                 ///< by launch and rank
    std::vector<std::string> unreadable;     ///< files that were left out
    std::vector<std::size_t> task_of_writer; ///< for each of Steps::writers

    /// Null if none of that launch's tasks failed.
    [[nodiscard]] const Task* first_failure(std::size_t launch) const;
    /// The first that no requeue or restart made up for. It is how the job ended.
    [[nodiscard]] const Task* fatal_failure() const;
    /// Of all launches, in order.
    [[nodiscard]] std::vector<int> missing_ranks() const;
};

/// "0-2, 5". They are sorted.
std::string rank_list(const std::vector<int>& ranks);
/// "rank 3", "ranks 0-2, 5".
std::string ranks_text(const std::vector<int>& ranks);

} // namespace gpuscope
