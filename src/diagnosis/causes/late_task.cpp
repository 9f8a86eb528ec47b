#include <algorithm>
#include <map>
#include <tuple>

#include "diagnosis/causes/cause.hpp"
#include "model/team.hpp"

namespace gpuscope::causes {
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

/// By task, and the step's place among the names, or `no_step`.
using Latenesses = std::map<std::pair<std::size_t, std::size_t>, Lateness>;

constexpr std::size_t no_step = SIZE_MAX;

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
        add(no_step, 0, {task, team.tasks[task].start, team.tasks[task].end});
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

/// The tasks' marks and ends show a straggler also where the GPUs' readings cannot, as when tasks share a GPU.
void find_late_task(Case& at) {
    const Setting& setting = at.setting;
    const auto is_notable = [](const Imbalance& each) { return each.mean_waiting() >= threshold::notable_cost; };
    if (!setting.info.team || setting.steps == nullptr || std::ranges::any_of(at.account.imbalances, is_notable)) {
        return;
    }
    const Team& team = *setting.info.team;
    const Latenesses late = latenesses(team, *setting.steps, at.run->from, at.run->to);
    // A step says more than the whole run, unless it explains little of the delay.
    const auto worst = std::ranges::max_element(
        late, {}, [](const auto& each) { return each.second.late_seconds / (each.first.second == no_step ? 2 : 1); });
    if (worst == late.end()) {
        return;
    }
    const auto [place, step] = worst->first;
    const Lateness& lateness = worst->second;
    const Task& task = team.tasks[place];
    std::vector<Task> alike;
    for (const auto& [key, other] : late) {
        if (key.second == step && key.first != place &&
            other.late_seconds >= threshold::balanced * lateness.late_seconds) {
            alike.push_back(team.tasks[key.first]);
        }
    }
    Cards cards = setting.counted();
    std::erase_if(
        cards, [&](std::size_t card) { return std::ranges::count(task.gpus, setting.cards[card].device.index) == 0; });
    Finding& finding = at.raise("task", warning, lateness.rounds > 1 ? likely : possible, cards);
    finding.facts.set("task", std::vector{task})
        .set("late_tasks", std::move(alike))
        .number("straggler_rank", task.rank.value_or(0))
        .number("own_seconds", lateness.own_seconds)
        .number("usual_seconds", lateness.usual_seconds)
        .number("wait_seconds", lateness.late_seconds);
    finding.cost_seconds = lateness.late_seconds;
    finding.step = step == no_step ? "" : setting.steps->names[step];
    finding.from = lateness.from;
    finding.to = lateness.to;
}

const Cause late_task("imbalance", Cause::whole_run, find_late_task);

} // namespace
} // namespace gpuscope::causes
