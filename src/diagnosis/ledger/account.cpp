#include "diagnosis/ledger/account.hpp"

#include <algorithm>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "diagnosis/ledger/stragglers.hpp"
#include "diagnosis/lines/timed.hpp"
#include "diagnosis/polling/estimator.hpp"
#include "diagnosis/thresholds.hpp"

namespace gpuscope {
namespace {

/// Polling's ledger, stretched or shrunk to the period's length.
Ledger polled_ledger(const evidence::Load& load, const Period& period) {
    const double total = load.ledger.total();
    Ledger ledger;
    // The readings at a step's edges are taken to be like the rest. A log's first reading reaches back before its
    // start.
    if (total >= threshold::least_seconds || period.read_seconds == 0) {
        ledger.add(load.ledger, total > 0 ? std::min(std::max(total, period.read_seconds), period.seconds) / total : 0);
    }
    ledger.add(Category::gap, period.seconds - ledger.total(), Basis::measured);
    return ledger;
}

/// The seconds of the period in which the card, or with none any card, seemed to hang.
double stalled_seconds(const Period& period, std::optional<std::size_t> card, bool only_sure) {
    double seconds = 0;
    for (const auto& [stall, part] : period.stalls) {
        if ((stall->is_sure || !only_sure) && (!card || std::ranges::count(stall->team, *card) > 0)) {
            seconds = std::max(seconds, part);
        }
    }
    return seconds;
}

/// A stall that the job ended in has been set aside with its shut-down.
void book_hang(double seconds, Ledger& ledger) {
    using enum Category;
    ledger.rebook({shutdown, small_kernels, collective, sleep, other_gpu, requests, inactive, unexplained, storage,
                   host_code, workers, launches, kernels, startup},
                  hang, seconds, Basis::sampled);
}

/// Kernels that hang, or that take turns with another program's, last long without doing more. And a trace with less
/// work than the SM counters saw has lost some, as it can when a job crashes.
bool can_trust_trace(const evidence::Load& load, const Period& period, const Ledger& polled, const LaneTime& time) {
    constexpr double counter_margin = 0.8;
    const double counted = load.level(evidence::Signal::sm) * std::min(load.seconds, polled.judged());
    return time.useful() + time.collectives + time.untraced >= counter_margin * counted && time.traced() > 0 &&
           polled.judged() > 0 && time.traced() >= std::max(time.untraced, polled.active() / 2) &&
           load.level(evidence::Signal::strangers) < threshold::shared && period.stalls.empty();
}

/// Some rank is missing from the profile, or from a part of it. The others may have been waiting for that one.
bool lacks_a_rank(const Setting& setting, const Period& period) {
    constexpr double nearly_all = 0.9;
    const auto is_cut = [&](const auto& each) { return each.second.traced() < nearly_all * period.seconds; };
    return parse_number<std::size_t>(setting.variable("WORLD_SIZE")).value_or(0) > period.blame.lanes.size() ||
           std::ranges::any_of(sum_by_gpu(period.traced_time), is_cut);
}

/// A profile needs nothing from polling.
Ledger profiled_ledger(const Setting& setting, const Period& period, const Ledger& polled, const LaneTime& time,
                       const TraceFigures& sums) {
    // A step lasts for as long as any rank is in it, so each rank's own time in it is stretched to that.
    LaneTime own(time.lane);
    own.add(time, period.blame.is_of_step ? polled.judged() / time.traced() : 1);
    Ledger watched;
    watched.add(Category::unexplained, std::min(own.traced(), polled.judged()), Basis::inferred);
    Ledger ledger = with_traced_time(watched, {}, own, sums);
    ledger.add(Category::gap, polled.judged() - watched.total(), Basis::measured);
    ledger.add(Category::startup, polled[Category::startup], Basis::measured);
    const auto is_it = [&](const evidence::Card& each) { return each.device.uuid == time.lane.gpu_uuid; };
    lines::book_timed_blame(
        period.blame, static_cast<std::size_t>(std::ranges::find_if(setting.cards, is_it) - setting.cards.begin()),
        period.blame.lanes.size() < setting.cards.size(), ledger);
    if (setting.profiler_may_explain(ledger, ledger[Category::launches])) {
        ledger.move(Category::launches, Category::launches, Basis::inferred);
    }
    if (lacks_a_rank(setting, period)) {
        ledger.move(Category::collective, Category::collective, Basis::inferred);
    }
    return ledger;
}

/// `card` is none for the job as a whole. `time` is what was traced on that GPU.
GpuAccount account_of(const Setting& setting, const evidence::Load& load, const Period& period,
                      std::optional<std::size_t> card, const LaneTime& time, bool has_peers) {
    GpuAccount account{polled_ledger(load, period)};
    Ledger& ledger = account.ledger;
    const TracedGpu* const sums = period.trace != nullptr ? period.trace->gpu(time.lane.gpu_uuid) : nullptr;
    if (sums != nullptr && setting.is_profile() && time.traced() > 0) {
        return {profiled_ledger(setting, period, ledger, time, sums->figures), sums};
    }
    if (sums != nullptr && can_trust_trace(load, period, ledger, time)) {
        account.traced = sums;
        ledger = with_traced_time(ledger, load, time, sums->figures);
    } else {
        evidence::infer_collectives(load, has_peers, ledger);
    }
    lines::book_blame(period.blame, ledger);
    book_hang(stalled_seconds(period, card, true), ledger);
    evidence::classify_kernels(load, ledger);
    using evidence::Signal;
    if (load.level(Signal::strangers) >= threshold::shared ||
        2 * load.seconds_known(Signal::strangers) < load.seconds_known(Signal::busy) ||
        2 * stalled_seconds(period, card, false) > ledger.judged()) {
        ledger.limit_basis(Basis::inferred);
    }
    return account;
}

/// In a profile's short steps, ranks differ by how far their CPUs have run ahead. Nor can they be compared if their
/// files cover different times.
bool can_compare_ranks(const Setting& setting, const Period& period) {
    if (!setting.is_profile() || period.traced_time.empty()) {
        return true;
    }
    const auto [least, most] = std::ranges::minmax(
        transformed(sum_by_gpu(period.traced_time), [](const auto& each) { return each.second.traced(); }));
    return least >= threshold::full * most &&
           (!period.blame.is_of_step || 2 * period.seconds >= setting.info.seconds_at(setting.info.end));
}

/// Returns the share of the time that it could book. A GPU that waits for storage, say, does not wait for its peers.
double book_wait(Ledger& ledger, double share, bool looked_busy, Basis basis) {
    using enum Category;
    const double most = share * ledger.judged();
    return (looked_busy
                ? ledger.rebook({collective, small_kernels, kernels, arithmetic, memory_traffic}, other_gpu, most,
                                basis)
                : ledger.rebook({collective, unexplained, sleep, host_code, launches}, other_gpu, most, basis)) /
           std::max(ledger.judged(), 1e-9);
}

void book_waits(Imbalance& imbalance, Account& account) {
    using enum Imbalance::Kind;
    const bool share_a_card = imbalance.cards().size() < imbalance.members.size();
    for (Imbalance::Member& member : imbalance.members) {
        if (share_a_card) {
            break;
        }
        Ledger& own = account.gpus[member.card].ledger;
        if (imbalance.gauge == Imbalance::Gauge::stacks) { // They do not show whether its GPU spun meanwhile.
            const bool spun = own.share(Use::working) + own.share(Category::collective) > 1 - (member.waiting / 2);
            book_wait(own, member.waiting, spun, imbalance.basis);
        } else {
            member.waiting = book_wait(own, member.waiting, imbalance.spins, imbalance.basis);
        }
    }
    // The job's ledger is the straggler's. If that waits for its host, the ledger says so already. If it has more to
    // do, the part of its work that the others could have done is the time that they lose.
    Ledger& job = account.job.ledger;
    if (imbalance.kind == changing && imbalance.gauge == Imbalance::Gauge::trace) {
        job.rebook({Category::collective}, Category::other_gpu, imbalance.members[imbalance.straggler].traced.waited,
                   Basis::measured);
    } else if ((imbalance.kind == uneven || imbalance.kind == turns) && !share_a_card) {
        book_wait(job, imbalance.mean_waiting(), imbalance.kind == uneven, imbalance.basis);
    }
    // Rounds miss the waits that even out within them, so some of what is left may be waiting too.
    if (imbalance.gauge == Imbalance::Gauge::trace &&
        (imbalance.kind == changing || imbalance.basis == Basis::inferred)) {
        job.move(Category::collective, Category::collective, Basis::inferred);
    }
}

/// Stacks know the line, and what is only a pause. So they have the last word on what the GPUs' readings have shown.
void compare_stacks(const Period& period, Account& account) {
    Ledger& ledger = account.job.ledger;
    std::optional<Imbalance> straggler = find_straggler(period.blame, period.polled, ledger);
    const double paused = paused_seconds(period.blame, ledger) / std::max(ledger.judged(), 1e-9);
    std::erase_if(account.imbalances, [&](const Imbalance& each) {
        const bool is_same = straggler && 2 * straggler->longest_waiting() >= each.longest_waiting();
        if (is_same && each.basis == Basis::measured) {
            straggler->basis = Basis::measured;
        }
        return is_same || 2 * paused >= each.longest_waiting();
    });
    book_ranks(period.blame, straggler, period.polled.lead, account.job.is_traced(), ledger);
    if (straggler) {
        account.imbalances.push_back(std::move(*straggler));
    }
}

} // namespace

Account draw_up_account(const Setting& setting, const Period& period) {
    Account account;
    const std::vector<std::size_t> counted = setting.counted();
    const bool has_other_ranks = setting.has_other_ranks() || period.blame.lanes_meet;
    std::vector<bool> has_peers(setting.cards.size(), has_other_ranks);
    for (const std::vector<std::size_t>& team : setting.teams()) {
        std::ranges::for_each(team, [&](std::size_t card) { has_peers[card] = has_other_ranks || team.size() > 1; });
    }
    const auto by_gpu = sum_by_gpu(period.traced_time);
    LaneTime leading; // What was traced on the GPU that the job waits for.
    for (std::size_t card = 0; card < setting.cards.size(); ++card) {
        const LaneTime time = find_value(by_gpu, setting.cards[card].device.uuid).value_or(LaneTime());
        account.gpus.push_back(account_of(setting, period.polled.gpu(card), period, card, time, has_peers[card]));
        leading = account.gpus.back().is_traced() && time.useful() >= leading.useful() ? time : leading;
    }
    for (const std::vector<std::size_t>& team : setting.teams()) {
        const auto is_traced = [&](std::size_t card) {
            return account.gpus[card].is_traced() || account.gpus[card].ledger.active() == 0;
        };
        const Ledger& ledger = account.gpus[team.front()].ledger;
        // GPUs that hang wait for each other too, but no split of the work would help.
        auto found = ledger.share(Category::hang) >= threshold::notable_wait || !can_compare_ranks(setting, period)
                         ? std::nullopt
                         : find_imbalance(setting, period.polled, team,
                                          std::ranges::all_of(team, is_traced) ? period.traced_time : TracedTime(),
                                          ledger.judged());
        if (found && found->gauge == Imbalance::Gauge::trace) {
            const Imbalance::Member& straggler = found->members[found->straggler];
            leading = straggler.traced;
            leading.lane.gpu_uuid = setting.cards[straggler.card].device.uuid;
        }
        if (found) {
            account.imbalances.push_back(std::move(*found));
        }
    }
    account.job =
        account_of(setting, period.polled.lead, period, std::nullopt, leading, has_other_ranks || counted.size() > 1);
    compare_stacks(period, account);
    for (Imbalance& imbalance : account.imbalances) {
        book_waits(imbalance, account);
    }
    if (counted.size() == 1 && (period.blame.lanes_meet || !account.imbalances.empty())) { // Ranks share the GPU.
        account.gpus[counted.front()] = account.job;
    }
    std::erase_if(account.imbalances,
                  [](const Imbalance& each) { return each.longest_waiting() < threshold::notable_cost; });
    return account;
}

} // namespace gpuscope
