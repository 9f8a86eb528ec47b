#include "diagnosis/causes/rule.hpp"

namespace gpuscope::findings {

void pcie_degraded(const Case& at, Findings& found) {
    for (const std::size_t place : at.setting.counted()) {
        const Load& load = at.evidence.gpu(place);
        const Card& card = at.setting.cards[place];
        const health::LoadedLink link{card.degraded_generation, card.degraded_width, card.properties.get()};
        const double share = load.level(Signal::link_degraded);
        const auto fault = link.fault();
        // A link takes a moment to come up to speed when work begins.
        if (!fault || share < threshold::prevailing ||
            share * load.seconds_known(Signal::link_degraded) < threshold::lasting_seconds) {
            continue;
        }
        const double speed = link.speed().value();
        const bool harmless = load[Signal::link].known() && load.level(Signal::link) < threshold::notable_cost &&
                              speed > threshold::crippled_link;
        found.push_back(
            at.complete({.id = fault->id,
                         .severity = fault->severity,
                         .confidence = Confidence::confirmed,
                         .title = "The PCIe link is slower than it could be",
                         .evidence = formatted("{}: {}{}", at.name(place), fault->text,
                                               harmless ? " This job copies too little for that to matter." : ""),
                         .advice = fault->remedy,
                         .figures = {{"pcie_generation", link.generation},
                                     {"pcie_width_lanes", link.width},
                                     {"link_speed_percent", 100 * speed}},
                         .cost_seconds = load[Signal::link].known() ? Reading(load.budget[Use::copying] * (1 - speed))
                                                                    : Reason::not_recorded},
                        {place}));
    }
}

} // namespace gpuscope::findings
