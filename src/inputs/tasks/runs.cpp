// Tells apart runs that only share a folder, so that one's readings and exit status never pass for another's.

#include <algorithm>
#include <ranges>

#include "base/text.hpp"
#include "inputs/tasks/task_index.hpp"
#include "model/command_line.hpp"
#include "platform/clock.hpp"

namespace gpuscope::tasks {
namespace {

struct RecordedTask {
    const std::string* file;
    const RecordingInfo* info;
    Assignment assignment;
    std::size_t launch = 0;
    Restarts restarts; ///< of its whole launch
};

using Run = std::vector<RecordedTask>;

/// `later` did not start before `earlier`.
bool can_be_one_run(const RecordedTask& earlier, const RecordedTask& later) {
    const Assignment& first = earlier.assignment;
    const Assignment& second = later.assignment;
    const bool same_host = earlier.info->hostname == later.info->hostname;
    if (same_host && earlier.info->subject == Subject::process && earlier.info->pid == later.info->pid) {
        return true; // They are parts of one process's life.
    }
    if (first.job != second.job || first.rank.has_value() != second.rank.has_value()) {
        return first.job == second.job && first.scheduled;
    }
    if (first.scheduled || earlier.restarts < later.restarts) {
        return true;
    }
    if (first.rank) {
        return earlier.restarts == later.restarts && first.rank != second.rank && first.size == second.size;
    }
    return same_host ? earlier.info->command == later.info->command && !follows(*earlier.info, *later.info)
                     : later.info->start.instant < earlier.info->end;
}

/// The ranks of a launch differ only in their numbers, so a task need not be compared with each of them.
struct GrowingRun {
    Run tasks;
    std::map<std::size_t, const RecordedTask*> first_of_launch;
    std::multimap<std::optional<int>, const RecordedTask*> by_rank;

    [[nodiscard]] bool takes(const RecordedTask& task) const {
        const auto fits = [&](const auto& other) { return can_be_one_run(*other.second, task); };
        const auto [first, last] = by_rank.equal_range(task.assignment.rank);
        return std::ranges::all_of(first_of_launch, fits) && std::all_of(first, last, fits);
    }
    void add(const RecordedTask& task) {
        tasks.push_back(task);
        first_of_launch.emplace(task.launch, &task);
        by_rank.emplace(task.assignment.rank, &task);
    }
};

std::vector<Run> runs_in(const Parts& parts) {
    Run tasks;
    for (const auto& [file, part] : parts) {
        if (part->info().pid) {
            tasks.push_back({&file, &part->info(), Assignment::of(part->info().environment)});
        }
    }
    std::ranges::stable_sort(tasks, {}, [](const RecordedTask& task) { return task.info->start.instant; });
    LaunchFinder finder;
    for (RecordedTask& task : tasks) {
        task.launch = finder.add(task.assignment);
    }
    for (RecordedTask& task : tasks) {
        task.restarts = finder.launches[task.launch].restarts;
    }
    std::vector<GrowingRun> runs;
    for (const RecordedTask& task : tasks) {
        const auto latest_first = std::views::reverse(runs);
        const auto run = std::ranges::find_if(latest_first, [&](const GrowingRun& each) { return each.takes(task); });
        (run == latest_first.end() ? runs.emplace_back() : *run).add(task);
    }
    return transformed(runs, &GrowingRun::tasks);
}

bool has_failed(const Run& run) {
    return std::ranges::any_of(run, [](const RecordedTask& task) { return task.info->exit_code.value_or(0) != 0; });
}

/// As they can be typed to a shell: a pattern for each second in which some began, or else each name.
std::string files_of(const Run& run, const Parts& parts) {
    std::vector<std::string> words;
    for (const RecordedTask& task : run) {
        const std::string start = task.file->substr(0, task.file->rfind("-rank"));
        const auto begins_so = [&](const std::string& file) { return file.starts_with(start); };
        const auto ours = std::ranges::count_if(run, [&](const RecordedTask& each) { return begins_so(*each.file); });
        const bool is_pattern = ours > 1 && ours == std::ranges::count_if(parts, begins_so, &Parts::value_type::first);
        if (const std::string word = is_pattern ? shell_quoted(start) + "*.gpuscope" : shell_quoted(*task.file);
            std::ranges::count(words, word) == 0) {
            words.push_back(word);
        }
    }
    return join(words, " ");
}

} // namespace

Result<void> check_one_run(const Parts& parts, bool named_in_a_row) {
    const std::vector<Run> runs = runs_in(parts);
    if (runs.size() < 2 || (named_in_a_row && std::none_of(runs.begin(), runs.end() - 1, has_failed))) {
        return {};
    }
    constexpr std::size_t most_listed = 4;
    std::vector<std::string> listed;
    for (const Run& run : std::span(runs).last(std::min(runs.size(), most_listed))) {
        listed.push_back(formatted("{} at {}", has_failed(run) ? "one that failed" : "one",
                                   utc_text(run.front().info->start.unix_time)));
    }
    return fail(
        formatted("These recordings are of {} separate runs{} {}.", runs.size(),
                  runs.size() > most_listed ? ". The latest are" : ":", join(listed, ", ")),
        formatted("Give each run a folder of its own, or name the files of one run. The files of the last run are: {}",
                  files_of(runs.back(), parts)));
}

} // namespace gpuscope::tasks
