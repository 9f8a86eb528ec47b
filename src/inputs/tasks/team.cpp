// Decides whether recordings are the tasks of one job, and says what is amiss with those.

#include <algorithm>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "inputs/tasks/task_index.hpp"
#include "store/reader.hpp"

namespace gpuscope::tasks {
namespace {

constexpr std::size_t most_named = 4;

/// Their ranks, or where they have none their hosts.
std::string names_of(const std::vector<const Task*>& tasks) {
    if (tasks.size() == 1) {
        return tasks.front()->name();
    }
    std::set<int> ranks;
    std::set<std::string> hosts;
    for (const Task* task : tasks) {
        ranks.insert(task->rank.value_or(-1));
        hosts.insert(task->host);
    }
    return ranks.contains(-1) ? first_few({hosts.begin(), hosts.end()}, most_named)
                              : ranks_text({ranks.begin(), ranks.end()});
}

bool follow_each_other(const Parts& parts) {
    auto infos = transformed(parts, [](const auto& part) { return &part.second->info(); });
    std::ranges::sort(infos, {}, [](const RecordingInfo* info) { return info->start.instant; });
    return std::ranges::adjacent_find(infos, [](const RecordingInfo* before, const RecordingInfo* after) {
               return !follows(*before, *after);
           }) == infos.end();
}

void note_launch(const Team& team, std::size_t launch, std::vector<std::string>& notes) {
    const std::string of = team.launches.size() > 1 ? formatted(" in launch {}", launch + 1) : "";
    if (const auto& missing = team.launches[launch].missing_ranks; !missing.empty()) {
        notes.push_back(formatted(
            "The recording of {} is missing{}, so the totals are too low and the slowest rank may be missed.{}",
            ranks_text(missing), of,
            team.unreadable.empty() ? " Check that every node writes to the same folder." : ""));
    }
    std::vector<const Task*> incomplete;
    Instant start = never;
    for (const Task& task : team.tasks) {
        if (task.launch != launch) {
            continue;
        }
        start = std::min(start, task.start);
        if (!task.complete) {
            incomplete.push_back(&task);
        }
    }
    if (!incomplete.empty()) {
        const Instant end = std::ranges::min(incomplete, {}, &Task::end)->end;
        notes.push_back(formatted("The recording of {} is incomplete{}: it is still being written, or was cut off {}"
                                  "after {}.",
                                  names_of(incomplete), of, incomplete.size() > 1 ? "(the first of them) " : "",
                                  duration_text(end - start)));
    }
    if (const Task* const first_failure = team.first_failure(launch)) {
        notes.push_back(formatted("Of the tasks that failed{}, the first to end was {}, after {}, {} {}.", of,
                                  first_failure->name(), duration_text(first_failure->end - start),
                                  first_failure->signal ? "killed by signal" : "with exit status",
                                  first_failure->signal.value_or(first_failure->exit_code.value_or(0))));
    }
}

bool one_failed_before_the_last(const Parts& parts) {
    const auto last = std::ranges::max_element(parts, {}, [](const auto& part) { return part.second->info().end; });
    return std::ranges::any_of(
        parts, [&](const auto& part) { return &part != &*last && part.second->info().exit_code.value_or(0) != 0; });
}

/// A job may copy its output folder, or unpack an earlier state of it. Of each recording, the longest copy stays.
void drop_copies(Parts& parts) {
    const auto origin = [](const RecordingInfo& info) {
        return std::tuple(info.hostname, info.pid, info.start.unix_time, info.start.instant, info.environment);
    };
    std::map<decltype(origin({})), const Recording*> longest;
    for (const auto& [name, part] : parts) {
        const Recording*& kept = longest[origin(part->info())];
        const auto reach = [](const Recording& each) { return std::pair(each.info().complete, each.info().end); };
        kept = kept == nullptr || reach(*part) > reach(*kept) ? part.get() : kept;
    }
    std::erase_if(parts, [&](const auto& part) {
        return part.second->info().pid && longest.at(origin(part.second->info())) != part.second.get();
    });
}

} // namespace

std::vector<std::string> notes_on(const Team& team, const std::vector<Member>& members) {
    constexpr std::size_t most_notes = 30;
    std::vector<std::string> notes;
    const auto is_ranked = [](const Member& member) { return member.task.rank.has_value(); };
    const auto differs = [&](const Member& member) { return member.info().command != members.front().info().command; };
    if (team.job.empty() && std::ranges::none_of(members, is_ranked) && std::ranges::any_of(members, differs)) {
        notes.emplace_back("These recordings have no ranks and are of different commands, so they may not be one job. "
                           "Name one file to see it alone.");
    }
    if (team.launches.size() > 1) {
        notes.push_back(formatted(
            "These recordings cover {} launches, such as the Slurm steps or restarts of one job. If a launch failed "
            "and was not restarted, the job counts as failed. To see one launch alone, name its files.",
            team.launches.size()));
    }
    for (std::size_t launch = team.launches.size(); launch-- > 0 && notes.size() < most_notes;) {
        note_launch(team, launch, notes);
    }
    std::map<std::string, std::vector<const Task*>> own;
    for (const Member& member : members) {
        for (const std::string& note : member.info().notes) {
            own[note].push_back(&member.task);
        }
    }
    for (auto note = own.begin(); note != own.end() && notes.size() < most_notes; ++note) {
        const auto& [text, tasks] = *note;
        notes.push_back(tasks.size() == members.size() ? text : formatted("For {}: {}", names_of(tasks), text));
    }
    return notes;
}

bool Collection::is_new(const std::string& path) {
    const auto id = file_id(path);
    return !id || seen.insert(*id).second;
}

Result<void> Collection::add_folder(const std::string& folder) {
    const auto names = list_directory(folder);
    if (!names) {
        return fail(formatted("{} cannot be listed.", folder), "Its owner can share it with `chmod -R a+rX`.");
    }
    from_folder = true;
    bool any = false;
    std::string inner;
    for (const std::string& name : *names) {
        const std::string path = formatted("{}{}{}", folder, folder.ends_with('/') ? "" : "/", name);
        if (name.starts_with('.')) {
            continue;
        }
        if (is_folder(path)) {
            inner = path;
            continue;
        }
        any = any || name.ends_with(".gpuscope");
        if (!name.ends_with(".gpuscope") || !is_new(path)) {
            continue;
        }
        if (auto part = store::open_recording(path)) {
            parts.emplace_back(path, std::move(*part));
        } else {
            unreadable.emplace_back(path, part.error());
        }
    }
    if (!any) {
        return fail(formatted("There is no recording in the folder {}.", folder),
                    inner.empty() ? "Give the folder that `gpuscope run -o FOLDER/` wrote to, or a file."
                                  : formatted("Give the folder of one job, such as {}.", inner));
    }
    return parts.empty() ? tl::unexpected(unreadable.front().second) : Result<void>();
}

Result<std::unique_ptr<Recording>> combine(Collection collection) {
    if (collection.from_folder) {
        drop_copies(collection.parts);
    }
    std::set<std::string> jobs;
    std::set<int> ranks;
    bool has_peers = false;
    bool all_assigned = true;
    for (const auto& [name, part] : collection.parts) {
        const Assignment own = Assignment::of(part->info().environment);
        if (!own.job.empty()) {
            jobs.insert(own.job);
        }
        if (own.rank) {
            ranks.insert(*own.rank);
        }
        has_peers = has_peers || own.is_one_of_several();
        all_assigned = all_assigned && (own.rank || !own.job.empty());
    }
    const bool in_a_row = follow_each_other(collection.parts);
    if (jobs.size() > 1 && (!in_a_row || (collection.from_folder && has_peers))) {
        return fail(
            formatted("These recordings are of different jobs: {}.", first_few({jobs.begin(), jobs.end()}, most_named)),
            "Name the files of one job. `gpuscope run -o runs/%j/` gives each job a folder of its own.");
    }
    // Joined recordings have the exit status of the last.
    const bool as_tasks = !in_a_row || (jobs.size() == 1 && one_failed_before_the_last(collection.parts));
    const bool is_team = collection.from_folder ? as_tasks || has_peers || !collection.unreadable.empty()
                                                : all_assigned && jobs.size() <= 1 && (as_tasks || ranks.size() > 1);
    RETURN_IF_FAILED(check_one_run(collection.parts, !collection.from_folder && !is_team));
    return is_team ? merged(std::move(collection)) : joined(std::move(collection.parts));
}

} // namespace gpuscope::tasks
