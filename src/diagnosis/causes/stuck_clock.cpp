#include <algorithm>

#include "diagnosis/causes/cause.hpp"

namespace gpuscope::causes {
namespace {

void find_stuck_clock(Case& at) {
    for (const std::size_t card : at.setting.counted()) {
        const Load& load = at.polled().gpu(card);
        const double loaded_seconds = load.seconds_known(Signal::stuck_clock);
        const double share = load.level(Signal::stuck_clock);
        if (share >= threshold::notable_cost && share * loaded_seconds >= threshold::lasting_seconds) {
            Finding& finding = at.raise("", warning, confirmed, {card});
            finding.is_hardware_fault = true;
            finding.facts.number("stuck_percent", 100 * share).number("clock_percent", load[Signal::clock].scaled(100));
            finding.cost_seconds = loaded_seconds * std::max(1 - load.level(Signal::clock), 0.0);
        }
    }
}

const Cause stuck_clock("stuck-clock", Cause::any_period, find_stuck_clock);

} // namespace
} // namespace gpuscope::causes
