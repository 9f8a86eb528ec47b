#include "diagnosis/ledger/balance.hpp"

#include <algorithm>
#include <cmath>

#include "base/lists.hpp"
#include "diagnosis/gpu_errors.hpp"
#include "diagnosis/polling/estimator.hpp"
#include "diagnosis/thresholds.hpp"

namespace gpuscope {
namespace {

using evidence::Evidence;
using evidence::Load;
using evidence::Signal;
using Cards = std::vector<std::size_t>;
using Member = Imbalance::Member;

/// GPUs that take turns are busy for one GPU's time together, give or take this.
constexpr double turn_margin = 0.15;

/// Of the time. From second to second, ranks that do the same work differ by a percent or two.
constexpr double least_traced_wait = 0.08;
/// Where the waits waver, a rank that leads by less may do so by chance.
constexpr double least_fixed_wait = 0.3;

/// Another program's time holds a GPU up just as its own work does.
double taken(const Load& load) {
    return load.level(Signal::busy) + load.level(Signal::strangers);
}

bool all_know(const Evidence& evidence, const Cards& cards, Signal signal) {
    return std::ranges::all_of(cards, [&](std::size_t card) {
        return 2 * evidence.gpu(card).seconds_known(signal) >= evidence.gpu(card).seconds;
    });
}

/// Neither its utilisation nor its power measures work: one half of an MI250 reports the power of both.
bool any_overstates(const Evidence& evidence, const Cards& cards) {
    return std::ranges::any_of(cards,
                               [&](std::size_t card) { return evidence.gpu(card).level(Signal::overstated) > 0; });
}

std::size_t place_of(const Imbalance& found, std::vector<Member>::const_iterator member) {
    return static_cast<std::size_t>(member - found.members.begin());
}

/// The one that works most is the straggler, if the others work clearly less. `busy` is its share of the time.
std::optional<Imbalance> as_uneven(Imbalance found, const auto& busy) {
    const auto [least, most] = std::ranges::minmax_element(found.members, {}, &Member::work);
    if (least->work >= threshold::balanced * most->work || least->work <= 0) {
        return std::nullopt;
    }
    found.straggler = place_of(found, most);
    for (Member& member : found.members) {
        member.waiting = std::min(busy(*most), 1.0) * (1 - (member.work / most->work));
    }
    return found;
}

Imbalance measure_work(const Evidence& evidence, const Cards& cards) {
    Imbalance found;
    found.spins =
        std::ranges::all_of(cards, [&](std::size_t card) { return taken(evidence.gpu(card)) >= threshold::full; });
    if (found.spins && all_know(evidence, cards, Signal::sm)) {
        found.gauge = Imbalance::Gauge::sm_activity;
    } else if (found.spins && all_know(evidence, cards, Signal::power) && !any_overstates(evidence, cards)) {
        found.gauge = Imbalance::Gauge::power;
    }
    for (const std::size_t card : cards) {
        const Load& load = evidence.gpu(card);
        // A card that is slowed draws less, although it is the one that works.
        const double clock = load.level(Signal::slowed) > 0 ? load[Signal::clock].value_or(1) : 1;
        const double power =
            std::max(load.level(Signal::power) - evidence::resting_power, threshold::active) / (clock * clock);
        found.members.push_back({card, found.gauge == Imbalance::Gauge::sm_activity ? load.level(Signal::sm)
                                       : found.gauge == Imbalance::Gauge::power     ? power
                                                                                    : taken(load)});
    }
    return found;
}

std::optional<Imbalance> as_turns(const Setting& setting, const Evidence& evidence, const Cards& cards) {
    Imbalance found{.kind = Imbalance::Kind::turns};
    double sum = 0;
    for (const std::size_t card : cards) {
        sum += found.members.emplace_back(card, evidence.gpu(card).level(Signal::busy)).work;
    }
    for (Member& member : found.members) {
        member.waiting = sum - member.work;
    }
    const bool share_the_time = std::abs(sum - 1) <= turn_margin &&
                                std::ranges::max(found.members, {}, &Member::work).work < threshold::mostly_working;
    return share_the_time && setting.share_a_process(cards) ? std::optional(found) : std::nullopt;
}

/// The others are busy for longer than the least busy one, and have no more to show for it.
std::optional<Imbalance> as_starved(Imbalance found, const Evidence& evidence, const Cards& cards) {
    found.straggler = place_of(found, std::ranges::min_element(found.members, {}, &Member::work));
    const Load& slow = evidence.gpu(cards[found.straggler]);
    const Signal gauge = all_know(evidence, cards, Signal::sm) ? Signal::sm : Signal::memory_busy;
    if (taken(slow) >= threshold::balanced || slow.level(gauge) < threshold::in_use) {
        return std::nullopt;
    }
    for (Member& member : found.members) {
        const Load& load = evidence.gpu(member.card);
        if (&load == &slow) {
            continue;
        }
        if (load.level(Signal::busy) < threshold::full || !load[gauge].known() ||
            load.level(gauge) / taken(load) >= threshold::balanced * slow.level(gauge) / taken(slow)) {
            return std::nullopt;
        }
        member.waiting = 1 - taken(slow);
    }
    found.kind = Imbalance::Kind::starved;
    found.spins = true;
    found.basis = gauge == Signal::sm ? Basis::sampled : Basis::inferred;
    return found;
}

std::optional<Imbalance> by_polling(const Setting& setting, const Evidence& evidence, const Cards& cards) {
    const Imbalance measured = measure_work(evidence, cards);
    if (auto starved = as_starved(measured, evidence, cards)) {
        return starved;
    }
    auto found = as_uneven(measured, [&](const Member& member) { return taken(evidence.gpu(member.card)); });
    if (found) {
        const std::size_t slow = cards[found->straggler];
        // Processes that merely share a script need not wait for each other, and two models' watts say little.
        const bool coupled = found->spins || setting.share_a_process(cards) ||
                             evidence.gpu(slow).level(Signal::nvlink) >= evidence::collective_traffic;
        const bool doubtful =
            found->gauge == Imbalance::Gauge::power && std::ranges::any_of(cards, [&](std::size_t card) {
                return setting.cards[card].device.name != setting.cards[slow].device.name;
            });
        found->basis = coupled && !doubtful && !any_overstates(evidence, cards) ? Basis::sampled : Basis::inferred;
    }
    return found;
}

/// A member for each GPU, or with only one GPU for each process that takes part in collectives.
std::vector<Member> traced_members(const Setting& setting, const Cards& cards, const TracedTime& traced,
                                   double seconds) {
    std::vector<Member> members;
    if (cards.size() == 1) {
        for (const LaneTime& time : traced) {
            if (time.collectives > 0 && time.lane.gpu_uuid == setting.cards[cards.front()].device.uuid) {
                members.push_back({.card = cards.front(), .traced = time});
            }
        }
    } else {
        const auto by_gpu = sum_by_gpu(traced);
        members = transformed(cards, [&](std::size_t card) {
            return Member{.card = card,
                          .traced = find_value(by_gpu, setting.cards[card].device.uuid).value_or(LaneTime())};
        });
    }
    for (Member& member : members) {
        member.work = std::min(member.traced.useful() / seconds, 1.0);
    }
    return members;
}

std::optional<Imbalance> by_trace(std::vector<Member> members, double seconds) {
    Imbalance found{.gauge = Imbalance::Gauge::trace, .basis = Basis::measured, .members = std::move(members)};
    const auto in_collectives = [&](const Member& member) { return member.traced.collectives / seconds; };
    // All leave a collective together, so the one that came last was in it for the least time.
    const auto [last, first] = std::ranges::minmax_element(found.members, {}, in_collectives);
    const double waited = in_collectives(*first) - in_collectives(*last);
    // The rank that is last most often still waits, whenever another one is last.
    const double own_wait = last->traced.waited / seconds;
    const bool wavers = first->traced.wavering / seconds >= std::max(least_traced_wait, waited / 2);
    found.basis = wavers ? Basis::inferred : Basis::measured; // Over a few seconds, chance can make one rank last.
    if (own_wait >=
        (wavers && waited < least_fixed_wait ? threshold::active : std::max(least_traced_wait, waited / 2))) {
        found.basis = Basis::sampled;
        found.kind = Imbalance::Kind::changing;
        found.spins = true;
        found.straggler = place_of(found, last);
        for (Member& member : found.members) {
            member.waiting = member.traced.waited / seconds;
        }
        return found;
    }
    if (waited < 1 - threshold::balanced || in_collectives(*last) <= 0) {
        found.basis = in_collectives(*last) > 0 ? found.basis : Basis::sampled;
        return as_uneven(found, [](const Member& member) { return member.work; });
    }
    found.spins = true;
    found.straggler = place_of(found, last);
    double mean_work = 0;
    for (Member& member : found.members) {
        member.waiting = in_collectives(member) - in_collectives(*last);
        mean_work += member.work / static_cast<double>(found.members.size());
    }
    const bool works_more = last->work > mean_work && last->work - first->work >= waited / 2;
    found.kind = works_more ? Imbalance::Kind::uneven : Imbalance::Kind::starved;
    return found;
}

} // namespace

double Imbalance::mean_waiting() const {
    double sum = 0;
    for (const Member& member : members) {
        sum += member.waiting;
    }
    return sum / static_cast<double>(members.size());
}

double Imbalance::longest_waiting() const {
    return std::ranges::max_element(members, {}, &Member::waiting)->waiting;
}

Cards Imbalance::cards() const {
    Cards cards = transformed(members, [](const Member& member) { return member.card; });
    std::erase(cards, no_card);
    std::ranges::sort(cards);
    cards.erase(std::ranges::unique(cards).begin(), cards.end());
    return cards;
}

std::optional<Imbalance> find_imbalance(const Setting& setting, const Evidence& evidence, Cards team,
                                        const TracedTime& traced, double seconds) {
    // The others wait for a GPU that has failed, and that says nothing about how the work is shared.
    const auto has_failed = [&](std::size_t place) {
        const evidence::Card& card = setting.cards[place];
        return std::ranges::any_of(errors_on(setting, card), [&](const Event& event) {
            return event.time < evidence.to && aftermath(setting, card, event) == Aftermath::work_stopped;
        });
    };
    if (seconds < setting.least(threshold::lasting_seconds) || std::ranges::any_of(team, has_failed)) {
        return std::nullopt;
    }
    // Integrated graphics are also busy with the screen.
    std::erase_if(team, [&](std::size_t card) {
        return evidence.gpu(card).level(Signal::busy) < threshold::active || setting.cards[card].device.integrated;
    });
    // A requeued job may have changed GPUs. Those that it left before the last one came are not compared.
    Instant last_came;
    for (const std::size_t card : team) {
        last_came = std::max(last_came, setting.cards[card].read_from);
    }
    std::erase_if(team, [&](std::size_t card) { return setting.cards[card].read_to < last_came; });
    if (auto turns = team.size() > 1 ? as_turns(setting, evidence, team) : std::nullopt) {
        return turns;
    }
    if (std::vector<Member> members = traced_members(setting, team, traced, seconds);
        members.size() > 1 && !traced.empty()) {
        return by_trace(std::move(members), seconds);
    }
    return team.size() > 1 ? by_polling(setting, evidence, team) : std::nullopt;
}

} // namespace gpuscope
