#pragma once

#include <optional>

#include "model/notice.hpp"
#include "model/properties.hpp"

namespace gpuscope::health {

/// The share of a link's raw rate that copies from pinned memory reach, headers included.
inline constexpr double link_efficiency = 0.85;

/// The bytes a second that a PCIe link carries each way, headers included.
Reading link_capacity(Reading generation, Reading width);

/// A PCIe link as it was seen under load. An idle card slows its link down to save power, which is no fault.
struct LoadedLink {
    Reading generation;
    Reading width;
    const Properties* properties = nullptr;
    double seen_bytes_per_second = 0; ///< in the busier direction

    /// Its share of the speed that card and slot allow.
    [[nodiscard]] Reading speed() const;
    [[nodiscard]] bool is_degraded() const { return speed().value_or(1) < 1; }
    /// None unless it is degraded.
    [[nodiscard]] std::optional<Notice> fault() const;
};

} // namespace gpuscope::health
