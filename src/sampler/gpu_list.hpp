#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "sampler/gpu_tracker.hpp"

namespace gpuscope {

/// A GPU's place in the helper that is running now.
struct HelperSlot {
    int driver_index = 0;
    bool opened = false;
    std::optional<Instant> asked_at; ///< while a request is open
    gpu::ReadPlan plan;
};

struct TrackedGpu {
    GpuTracker tracker;
    std::optional<HelperSlot> slot;
};

/// Every GPU seen so far. A new helper may number the GPUs differently, or find fewer. They are recognised by their
/// UUIDs, and keep their places in this list.
class GpuList {
public:
    /// The lists of all back ends take their GPUs' indices from `next_index`.
    explicit GpuList(Vendor vendor = Vendor::nvidia, std::shared_ptr<int> next_index = std::make_shared<int>(0))
        : vendor_(vendor), next_index_(std::move(next_index)) {}

    [[nodiscard]] std::vector<TrackedGpu>& all() { return gpus_; }
    [[nodiscard]] const std::vector<TrackedGpu>& all() const { return gpus_; }

    /// Takes the indices of its first `count` GPUs now.
    void reserve(std::size_t count);
    TrackedGpu& add(std::string pci_address);
    /// Gives the first `count` GPUs the slots in order. `identify` corrects that guess.
    void assign_slots(int count);
    void clear_slots();
    void identify(int driver_index, const Device& device);
    TrackedGpu* at_slot(int driver_index);

private:
    Vendor vendor_;
    std::shared_ptr<int> next_index_;
    std::vector<int> indices_;
    std::vector<TrackedGpu> gpus_;
};

} // namespace gpuscope
