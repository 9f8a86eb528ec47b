#include <algorithm>

#include "diagnosis/causes/rule.hpp"
#include "diagnosis/ledger/budget.hpp"

namespace gpuscope::findings {
namespace {

using evidence::Actor;

Reading share_in_driver(const Actor& actor) {
    return actor.sampled_seconds > 0 ? Reading(actor.in_driver_seconds / actor.sampled_seconds) : Reason::not_recorded;
}

/// /proc cannot tell a spinning thread from one that works. Without samples, only one that never rests is suspect.
double burnt_seconds(const Actor& actor) {
    if (const Reading share = share_in_driver(actor); share.known()) {
        return share.value() >= threshold::partly_spinning ? share.value() * actor.beside_cpu_seconds : 0;
    }
    return actor.beside_cpu_seconds >= threshold::hot * actor.beside_seconds ? actor.beside_cpu_seconds : 0;
}

Cards cards_of(const Case& at, const std::vector<const Actor*>& spinners) {
    Cards cards = at.setting.counted();
    std::erase_if(cards, [&](std::size_t card) {
        if (at.setting.info.has_job()) {
            const std::string& host = at.setting.cards[card].device.host;
            return !host.empty() &&
                   std::ranges::none_of(spinners, [&](const Actor* actor) { return actor->identity->host == host; });
        }
        return std::ranges::none_of(at.setting.cards[card].users, [&](const auto& user) {
            return std::ranges::any_of(spinners, [&](const Actor* actor) { return actor->identity->key == user->key; });
        });
    });
    return cards;
}

std::string scarcity(const Load& load) {
    if (evidence::is_pinched(load)) {
        return formatted("Cores are scarce: the job uses {} of the {} that it may.",
                         phrase::cores(load.level(Signal::job_cpu)), phrase::cores(load.level(Signal::allowance)));
    }
    return load.level(Signal::host_cpu) >= threshold::crowded_host
               ? formatted("Cores are scarce: the machine's were {} busy.",
                           phrase::percent(load.level(Signal::host_cpu)))
               : "";
}

} // namespace

void cpu_spin(const Case& at, Findings& found) {
    const Load& load = at.evidence.lead;
    std::vector<const Actor*> spinners;
    double burnt = 0;
    for (const Actor& actor : at.evidence.actors) {
        if (burnt_seconds(actor) >= std::max(threshold::least_spin_seconds, threshold::warm * load.budget.judged())) {
            spinners.push_back(&actor);
            burnt += burnt_seconds(actor);
        }
    }
    // Launches that keep the GPU nearly busy are in the driver too.
    if (spinners.empty() || load.launching_seconds >= threshold::notable_wait * load.budget.judged()) {
        return;
    }
    std::ranges::stable_sort(spinners, std::greater(), [](const Actor* actor) { return burnt_seconds(*actor); });
    const Actor& first = *spinners.front();
    const Reading share = share_in_driver(first);
    Confidence confidence = Confidence::possible;
    std::string proof =
        "It most likely spins in a synchronise call, but a thread that does real work meanwhile looks the same.";
    if (share.known()) {
        confidence = share.value() >= threshold::spinning ? Confidence::confirmed : Confidence::likely;
        proof = formatted("{} of its samples were in the CUDA driver: it spins while it waits.",
                          phrase::percent(share.value()));
    }
    const std::string scarce = scarcity(load);
    found.push_back(at.complete(
        {.id = "cpu-spin",
         .severity = scarce.empty() ? Severity::info : Severity::warning,
         .confidence = confidence,
         .title = share.known() ? "A CPU core spins while the GPU works" : "A CPU core may spin while the GPU works",
         .evidence = phrase::sentences(
             {formatted("{} ran at {} while the GPU was busy{}, which burnt at least {:.1f} core-seconds.",
                        phrase::capitalised(phrase::thread(first)),
                        phrase::percent(first.beside_cpu_seconds / first.beside_seconds),
                        spinners.size() > 1 ? formatted(", as did {} more", spinners.size() - 1) : "", burnt),
              proof, "The CPU is not the bottleneck.", scarce}),
         .figures = {{"core_seconds", burnt},
                     {"pid", static_cast<double>(first.identity->key.pid)},
                     {"tid", first.tid == 0 ? Reading() : Reading(first.tid)},
                     {"driver_percent", share.scaled(100)}}},
        cards_of(at, spinners), Topic::spin));
    if (first.identity->rank) {
        found.back().figures.push_back({"rank", *first.identity->rank});
    }
}

} // namespace gpuscope::findings
