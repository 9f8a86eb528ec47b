#include "stacks/watched_thread.hpp"

#include "base/text.hpp"
#include "host/proc_stat.hpp"
#include "platform/clock.hpp"

namespace gpuscope::stacks {
namespace {

/// One look says too little about more time than this, unless the thread has not run at all.
constexpr Duration longest_span = 750ms;
constexpr Duration turns_memory = 200ms;
constexpr Duration load_memory = 2s;
/// A read that took longer was interrupted, and the thread may have gone on to something else.
constexpr Duration longest_moment = 300us;

} // namespace

WatchedThread::WatchedThread(const HostRoot& root, SampledThread identity, python::Thread first_state)
    : state(first_state), identity_(std::move(identity)),
      stat_file_(root.process(identity_.pid, formatted("task/{}/stat", identity_.tid))),
      turns_file_(root.process(identity_.pid, formatted("task/{}/schedstat", identity_.tid))), turns_(read_turns()),
      found_at_(now()), looked_at_(found_at_), ran_at_(found_at_), sampled_until_(found_at_) {
    const auto stat = parse_proc_stat(stat_file_.read().value_or(""));
    has_ended_ = !stat;
    identity_.name = stat ? stat->name : "";
}

WatchedThread::Turns WatchedThread::read_turns() const {
    std::string_view text = turns_file_.read().value_or("");
    const auto next = [&] { return parse_number<std::uint64_t>(take_word(text)).value_or(0); };
    return {next(), next(), next()};
}

void WatchedThread::count_turns(const Turns& turns, Instant time) {
    const auto seconds = [](std::uint64_t later, std::uint64_t earlier) {
        return static_cast<double>(later - std::min(earlier, later)) / 1e9;
    };
    const double kept = to_seconds(turns_memory) / to_seconds(turns_memory + (time - looked_at_));
    running_seconds_ = kept * (running_seconds_ + seconds(turns.running_ns, turns_.running_ns));
    queued_seconds_ = kept * (queued_seconds_ + seconds(turns.queued_ns, turns_.queued_ns));
    // Without schedstat, the last look has to stand for the time since.
    const double ran = turns.count > 0                  ? seconds(turns.running_ns, turns_.running_ns)
                       : doing_ == ThreadState::running ? to_seconds(time - looked_at_)
                                                        : 0;
    load_ = ((load_ * to_seconds(load_memory)) + ran) / to_seconds(load_memory + (time - looked_at_));
    turns_ = turns;
    looked_at_ = time;
}

ThreadState WatchedThread::runnable_state() {
    queued_owed_ += queued_seconds_ > 0 ? queued_seconds_ / (queued_seconds_ + running_seconds_) : 0;
    if (queued_owed_ < 1) {
        return ThreadState::running;
    }
    queued_owed_ -= 1;
    return ThreadState::queued;
}

bool WatchedThread::read(python::Interpreter& interpreter, const Access& access, const Caller& caller) {
    const auto read_letter = [&] {
        const std::string_view text = stat_file_.read().value_or("");
        const std::size_t at = text.rfind(") ");
        return at == std::string_view::npos || at + 2 == text.size() ? 'X' : text[at + 2];
    };
    const auto has_had_a_turn = [&] { return read_turns().count != turns_.count; };
    is_at_rest_ = false;
    const char letter = read_letter();
    has_ended_ = letter == 'X' || letter == 'Z';
    auto stack = has_ended_ ? std::nullopt : interpreter.stack(state);
    if (!stack || (letter == 'R' && now() - looked_at_ > longest_moment && read_letter() != 'R')) {
        return false;
    }
    stack_ = std::move(*stack);
    if (letter == 'R') {
        doing_ = runnable_state();
        return true;
    }
    if (has_had_a_turn()) { // Its stack may be from before it woke, or from after.
        return false;
    }
    const std::string call = stack_.places.empty() ? "" : access.system_call(identity_.pid, identity_.tid);
    const bool is_same_place = stack_.places == wait_.places;
    if (call == "running" || has_had_a_turn()) { // It has woken since.
        doing_ = is_same_place ? wait_.state : wait_of(caller, "", letter);
        return true;
    }
    if (!is_same_place || call != wait_.call || letter != 'S' || call.empty()) {
        wait_ = {stack_.places, letter == 'S' ? call : "", wait_of(caller, call, letter)};
    }
    doing_ = wait_.state;
    is_at_rest_ = turns_.count > 0;
    return true;
}

std::optional<StackSample> WatchedThread::look(python::Interpreter& interpreter, const Access& access,
                                               const Caller& caller) {
    const Turns turns = read_turns();
    const bool has_rested = is_at_rest_ && turns == turns_;
    count_turns(turns, now());
    if (!has_rested) {
        ran_at_ = looked_at_;
        if (!read(interpreter, access, caller)) {
            return std::nullopt; // The next good sample gets its span.
        }
    }
    const Instant from = std::exchange(sampled_until_, looked_at_);
    in_python_until_ = stack_.places.empty() ? in_python_until_ : looked_at_ + load_memory;
    if (stack_.places.empty()) {
        return std::nullopt;
    }
    const Duration span = has_rested ? looked_at_ - from : std::min(looked_at_ - from, longest_span);
    return StackSample{.time = looked_at_, .span = span, .state = doing_, .holds_gil = stack_.holds_gil};
}

} // namespace gpuscope::stacks
