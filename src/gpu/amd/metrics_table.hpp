#pragma once

// amdgpu's binary file gpu_metrics. Its layouts are the structs gpu_metrics_vX_Y in the kernel's kgd_pp_interface.h.

#include <array>
#include <string_view>

#include "model/reading.hpp"

namespace gpuscope::amd {

/// What only that file tells. Whatever a layout lacks is `unsupported`, and so is all of a layout that we do not know.
struct MetricsTable {
    bool is_of_apu = false;
    Reading energy_joules = Reason::unsupported;
    Reading memory_clock_mhz = Reason::unsupported;
    Reading link_width_lanes = Reason::unsupported;
    Reading link_gigatransfers = Reason::unsupported;
    /// The limits that hold the clocks down at this moment, as a `clock_reasons_mask`.
    Reading clock_reasons = Reason::unsupported;
    /// Newer chips count instead how often each limit has held them down.
    std::array<Reading, 3> times_held{Reason::unsupported, Reason::unsupported, Reason::unsupported};
};

MetricsTable parse_metrics_table(std::string_view bytes);

/// The `clock_reasons_mask` for the time between two tables.
Reading clock_reasons_between(const MetricsTable& earlier, const MetricsTable& later);

} // namespace gpuscope::amd
