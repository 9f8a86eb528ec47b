#include <algorithm>

#include "base/lists.hpp"
#include "diagnosis/causes/cause.hpp"
#include "health/topology.hpp"

namespace gpuscope::causes {
namespace {

using Member = Imbalance::Member;

bool shares_its_link(const Case& at, std::size_t slow, const Cards& cards) {
    const auto end = [&](std::size_t card) {
        return PcieEnd{at.setting.cards[card].device, at.setting.cards[card].properties.get()};
    };
    // Of the link. With less traffic, sharing it costs nothing.
    constexpr double least_traffic = 0.2;
    return at.polled().gpu(slow).level(Signal::link) >= least_traffic &&
           std::ranges::any_of(cards, [&](std::size_t card) {
               const PciePath path = pcie_path(end(slow), end(card));
               return path == PciePath::same_board || path == PciePath::one_switch;
           });
}

void add_reasons(const Case& at, std::size_t slow, std::size_t fast, const Cards& cards, Facts& facts) {
    const Card& card = at.setting.cards[slow];
    const Card& other = at.setting.cards[fast];
    const Load& load = at.polled().gpu(slow);
    const bool is_other_model = card.device.name != other.device.name;
    const bool is_slowed = load.level(Signal::slowed) >= threshold::notable_cost;
    const bool has_slower_link = card.link().value_or(most_bytes) < other.link().value_or(0);
    const bool shares_link = shares_its_link(at, slow, cards);
    const bool is_shared = load.level(Signal::strangers) >= threshold::shared;
    facts.set("model", is_other_model ? card.device.name : "")
        .set("other_model", other.device.name)
        .number("clock_reasons_mask", is_slowed ? Reading(static_cast<double>(card.slowing_reasons)) : Reading())
        .number("link_bytes_per_second", has_slower_link ? card.link() : Reading())
        .number("other_link_bytes_per_second", other.link())
        .flag("shares_switch", shares_link)
        .number("others_percent", is_shared ? load[Signal::strangers].scaled(100) : Reading())
        .flag("cards_are_alike", !(is_other_model || is_slowed || has_slower_link || shares_link || is_shared));
}

/// If each has an equal part now, its speed is the inverse of the time that it needs.
void add_split(const Case& at, const Imbalance& imbalance, Facts& facts) {
    const Member& slowest = imbalance.members[imbalance.straggler];
    double speed = 0;
    double next_slowest = 0;
    for (const Member& member : imbalance.members) {
        speed += 1 / std::max(member.work, threshold::active);
        next_slowest = &member == &slowest ? next_slowest : std::max({next_slowest, member.work, threshold::active});
    }
    const auto split = transformed(imbalance.members, [&](const Member& member) {
        return fact::GpuShare{at.setting.cards[member.card].device,
                              1 / std::max(member.work, threshold::active) / speed};
    });
    const auto count = static_cast<double>(imbalance.members.size());
    const double without = slowest.work * (count - 1) / (count * next_slowest);
    facts.set("split", split)
        .number("balanced_speedup", slowest.work * speed / count)
        .number("without_straggler_speedup", without)
        .flag("faster_without", without > 1);
}

/// What the rank that was last did meanwhile.
void add_doing(const Hotspot& line, Finding& finding) {
    using enum ThreadState;
    finding.location = line.place;
    finding.inside = line.library_function;
    const bool is_unknown = line.state == unknown || line.state == gil || line.state == lock || line.state == blocked;
    finding.facts.flag("in_worker", line.awaited_at.has_value())
        .flag("computes", line.state == running)
        .flag("lacks_core", line.state == queued)
        .flag("sleeps", line.state == sleeping)
        .flag("on_storage", line.state == storage)
        .flag("on_network", line.state == network)
        .flag("is_blocked", is_unknown || line.state == pipe);
}

std::optional<int> rank_of(const Case& at, const Member& member) {
    if (member.traced.lane.rank || member.card == Imbalance::no_card) {
        return member.traced.lane.rank;
    }
    const std::vector<int>& ranks = at.setting.cards[member.card].device.ranks;
    return ranks.size() == 1 ? std::optional(ranks.front()) : std::nullopt;
}

void add_ranks(const Case& at, const Imbalance& imbalance, Finding& finding) {
    const double little = (1 - threshold::balanced) * imbalance.longest_waiting();
    std::vector<int> alike;
    for (const Member& member : imbalance.members) {
        if (const auto rank = rank_of(at, member);
            rank && &member != &imbalance.members[imbalance.straggler] && member.waiting < little) {
            alike.push_back(*rank);
        }
    }
    std::ranges::sort(alike);
    const double exchange = at.ledger()[Category::collective];
    finding.facts.set("late_ranks", alike.empty() ? "" : ranks_text(alike))
        .number("rank_count", static_cast<double>(imbalance.members.size()))
        .number("exchange_seconds", exchange > 0 && at.account.job.is_traced() ? Reading(exchange) : Reading());
    if (imbalance.line) {
        add_doing(*imbalance.line, finding);
    }
}

void raise_imbalance(Case& at, const Imbalance& imbalance) {
    using enum Imbalance::Kind;
    using enum Imbalance::Gauge;
    const Cards cards = imbalance.cards();
    const bool of_ranks = imbalance.gauge == stacks || cards.size() < imbalance.members.size();
    const std::string_view form = imbalance.kind == turns      ? "turns"
                                  : imbalance.kind == changing ? "changing"
                                  : of_ranks                   ? "rank"
                                  : imbalance.kind == starved  ? "starved"
                                                               : "uneven";
    Finding& finding = at.raise(form, warning, confidence_of(imbalance.basis), cards);
    const double seconds = (of_ranks ? at.ledger() : at.ledger(cards.front())).judged();
    const double longest_wait = seconds * imbalance.longest_waiting();
    finding.cost_seconds = imbalance.kind == starved ? longest_wait : seconds * imbalance.mean_waiting();
    std::vector<fact::GpuShare> work;
    for (const Member& member : of_ranks ? std::span<const Member>() : imbalance.members) {
        work.push_back({at.setting.cards[member.card].device, member.work});
    }
    finding.facts.set("work", std::move(work))
        .flag("spin", imbalance.spins)
        .flag("by_sm_activity", imbalance.gauge == sm_activity)
        .flag("by_power", imbalance.gauge == power)
        .flag("by_utilization", imbalance.gauge == utilization)
        .flag("by_trace", imbalance.gauge == trace)
        .flag("by_stacks", imbalance.gauge == stacks);
    if (imbalance.kind == turns) {
        return;
    }
    finding.facts.number("wait_seconds", imbalance.kind == changing ? finding.cost_seconds : Reading(longest_wait));
    add_ranks(at, imbalance, finding);
    if (imbalance.kind == changing) {
        return;
    }
    const Member& slow = imbalance.members[imbalance.straggler];
    const int rank = rank_of(at, slow).value_or(-1);
    if (slow.card != Imbalance::no_card) {
        const Device& device = at.setting.cards[slow.card].device;
        finding.facts.set("straggler", std::vector{device})
            .number("straggler_index", device.index_on_host())
            .number("straggler_number", device.index);
    }
    finding.facts.number("straggler_rank", rank >= 0 ? Reading(rank) : Reading())
        .number("straggler_pid", of_ranks ? Reading(slow.traced.lane.pid) : Reading())
        .flag("wavers", imbalance.gauge == trace && imbalance.basis == Basis::inferred)
        .flag("shares_gpu", cards.size() == 1)
        .flag("works_more", imbalance.kind == uneven);
    if (form == "uneven") {
        add_reasons(at, slow.card, std::ranges::min(imbalance.members, {}, &Member::work).card, cards, finding.facts);
        add_split(at, imbalance, finding.facts);
    }
}

void find_imbalance(Case& at) {
    for (const Imbalance& each : at.account.imbalances) {
        raise_imbalance(at, each);
    }
}

const Cause imbalance("imbalance", Cause::any_period, find_imbalance);

} // namespace
} // namespace gpuscope::causes
