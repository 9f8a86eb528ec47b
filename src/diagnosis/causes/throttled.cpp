#include <algorithm>

#include "diagnosis/causes/cause.hpp"

namespace gpuscope::causes {
namespace {

void find_throttled(Case& at) {
    for (const std::size_t card : at.setting.counted()) {
        const Load& load = at.polled().gpu(card);
        const double loaded_seconds = load.seconds_known(Signal::slowed);
        const Reading clock = load[Signal::clock];
        const bool is_faulty = load.level(Signal::slowed) >= threshold::notable_cost;
        const double share = load.level(is_faulty ? Signal::slowed : Signal::capped);
        // A card at its power cap is only worth a word if that costs something.
        const bool is_capped = 2 * share >= 1 && clock.value_or(1) < 1 - threshold::notable_cost;
        if (share * loaded_seconds < threshold::least_seconds || !(is_faulty || is_capped)) {
            continue;
        }
        // Other vendors' firmware also gives a reason when it is only near that limit.
        const Confidence confidence = at.setting.cards[card].device.vendor == Vendor::nvidia ? confirmed : likely;
        Finding& finding = at.raise(is_faulty ? "fault" : "power-cap", is_faulty ? warning : info, confidence, {card});
        finding.is_hardware_fault = is_faulty;
        finding.facts.number("throttled_percent", 100 * share)
            .number("clock_percent", clock.scaled(100))
            .number("clock_reasons_mask", static_cast<double>(at.setting.cards[card].slowing_reasons));
        finding.cost_seconds = clock.known() ? Reading(loaded_seconds * std::max(1 - clock.value(), 0.0)) : clock;
    }
}

const Cause throttled("throttled", Cause::any_period, find_throttled);

} // namespace
} // namespace gpuscope::causes
