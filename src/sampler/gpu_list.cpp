#include "sampler/gpu_list.hpp"

#include <algorithm>

namespace gpuscope {

void GpuList::reserve(std::size_t count) {
    while (indices_.size() < count) {
        indices_.push_back((*next_index_)++);
    }
}

TrackedGpu& GpuList::add(std::string pci_address) {
    reserve(gpus_.size() + 1);
    return gpus_.emplace_back(
        GpuTracker({.index = indices_[gpus_.size()], .pci_address = std::move(pci_address), .vendor = vendor_}));
}

void GpuList::assign_slots(int count) {
    while (std::ssize(gpus_) < count) {
        add("");
    }
    for (int i = 0; i < count; ++i) {
        gpus_[static_cast<std::size_t>(i)].slot = HelperSlot{.driver_index = i};
    }
}

void GpuList::clear_slots() {
    for (TrackedGpu& tracked : gpus_) {
        tracked.slot.reset();
    }
}

TrackedGpu* GpuList::at_slot(int driver_index) {
    const auto found = std::ranges::find_if(
        gpus_, [&](const TrackedGpu& tracked) { return tracked.slot && tracked.slot->driver_index == driver_index; });
    return found == gpus_.end() ? nullptr : &*found;
}

void GpuList::identify(int driver_index, const Device& device) {
    const auto uuid_of = [](const TrackedGpu& tracked) -> const std::string& {
        return tracked.tracker.sample().device.uuid;
    };
    const auto known = std::ranges::find_if(gpus_, [&](const TrackedGpu& tracked) {
        return !device.uuid.empty() && uuid_of(tracked) == device.uuid && !(tracked.slot && tracked.slot->opened);
    });
    TrackedGpu* owner = known != gpus_.end() ? &*known : at_slot(driver_index);
    if (owner == nullptr) {
        return;
    }
    if (known == gpus_.end() && !uuid_of(*owner).empty()) {
        owner = &add(""); // A new GPU has the number that another had before.
    }
    std::swap(owner->slot, at_slot(driver_index)->slot);
    if (owner->slot) {
        owner->slot->opened = true;
    }
    owner->tracker.identify(device);
}

} // namespace gpuscope
