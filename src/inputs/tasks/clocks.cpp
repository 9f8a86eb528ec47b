// Each recording is tied to its host's wall clock, and those may differ.
//
// Recordings made under one running kernel share its boot clock, so there the difference is known. Between hosts it is
// inferred from what the tasks of a launch do together: they start, pass the same marks, and end. A wrong clock moves
// all of these alike. A late start moves only the first, and a slow rank all but the first.

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "base/units.hpp"
#include "inputs/tasks/task_index.hpp"

namespace gpuscope::tasks {
namespace {

/// Launchers and schedulers spread their tasks by about this much.
constexpr Duration least_by_marks = 500ms;
constexpr Duration least_by_ends = 1s;
constexpr Duration least_doubt = 3s;
/// Below this, two readings of a clock differ because the recorder had to wait between them.
constexpr Duration least_by_boot = 100ms;
constexpr std::size_t most_notes = 4;

using Members = std::vector<Member*>;

Duration median(std::vector<Duration> values) {
    const auto middle = values.begin() + ((std::ssize(values) - 1) / 2);
    std::ranges::nth_element(values, middle);
    return *middle;
}

Instant start_of(const Member& member) {
    return member.info().start.instant - member.task.clock_skew;
}

/// When the kernel started, by the wall clock as the member saw it.
std::optional<Duration> boot_time(const Member& member) {
    const auto uptime = parse_number<double>(member.machine("uptime_seconds"));
    return uptime >= 0 && uptime < 1e10 ? std::optional(member.info().start.unix_time - from_seconds(*uptime))
                                        : std::nullopt;
}

/// The starts of the steps of each name, by the first writer that has it.
std::map<std::string_view, std::vector<Instant>> marks_of(const Member& member) {
    constexpr std::size_t enough = 1000;
    const Steps& steps = member.recording->steps();
    std::vector<std::optional<std::uint32_t>> writers(steps.names.size());
    std::map<std::string_view, std::vector<Instant>> marks;
    for (const Steps::Occurrence& step :
         std::span(steps.occurrences).first(std::min(steps.occurrences.size(), enough))) {
        writers[step.name] = writers[step.name].value_or(step.writer);
        if (writers[step.name] == step.writer) {
            marks[steps.names[step.name]].push_back(step.start - member.task.clock_skew);
        }
    }
    return marks;
}

/// By how much one member seems to come after another.
struct Offsets {
    Duration start{};
    std::optional<Duration> marks;
    std::optional<Duration> end;
    bool apart = false; ///< Their times do not even overlap.

    Offsets(const Member& one, const Member& reference) : start(start_of(one) - start_of(reference)) {
        const Duration length = one.info().end - one.info().start.instant;
        const Duration reference_length = reference.info().end - reference.info().start.instant;
        // Those without a rank need not have been started together.
        apart = one.task.rank && (start > reference_length + least_doubt || -start > length + least_doubt);
        if (one.info().complete && reference.info().complete) {
            end = start + length - reference_length;
        }
        std::vector<Duration> each;
        auto theirs = marks_of(reference);
        for (const auto& [name, own] : marks_of(one)) {
            for (std::size_t i = 0; i < std::min(own.size(), theirs[name].size()); ++i) {
                each.push_back(own[i] - theirs[name][i]);
            }
        }
        marks = each.empty() ? std::nullopt : std::optional(median(std::move(each)));
    }

    [[nodiscard]] Duration skew() const {
        const auto agree = [](Duration one, std::optional<Duration> other, Duration least) {
            return other && abs(one) >= least && abs(*other) >= least &&
                   2 * abs(one - *other) <= std::max(abs(one), abs(*other));
        };
        if (marks && (agree(*marks, start, least_by_marks) ||
                      (agree(*marks, end, least_by_marks) && to_seconds(start) / to_seconds(*marks) >= 1))) {
            return *marks;
        }
        return apart || (agree(start, end, least_by_ends) && !is_in_step(marks)) ? start : 0s;
    }

    [[nodiscard]] bool leaves_doubt() const {
        return abs(start) >= least_doubt && !is_in_step(marks) && !is_in_step(end);
    }

private:
    static bool is_in_step(std::optional<Duration> offset) { return offset && abs(*offset) < least_by_ends; }
};

/// The members that share a clock.
std::vector<Members> clocks_of(std::vector<Member>& members) {
    std::map<std::string, std::size_t> places;
    std::vector<Members> clocks;
    for (Member& member : members) {
        const std::string boot = member.machine("boot_id");
        const std::size_t place = places.emplace(boot.empty() ? member.task.host : boot, clocks.size()).first->second;
        (place == clocks.size() ? clocks.emplace_back() : clocks[place]).push_back(&member);
    }
    return clocks;
}

void set_by_boot(const Members& clock) {
    std::vector<Duration> boots;
    for (const Member* member : clock) {
        if (const auto boot = boot_time(*member); boot && !member->machine("boot_id").empty()) {
            boots.push_back(*boot);
        }
    }
    if (boots.size() < clock.size()) {
        return;
    }
    const Duration usual = boots.size() == 2 ? boots.front() : median(boots);
    for (std::size_t i = 0; i < clock.size(); ++i) {
        clock[i]->task.clock_skew = abs(boots[i] - usual) >= least_by_boot ? boots[i] - usual : 0s;
    }
}

/// For each clock that took part in the launch with most of them, its first member there.
std::vector<std::pair<const Member*, const Members*>> representatives(const std::vector<Members>& clocks) {
    std::map<std::size_t, std::vector<std::pair<const Member*, const Members*>>> launches;
    for (const Members& clock : clocks) {
        for (const Member* member : clock) {
            if (auto& launch = launches[member->task.launch]; launch.empty() || launch.back().second != &clock) {
                launch.emplace_back(member, &clock);
            }
        }
    }
    return std::ranges::max_element(launches, {}, [](const auto& launch) { return launch.second.size(); })->second;
}

void note_skews(const std::vector<Member>& members, std::vector<std::string>& notes) {
    std::set<std::string> hosts;
    for (const Member& member : members) {
        const Task& task = member.task;
        if (task.clock_skew != 0s && hosts.insert(task.host).second && hosts.size() <= most_notes) {
            notes.push_back(formatted(
                "Clock skew: the clock of {} seems to be {} {} the others, and its times were "
                "corrected by that much. Ask an administrator to check that host's time synchronisation.",
                task.name(), duration_text(abs(task.clock_skew)), task.clock_skew > 0s ? "ahead of" : "behind"));
        }
    }
    if (hosts.size() > most_notes) {
        notes.push_back(formatted("The clocks of {} more hosts are off too.", hosts.size() - most_notes));
    }
}

} // namespace

std::vector<std::string> set_clocks(std::vector<Member>& members) {
    const std::vector<Members> clocks = clocks_of(members);
    std::ranges::for_each(clocks, set_by_boot);
    auto others = representatives(clocks);
    if (others.size() > 2) { // The one in the middle is right, unless most are wrong.
        std::ranges::stable_sort(others, {}, [](const auto& each) { return start_of(*each.first); });
    }
    const Member& reference = *others[(others.size() - 1) / 2].first;
    std::vector<std::string> notes;
    for (const auto& [representative, clock] : others) {
        const Offsets offsets(*representative, reference);
        const Duration skew = offsets.skew();
        if (skew == 0s && offsets.leaves_doubt() && representative->task.rank && notes.size() < most_notes) {
            notes.push_back(formatted("By their own clocks, {} started {} {} {}. This may be a slow launch or clock "
                                      "skew. gpuscope cannot tell which, so it did not correct the times.",
                                      representative->task.name(), duration_text(abs(offsets.start)),
                                      offsets.start > 0s ? "after" : "before", reference.task.name()));
        }
        for (Member* const member : *clock) {
            member->task.clock_skew += skew;
        }
    }
    note_skews(members, notes);
    return notes;
}

} // namespace gpuscope::tasks
