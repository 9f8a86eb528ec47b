#include "diagnosis/causes/cause.hpp"

namespace gpuscope::causes {
namespace {

void find_pcie_degraded(Case& at) {
    for (const std::size_t place : at.setting.counted()) {
        const Load& load = at.polled().gpu(place);
        const Card& card = at.setting.cards[place];
        const health::LoadedLink link{card.degraded_generation, card.degraded_width, card.properties.get()};
        const double share = load.level(Signal::link_degraded);
        // A link takes a moment to come up to speed when work begins.
        if (2 * share < 1 || share * load.seconds_known(Signal::link_degraded) < threshold::lasting_seconds) {
            continue;
        }
        if (const std::optional<Notice> fault = link.fault()) {
            const double speed = link.speed().value();
            Finding& finding = at.raise("", fault->severity, confirmed, {place});
            finding.is_hardware_fault = true;
            finding.facts.set("faults", std::vector{*fault})
                .number("pcie_generation", link.generation)
                .number("pcie_width_lanes", link.width)
                .number("link_speed_percent", 100 * speed)
                .flag("copies_little", load[Signal::link].value_or(1) < threshold::notable_cost);
            finding.cost_seconds = load[Signal::link].known() ? Reading(at.ledger(place)[Use::copying] * (1 - speed))
                                                              : Reason::not_recorded;
        }
    }
}

const Cause pcie_degraded("pcie-degraded", Cause::any_period, find_pcie_degraded);

} // namespace
} // namespace gpuscope::causes
