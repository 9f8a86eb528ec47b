#include <algorithm>

#include "diagnosis/causes/cause.hpp"
#include "health/idle.hpp"

namespace gpuscope::causes {
namespace {

void raise_idle(Case& at, std::size_t place, const Card::IdleSpell& spell) {
    const Process& process = spell.process;
    const Card& card = at.setting.cards[place];
    const Instant to = std::min(spell.to, at.polled().to);
    const bool is_watched = spell.seconds >= health::long_idle_seconds;
    Finding& finding =
        at.raise("", process.owner == Owner::stranger ? info : warning, is_watched ? confirmed : likely, {place});
    if (process.pid != 0) {
        finding.facts.set("holder", std::vector<fact::Thread>{{process.pid, process.identity}});
    }
    finding.facts.set("user", process.identity ? process.identity->user : "")
        .number("held_bytes", process.readings["memory_bytes"])
        .number("held_percent", percent_of(process.readings["memory_bytes"], card.total_bytes))
        .number("idle_seconds", std::min(spell.seconds, to_seconds(to - spell.from)))
        .flag("cpu_is_known", process.readings["cpu_percent"].known())
        .flag("ended", spell.to < card.read_to || at.setting.info.subject == Subject::command)
        .number("cpu_seconds", is_watched ? Reading() : process.readings["cpu_seconds"])
        .number("elapsed_seconds", process.readings["elapsed_seconds"]);
    finding.from = std::max(spell.from, at.polled().from);
    finding.to = to;
}

void find_memory_idle(Case& at) {
    for (const std::size_t place : at.setting.counted()) {
        const Card& card = at.setting.cards[place];
        std::map<ProcessKey, const Card::IdleSpell*> longest;
        for (const Card::IdleSpell& spell : card.idle_spells) {
            // The monitor tells only of the present, and a job that hangs has a finding of its own.
            const bool is_told = at.setting.live ? spell.to == card.read_to
                                                 : spell.to > at.polled().from && spell.from < at.polled().to &&
                                                       (at.run->stalls.empty() || !spell.process.in_job());
            if (is_told && (!card.device.integrated || spell.process.in_job())) {
                const Card::IdleSpell*& kept = longest[spell.process.key()];
                kept = kept == nullptr || spell.seconds > kept->seconds ? &spell : kept;
            }
        }
        for (const auto& [key, spell] : longest) {
            raise_idle(at, place, *spell);
        }
    }
}

const Cause memory_idle("memory-idle", Cause::whole_run, find_memory_idle);

} // namespace
} // namespace gpuscope::causes
