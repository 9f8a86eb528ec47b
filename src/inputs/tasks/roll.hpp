#pragma once

// What the files of this folder share.

#include "inputs/tasks/team.hpp"
#include "model/team.hpp"

namespace gpuscope::store {

/// A task with its recording, whose times are ahead of the team's by `task.clock_skew`.
struct Member {
    Task task;
    std::unique_ptr<Recording> recording;
    int host = 0;                    ///< a place in Team::hosts
    std::vector<GpuSample> gpus;     ///< as its recording has them; their readings mean nothing
    std::vector<std::size_t> places; ///< of those, among the team's

    [[nodiscard]] const RecordingInfo& info() const { return recording->info(); }
    /// An entry of RecordingInfo::machine; empty if there is none.
    [[nodiscard]] std::string machine(const std::string& name) const;
};

/// One of the team's GPUs.
struct SharedGpu {
    GpuSample blank;                                           ///< what it is while nobody reads it
    std::vector<std::pair<std::size_t, std::size_t>> watchers; ///< members, and its place in each; its users first
};

/// All that is known of a team without reading its samples.
class Roll {
public:
    explicit Roll(Collection collection);

    /// Works out what follows: at first, and when a recording has grown.
    Result<void> call();
    /// Empty if the team has only one, which then goes without saying.
    [[nodiscard]] std::string host_to_tell(const Member& member) const {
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

/// Sets each member's `clock_skew`, and gives sentences on what it has found.
std::vector<std::string> set_clocks(std::vector<Member>& members);
/// Sentences on missing, incomplete and failed tasks, and the tasks' own notes.
std::vector<std::string> notes_on(const Team& team, const std::vector<Member>& members);

/// Fails if they are of separate runs. Files that the user has named, and that follow each other, may be, as long as no
/// failure would be hidden behind a later run's exit status.
Result<void> check_one_run(const Parts& parts, bool named_in_a_row);

Result<std::unique_ptr<Recording>> merged(Collection collection);

} // namespace gpuscope::store
