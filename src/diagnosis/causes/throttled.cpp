#include "diagnosis/causes/rule.hpp"
#include "health/faults.hpp"
#include "model/clock_reasons.hpp"

namespace gpuscope::findings {

void throttled(const Case& at, Findings& found) {
    for (const std::size_t card : at.setting.counted()) {
        const Load& load = at.evidence.gpu(card);
        const double loaded_seconds = load.seconds_known(Signal::slowed);
        const Reading clock = load[Signal::clock];
        const bool faulty = load.level(Signal::slowed) >= threshold::often_slowed;
        const double share = load.level(faulty ? Signal::slowed : Signal::capped);
        // At its power cap a card is only worth a word if that costs something.
        const bool capped = share >= threshold::loaded && clock.value_or(1) < 1 - threshold::notable_cost;
        if (share * loaded_seconds < threshold::least_seconds || !(faulty || capped)) {
            continue;
        }
        found.push_back(at.complete(
            {.id = "throttled",
             .severity = faulty ? Severity::warning : Severity::info,
             .confidence = Confidence::confirmed,
             .title = faulty ? "The GPU is slowed by heat or its power supply" : "The GPU is at its power limit",
             .evidence = formatted(
                 "For {} of its time under load, {}'s clocks were held down by: {}.{}", phrase::percent(share),
                 at.name(card), faulty ? clock_reasons_text(at.setting.cards[card].slowing_reasons) : "power cap",
                 clock.known() ? formatted(" They averaged {} of their highest.", phrase::percent(clock.value())) : ""),
             .advice = faulty ? std::string(health::throttled_remedy)
                              : "That is normal under heavy load. An admin can see with `nvidia-smi -q -d POWER` "
                                "whether the limit has been lowered.",
             .figures = {{"throttled_percent", 100 * share}, {"clock_percent", clock.scaled(100)}},
             .cost_seconds = clock.known() ? Reading(loaded_seconds * std::max(1 - clock.value(), 0.0)) : clock},
            {card}));
    }
}

} // namespace gpuscope::findings
