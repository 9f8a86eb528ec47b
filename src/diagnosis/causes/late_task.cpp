#include "diagnosis/causes/late_task.hpp"

#include <algorithm>
#include <tuple>

#include "diagnosis/causes/rule.hpp"
#include "model/team.hpp"

namespace gpuscope::findings {
namespace {

struct Lap {
    std::size_t task = 0;
    Instant start;
    Instant end;
};

/// One task in all the rounds of one step.
struct Lateness {
    double late_seconds = 0;
    double own_seconds = 0;
    double usual_seconds = 0;
    std::size_t rounds = 0;
    Instant from = never;
    Instant to;
};

/// By task, and the step's place among the names, or `whole_run`.
using Latenesses = std::map<std::pair<std::size_t, std::size_t>, Lateness>;

constexpr std::size_t whole_run = SIZE_MAX;

// A task that waits for the others takes long too, but it ends with them. One that began late takes no longer.
void add_round(std::vector<Lap>& laps, std::size_t step, Latenesses& all) {
    if (std::ranges::all_of(laps, [&](const Lap& lap) { return lap.task == laps.front().task; })) {
        return;
    }
    const auto median = [&](const auto& value_of) {
        const auto middle = laps.begin() + ((std::ssize(laps) - 1) / 2);
        std::ranges::nth_element(laps, middle, {}, value_of);
        return value_of(*middle);
    };
    const Instant usual_end = median([](const Lap& lap) { return lap.end; });
    const Duration usual = median([](const Lap& lap) { return lap.end - lap.start; });
    std::ranges::sort(laps, std::greater(), [](const Lap& lap) { return std::pair(lap.task, lap.end); });
    laps.erase(std::ranges::unique(laps, {}, &Lap::task).begin(), laps.end()); // Its last writer speaks for a task.
    for (const Lap& lap : laps) {
        Lateness& own = all[{lap.task, step}];
        own = {own.late_seconds + to_seconds(std::min(lap.end - usual_end, lap.end - lap.start - usual)),
               own.own_seconds + to_seconds(lap.end - lap.start),
               own.usual_seconds + to_seconds(usual),
               own.rounds + 1,
               std::min(own.from, lap.start),
               std::max(own.to, lap.end)};
    }
}

Latenesses latenesses(const Team& team, const Steps& steps, Instant from, Instant to) {
    std::map<std::tuple<std::size_t, std::size_t, std::size_t>, std::vector<Lap>> rounds; // launch, step and number
    std::map<std::pair<std::uint32_t, std::uint32_t>, std::size_t> counts;                // by writer and step
    const auto add = [&](std::size_t step, std::size_t number, const Lap& lap) {
        const Task& task = team.tasks[lap.task];
        // A step that lasted until its task failed, or its recording broke off, has no end of its own.
        if (task.rank && lap.start >= from && lap.end <= to && (lap.end < task.end || task.exit_code == 0)) {
            rounds[{task.launch, step, number}].push_back(lap);
        }
    };
    for (const Steps::Occurrence& step : steps.occurrences) {
        add(step.name, counts[{step.writer, step.name}]++, {team.task_of_writer.at(step.writer), step.start, step.end});
    }
    for (std::size_t task = 0; task < team.tasks.size(); ++task) {
        add(whole_run, 0, {task, team.tasks[task].start, team.tasks[task].end});
    }
    Latenesses all;
    for (auto& [key, laps] : rounds) {
        add_round(laps, std::get<1>(key), all);
    }
    std::erase_if(all, [](const auto& each) {
        return each.second.late_seconds <
               std::max(threshold::least_seconds, (1 - threshold::balanced) * each.second.own_seconds);
    });
    return all;
}

} // namespace

std::optional<Finding> late_task(const Setting& setting, Instant from, Instant to) {
    if (!setting.info.team || setting.steps == nullptr) {
        return std::nullopt;
    }
    const Team& team = *setting.info.team;
    const Latenesses late = latenesses(team, *setting.steps, from, to);
    // A step says more than the whole run, unless it explains little of the delay.
    const auto worst = std::ranges::max_element(
        late, {}, [](const auto& each) { return each.second.late_seconds / (each.first.second == whole_run ? 2 : 1); });
    if (worst == late.end()) {
        return std::nullopt;
    }
    const auto [place, step] = worst->first;
    const Lateness& lateness = worst->second;
    const Task& task = team.tasks[place];
    std::vector<std::string> alike;
    for (const auto& [key, other] : late) {
        if (key.second == step && key.first != place &&
            other.late_seconds >= threshold::balanced * lateness.late_seconds) {
            alike.push_back(team.tasks[key.first].name());
        }
    }
    const std::string name = step == whole_run ? "" : setting.steps->names[step];
    Finding finding{
        .id = "imbalance",
        .severity = Severity::warning,
        .confidence = lateness.rounds > 1 ? Confidence::likely : Confidence::possible,
        .title = formatted("The other tasks wait for {}", task.name()),
        .evidence = phrase::sentences(
            {formatted("The straggler is {}: it {} {}, against {} for the median task, and so held the job up by {}.",
                       task.name(), step == whole_run ? "ran for" : formatted("was in step \"{}\" for", name),
                       phrase::seconds(lateness.own_seconds), phrase::seconds(lateness.usual_seconds),
                       phrase::seconds(lateness.late_seconds)),
             alike.empty() ? "" : formatted("Nearly as late: {}.", phrase::listed(std::move(alike)))}),
        .advice = "Look at what that rank alone does, such as more of the data, logging or checkpoints: `gpuscope "
                  "report` of its own file says what limits it. If the same node is late whichever ranks it has, "
                  "leave the node out.",
        .figures = {{"straggler_rank", task.rank.value_or(0)}, {"wait_seconds", lateness.late_seconds}},
        .cost_seconds = lateness.late_seconds,
        .step = name,
        .from = lateness.from,
        .to = lateness.to};
    for (const Card& card : setting.cards) {
        if (std::ranges::count(task.gpus, card.device.index) > 0) {
            finding.gpus.push_back(card.device);
        }
    }
    return finding;
}

} // namespace gpuscope::findings
