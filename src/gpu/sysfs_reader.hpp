#pragma once

#include <memory>
#include <vector>

#include "gpu/backend.hpp"

namespace gpuscope::gpu {

/// What the readers of /sys have in common: the mean of utilisation and the peak of memory between two requests.
class SysfsReader : public DeviceReader {
public:
    [[nodiscard]] Device device() const final { return device_; }
    ReadResult read(const ReadPlan& plan) final;
    [[nodiscard]] Duration utilization_period() const override { return 100ms; }
    void sample_utilization() final;
    void sample_memory() final;

protected:
    /// `folder` is the GPU's in /sys. It is lost when that has gone.
    SysfsReader(Device device, std::string folder) : device_(std::move(device)), folder_(std::move(folder)) {}

    /// Sets the readings that the GPU has, and its processes. All other readings are `unsupported`.
    virtual void read_into(ReadResult& result, const ReadPlan& plan) = 0;
    /// Unknown if a reading already covers the time since the one before, or if the GPU must be left alone.
    [[nodiscard]] virtual Reading momentary_utilization() const { return {}; }
    [[nodiscard]] virtual Reading used_memory() const { return {}; }

private:
    Device device_;
    std::string folder_;
    std::vector<Point> utilization_; ///< since the last reading
    Reading last_memory_;
    Point memory_peak_;
};

/// A driver whose GPUs need no opening.
Driver driver_of(std::vector<std::function<std::unique_ptr<DeviceReader>()>> makers);

/// Properties that are all `unsupported`.
Properties no_properties();

} // namespace gpuscope::gpu
