#include <algorithm>
#include <cmath>

#include "diagnosis/causes/rule.hpp"
#include "diagnosis/ledger/spin.hpp"

namespace gpuscope::findings {
namespace {

struct Spell {
    Instant from = never;
    Instant to;

    [[nodiscard]] double seconds() const { return to > from ? to_seconds(to - from) : 0; }
};

bool sleeps(const Load& load) {
    return load.budget[Use::nothing] >= (1 - threshold::outside_driver) * load.budget.total() && load.activity() == 0 &&
           load.level(Signal::occupied) > 0;
}

/// The longest time without a mark in which `holds` did, at flat power. It must reach into the span in question.
Spell longest_spell(const Case& at, std::size_t card, bool (*holds)(const Load&)) {
    Spell longest;
    Spell open;
    double power = 0;
    const auto close = [&] {
        if (open.seconds() >= threshold::stall_seconds && open.to > at.evidence.from) {
            open.from = std::max(open.from, at.setting.last_mark(open.to, 1s));
            longest = open.seconds() > longest.seconds() ? open : longest;
        }
        open = {};
    };
    for (const evidence::Evidence& stretch : at.history) {
        const Load& load = stretch.gpu(card);
        if (!holds(load) || std::abs(load.level(Signal::power) - power) > threshold::flat_power) {
            close();
            power = load.level(Signal::power);
        }
        if (holds(load)) {
            open = {std::min(open.from, stretch.from), stretch.to};
        }
    }
    close();
    return longest;
}

evidence::Evidence during(const Case& at, Instant from, Instant to) {
    evidence::Evidence sum;
    for (const evidence::Evidence& stretch : at.history) {
        if (stretch.from >= from && stretch.to <= to) {
            sum.add(stretch);
        }
    }
    return sum;
}

std::string odd_ones(const Case& at, const Cards& team, const Cards& spinning, const evidence::Evidence& meanwhile) {
    std::vector<std::string> odd;
    for (const std::size_t card : team) {
        if (std::ranges::count(spinning, card) == 0) {
            const Reading busy = meanwhile.gpu(card)[Signal::busy];
            odd.push_back(formatted("{} ({})", at.name(card),
                                    busy.known() ? phrase::percent(busy.value()) + " busy" : "no readings"));
        }
    }
    return odd.empty()
               ? ""
               : formatted("Look first at what differs, as the others may be waiting for it: {}.", phrase::listed(odd));
}

/// `told` has the words.
Finding stall(const Case& at, const Cards& team, const Spell& spell, Finding told) {
    told.id = "stalled";
    told.figures = {{"stalled_seconds", spell.seconds()}};
    told.cost_seconds = spell.seconds();
    told.step = at.setting.step_at(spell.from + 1s);
    told.from = spell.from;
    told.to = spell.to;
    return at.complete(std::move(told), team, Topic::stall);
}

void spinning_stall(const Case& at, const Cards& team, Findings& found) {
    Cards spinning;
    Spell spell;
    for (const std::size_t card : team) {
        if (const Spell own = longest_spell(at, card, evidence::spins<Load>);
            own.seconds() >= threshold::stall_seconds) {
            spinning.push_back(card);
            spell = own.seconds() > spell.seconds() ? own : spell;
        }
    }
    if (spinning.empty()) {
        return;
    }
    const evidence::Evidence meanwhile = during(at, spell.from, spell.to);
    const Load before = during(at, Instant(), spell.from).gpu(spinning.front());
    const bool has_changed = before.level(Signal::loaded_power) >= threshold::stall_power ||
                             before.level(Signal::memory_busy) >= threshold::quiet_memory_busy;
    const bool sure = has_changed || team.size() > 1;
    found.push_back(stall(
        at, team, spell,
        {.severity = sure ? Severity::critical : Severity::warning,
         .confidence = sure ? Confidence::likely : Confidence::possible,
         .title = "The job seems to hang",
         .evidence = phrase::sentences(
             {formatted(
                  "Since {}, for {}, {} read 100% busy at a flat {} of the power limit, with no memory traffic{}.",
                  phrase::moment(at.setting, spell.from), phrase::seconds(spell.seconds()),
                  phrase::gpus(at.setting, spinning),
                  phrase::percent(meanwhile.gpu(spinning.front()).level(Signal::power)),
                  at.setting.live ? "" : " and no mark"),
              sure ? "" : "One long, small kernel looks the same.", odd_ones(at, team, spinning, meanwhile)})}));
}

/// A job that had worked, and then slept to the end.
void sleeping_stall(const Case& at, const Cards& team, Findings& found) {
    Spell spell{Instant(), never}; // What all the GPUs have in common.
    for (const std::size_t card : team) {
        const Spell own = longest_spell(at, card, sleeps);
        spell = {std::max(spell.from, own.from), std::min(spell.to, own.to)};
    }
    if (spell.seconds() < threshold::sleep_stall_seconds || at.setting.info.exit_code == 0 ||
        to_seconds(at.evidence.to - spell.to) > threshold::last_minute_seconds ||
        during(at, Instant(), spell.from).lead.budget[Use::working] < threshold::lasting_seconds) {
        return;
    }
    found.push_back(stall(
        at, team, spell,
        {.severity = Severity::warning,
         .title = "The job has stopped working",
         .evidence = formatted("Since {}, for {}, neither the GPU nor the CPU did anything for it, and it set no mark.",
                               phrase::moment(at.setting, spell.from), phrase::seconds(spell.seconds()))}));
}

} // namespace

void stalled(const Case& at, Findings& found) {
    for (const Cards& team : at.setting.teams()) {
        spinning_stall(at, team, found);
        if (at.setting.info.has_job()) {
            sleeping_stall(at, team, found);
        }
    }
}

} // namespace gpuscope::findings
