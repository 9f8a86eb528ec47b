#include "record/loop_counter.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/outline.hpp"

namespace gpuscope::record {
namespace {

constexpr std::size_t most_followed_loops = 1000;
/// A young loop gets short rows, so that its warm-up can be left out. Later ones are long, to keep the file small.
constexpr int rows_per_age = 8;
constexpr Duration shortest_row = 200ms;
constexpr Duration longest_row = 10s;
/// Python cannot turn faster, so such a rise is a torn read, or a jump of the variable.
constexpr double shortest_turn_seconds = 1e-8;

} // namespace

std::vector<LoopCounter::Loop> LoopCounter::loops_around(const Frame& frame, std::string_view source) {
    std::vector<Loop> loops;
    if (frame.function.ends_with('>') && frame.function != "<module>") { // A lambda has only the line of its function.
        return loops;
    }
    const std::vector<std::string_view> lines = split(source, '\n');
    for (std::size_t depth = 0; const outline::Block& block : outline::blocks_around(lines, frame.line)) {
        if (block.kind == outline::Block::Kind::loop) {
            const auto counter = outline::counter_of(lines, block.line).value_or(outline::Counter());
            const bool is_for = !trim(lines[static_cast<std::size_t>(block.line - 1)]).starts_with("while");
            loops.push_back({{.function = frame.function, .file = frame.file, .line = block.line},
                             std::string(counter.variable),
                             std::string(counter.stride),
                             is_for ? std::optional(depth++) : std::nullopt});
        }
    }
    return loops;
}

std::optional<LoopTurns> LoopCounter::look(int tid, const Loop& loop, const stacks::python::Stack& stack,
                                           const stacks::python::Place& place, Instant time) {
    // A variable comes first, because it may go on where the iterator begins anew with each epoch.
    auto count = loop.variable.empty() ? std::nullopt : stack.count(place, {loop.variable});
    std::int64_t stride = count ? parse_number<std::int64_t>(loop.stride).value_or(0) : 0;
    if (count && stride == 0) {
        stride = stack.count(place, {loop.stride}).value_or(stacks::python::Count()).value;
    }
    if (stride <= 0) {
        count = loop.depth ? stack.count(place, {.depth = *loop.depth}) : std::nullopt;
        stride = 1;
    }
    if (!count) {
        return std::nullopt;
    }
    if (loops_.size() > most_followed_loops) {
        loops_.clear();
    }
    const auto [known, is_new] = loops_.try_emplace({tid, loop.head.file, loop.head.line},
                                                    Progress{*count, stride, time, {.from = time, .to = time}});
    Progress& progress = known->second;
    LoopTurns& row = progress.gathered;
    if (is_new || time <= row.to) { // Recursion is in a loop more than once.
        return std::nullopt;
    }
    const Duration passed = time - std::exchange(row.to, time);
    const stacks::python::Count last = std::exchange(progress.last, *count);
    const std::int64_t rise = count->value - last.value;
    const std::int64_t turns = rise / stride;
    const bool went_on = std::exchange(progress.stride, stride) == stride && count->iterator == last.iterator &&
                         rise >= 0 && rise % stride == 0 &&
                         static_cast<double>(turns) * shortest_turn_seconds < to_seconds(passed);
    row.looks += 1;
    row.turns += went_on ? static_cast<double>(turns) : 0;
    row.restarts += went_on ? 0 : 1;
    row.uncounted += went_on ? 0s : passed;
    // A row ends just after a turn, so that it has whole turns even of a slow loop. The first shows that it is counted.
    const Duration length = std::clamp((time - progress.first_seen) / rows_per_age, shortest_row, longest_row);
    if (row.from == progress.first_seen || (rise != 0 && time - row.from >= length)) {
        return std::exchange(row, {.from = time, .to = time});
    }
    return std::nullopt;
}

} // namespace gpuscope::record
