#pragma once

// What the files of this folder share.

#include "base/lists.hpp"
#include "inputs/tasks/team.hpp"
#include "model/team.hpp"

namespace gpuscope::tasks {

/// A task with its recording, whose times are ahead of the team's by `task.clock_skew`.
struct Member {
    Task task;
    std::unique_ptr<Recording> recording;
    int host = 0;                    ///< a place in Team::hosts
    std::vector<GpuSample> gpus;     ///< as its recording has them; their readings mean nothing
    std::vector<std::size_t> places; ///< of those, among the team's

    [[nodiscard]] const RecordingInfo& info() const { return recording->info(); }
    /// The rank of those of its processes that have none. There is none if its command launched ranks of its own.
    [[nodiscard]] std::optional<int> usual_rank() const {
        const auto has_others = [&](const GpuSample& gpu) {
            return std::ranges::any_of(gpu.device.ranks, [&](int rank) { return rank != task.rank; });
        };
        return std::ranges::any_of(gpus, has_others) ? std::nullopt : task.rank;
    }
    /// An entry of RecordingInfo::machine; empty if there is none.
    [[nodiscard]] std::string machine(const char* name) const { return find_value(info().machine, name).value_or(""); }
};

/// One of the team's GPUs.
struct SharedGpu {
    GpuSample blank;                                           ///< its sample while no task reads it
    std::vector<std::pair<std::size_t, std::size_t>> watchers; ///< members, and its place in each; its users first
};

/// Sorts tasks into launches. Some launches have no id, so a rank that appears a second time belongs to the next
/// launch.
class LaunchFinder {
public:
    /// Takes the tasks in the order of their start. Returns the task's place in `launches`.
    std::size_t add(const Assignment& task);

    std::vector<Launch> launches;

private:
    using Key = std::tuple<std::string, std::string, std::optional<int>, int>;

    std::map<Key, int> times_seen_; ///< of each rank
    std::map<Key, std::size_t> places_;
};

/// All that is known of a team without reading its samples.
class TaskIndex {
public:
    explicit TaskIndex(Collection collection);

    /// Fills in the members below. Call it at the start, and again when a recording has grown.
    Result<void> update();
    /// The name of its host, or nothing if all tasks ran on one host.
    [[nodiscard]] std::string host_label(const Member& member) const {
        return team_.hosts.size() > 1 ? member.task.host : "";
    }

    std::vector<Member> members; ///< as in Team::tasks
    std::vector<SharedGpu> gpus; ///< by Device::index
    RecordingInfo info;
    Steps steps;
    std::vector<Event> events;

private:
    void find_launches();
    void find_gpus();
    void gather_steps();
    void gather_events();
    void gather_facts();

    Team team_;
    std::vector<std::string> lasting_notes_;
};

/// Sets each member's `clock_skew`. Returns notes for the user about clocks that disagree.
std::vector<std::string> set_clocks(std::vector<Member>& members);
/// Sentences on missing, incomplete and failed tasks, and the tasks' own notes.
std::vector<std::string> notes_on(const Team& team, const std::vector<Member>& members);

/// Fails if they are of separate runs. That is allowed for consecutive files that the user has named, as long as no
/// failure would be hidden behind a later run's exit status.
Result<void> check_one_run(const Parts& parts, bool named_in_a_row);

Result<std::unique_ptr<Recording>> merged(Collection collection);

} // namespace gpuscope::tasks
