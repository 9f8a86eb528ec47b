#pragma once

#include <span>

#include "gpu/nvml/api.hpp"
#include "model/device.hpp"
#include "model/properties.hpp"

namespace gpuscope::nvml {

struct OpenGpu {
    nvmlDevice_t handle;
    Device device;
};

Device identify(const Api& api, nvmlDevice_t handle);

/// `peers` are the GPUs to find the PCIe path to; it may hold `gpu` itself.
Properties describe(const Api& api, const OpenGpu& gpu, std::span<const OpenGpu> peers);

} // namespace gpuscope::nvml
