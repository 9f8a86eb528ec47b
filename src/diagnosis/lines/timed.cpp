#include "diagnosis/lines/timed.hpp"

#include <algorithm>

#include "base/lists.hpp"
#include "base/text.hpp"

namespace gpuscope::lines {
namespace {

/// A profile does not say whether a thread ran or waited. The names of some built-in functions do.
ThreadState state_in(Frames frames) {
    if (frames.empty() || !frames.back()->file.empty() || frames.back()->is_own()) {
        return ThreadState::unknown;
    }
    const std::string_view function = frames.back()->function;
    const std::string_view name = function.substr(function.rfind('.') + 1);
    if (is_one_of(name, "sleep nanosleep")) {
        return ThreadState::sleeping;
    }
    if (is_one_of(name, "recv recv_into connect getaddrinfo") || contains(function, "SSLSocket")) {
        return ThreadState::network;
    }
    const bool is_of_pytorch = function.starts_with("Tensor.") || function.starts_with("torch."); // It has a `select`.
    if (is_one_of(name, "acquire poll select waitpid system") && !is_of_pytorch) {
        return ThreadState::blocked;
    }
    return is_one_of(name, "fsync fdatasync") ? ThreadState::storage : ThreadState::unknown;
}

bool awaits_loader_workers(Frames frames) {
    return std::ranges::any_of(
        frames, [](const Frame* frame) { return frame->function.starts_with("_MultiProcessingDataLoaderIter"); });
}

/// `keeps_launching` is false once the GPU has been idle for longer than a launch takes.
Role timed_role(Frames frames, bool keeps_launching) {
    if (frames.empty()) {
        return keeps_launching ? Role::launch : Role::host;
    }
    const Frame& innermost = *frames.back();
    if (innermost.library == cuda_call_library) {
        return role_of(frames, ThreadState::running, false);
    }
    if (innermost.language == Language::python && !innermost.file.empty()) {
        return role_of(frames, ThreadState::running, true);
    }
    // It is an operation, a range or a built-in function. Those of PyTorch first convert their Python arguments.
    const bool converts = innermost.function.starts_with("torch.") && !contains(innermost.function, "._");
    return keeps_launching ? Role::launch : converts ? Role::interpreter : Role::host;
}

/// None where the time may be that of a copy, which only the ledger can tell.
std::optional<Category> timed_category(std::string_view gpu_part, Frames frames, Role role, ThreadState state) {
    if (gpu_part == "setup") {
        return Category::setup;
    }
    if (gpu_part == launch_gaps_name && role < Role::host) {
        return Category::launches;
    }
    if (role == Role::upload || role == Role::download) {
        return std::nullopt;
    }
    return awaits_loader_workers(frames)   ? Category::workers
           : state == ThreadState::storage ? Category::storage
           : state == ThreadState::unknown ? Category::host_code
                                           : Category::sleep;
}

} // namespace

std::map<std::uint32_t, Feeder> timed_feeders(const StackTable& table, const GpuProcesses& on_gpus) {
    std::map<std::uint32_t, Feeder> feeders;
    for (std::uint32_t thread = 0; thread < table.threads.size(); ++thread) {
        feeders[thread] = {thread, true, find_value(on_gpus, process_of(table.threads[thread])), thread};
    }
    return feeders;
}

void charge_timed_calls(Blame& blame, Instant middle) {
    blame.is_timed = true;
    for (const CallSum& sum : blame.calls) {
        if (sum.kind != TraceKind::budget || sum.seconds <= 0) {
            continue;
        }
        const std::vector<const Frame*> frames = blame.table->frames_of(sum.stack);
        const ThreadState state = state_in(frames);
        const Role role = state == ThreadState::unknown ? timed_role(frames, sum.name != "gaps") : Role::host;
        // A copy that runs in the background holds up no line.
        const bool is_copying = sum.name.starts_with("copies_") && (role == Role::upload || role == Role::download);
        const bool is_idle = sum.name == "setup" || sum.name.ends_with("gaps");
        blame.charges.push_back({.stack = sum.stack,
                                 .thread = sum.thread,
                                 .lane = sum.thread,
                                 .role = role,
                                 .state = state,
                                 .category = timed_category(sum.name, frames, role, state),
                                 .seconds = sum.seconds,
                                 .lost_seconds = is_idle || is_copying ? sum.seconds : 0,
                                 .is_early = lies_before(sum, middle),
                                 .seen = {sum.from, sum.to},
                                 .gap_seconds = sum.name.ends_with("gaps") ? sum.seconds : 0});
    }
    std::erase_if(blame.calls, [](const CallSum& sum) { return sum.kind == TraceKind::budget; });
}

bool may_be_warm_up(const Blame& blame) {
    double all = 0;
    double late = 0;
    for (const Charge& charge : blame.charges) {
        const double idle = charge.gap_seconds + (charge.category == Category::setup ? charge.seconds : 0);
        all += idle;
        late += charge.is_early ? 0 : idle;
    }
    return late < least_late_share * all;
}

void book_timed_blame(const Blame& blame, std::size_t card, bool shares_process, Ledger& ledger) {
    using enum Category;
    Ledger shown;
    for (const Charge& charge : blame.charges) {
        if (blame.lanes.size() == 1 || blame.lanes[charge.lane].card == card) {
            // The driver stages a copy from pageable memory before the copy itself begins.
            const Category staging = charge.role == Role::upload ? pageable_upload : pageable_download;
            // Between its calls to CUDA, a thread without a stack may just as well have slept.
            shown.add(charge.category.value_or(ledger[staging] > 0 ? staging : host_code), charge.gap_seconds,
                      charge.stack == 0 && charge.category == host_code ? Basis::inferred : Basis::sampled);
        }
    }
    if (shown.total() > 0) {
        double idle = 0;
        for (const Category guess : {unexplained, launches, host_code}) {
            idle += ledger.take(guess, ledger[guess]);
        }
        // The stacks' gaps are those in which all of a process's GPUs were idle. The rest may be a wait for another.
        const double scale = shares_process ? std::min(idle / shown.total(), 1.0) : idle / shown.total();
        ledger.add(shown, scale);
        ledger.add(unexplained, idle - (scale * shown.total()), Basis::inferred);
    }
}

} // namespace gpuscope::lines
