#include "inputs/profiles/thread_stacks.hpp"

#include <algorithm>

#include "base/lists.hpp"
#include "base/text.hpp"

namespace gpuscope::profiles {
namespace {

/// Deeper calls count as part of their caller.
constexpr std::size_t deepest_call = 256;
/// So do new calls, once a profile has this many different stacks.
constexpr std::size_t most_stacks = 200'000;
constexpr std::size_t most_frames = 50'000;

} // namespace

ThreadStacks::ThreadStacks(const ProfileFile& file, std::size_t process, Names& names, StackInterner& stacks)
    : file_(file), process_(process), names_(names), stacks_(stacks) {
    const auto rank = [&](std::uint32_t place) {
        const ProfileFile::Thread& thread = file.threads[place];
        return std::tuple(thread.has_iterations, thread.launches > 0 && thread.tid == file.processes[process].pid,
                          thread.launches);
    };
    std::int64_t launches = 0;
    for (std::uint32_t place = 0; place < file.threads.size(); ++place) {
        if (file.threads[place].process == process) {
            main_ = main_ && rank(*main_) >= rank(place) ? main_ : place;
            launches += file.threads[place].launches;
        }
    }
    constexpr std::int64_t most_helpers = 32;
    for (std::uint32_t place = 0; place < file.threads.size(); ++place) {
        const ProfileFile::Thread& thread = file.threads[place];
        if (thread.process == process && place != main_ && most_helpers * thread.launches > launches) {
            helpers_.push_back(place);
        }
    }
}

// A range that `record_function` opens outlasts the call that opened it, so calls can end in any order.
ThreadStacks::Stack& ThreadStacks::open_at(std::uint32_t thread, Nanos time) {
    Stack& open = open_[thread];
    const auto has_ended = [&](const Open& each) { return each.end <= time; };
    const auto first = std::ranges::find_if(open, has_ended);
    has_returned_ = has_returned_ || (first != open.end() && thread == main_);
    std::for_each(first, open.end(), [](Open& each) { each.stack.reset(); });
    open.erase(std::remove_if(first, open.end(), has_ended), open.end());
    return open;
}

void ThreadStacks::enter(const Event& event) {
    Stack& open = open_at(event.place, event.start);
    const Name& name = names_[event.name];
    names_[event.name].count += event.kind == Kind::python ? 1 : 0;
    if (!open.empty()) {
        names_[open.back().name].calls += 1;
    }
    if (!first_start_ && event.kind == Kind::python && event.place == main_) {
        first_start_ = event.start;
    }
    // The calls that lead to the profiler's start have the line that they were at then, and have long left it.
    if (!has_returned_ && event.kind == Kind::python && contains(name.text, "/profiler.py(")) {
        std::ranges::for_each(open, [](Open& each) { each = {.end = each.end, .name = each.name, .has_line = false}; });
    }
    const auto is_python = [&](const Open& each) { return names_[each.name].kind == Kind::python; };
    const bool is_inner_operation = event.kind == Kind::operation && !open.empty() &&
                                    names_[open.back().name].text.starts_with("aten::") &&
                                    name.text != "aten::nonzero"; // This one shows that an index was a mask.
    // A range stands in for the user's code only where that is unknown.
    const bool is_needless_range =
        event.kind == Kind::range && (name.text == profiled_iteration || std::ranges::any_of(open, is_python));
    if (open.size() < deepest_call && !is_inner_operation && !is_needless_range) {
        const bool has_callers = std::ranges::any_of(open, &Open::callers);
        open.push_back({event.end, event.name, has_callers ? 0 : static_cast<std::uint32_t>(event.amount),
                        name.call == Call::copy
                            ? find_value(file_.routes, call_key(process_, event.correlation)).value_or(0)
                            : 0});
    }
}

StackId ThreadStacks::with_frames(StackId stack, std::uint32_t name, bool has_line) {
    if (name == 0 || (stacks_.table.frames.size() > most_frames && !frames_.contains({name, has_line}))) {
        return stack;
    }
    const auto [known, is_new] = frames_.try_emplace({name, has_line});
    for (Frame& frame : is_new ? frames_of(names_[name]) : std::vector<Frame>()) {
        frame.line = has_line ? frame.line : -frame.line; // as source_lines.hpp describes
        known->second.push_back(stacks_.frame(frame));
    }
    for (const std::uint32_t frame : known->second) {
        stack =
            stacks_.table.nodes.size() < most_stacks || stacks_.has(stack, frame) ? stacks_.stack(stack, frame) : stack;
    }
    return stack;
}

StackId ThreadStacks::put_on(StackId stack, const Open& call) {
    return with_frames(with_frames(with_frames(stack, call.callers, true), call.name, call.has_line), call.route, true);
}

StackId ThreadStacks::main_stack(Nanos time) {
    StackId stack = 0;
    for (Open& call : open_at(main_.value_or(0), time)) {
        stack = call.stack ? *call.stack : put_on(stack, call);
        call.stack = stack;
    }
    return stack;
}

StackId ThreadStacks::on_top_of(StackId stack, const Stack& open) {
    for (const Open& call : open) {
        stack = put_on(stack, call);
    }
    return stack;
}

StackId ThreadStacks::stack_at(Nanos time) {
    const auto is_in_library = [&](const Stack& open) {
        return !open.empty() && names_[open.back().name].kind >= Kind::operation;
    };
    // The calls that were already running come first, some microseconds apart. Until the last, they look like new ones.
    constexpr Nanos listing_time = 200'000;
    if (first_start_ && !has_returned_ && time - *first_start_ < listing_time) {
        return 0;
    }
    const StackId stack = main_stack(time);
    if (!is_in_library(open_[main_.value_or(0)])) {
        for (const std::uint32_t helper : helpers_) {
            if (const Stack& open = open_at(helper, time); is_in_library(open)) {
                return on_top_of(stack, open);
            }
        }
    }
    return stack;
}

StackId ThreadStacks::stack_of(const Event& call) {
    const bool is_for_main = call.place == main_ || std::ranges::count(helpers_, call.place) > 0;
    const StackId below = is_for_main ? main_stack(call.start) : 0;
    return call.place == main_ ? below : on_top_of(below, open_[call.place]);
}

} // namespace gpuscope::profiles
