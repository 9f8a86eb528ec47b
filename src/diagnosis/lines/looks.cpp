#include "diagnosis/lines/looks.hpp"

#include <algorithm>
#include <ranges>

#include "base/text.hpp"

namespace gpuscope::lines {
namespace {

/// A worker that is only in these has no task.
constexpr std::string_view plumbing = "threading queue selectors multiprocessing concurrent.futures asyncio "
                                      "socketserver torch.utils.data._utils.worker joblib.externals.loky";

constexpr std::string_view distributed =
    "torch.distributed.distributed_c10d torch.distributed.rendezvous torch.distributed.fsdp torch.distributed.tensor "
    "torch.nn.parallel.distributed deepspeed horovod mpi4py cupyx.distributed";

/// The text of the Python function that a line lies in.
std::string function_around(std::string_view source, int line) {
    const std::vector<std::string_view> all = split(source, '\n');
    const auto indent = [&](std::size_t at) { return all[at].find_first_not_of(" \t\r"); };
    if (line < 1 || std::cmp_greater(line, all.size())) {
        return "";
    }
    auto first = static_cast<std::size_t>(line - 1);
    while (first > 0 && !contains(all[first], "def ")) {
        --first;
    }
    std::string text;
    for (std::size_t at = first + 1; at < all.size() && indent(at) > indent(first); ++at) {
        text += all[at];
    }
    return text;
}

/// A thread that sleeps and then hands something on holds others up. One that only sleeps, as a heartbeat does, does
/// not. The stack is the same, so only the code can tell them apart.
bool hands_something_on(const StackTable& table, Frames frames) {
    return std::ranges::any_of(frames, [&](const Frame* frame) {
        const auto source = table.sources.find(frame->file);
        const std::string text =
            source == table.sources.end() ? "" : lower_case(function_around(source->second, frame->line));
        return std::ranges::any_of(split(".put( .send( .notify .release( lock:", ' '),
                                   [&](std::string_view sign) { return contains(text, sign); });
    });
}

Look look_at(const StackTable& table, const StackSample& sample) {
    using enum ThreadState;
    const std::vector<const Frame*> whole = table.frames_of(sample.stack);
    const Frames frames = after_fork(whole);
    Look look{sample.stack, sample.state, role_of(frames, sample.state, sample.holds_gil), imported_package(frames)};
    // An event loop or a pool may also lie far above, and have called the code that now waits.
    const Frames library = below_own(frames);
    const bool only_waits = frames.empty() || (!is_on_cpu(sample.state) && is_in(*frames.back(), plumbing));
    for (std::size_t i = 0; i < hand_overs.size(); ++i) {
        const bool is_worker = passes_through(frames, hand_overs[i].worker);
        look.awaits |= passes_through(library, hand_overs[i].waiter) ? 1U << i : 0;
        look.serves |= is_worker && !only_waits && sample.state != gil ? 1U << i : 0;
    }
    for (const Frame* const frame : frames) {
        if (is_collective(frame->function)) { // A rank that polls inside one has not moved on.
            break;
        }
        constexpr std::size_t mixer = 1'000'003;
        const std::size_t own = std::hash<std::string>()(frame->function) + static_cast<std::size_t>(frame->line);
        look.path = frame->is_own() ? (look.path * mixer) + own : look.path;
    }
    look.has_peers = look.import.empty() && (look.role == Role::peer || passes_through(frames, distributed));
    look.loads_data = std::ranges::any_of(frames, [](const Frame* frame) {
        return is_one_of(frame->function, "_worker_loop _pin_memory_loop") && is_in(*frame, "torch.utils.data");
    });
    look.is_worker = passes_through(frames, "multiprocessing.process joblib");
    look.works = !only_waits && sample.state != lock && sample.state != gil &&
                 (is_on_cpu(sample.state) || sample.state == storage || hands_something_on(table, frames));
    return look;
}

} // namespace

const Look& Looks::of(const StackSample& sample) {
    const std::tuple key(sample.stack, sample.state, sample.holds_gil);
    const auto found = known_.find(key);
    return found != known_.end() ? found->second : known_.emplace(key, look_at(table_, sample)).first->second;
}

Frames after_fork(Frames frames) {
    const auto start = std::ranges::find_if(frames | std::views::reverse, [](const Frame* frame) {
        return frame->function.ends_with("_bootstrap") && frame->file.ends_with("multiprocessing/process.py");
    });
    return start == frames.rend() ? frames : Frames(std::prev(start.base()), frames.end());
}

} // namespace gpuscope::lines
