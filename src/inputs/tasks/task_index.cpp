#include "inputs/tasks/task_index.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/text.hpp"
#include "model/steps_builder.hpp"

namespace gpuscope::tasks {
namespace {

/// Recorders commit, and take in events, within this time of each other, besides their interval.
constexpr Duration lag = 2s;

/// Where a cgroup or a container shows each task only its own GPUs, every task has a GPU 0.
void number_on_host(std::span<SharedGpu> gpus) {
    const auto give = [&](const auto& number_of) {
        std::set<int> taken;
        for (SharedGpu& gpu : gpus) {
            taken.insert(*(gpu.blank.device.host_index = number_of(gpu.blank)));
        }
        return taken.size() == gpus.size() && !taken.contains(-1);
    };
    const auto minor = [](const GpuSample& gpu) {
        return gpu.properties ? static_cast<int>(std::clamp(gpu.properties->minor_number.value_or(-1), -1.0, 1e6)) : -1;
    };
    if (!give([](const GpuSample& gpu) { return gpu.device.index; }) && !give(minor)) {
        std::ranges::stable_sort(gpus, {}, [](const SharedGpu& gpu) { return gpu.blank.device.pci_address; });
        int next = 0;
        give([&](const GpuSample&) { return next++; });
    }
    std::ranges::stable_sort(gpus, {}, [](const SharedGpu& gpu) { return gpu.blank.device.host_index; });
}

/// The name that users give to Slurm. Only srun's own tasks have it for sure: other launchers may copy the first
/// node's.
void use_node_names(std::vector<Member>& members) {
    const auto variable = [](const Member& member, const char* name) {
        return find_value(member.info().environment, name).value_or("");
    };
    const auto has_name = [&](const Member& member) {
        return member.task.rank && member.task.rank == parse_number<int>(variable(member, "SLURM_PROCID")) &&
               !variable(member, "SLURMD_NODENAME").empty();
    };
    if (std::ranges::all_of(members, has_name)) {
        for (Member& member : members) {
            member.task.host = variable(member, "SLURMD_NODENAME");
        }
    }
}

void keep_common(std::map<std::string, std::string>& kept, const std::map<std::string, std::string>& other) {
    std::erase_if(kept, [&](const auto& entry) { return find_value(other, entry.first) != entry.second; });
}

/// While tasks are still being recorded, the team's time reaches only as far as all of them have come.
Instant end_of(const std::vector<Task>& tasks, Duration interval) {
    const Task& last = *std::ranges::max_element(tasks, {}, &Task::end);
    Instant end = last.end;
    for (const Task& task : tasks) {
        if (!last.complete && !task.complete && last.end - task.end <= lag + interval) {
            end = std::min(end, task.end);
        }
    }
    return end;
}

} // namespace

TaskIndex::TaskIndex(Collection collection) {
    for (auto& [file, recording] : collection.parts) {
        const RecordingInfo& own = recording->info();
        const Assignment assignment = Assignment::of(own.environment);
        team_.job = team_.job.empty() ? assignment.job : team_.job;
        members.push_back({{.file = file, .host = own.hostname, .rank = assignment.rank}, std::move(recording)});
    }
    use_node_names(members);
    find_launches();
    std::map<std::string, std::size_t> hosts;
    for (Member& member : members) {
        const auto [host, is_new] = hosts.emplace(member.task.host, hosts.size());
        member.host = static_cast<int>(host->second);
        if (is_new) {
            team_.hosts.push_back(host->first);
        }
    }
    lasting_notes_ = set_clocks(members);
    for (const auto& [file, failure] : collection.unreadable) {
        team_.unreadable.push_back(file);
        if (constexpr std::size_t most_told = 4; team_.unreadable.size() <= most_told) {
            lasting_notes_.push_back("A recording is left out. " + failure.message());
        }
    }
}

std::size_t LaunchFinder::add(const Assignment& task) {
    const int repeat = task.rank ? times_seen_[{task.job, task.launch, task.size, *task.rank}]++ : -1;
    const auto [place, is_new] = places_.emplace(Key(task.job, task.launch, task.size, repeat), launches.size());
    if (is_new) {
        launches.push_back({.size = task.size, .id = task.launch, .requeues = task.requeues});
    }
    launches[place->second].restarts.add(task.restart);
    return place->second;
}

void TaskIndex::find_launches() {
    std::ranges::stable_sort(members, {}, [](const Member& member) { return member.info().start.instant; });
    LaunchFinder finder;
    for (Member& member : members) {
        member.task.launch = finder.add(Assignment::of(member.info().environment));
    }
    team_.launches = std::move(finder.launches);
    std::ranges::stable_sort(members, {}, [](const Member& member) {
        return std::tie(member.task.launch, member.task.rank, member.task.host);
    });
    std::vector<int> next(team_.launches.size());
    const auto skip_to = [&](std::size_t launch, int rank) {
        for (; next[launch] < rank; ++next[launch]) {
            team_.launches[launch].missing_ranks.push_back(next[launch]);
        }
        next[launch] = rank + 1;
    };
    for (const Member& member : members) {
        skip_to(member.task.launch, member.task.rank.value_or(-1));
    }
    for (std::size_t launch = 0; launch < next.size(); ++launch) {
        skip_to(launch, team_.launches[launch].size.value_or(0));
    }
}

void TaskIndex::find_gpus() {
    gpus.clear();
    std::map<std::string, std::size_t> places;
    for (std::size_t i = 0; i < members.size(); ++i) {
        Member& member = members[i];
        member.task.gpus.clear();
        member.places.resize(member.gpus.size());
        for (std::size_t own = 0; own < member.gpus.size(); ++own) {
            const Device& device = member.gpus[own].device;
            // One that could not be opened has no UUID, and logs that were made anonymous give all the same.
            const auto uuid_of = [](const GpuSample& gpu) -> const std::string& { return gpu.device.uuid; };
            const bool by_uuid = !device.uuid.empty() && std::ranges::count(member.gpus, device.uuid, uuid_of) == 1;
            const std::string key = by_uuid ? device.uuid : formatted("{} {}", member.host, device.index);
            const std::size_t place = places.emplace(key, gpus.size()).first->second;
            (place == gpus.size() ? gpus.emplace_back() : gpus[place]).watchers.emplace_back(i, own);
        }
    }
    const auto seen = [&](const auto& watcher) -> const GpuSample& {
        return members[watcher.first].gpus[watcher.second];
    };
    for (SharedGpu& gpu : gpus) {
        std::ranges::stable_partition(gpu.watchers, [&](const auto& watcher) { return seen(watcher).used_by_job; });
        GpuSample& blank = gpu.blank = {.device = seen(gpu.watchers.front()).device};
        blank.readings.fill(blank.processes_unknown = blank.xids_unknown = Reason::not_recorded);
        for (const auto& watcher : gpu.watchers) {
            blank.properties = blank.properties ? blank.properties : seen(watcher).properties;
            blank.given_to_job = blank.given_to_job || seen(watcher).given_to_job;
            blank.used_by_job = blank.used_by_job || seen(watcher).used_by_job;
        }
    }
    const auto host_of = [&](const SharedGpu& gpu) { return members[gpu.watchers.front().first].host; };
    std::ranges::stable_sort(gpus, {}, host_of);
    for (auto first = gpus.begin(); first != gpus.end();) {
        const auto last = std::ranges::upper_bound(gpus, host_of(*first), {}, host_of);
        number_on_host({std::exchange(first, last), last});
    }
    for (std::size_t place = 0; place < gpus.size(); ++place) {
        Device& device = gpus[place].blank.device;
        device.index = static_cast<int>(place);
        device.host = host_label(members[gpus[place].watchers.front().first]);
        std::set<int> ranks;
        std::set<std::size_t> launches;
        for (const auto& watcher : gpus[place].watchers) {
            Member& member = members[watcher.first];
            member.places[watcher.second] = place;
            if (seen(watcher).used_by_job) {
                member.task.gpus.push_back(device.index);
                ranks.insert(member.usual_rank().value_or(-1));
                ranks.insert(seen(watcher).device.ranks.begin(), seen(watcher).device.ranks.end());
                launches.insert(member.task.launch);
            }
        }
        device.ranks.assign(ranks.lower_bound(0), ranks.end());
        // After a requeue, the GPU that the job had before may be doing somebody else's work.
        std::erase_if(gpus[place].watchers, [&](const auto& watcher) {
            return !launches.empty() && !launches.contains(members[watcher.first].task.launch);
        });
    }
}

void TaskIndex::gather_steps() {
    StepsBuilder builder;
    std::map<std::string, std::size_t> tasks;
    for (std::size_t i = 0; i < members.size(); ++i) {
        const Task& task = members[i].task;
        const Steps& own = members[i].recording->steps();
        std::vector<std::string> writers;
        for (const std::string& writer : own.writers) {
            writers.push_back((team_.launches.size() > 1 ? formatted("launch {}, ", task.launch + 1) : "") +
                              task.name() + (writer.empty() ? "" : ", " + writer));
            tasks.emplace(writers.back(), i);
        }
        for (const Steps::Occurrence& step : own.occurrences) {
            builder.add(own.names[step.name], writers[step.writer], step.depth,
                        std::min(step.start - task.clock_skew, info.end),
                        std::min(step.end - task.clock_skew, info.end));
        }
    }
    steps = builder.take();
    team_.task_of_writer.clear();
    for (const std::string& writer : steps.writers) {
        team_.task_of_writer.push_back(tasks.at(writer));
    }
}

// Every task that watches a GPU hears of its errors.
void TaskIndex::gather_events() {
    std::vector<std::pair<Event, std::size_t>> heard;
    for (std::size_t i = 0; i < members.size(); ++i) {
        const Member& member = members[i];
        for (Event event : member.recording->events()) {
            const auto gpu = std::ranges::find(member.gpus, event.gpu_index,
                                               [](const GpuSample& each) { return each.device.index; });
            if (gpu != member.gpus.end()) {
                event.gpu_index = static_cast<int>(member.places[static_cast<std::size_t>(gpu - member.gpus.begin())]);
                event.time -= member.task.clock_skew;
                heard.emplace_back(event, i);
            }
        }
    }
    std::ranges::stable_sort(heard, {}, [](const auto& each) { return each.first.time; });
    struct Kept {
        std::vector<Instant> times;
        std::map<std::size_t, std::size_t> matched; ///< by member: how many of them it is done with
    };
    std::map<std::tuple<int, EventKind, std::uint64_t>, Kept> kinds;
    events.clear();
    for (const auto& [event, member] : heard) {
        Kept& kept = kinds[{event.gpu_index, event.kind, event.xid}];
        const Instant earliest = event.time - lag - info.interval - rare_read_period;
        const auto recent = std::ranges::lower_bound(kept.times, earliest) - kept.times.begin();
        std::size_t& matched = kept.matched[member];
        matched = std::max(matched, static_cast<std::size_t>(recent)) + 1;
        if (matched > kept.times.size()) {
            kept.times.push_back(event.time);
            events.push_back(event);
        }
    }
}

void TaskIndex::gather_facts() {
    const Instant end_before = info.end;
    info = members.front().info();
    info.pid.reset();
    info.marks_path.clear();
    info.health = {};
    info.start.instant = never;
    team_.tasks.clear();
    for (Member& member : members) {
        const RecordingInfo& own = member.info();
        Task& task = member.task;
        task.start = own.start.instant - task.clock_skew;
        task.end = own.end - task.clock_skew;
        task.complete = own.complete;
        task.exit_code = own.exit_code;
        task.signal = own.signal;
        team_.tasks.push_back(task);
        if (task.start < info.start.instant) {
            info.start = {task.start, own.start.unix_time - task.clock_skew};
        }
        info.subject = std::min(info.subject, own.subject);
        info.command = info.command.empty() ? own.command : info.command;
        info.driver = info.driver.version.empty() ? own.driver : info.driver;
        info.injected = info.injected.empty() ? own.injected : info.injected;
        info.interval = std::max(info.interval, own.interval);
        info.complete = info.complete && own.complete;
        info.health.add(own.health);
        keep_common(info.environment, own.environment);
        keep_common(info.machine, own.machine);
    }
    info.end = std::max({end_of(team_.tasks, info.interval), end_before, info.start.instant});
    info.complete = info.complete && team_.unreadable.empty() && team_.missing_ranks().empty();
    const Task* const first_failure = team_.fatal_failure();
    info.signal = first_failure != nullptr ? first_failure->signal : std::nullopt;
    info.exit_code = info.complete ? members.back().task.exit_code : std::nullopt;
    info.exit_code = first_failure != nullptr ? first_failure->exit_code : info.exit_code;
    info.hostname = team_.hosts.size() > 2 ? formatted("{} and {} more", team_.hosts.front(), team_.hosts.size() - 1)
                                           : join(team_.hosts, " and ");
    info.notes = notes_on(team_, members);
    info.notes.insert(info.notes.end(), lasting_notes_.begin(), lasting_notes_.end());
}

Result<void> TaskIndex::update() {
    for (Member& member : members) {
        auto own = gpus_of(*member.recording);
        RETURN_IF_FAILED(own);
        member.gpus = std::move(*own);
    }
    find_gpus();
    gather_facts();
    gather_steps();
    gather_events();
    info.team = std::make_shared<const Team>(team_);
    return {};
}

} // namespace gpuscope::tasks
