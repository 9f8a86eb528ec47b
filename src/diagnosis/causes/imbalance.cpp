#include <algorithm>
#include <numeric>

#include "diagnosis/causes/rule.hpp"
#include "diagnosis/causes/straggler.hpp"
#include "diagnosis/verdict.hpp"
#include "health/topology.hpp"
#include "model/clock_reasons.hpp"

namespace gpuscope::findings {
namespace {

/// How much of the time each GPU of a team did real work, and what shows that.
struct Efforts {
    Cards cards;
    std::vector<double> shares;
    std::string_view gauge;
    bool spin = false; ///< All read as busy, so those that wait do it in a collective.
    bool rough = false;
};

/// Of more GPUs than this, only the two at either end are told of.
constexpr std::size_t most_told = 8;

/// A part for each GPU, or for the busiest and the least busy of many.
std::string told(const Efforts& efforts, const auto& part_of) {
    std::vector<std::size_t> order(efforts.cards.size());
    std::iota(order.begin(), order.end(), 0);
    if (order.size() > most_told) {
        std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) { return efforts.shares[i]; });
        order.erase(order.begin() + 2, order.end() - 2);
    }
    std::vector<std::string> parts;
    std::ranges::transform(order, std::back_inserter(parts), part_of);
    if (order.size() < efforts.cards.size()) {
        parts.insert(parts.begin() + 2, formatted("{} more in between", efforts.cards.size() - order.size()));
    }
    return join(parts, ", ");
}

bool all_know(const Case& at, const Cards& cards, Signal signal) {
    return std::ranges::all_of(cards, [&](std::size_t card) {
        return 2 * at.evidence.gpu(card).seconds_known(signal) >= at.evidence.gpu(card).seconds;
    });
}

/// A stranger's time holds a GPU up as its own work does.
double taken(const Load& load) {
    return load.level(Signal::busy) + load.level(Signal::strangers);
}

Efforts efforts_of(const Case& at, Cards cards) {
    std::erase_if(cards,
                  [&](std::size_t card) { return at.evidence.gpu(card).level(Signal::busy) < threshold::active; });
    Efforts efforts{.cards = cards, .gauge = "utilisation"};
    efforts.spin =
        std::ranges::all_of(cards, [&](std::size_t card) { return taken(at.evidence.gpu(card)) >= threshold::full; });
    const bool by_sm = efforts.spin && all_know(at, cards, Signal::sm);
    const bool by_power = efforts.spin && !by_sm && all_know(at, cards, Signal::power);
    for (const std::size_t card : cards) {
        const Load& load = at.evidence.gpu(card);
        // A card that is slowed draws less, though it is the one that works.
        const double power = std::max(load.level(Signal::power) - threshold::resting_power, threshold::wants_gpu) /
                             (load.level(Signal::slowed) >= threshold::often_slowed
                                  ? load[Signal::clock].value_or(1) * load[Signal::clock].value_or(1)
                                  : 1);
        efforts.shares.push_back(by_sm ? load.level(Signal::sm) : by_power ? power : taken(load));
    }
    if (by_sm || by_power) {
        efforts.gauge = by_sm ? "SM activity" : "power above rest";
        efforts.rough = by_power;
    }
    return efforts;
}

bool shares_its_link(const Case& at, std::size_t slow, const Cards& cards) {
    const auto end = [&](std::size_t card) {
        return PcieEnd{at.setting.cards[card].device, at.setting.cards[card].properties.get()};
    };
    return at.evidence.gpu(slow).level(Signal::link) >= threshold::notable_wait &&
           std::ranges::any_of(cards, [&](std::size_t card) {
               const PciePath path = pcie_path(end(slow), end(card));
               return path == PciePath::same_board || path == PciePath::one_switch;
           });
}

std::string why_slower(const Case& at, std::size_t slow, std::size_t fast, const Cards& cards) {
    const Card& card = at.setting.cards[slow];
    const Card& other = at.setting.cards[fast];
    const Load& load = at.evidence.gpu(slow);
    std::vector<std::string> reasons;
    if (card.device.name != other.device.name) {
        reasons.push_back(formatted("it is another model ({}, against {})", card.device.name, other.device.name));
    }
    if (load.level(Signal::slowed) >= threshold::often_slowed) {
        reasons.push_back("it is throttled by " + clock_reasons_text(card.slowing_reasons));
    }
    if (card.link().value_or(most_bytes) < other.link().value_or(0)) {
        reasons.push_back(formatted("its PCIe link is slower ({}, against {})", phrase::rate(card.link().value()),
                                    phrase::rate(other.link().value())));
    }
    if (shares_its_link(at, slow, cards)) {
        reasons.emplace_back("it shares a PCIe switch with another of them");
    }
    if (load.level(Signal::strangers) >= threshold::stranger_load) {
        reasons.push_back(
            formatted("another program has {} of its time", phrase::percent(load.level(Signal::strangers))));
    }
    return reasons.empty() ? "The cards are alike, so the straggler has most likely been given more work."
                           : formatted("The straggler is slower because {}.", phrase::listed(reasons));
}

/// If each has an equal part now, its speed is the inverse of the time that it needs.
void suggest_split(const Case& at, const Efforts& efforts, std::size_t slowest, Finding& finding) {
    double speed = 0;
    double next_slowest = 0;
    for (std::size_t i = 0; i < efforts.shares.size(); ++i) {
        speed += 1 / efforts.shares[i];
        next_slowest = i == slowest ? next_slowest : std::max(next_slowest, efforts.shares[i]);
    }
    const std::string parts = told(efforts, [&](std::size_t i) {
        return formatted("{} {}", at.name(efforts.cards[i]), phrase::percent(1 / efforts.shares[i] / speed));
    });
    const auto count = static_cast<double>(efforts.cards.size());
    const double balanced = efforts.shares[slowest] * speed / count;
    const double without = efforts.shares[slowest] * (count - 1) / (count * next_slowest);
    finding.advice =
        formatted("If the parts are equal now, this split would be up to {:.2f} times as fast: {}.", balanced, parts);
    if (without > 1) {
        finding.advice += formatted(" Simply leaving {} out (CUDA_VISIBLE_DEVICES) would be {:.2f} times as fast, if "
                                    "the work fits the others' memory.",
                                    at.name(efforts.cards[slowest]), without);
    }
    finding.figures.push_back({"balanced_speedup", balanced});
    finding.figures.push_back({"without_straggler_speedup", without});
    finding.cost_seconds = at.evidence.lead.budget.judged() * (1 - (1 / balanced));
}

std::string each_ones(const Case& at, const Efforts& efforts) {
    const std::string parts = told(efforts, [&](std::size_t i) {
        return formatted("{} {}", at.name(efforts.cards[i]), phrase::percent(efforts.shares[i]));
    });
    return formatted("{}By {}: {}.",
                     efforts.spin ? "All read as busy, since a GPU that waits in a collective spins. " : "",
                     efforts.gauge, parts);
}

/// The others spin in a collective, for one that itself waits for its host.
bool find_starved_straggler(const Case& at, const Efforts& efforts, Findings& found) {
    const auto least = static_cast<std::size_t>(std::ranges::min_element(efforts.shares) - efforts.shares.begin());
    const std::size_t slow = efforts.cards[least];
    const Load& load = at.evidence.gpu(slow);
    Cards others = efforts.cards;
    std::erase(others, slow);
    const Signal gauge = all_know(at, efforts.cards, Signal::sm) ? Signal::sm : Signal::memory_busy;
    // Busy for longer, with no more to show for it.
    const auto spins = [&](std::size_t card) {
        const Load& other = at.evidence.gpu(card);
        return other.level(Signal::busy) >= threshold::full && other[gauge].known() &&
               load.level(gauge) >= threshold::wants_gpu &&
               other.level(gauge) / taken(other) < threshold::balanced * load.level(gauge) / taken(load);
    };
    if (taken(load) >= threshold::balanced || !std::ranges::all_of(others, spins)) {
        return false;
    }
    const double waited = (1 - taken(load)) * load.seconds;
    found.push_back(at.complete(
        {.id = "imbalance",
         .severity = Severity::warning,
         .confidence = gauge == Signal::sm ? Confidence::likely : Confidence::possible,
         .title = formatted("The other GPUs wait for {}", at.name(slow)),
         .evidence = formatted("{} The straggler is {}, which itself stood still for {}: {} did no more work than it, "
                               "and spun in a collective meanwhile.",
                               each_ones(at, efforts), at.name(slow), phrase::seconds(waited),
                               phrase::gpus(at.setting, others)),
         .advice =
             "Look at what that rank alone does on the host, such as logging, checkpoints or reading slower data.",
         .figures = straggler_figures(at.setting.cards[slow].device, waited),
         .cost_seconds = waited},
        efforts.cards));
    return true;
}

void find_straggler(const Case& at, const Efforts& efforts, Findings& found) {
    const auto [least, most] = std::ranges::minmax_element(efforts.shares);
    if (*most < threshold::least_straggler_work || *least >= threshold::balanced * *most || *least <= 0) {
        return;
    }
    const auto slowest = static_cast<std::size_t>(most - efforts.shares.begin());
    const std::size_t slow = efforts.cards[slowest];
    const std::size_t fast = efforts.cards[static_cast<std::size_t>(least - efforts.shares.begin())];
    const double seconds = at.evidence.gpu(slow).seconds * taken(at.evidence.gpu(slow));
    std::vector<std::string> waits;
    for (std::size_t i = 0; i < efforts.cards.size(); ++i) {
        if (efforts.shares[i] < threshold::balanced * *most) {
            waits.push_back(formatted("{} waited {}", at.name(efforts.cards[i]),
                                      phrase::seconds(seconds * (1 - (efforts.shares[i] / *most)))));
        }
    }
    // Processes that merely share a script need not wait for each other, and two models' watts say little.
    const bool coupled = efforts.spin || at.setting.share_a_process(efforts.cards) ||

                         at.evidence.gpu(slow).level(Signal::nvlink) >= threshold::collective_traffic;
    const bool doubtful = efforts.rough && at.setting.cards[slow].device.name != at.setting.cards[fast].device.name;
    Finding finding{.id = "imbalance",
                    .severity = Severity::warning,
                    .confidence = coupled && !doubtful ? Confidence::likely : Confidence::possible,
                    .title = formatted("The other GPUs wait for {}", at.name(slow)),
                    .evidence = formatted("{} The straggler is {}: {}. {}", each_ones(at, efforts), at.name(slow),
                                          phrase::listed(waits), why_slower(at, slow, fast, efforts.cards)),
                    .figures = straggler_figures(at.setting.cards[slow].device, seconds * (1 - (*least / *most)))};
    suggest_split(at, efforts, slowest, finding);
    found.push_back(at.complete(std::move(finding), efforts.cards, Topic::split));
}

} // namespace

void imbalance(const Case& at, Findings& found) {
    for (Cards team : at.setting.teams()) {
        // A requeued job may have changed GPUs. Those that it left before the last one came are not compared.
        Instant last_came;
        for (const std::size_t card : team) {
            if (at.evidence.gpu(card).level(Signal::busy) >= threshold::active) {
                last_came = std::max(last_came, at.setting.cards[card].read_from);
            }
        }
        std::erase_if(team, [&](std::size_t card) { return at.setting.cards[card].read_to < last_came; });
        // The others wait for a GPU that has failed, and that says nothing about how the work is shared.
        const bool broken = std::ranges::any_of(team, [&](std::size_t place) {
            const Card& card = at.setting.cards[place];
            return std::ranges::any_of(errors_on(at, card), [&](const Event& event) {
                return event.time < at.evidence.to && aftermath(at, card, event) == Aftermath::work_stopped;
            });
        });
        const Efforts efforts = efforts_of(at, team);
        if (broken || efforts.cards.size() < 2 ||
            at.evidence.gpu(efforts.cards.front()).seconds < threshold::lasting_seconds) {
            continue;
        }
        if (take_turns(at.evidence, at.setting, team)) {
            found.push_back(at.complete(
                {.id = "imbalance",
                 .severity = Severity::warning,
                 .title = "The GPUs seem to take turns",
                 .evidence =
                     each_ones(at, efforts) + " That adds up to one GPU's time, and one process drives them all.",
                 .advice =
                     "A model that is split over GPUs gains memory, but no speed, unless small batches flow through it "
                     "side by side. If it fits one card, give each card a copy.",
                 .cost_seconds =
                     at.evidence.lead.budget.judged() * (1 - (1 / static_cast<double>(efforts.cards.size())))},
                efforts.cards, Topic::use_all_gpus));
        } else if (!find_starved_straggler(at, efforts, found)) {
            find_straggler(at, efforts, found);
        }
    }
}

} // namespace gpuscope::findings
