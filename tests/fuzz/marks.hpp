#pragma once

// The input is a file of marks, whose lines arrive a second apart. An empty line has the recorder take the changes.

#include <map>
#include <tuple>

#include "fuzz/promises.hpp"
#include "record/marks/line.hpp"

namespace gpuscope::test::fuzz {

inline void check_mark(const Mark& mark, Anchor arrival) {
    require(mark.time <= arrival.instant, "no mark is from the future");
    require(mark.kind == MarkKind::end || !trim(mark.name).empty(), "a step has a name");
    for (const std::string& text : {mark.name, mark.writer}) {
        require(text.size() <= marks::longest_name && is_utf8(text), "a mark's texts are short UTF-8");
    }
    const Duration unix_time = arrival.to_unix(mark.time);
    const std::string line = marks::line_of(mark.kind, mark.name, mark.writer, unix_time);
    require(line.find('\n') == line.size() - 1, "a mark is one line");
    const auto again = marks::parse_line(std::string_view(line).substr(0, line.size() - 1), arrival);
    // What is left after a cut or a mask can itself look like a secret.
    const auto is_kept = [](const std::string& before, const std::string& after) {
        return after == before || contains(after, "***");
    };
    require(again && again->kind == mark.kind && is_kept(mark.name, again->name) &&
                is_kept(mark.writer, again->writer) && (again->time == mark.time || unix_time == 0s),
            "a mark that is written reads back the same, or with more masked");
}

inline void check_nesting(const std::map<std::int64_t, Step>& steps) {
    std::map<std::string_view, std::vector<const Step*>> stacks;
    for (const auto& [id, step] : steps) {
        std::vector<const Step*>& stack = stacks[step.writer];
        const auto depth = static_cast<std::size_t>(step.depth);
        require(step.start <= step.end && step.end != never, "a step ends, and not before it starts");
        require(depth <= stack.size() && depth < StepTracker::deepest,
                "a step is one deeper than another, or at the top");
        require(depth == 0 || (step.start >= stack[depth - 1]->start && step.end <= stack[depth - 1]->end),
                "a step lies within the one around it");
        require(depth == 0 || depth == stack.size() || step.start >= stack[depth]->end,
                "the steps within another do not overlap");
        stack.resize(depth);
        stack.push_back(&step);
    }
}

inline std::size_t run_marks(std::string_view input) {
    Anchor arrival{Instant(1000s), 1'750'000'000s};
    StepTracker tracker;
    std::map<std::int64_t, Step> steps;
    const auto take_changes = [&] {
        for (const Step& step : tracker.take_changes()) {
            const auto [known, is_new] = steps.try_emplace(step.id, step);
            require(is_new || (known->second.end == never && known->second.start == step.start && step.end != never),
                    "a step comes again only to end");
            known->second = step;
        }
    };
    std::size_t begun = 0;
    for (const std::string_view line : split(input, '\n')) {
        arrival = {arrival.instant + 1s, arrival.unix_time + 1s};
        if (line.empty()) {
            take_changes();
        } else if (const auto mark = marks::parse_line(line, arrival)) {
            check_mark(*mark, arrival);
            begun += tracker.add(*mark) && mark->kind != MarkKind::end ? 1U : 0U;
            if (marks::pid_of_writer(mark->writer) == 0) { // It stands for a process that ends.
                tracker.end_writer(mark->writer, mark->time);
            }
        }
    }
    tracker.end_all(arrival.instant);
    take_changes();
    require(steps.size() == begun, "each mark that was taken gives a step");
    check_nesting(steps);
    return begun;
}

} // namespace gpuscope::test::fuzz
