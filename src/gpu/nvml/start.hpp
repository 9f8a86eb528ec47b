#pragma once

#include <optional>

#include "gpu/nvml/api.hpp"
#include "gpu/nvml/protocol.hpp"

namespace gpuscope::nvml {

struct Started {
    std::optional<Api> api; ///< none after a failure
    Hello hello;
};

/// Loads and initialises NVML. A failure names its cause and remedy.
Started start();

} // namespace gpuscope::nvml
