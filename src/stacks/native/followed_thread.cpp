#include "stacks/native/followed_thread.hpp"

#include "base/lists.hpp"
#include "base/text.hpp"
#include "host/proc_stat.hpp"
#include "platform/clock.hpp"

namespace gpuscope::stacks::native {
namespace {

constexpr std::size_t waiting_stack_bytes = std::size_t{16} << 10U;
/// One look says too little about more time than this.
constexpr Duration longest_wait_span = 500ms;

/// The text of a thread's `syscall` file ends with its stack pointer and its address. Its other registers are unknown.
std::optional<ThreadImage> image_in_call(std::string_view call) {
    constexpr int hexadecimal = 16;
    const auto take_last = [&] {
        const std::size_t at = std::min(call.rfind(" 0x"), call.size());
        const auto number = parse_number<std::uint64_t>(call.substr(std::min(at + 3, call.size())), hexadecimal);
        call = call.substr(0, at);
        return number.value_or(0);
    };
    const std::uint64_t address = take_last();
    const std::uint64_t pointer = take_last();
    return pointer == 0 ? std::nullopt
                        : std::optional(ThreadImage{address, {{InstructionSampler::stack_pointer, pointer}}, pointer});
}

} // namespace

FollowedProcess::FollowedProcess(const Access& way_in, int pid)
    : access(way_in), memory(access, pid),
      caller{access.root(), pid, std::bind_front(&Memory::read, &memory), [](std::uint64_t) { return false; }},
      unwinder(pid) {}

FollowedThread::FollowedThread(const HostRoot& root, SampledThread identity, InstructionSampler sampler)
    : identity_(std::move(identity)), sampler_(std::move(sampler)),
      stat_file_(root.process(identity_.pid, formatted("task/{}/stat", identity_.tid))),
      turns_file_(root.process(identity_.pid, formatted("task/{}/schedstat", identity_.tid))), looked_at_(now()),
      turns_(read_turns()) {}

FollowedThread::Turns FollowedThread::read_turns() const {
    std::string_view text = turns_file_.read().value_or("");
    const auto next = [&] { return parse_number<std::int64_t>(take_word(text)).value_or(0); };
    return {Duration(next() / 1000), Duration(next() / 1000), static_cast<std::uint64_t>(next())};
}

bool FollowedThread::read_wait(FollowedProcess& process, Namer& namer) {
    const auto stat = parse_proc_stat(stat_file_.read().value_or(""));
    if (!stat || stat->state == 'R' || stat->state == 'Z' || stat->state == 'X') {
        return false;
    }
    if (turns_.count != 0 && turns_.count == turn_of_wait_) { // It has not run since.
        return true;
    }
    const std::string call = process.access.system_call(identity_.pid, identity_.tid);
    std::string stack(waiting_stack_bytes, '\0');
    auto image = image_in_call(call);
    process.memory.forget_pages();
    if (image) {
        stack.resize(process.memory.read(image->stack_pointer, std::as_writable_bytes(std::span(stack))));
        image->stack = stack;
    }
    const bool held_still = read_turns().count == turns_.count;
    wait_ = wait_of(process.caller, call, stat->state);
    frames_ = image && held_still ? namer.frames_of(process.unwinder.unwind(*image, looked_at_)) : std::vector<Frame>();
    turn_of_wait_ = turns_.count;
    return true;
}

void FollowedThread::look(FollowedProcess& process, Namer& namer, int stride, const NativeSampler::Take& take) {
    for (InstructionSampler::Hit& hit : sampler_.take()) {
        unseen_ -= period;
        if (++skipped_ >= stride) {
            const std::uint64_t pointer = find_value(hit.registers, InstructionSampler::stack_pointer).value_or(0);
            frames_ = namer.frames_of(
                process.unwinder.unwind({hit.address, std::move(hit.registers), pointer, hit.stack}, hit.time));
            turn_of_wait_ = 0;
            take(identity_, frames_,
                 {.time = hit.time, .span = period * std::exchange(skipped_, 0), .state = ThreadState::running});
        }
    }
    const Instant before = std::exchange(looked_at_, now());
    const Turns earlier = std::exchange(turns_, read_turns());
    unseen_ = std::max(unseen_ + std::max(turns_.running - earlier.running, Duration()), -period);
    queued_ += std::max(turns_.queued - earlier.queued, Duration());
    if (unseen_ >= 2 * period) { // It was in the kernel, where an ordinary user may not sample.
        take(identity_, {}, {.time = looked_at_, .span = unseen_ - period, .state = ThreadState::running});
        unseen_ = period;
    }
    if (queued_ >= period) {
        take(identity_, frames_,
             {.time = looked_at_, .span = std::exchange(queued_, {}), .state = ThreadState::queued});
    }
    if (read_wait(process, namer)) {
        take(identity_, frames_,
             {.time = looked_at_, .span = std::min(looked_at_ - before, longest_wait_span), .state = wait_});
    }
}

} // namespace gpuscope::stacks::native
