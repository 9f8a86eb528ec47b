#include "stacks/waiting/stand.hpp"

#include "base/text.hpp"
#include "host/proc_stat.hpp"
#include "platform/clock.hpp"

namespace gpuscope::stacks {
namespace {

/// Until a wait is known.
constexpr Duration retry_period = 1s;
/// After that, the pause between two looks is a part of the time that the thread has stood.
constexpr int looks_per_stand = 10;
constexpr Duration longest_main_period = 5s;
constexpr Duration longest_helper_period = 60s;
/// A wait is told again after this, for readers of only a part of the recording.
constexpr Duration reminder_period = 10min;

/// Whether it is still the same wait, though its holder or its other end may have changed.
bool goes_on(const Wait& earlier, const Wait& later) {
    using enum Wait::Kind;
    return later.kind == file_lock || (later.kind == earlier.kind && later.object == earlier.object &&
                                       (later.kind != child || later.other_pid == earlier.other_pid));
}

} // namespace

void Stand::see(const python::Stack& present, const StackSample& sample) {
    using enum ThreadState;
    const bool is_there = std::ranges::equal(present.places, stack.places, [](const auto& one, const auto& other) {
        return one == other || *one == *other;
    });
    const bool works = sample.state == running || sample.state == queued || sample.state == gil;
    // A thread that polls is caught elsewhere now and then, but hardly twice in a row.
    const bool was_away = std::exchange(is_away, !is_there);
    if (!is_there && (!works || was_away || stack.places.empty())) {
        stack.places = present.places;
        stack.frames = present.frames;
        since = sample.time;
        is_away = false;
    }
    seen_at = works ? seen_at : sample.time;
}

Instant StandExaminer::due(const Stand& stand) const {
    return due_ == Instant() || stand.since == since_ ? due_ : stand.since + shortest_stand;
}

char StandExaminer::read_state(Tools& tools, const Stand& stand) {
    const HostRoot& root = tools.access.root();
    const SampledThread& thread = stand.thread;
    const auto read = [&](std::string_view file) {
        return read_value(root.process(thread.pid, formatted("task/{}/{}", thread.tid, file)));
    };
    const auto stat = parse_proc_stat(read("stat"));
    has_ended_ = !stat || stat->state == 'Z' || stat->state == 'X';
    if (!stat || has_ended_) {
        return 'X';
    }
    const std::string turns = formatted("{} {}", stat->cpu_ticks, read("schedstat"));
    const bool is_same_stand = std::exchange(since_, stand.since) == stand.since;
    if (!is_same_stand) {
        told_.reset();
        longest_sleep_ = {};
    }
    if (std::exchange(turns_, turns) != turns || stat->state == 'R') {
        const auto last_run = tools.clock.last_run(root, thread.pid, thread.tid, stat->cpu);
        longest_sleep_ = is_same_stand ? std::max(longest_sleep_, looked_at_ - fell_asleep_) : Duration();
        fell_asleep_ = last_run.value_or(now());
        is_exact_ = last_run.has_value();
    }
    return stat->state;
}

bool StandExaminer::is_news(const Wait& wait, bool is_new_sleep) const {
    const auto facts = [](const Wait& of) { return std::tie(of.kind, of.object, of.other_pid, of.other_has_ended); };
    return !told_ || is_new_sleep || looked_at_ - told_->to >= reminder_period || facts(wait) != facts(*told_);
}

// A holder or a child can die, and a thread that has woken may now wait for something else. But idle workers, which are
// many, wake all the time to look at the same queue.
bool StandExaminer::may_have_changed(const HostRoot& root, const Stand& stand, char state, bool has_reaped) const {
    using enum Wait::Kind;
    if (!told_ || looked_at_ - found_at_ >= longest_helper_period || told_->kind == file_lock ||
        (state == 'T' || state == 't') != (told_->kind == signal)) {
        return true;
    }
    const int pid = stand.thread.pid;
    return told_->kind == pipe || told_->kind == lock
               ? stand.thread.tid == pid && (has_reaped || !children_of_thread(root, pid, pid).empty())
               : fell_asleep_ > found_at_;
}

std::optional<Wait> StandExaminer::look(Tools& tools, const Stand& stand, const std::optional<KnownChild>& reaped) {
    const char state = read_state(tools, stand);
    const Instant time = looked_at_ = now();
    const bool has_stack = !stand.stack.places.empty();
    // The stack must be one that was seen during this sleep, or again and again until now.
    const bool rests = time - fell_asleep_ >= shortest_stand && (!has_stack || stand.seen_at >= fell_asleep_);
    const bool stays =
        has_stack && stand.seen_at - stand.since >= shortest_stand && time - stand.seen_at < shortest_stand;
    if (!has_stack && !rests) {
        told_.reset();
    }
    const Duration longest = stand.thread.tid == stand.thread.pid ? longest_main_period : longest_helper_period;
    const Duration period = std::clamp((time - stand.since) / looks_per_stand, retry_period, longest);
    due_ = time + (told_ || !has_stack ? period : retry_period);
    // A loop that has always come back to this place may now have stopped in it.
    const bool is_new_sleep =
        told_ && rests && is_exact_ && told_->to < fell_asleep_ && time - fell_asleep_ > 2 * longest_sleep_;
    if (state == 'R' || has_ended_ || (!rests && !stays) ||
        !(is_new_sleep || may_have_changed(tools.access.root(), stand, state, reaped.has_value()))) {
        return std::nullopt;
    }
    found_at_ = time;
    Wait wait = find_wait(tools.access, tools.index,
                          {stand.thread, stand.stack, state, is_exact_ ? std::optional(fell_asleep_) : std::nullopt,
                           stays && fell_asleep_ > stand.since + retry_period, reaped});
    // A timer's length is wrong if the thread has set a new one meanwhile.
    const Instant asleep_since = fell_asleep_;
    if (!is_news(wait, is_new_sleep) ||
        (wait.kind == Wait::Kind::timer && (read_state(tools, stand) == 'R' || fell_asleep_ != asleep_since))) {
        return std::nullopt;
    }
    if (told_ && !is_new_sleep && goes_on(*told_, wait)) {
        wait.from = told_->from;
    } else {
        wait.from = told_ || !has_stack || (rests && is_exact_) ? fell_asleep_ : stand.since;
    }
    wait.to = time;
    return told_ = std::move(wait);
}

} // namespace gpuscope::stacks
