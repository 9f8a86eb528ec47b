#pragma once

#include <cstdint>
#include <vector>

#include "gpu/nvml/api.hpp"
#include "gpu/protocol.hpp"

namespace gpuscope::nvml {

/// Collects one GPU's Xid errors. The driver queues them, and asking an empty queue costs 4 µs.
class XidWatch {
public:
    XidWatch(const Api& api, nvmlDevice_t device);
    XidWatch(const XidWatch&) = delete;
    XidWatch& operator=(const XidWatch&) = delete;
    ~XidWatch();

    /// Why they cannot be watched; `none` if they are.
    [[nodiscard]] Reason refusal() const { return refusal_; }
    /// Those since the last call, in order.
    [[nodiscard]] std::vector<gpu::DeviceError> take() const;

private:
    const Api& api_;
    nvmlEventSet_t set_{};
    Reason refusal_;
};

} // namespace gpuscope::nvml
