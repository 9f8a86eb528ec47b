#include "diagnosis/hangs/patience.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "diagnosis/hangs/stances.hpp"
#include "diagnosis/polling/spin.hpp"

namespace gpuscope::hangs {
namespace {

/// Where the wait itself shows that it will not end: a lock that another holds, a dead child, a stopped process.
constexpr Duration hard_patience = 10s;
constexpr Duration usual_patience = 20s;
/// Where something harmless would look the same, as a slow node does at start-up.
constexpr Duration doubtful_patience = 1min;
/// Where too little is seen: the ranks that the others wait for, or what a spinning kernel does.
constexpr Duration blind_patience = from_seconds(evidence::least_stall_seconds);
/// All that `why` can say of a job whose waits have no known beginning is that they lasted while it watched.
constexpr Duration glance_patience = 3s;
constexpr Duration no_stall = Duration::max();
/// A pause must be this many times as long as any that the job came out of.
constexpr int rhythm_factor = 2;

struct Patience {
    Duration length;
    bool is_sure = true;
};

/// One pause, with what is known of it.
struct Circumstances {
    const Pause& pause;
    const Stall& stall;
    bool is_startup = false;
    bool is_chore = false; ///< by the name of its step
    bool is_fatal = false; ///< The job failed, or was killed, in it.
    bool has_team = false; ///< It has several ranks or GPUs.
};

bool is_beyond_doubt(const Hang& hang) {
    const Hang::Stop& root = hang.root();
    return root.wait.kind == Wait::Kind::signal || root.wait.other_has_ended || root.doing == Doing::ended;
}

bool is_hard(const Hang& hang) {
    const Wait& wait = hang.root().wait;
    return is_beyond_doubt(hang) || (wait.kind == Wait::Kind::file_lock && wait.other_pid != 0) ||
           (hang.all_wait_for_each_other() && hang.groups.size() > 1 && !hang.has_unseen_ranks);
}

Patience for_spin(const Circumstances& now) {
    if (!now.stall.is_sure && !now.has_team) {
        return {blind_patience, false};
    }
    // One rank may be computing while the others spin, unless no core is busy.
    return {now.has_team && now.pause.follows_work && !now.pause.mostly(cpu_busy) ? usual_patience : doubtful_patience};
}

Patience without_stacks(const Circumstances& now) {
    if (now.pause.mostly(serves) ||
        (!now.pause.mostly(gpu_spins) && (!now.pause.follows_work || !now.pause.mostly(occupies)))) {
        return {no_stall};
    }
    if (now.is_chore) {
        return {long_patience, false};
    }
    return now.pause.mostly(gpu_spins) ? for_spin(now) : Patience{usual_patience, now.has_team || now.is_fatal};
}

/// It may be working, or about to go on.
bool may_be_harmless(const Hang::Stop& root) {
    const bool has_timer = root.wait.kind == Wait::Kind::timer && root.doing != Doing::polls;
    const bool may_await_timer = root.call.starts_with("asyncio") && root.wait.kind != Wait::Kind::socket;
    // A framework's worker that has no task looks like this.
    const bool runs_no_own_code = root.doing == Doing::waits && root.line && !root.line->is_own() && !root.thread.rank;
    return root.doing == Doing::computes || root.doing == Doing::native || may_await_timer || runs_no_own_code ||
           (has_timer && root.wait.timer < long_sleep) ||
           (root.state == ThreadState::storage && root.wait.kind == Wait::Kind::unknown);
}

/// Ranks that accept each other's connections look like a server by their stacks alone.
bool waits_for_clients(const Circumstances& now, const Hang& hang) {
    const auto listens = [](const Hang::Group& each) {
        return each.first.reads_input || each.first.wait.kind == Wait::Kind::listener;
    };
    return hang.has_serving_parent || std::ranges::any_of(hang.groups, listens) ||
           (now.pause.mostly(serves) && !hang.odd().thread.rank);
}

Patience with_stacks(const Circumstances& now, const Hang& hang) {
    const Hang::Stop& root = hang.root();
    const bool hard = is_hard(hang);
    const bool is_startup = now.is_startup || is_one_of(root.call, "init_process_group rendezvous");
    if (!hard && !(is_startup && now.has_team) && waits_for_clients(now, hang)) {
        return {no_stall};
    }
    const Duration doubtful = now.is_fatal ? usual_patience : doubtful_patience;
    const bool is_chore = now.is_chore || root.is_chore || hang.odd().is_chore;
    if (hard) {
        return {is_beyond_doubt(hang) || (!is_startup && !is_chore) ? hard_patience : doubtful};
    }
    if (!is_chore && now.pause.mostly(gpu_spins) && root.doing <= Doing::native && root.doing != Doing::collective &&
        (root.doing == Doing::gpu ? !now.has_team : hang.groups.front().size() > 1 || !root.line)) {
        return for_spin(now);
    }
    if (is_chore || may_be_harmless(root)) {
        return {long_patience, false};
    }
    if (root.doing == Doing::unrecorded || (hang.has_unseen_ranks && hang.all_wait_for_each_other())) {
        return {now.is_fatal ? usual_patience : blind_patience, false};
    }
    if (is_startup) { // A job that has only ever slept or polled may be meant to.
        const bool awaits_others = now.has_team ? root.doing != Doing::sleeps : root.state == ThreadState::network;
        return {awaits_others ? doubtful : no_stall, false};
    }
    // A wait with a time-out, or a library that tries again after a while, should get that far.
    return {std::max(usual_patience, root.wait.timer < long_sleep ? rhythm_factor * root.wait.timer : 0s)};
}

/// When the last of those threads fell asleep that did so before `limit`.
std::optional<Instant> asleep_since(const Hang& hang, Instant limit) {
    std::optional<Instant> since;
    const auto take = [&](const Wait& wait) {
        since = wait.from != Instant() && wait.from < limit ? std::max(since.value_or(wait.from), wait.from) : since;
    };
    std::ranges::for_each(hang.groups, [&](const Hang::Group& group) { take(group.first.wait); });
    take(hang.root().wait);
    return since;
}

} // namespace

Duration judge_stall(const Pause& pause, const Setting& setting, Stall& stall) {
    const Hang* const hang = stall.hang.get();
    const bool has_status = setting.ends_with_job && setting.info.exit_code;
    const bool has_failed = has_status && setting.info.exit_code != 0;
    const bool began_earlier = pause.is_from_the_start && !setting.starts_with_job;
    const bool is_fatal = !stall.went_on && (has_failed || (hang != nullptr && hang->was_ended));
    const auto is_shared = [&](std::size_t card) { return setting.cards[card].users.size() > 1; };
    const bool has_team = (hang != nullptr && hang->odd().thread.rank) || stall.team.size() > 1 ||
                          setting.has_other_ranks() || std::ranges::any_of(stall.team, is_shared);
    const Circumstances now{.pause = pause,
                            .stall = stall,
                            .is_startup = !pause.follows_work && !began_earlier,
                            .is_chore = names_a_chore(setting.step_at(pause.from + 1s)),
                            .is_fatal = is_fatal,
                            .has_team = has_team};
    const Patience patience = hang != nullptr ? with_stacks(now, *hang) : without_stacks(now);
    const auto since = began_earlier && hang != nullptr ? asleep_since(*hang, pause.from - 1s) : std::nullopt;
    stall.from = since.value_or(stall.from);
    stall.is_sure = patience.is_sure;
    stall.began_earlier = began_earlier && !since;
    if (stall.went_on || (has_status && !is_fatal)) { // It went on, or got to its end after all.
        const bool may_be_meant = hang == nullptr && !pause.mostly(gpu_spins);
        return may_be_meant ? no_stall
                            : std::max({patience.length, very_long_pause, rhythm_factor * pause.longest_before});
    }
    if (began_earlier && hang != nullptr && stall.to - stall.from < patience.length &&
        (patience.length == hard_patience || (!since && patience.length == usual_patience && has_team))) {
        stall.is_sure = false;
        return glance_patience;
    }
    return std::max(patience.length, rhythm_factor * pause.longest_before);
}

} // namespace gpuscope::hangs
