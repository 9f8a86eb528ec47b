#include "present/export/step_boxes.hpp"

#include <algorithm>
#include <map>
#include <span>

#include "base/text.hpp"

namespace gpuscope {
namespace {

using Boxes = std::vector<StepBox>;

constexpr int most_lanes = 5;
/// In a level with more boxes, the short ones form crowds.
constexpr std::size_t most_boxes = 40;
/// A pause or an overlap of less than one such part of the axis cannot be seen.
constexpr int visible_parts = 500;

std::map<int, Boxes> boxes_by_level(const Excerpt& excerpt, Duration slack) {
    const Steps& steps = excerpt.recording.steps();
    const auto is_scripts = [&](const Steps::Occurrence& step) { return steps.writers[step.writer].empty(); };
    // A worker's steps count their depth from its own first one, but belong under those of the script.
    int below_script = 0;
    for (const Steps::Occurrence& step : steps.occurrences) {
        below_script = is_scripts(step) ? std::max(below_script, step.depth + 1) : below_script;
    }
    std::map<int, Boxes> levels;
    std::map<std::pair<int, std::uint32_t>, std::size_t> latest;
    for (const Steps::Occurrence& whole : steps.occurrences) {
        const auto step = excerpt.cut(whole);
        if (!step) {
            continue;
        }
        const int level = step->depth + (is_scripts(*step) ? 0 : below_script);
        Boxes& boxes = levels[level];
        std::size_t& place = latest.try_emplace({level, step->name}, boxes.size()).first->second;
        if (place < boxes.size() && step->start <= boxes[place].end + slack) {
            boxes[place].end = std::max(boxes[place].end, step->end);
            ++boxes[place].count;
        } else {
            place = boxes.size();
            boxes.push_back({.name = steps.names[step->name], .start = step->start, .end = step->end});
        }
    }
    return levels;
}

StepBox crowd_of(std::span<const StepBox> members, Instant end) {
    std::vector<std::string> names;
    std::map<std::string_view, std::int64_t> counts;
    std::int64_t most = 0;
    for (const StepBox& box : members) {
        if (!counts.contains(box.name)) {
            names.push_back(box.name);
        }
        most = std::max(most, counts[box.name] += box.count);
    }
    return {.name = join(names, ", "), .start = members.front().start, .end = end, .count = most};
}

/// Short steps that take turns, as forward and backward do, become one box.
Boxes crowds(std::span<const StepBox> boxes, Duration near) {
    const auto is_short = [&](const StepBox& box) { return box.end - box.start < near; };
    Boxes result;
    while (!boxes.empty()) {
        Instant end = boxes.front().end;
        std::size_t size = 1;
        while (is_short(boxes.front()) && size < boxes.size() && is_short(boxes[size]) &&
               boxes[size].start <= end + near) {
            end = std::max(end, boxes[size++].end);
        }
        result.push_back(crowd_of(boxes.first(size), end));
        boxes = boxes.subspan(size);
    }
    return result;
}

} // namespace

std::vector<StepBox> step_boxes(const Excerpt& excerpt) {
    const Duration slack = (excerpt.end() - excerpt.start()) / visible_parts;
    Boxes all;
    int first_lane = 0;
    // Each level starts a lane, and takes more where its boxes overlap.
    for (const auto& [level, boxes] : boxes_by_level(excerpt, slack)) {
        std::vector<Instant> free_from;
        for (StepBox& box : boxes.size() > most_boxes ? crowds(boxes, 10 * slack) : Boxes(boxes)) {
            const auto lane = std::ranges::find_if(free_from, [&](Instant end) { return end <= box.start + slack; });
            box.lane = first_lane + static_cast<int>(lane - free_from.begin());
            if (box.lane < most_lanes) {
                (lane == free_from.end() ? free_from.emplace_back() : *lane) = box.end;
                all.push_back(std::move(box));
            }
        }
        first_lane += static_cast<int>(free_from.size());
    }
    std::ranges::stable_sort(all, {}, &StepBox::lane);
    return all;
}

} // namespace gpuscope
