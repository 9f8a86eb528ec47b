#pragma once

#include "gpu/nvml/api.hpp"

namespace gpuscope::nvml {

/// In bytes.
struct Memory {
    Reading used;
    Reading free;
    Reading reserved;
    Reading total;
};

/// Of a GPU or a MIG slice.
Memory read_memory(const Api& api, nvmlDevice_t device);

} // namespace gpuscope::nvml
