#pragma once

// Whether a GPU is able to take work. The values are those that the metric table gives for each reading.

#include "gpu/nvml/api.hpp"

namespace gpuscope::nvml {

Reading read_fabric_state(const Api& api, nvmlDevice_t device);
Reading read_unlicensed(const Api& api, nvmlDevice_t device);
Reading read_confidential_not_ready(const Api& api);

} // namespace gpuscope::nvml
