#include "diagnosis/ledger/stalls.hpp"

#include <algorithm>
#include <cmath>

#include "diagnosis/polling/spin.hpp"

namespace gpuscope {
namespace {

using evidence::Signal;

/// The longest time without a mark in which the card spun, at flat power.
Stall longest_spell(const Setting& setting, Stretches history, Instant from, std::size_t card) {
    Stall longest;
    Stall open;
    double power = 0;
    const auto close = [&] {
        if (open.seconds() >= evidence::least_stall_seconds && open.to > from) {
            open.from = std::max(open.from, setting.last_mark(open.to, 1s));
            longest = open.seconds() > longest.seconds() ? open : longest;
        }
        open = {};
    };
    for (const evidence::Evidence& stretch : history) {
        const evidence::Load& load = stretch.gpu(card);
        const bool held = evidence::spins(load);
        if (!held || std::abs(load.level(Signal::power) - power) > evidence::flat_power) {
            close();
            power = load.level(Signal::power);
        }
        if (held) {
            open.from = std::min(open.from, stretch.from);
            open.to = stretch.to;
        }
    }
    close();
    return longest;
}

bool is_unlike_its_work(Stretches history, const Stall& spin) {
    const evidence::Load before = sum_between(history, Instant(), spin.from).gpu(spin.spinning.front());
    const bool is_unlike = spin.team.size() > 1 || before.level(Signal::loaded_power) >= evidence::stall_power ||
                           before.level(Signal::memory_busy) >= evidence::quiet_memory_busy;
    const evidence::Load meanwhile = sum_between(history, spin.from, spin.to).gpu(spin.spinning.front());
    return is_unlike && meanwhile.level(Signal::overstated) == 0;
}

} // namespace

void find_spinning_gpus(Stretches history, Stall& stall) {
    const evidence::Evidence meanwhile = sum_between(history, stall.from, stall.to);
    std::ranges::copy_if(stall.team, std::back_inserter(stall.spinning),
                         [&](std::size_t card) { return evidence::spins(meanwhile.gpu(card)); });
    stall.is_sure = !stall.spinning.empty() && is_unlike_its_work(history, stall);
}

evidence::Evidence sum_between(Stretches history, Instant from, Instant to) {
    const auto first = std::ranges::lower_bound(history, from, {}, &evidence::Evidence::from);
    return sum_of({first, std::max(first, std::ranges::upper_bound(history, to, {}, &evidence::Evidence::to))});
}

std::vector<Stall> find_stalls(const Setting& setting, Stretches history, Instant from) {
    std::vector<Stall> stalls;
    for (const std::vector<std::size_t>& team : setting.teams()) {
        Stall spin{team};
        for (const std::size_t card : team) {
            const Stall own = longest_spell(setting, history, from, card);
            if (own.seconds() >= evidence::least_stall_seconds) {
                spin.spinning.push_back(card);
                std::tie(spin.from, spin.to) =
                    own.seconds() > spin.seconds() ? std::pair(own.from, own.to) : std::pair(spin.from, spin.to);
            }
        }
        if (!spin.spinning.empty()) {
            spin.is_sure = is_unlike_its_work(history, spin);
            stalls.push_back(std::move(spin));
        }
    }
    return stalls;
}

} // namespace gpuscope
