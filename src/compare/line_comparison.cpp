#include "compare/line_comparison.hpp"

#include <cmath>
#include <ranges>

#include "compare/trace_comparison.hpp"

namespace gpuscope {
namespace {

/// A notebook's cell gets a new number each time that it is run.
std::string_view lasting_name(std::string_view file) {
    return file.starts_with("Cell ") ? "Cell" : file.substr(file.rfind('/') + 1);
}

bool is_same_line(const Frame& first, const Frame& second) {
    // A comprehension has a frame of its own, such as <genexpr>, on the line of the function around it.
    const bool has_no_name = first.function.ends_with('>') || second.function.ends_with('>');
    return (has_no_name || first.function == second.function) &&
           lasting_name(first.file) == lasting_name(second.file) &&
           (first.code.empty() || second.code.empty() ? first.line == second.line : first.code == second.code);
}

/// The frame of the stack that is this line, if the stack's time counts for it: as the innermost of the user's own
/// frames, or anywhere if the line is a library's.
const Frame* blamed_frame(const std::vector<const Frame*>& frames, const Frame& line) {
    const bool is_own = line.is_own();
    for (const Frame* frame : frames | std::views::reverse) {
        if (frame != nullptr && is_same_line(*frame, line)) {
            return frame;
        }
        if (frame != nullptr && is_own && frame->is_own()) {
            break;
        }
    }
    return nullptr;
}

LineChange::Cost line_cost(const Report& report, const Frame& line, const GpuTime& time) {
    std::optional<Frame> place;
    double seconds = 0;
    const auto add = [&](const Frame& frame, double more) {
        place = place.value_or(frame);
        seconds += more;
    };
    for (const Hotspot& hotspot : report.diagnosis.assessment.hotspots) {
        if (&gpu_time_of(hotspot.category) == &time && is_same_line(hotspot.place, line)) {
            add(hotspot.place, hotspot.seconds);
        }
    }
    if (place) {
        return {place, seconds};
    }
    // Only a trace shows which line launched the kernels.
    if (!report.profile || (time.is_busy() && report.profile->call_sites.empty())) {
        return {};
    }
    for (const StackTime& each : report.profile->stacks) {
        if (const Frame* frame = blamed_frame(joined_frames(*report.profile->table, each), line)) {
            add(*frame, each.*time.seconds);
        }
    }
    return {place, seconds};
}

} // namespace

Reading LineChange::change_seconds() const {
    return before.seconds.known() && after.seconds.known() ? Reading(after.seconds.value() - before.seconds.value())
                                                           : Reason::not_recorded;
}

Reading LineChange::change_percent() const {
    return change_seconds().known() ? percent_change(before.seconds.value(), after.seconds.value())
                                    : Reason::not_recorded;
}

std::vector<LineChange> compare_lines(const Report& before, const Report& after) {
    std::vector<LineChange> changes;
    for (const Report* report : {&after, &before}) {
        for (const Hotspot& hotspot : report->diagnosis.assessment.hotspots) {
            const GpuTime& time = gpu_time_of(hotspot.category);
            const auto has_it = [&](const LineChange& change) {
                return change.time == &time && is_same_line(change.place(), hotspot.place);
            };
            if (std::ranges::none_of(changes, has_it)) {
                changes.push_back(
                    {&time, line_cost(before, hotspot.place, time), line_cost(after, hotspot.place, time)});
            }
        }
    }
    std::ranges::stable_sort(changes, std::greater(),
                             [](const LineChange& change) { return std::abs(change.change_seconds().value_or(0)); });
    return changes;
}

} // namespace gpuscope
