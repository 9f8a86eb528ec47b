#include "health/link.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace gpuscope::health {

Reading link_capacity(Reading generation, Reading width) {
    if (!generation.known() || !width.known()) {
        return Reason::not_recorded;
    }
    // 2.5 and 5 GT/s with 8b/10b coding; from Gen3 on, 8 GT/s with 128b/130b, doubling each time.
    const double lane =
        generation.value() < 3 ? 0.25e9 * generation.value() : 0.985e9 * std::exp2(generation.value() - 3);
    return lane * width.value();
}

Reading LoadedLink::speed() const {
    const Reading present = link_capacity(generation, width);
    const Reading best = properties != nullptr
                             ? link_capacity(properties->max_pcie_generation, properties->max_pcie_width_lanes)
                             : Reading();
    // A virtual machine may report a slower link than the traffic proves it to be.
    if (!present.known() || best.value_or(0) <= 0 || seen_bytes_per_second > present.value()) {
        return Reason::not_recorded;
    }
    return std::min(present.value() / best.value(), 1.0);
}

std::optional<Notice> LoadedLink::fault() const {
    if (!is_degraded()) {
        return std::nullopt;
    }
    const std::string link = formatted("Gen{} x{}", generation.value(), width.value());
    return Notice{
        "pcie-degraded", Severity::warning, "PCIe " + link,
        formatted("Under load the PCIe link runs at {} of a possible Gen{} x{}: {:.0f}% of its speed.", link,
                  properties->max_pcie_generation.value(), properties->max_pcie_width_lanes.value(),
                  100 * speed().value()),
        "Have the slot checked: reseat the card, remove any riser, and check the firmware's lane and speed settings. "
        "Some slots have fewer lanes than their size suggests; `lspci -vv` shows LnkCap and LnkSta."};
}

} // namespace gpuscope::health
