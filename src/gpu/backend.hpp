#pragma once

// What a vendor's back end implements. Its code runs only in a helper process, where any call may hang.

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "gpu/protocol.hpp"
#include "model/host_facts.hpp"
#include "platform/host_root.hpp"

namespace gpuscope::gpu {

/// Reads one GPU. Only one thread at a time calls it.
class DeviceReader {
public:
    virtual ~DeviceReader() = default;

    /// All but its index.
    [[nodiscard]] virtual Device device() const = 0;
    virtual ReadResult read(const ReadPlan& plan) = 0;
    /// `peers` are the GPUs of the same back end that are answering, this one included. Other threads are using them,
    /// so only their constant members may be read.
    [[nodiscard]] virtual Properties properties(std::span<const DeviceReader* const> peers) const = 0;

    /// How often the driver updates its figure for utilisation.
    [[nodiscard]] virtual Duration utilization_period() const = 0;
    /// Reads only utilisation. The next result has the mean of these readings and its own.
    virtual void sample_utilization() = 0;
    /// Reads only the memory in use. The next result reports a peak that it would otherwise have missed.
    virtual void sample_memory() = 0;
};

/// A driver that has been loaded, or has failed to load.
struct Driver {
    Hello hello;
    /// Opens the GPU of that index. Several threads may call it at once. It is empty if `hello` has a failure.
    /// The Driver must outlive the readers.
    std::function<Result<std::unique_ptr<DeviceReader>>(int)> open;
};

struct Backend {
    const char* helper_role; ///< the name of its helper process
    Vendor vendor;
    std::string_view hang_remedy;
    std::string_view crash_remedy;
    /// Whether to try it on this machine. This runs in gpuscope's own process, so it must be quick and wake no GPU.
    bool (*is_present)(const HostRoot&);
    Driver (*load)();
    /// The GPUs that loading the driver would wake. Without it, the readers themselves leave a sleeping GPU alone.
    std::vector<PciGpu> (*woken_by_loading)(const HostRoot&) = nullptr;
};

/// Every back end, in the order in which their GPUs are numbered.
std::span<const Backend> backends();

/// The main function of the helper process, which is the only one that loads the back end's driver. See protocol.hpp.
[[noreturn]] void helper_main(const Backend& backend);

} // namespace gpuscope::gpu
