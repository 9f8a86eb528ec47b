#pragma once

#include <cstdint>
#include <vector>

#include "gpu/nvml/api.hpp"
#include "model/process.hpp"

namespace gpuscope::nvml {

struct ProcessList {
    std::vector<Process> processes; ///< one for each PID, by PID
    Reason unknown = Reason::none;  ///< why the list is missing, or may be incomplete
    std::uint32_t dropped = 0;
};

/// The compute, graphics and MPS processes of a GPU or MIG slice, with their memory.
ProcessList read_processes(const Api& api, nvmlDevice_t device, Reading memory_total_bytes);

} // namespace gpuscope::nvml
