#include "diagnosis/ledger/stalls.hpp"

#include <algorithm>
#include <cmath>

#include "diagnosis/polling/spin.hpp"
#include "diagnosis/thresholds.hpp"

namespace gpuscope {
namespace {

using evidence::Signal;

/// A job may have its reasons to sleep for several minutes.
constexpr double least_sleep_seconds = 600;

bool sleeps(const evidence::Load& load) {
    return load.ledger[Category::sleep] >= (1 - threshold::quiet_cpu) * load.ledger.total() && load.activity() == 0 &&
           load.level(Signal::occupied) > 0;
}

/// The longest time without a mark in which `holds` was true, at flat power.
Stall longest_spell(const Setting& setting, Stretches history, Instant from, std::size_t card,
                    bool (*holds)(const evidence::Load&)) {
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
        const bool held = holds(load);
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

} // namespace

evidence::Evidence sum_between(Stretches history, Instant from, Instant to) {
    const auto first = std::ranges::lower_bound(history, from, {}, &evidence::Evidence::from);
    return sum_of({first, std::max(first, std::ranges::upper_bound(history, to, {}, &evidence::Evidence::to))});
}

std::vector<Stall> find_stalls(const Setting& setting, Stretches history, Instant from) {
    std::vector<Stall> stalls;
    for (const std::vector<std::size_t>& team : setting.teams()) {
        Stall spin{team};
        Stall sleep{.team = team, .from = Instant(), .to = never}; // What all the GPUs have in common.
        for (const std::size_t card : team) {
            const Stall own = longest_spell(setting, history, from, card, evidence::spins<evidence::Load>);
            if (own.seconds() >= evidence::least_stall_seconds) {
                spin.spinning.push_back(card);
                std::tie(spin.from, spin.to) =
                    own.seconds() > spin.seconds() ? std::pair(own.from, own.to) : std::pair(spin.from, spin.to);
            }
            const Stall asleep = setting.info.has_job() ? longest_spell(setting, history, from, card, sleeps) : Stall();
            sleep.from = std::max(sleep.from, asleep.from);
            sleep.to = std::min(sleep.to, asleep.to);
        }
        if (!spin.spinning.empty()) {
            const evidence::Load before = sum_between(history, Instant(), spin.from).gpu(spin.spinning.front());
            spin.is_sure = team.size() > 1 || before.level(Signal::loaded_power) >= evidence::stall_power ||
                           before.level(Signal::memory_busy) >= evidence::quiet_memory_busy;
            stalls.push_back(std::move(spin));
        }
        // A job that had worked, and then slept until somebody ended it.
        if (sleep.seconds() >= least_sleep_seconds && setting.info.exit_code != 0 &&
            history.back().to - sleep.to <= 1min &&
            sum_between(history, Instant(), sleep.from).lead.ledger[Use::working] >= threshold::lasting_seconds) {
            stalls.push_back(std::move(sleep));
        }
    }
    return stalls;
}

} // namespace gpuscope
