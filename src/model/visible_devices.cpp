#include "model/visible_devices.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpuscope {
namespace {

std::vector<DeviceRef> in_cuda_order(const Sample& sample) {
    std::vector<DeviceRef> order;
    if (sample.cuda) {
        for (const CudaDevice& device : sample.cuda->devices) {
            if (const auto found = find_by_uuid(device.uuid, sample)) {
                order.push_back(*found);
            }
        }
    }
    if (order.empty()) {
        for (const GpuSample& gpu : sample.gpus) {
            if (gpu.device.vendor == Vendor::nvidia) {
                order.push_back({.gpu_index = gpu.device.index});
            }
        }
    }
    return order;
}

/// CUDA ignores what follows the digits.
std::optional<std::size_t> leading_number(std::string_view entry) {
    entry = trim(entry);
    return parse_number<std::size_t>(entry.substr(0, entry.find_first_not_of("0123456789")));
}

/// Drivers before 470 name a slice MIG-GPU-<uuid>/<GPU instance>/<compute instance>.
std::string old_mig_id(const GpuSample& gpu, const Slice& slice) {
    return formatted("MIG-{}/{}/{}", gpu.device.uuid, slice.gpu_instance.value_or(-1),
                     slice.compute_instance.value_or(-1));
}

} // namespace

std::optional<int> VisibleDevices::cuda_index(int gpu_index) const {
    const auto found = std::ranges::find(devices, gpu_index, &DeviceRef::gpu_index);
    return found == devices.end() ? std::nullopt : std::optional(static_cast<int>(found - devices.begin()));
}

bool VisibleDevices::includes(DeviceRef device) const {
    return std::ranges::any_of(devices, [&](const DeviceRef& each) {
        return each.gpu_index == device.gpu_index && (!each.slice || !device.slice || each.slice == device.slice);
    });
}

std::optional<DeviceRef> find_by_uuid(std::string_view prefix, const Sample& sample) {
    const std::string wanted = lower_case(prefix);
    if (wanted.size() <= 4 || (!wanted.starts_with("gpu-") && !wanted.starts_with("mig-"))) {
        return std::nullopt;
    }
    std::vector<DeviceRef> matches;
    for (const GpuSample& gpu : sample.gpus) {
        if (lower_case(gpu.device.uuid).starts_with(wanted)) {
            matches.push_back({.gpu_index = gpu.device.index});
        }
        for (const Slice& slice : gpu.slices) {
            if (lower_case(slice.uuid).starts_with(wanted) || lower_case(old_mig_id(gpu, slice)) == wanted) {
                matches.push_back({.gpu_index = gpu.device.index, .slice = slice.index});
            }
        }
    }
    return matches.size() == 1 ? std::optional(matches.front()) : std::nullopt;
}

VisibleDevices resolve_visible_devices(const std::optional<std::string>& value, const Sample& sample) {
    const std::vector<DeviceRef> order = in_cuda_order(sample);
    if (!value) {
        return {.devices = order};
    }
    VisibleDevices visible;
    const bool by_number = needs_cuda_order(value);
    for (const std::string_view part : split(*value, ',')) {
        const std::string_view entry = trim(part);
        // The first entry decides between numbers and UUIDs, whose prefix must be in capitals.
        const auto number = leading_number(entry);
        std::optional<DeviceRef> device;
        if (by_number && number && *number < order.size()) {
            device = order[*number];
        } else if (!by_number && (entry.starts_with("GPU-") || entry.starts_with("MIG-"))) {
            device = find_by_uuid(entry, sample);
        }
        if (!device || find_gpu(sample, device->gpu_index)->device.vendor != Vendor::nvidia) {
            visible.bad_entry = entry;
            break;
        }
        if (std::ranges::find(visible.devices, *device) != visible.devices.end()) {
            return {.bad_entry = std::string(entry)}; // A repeated device makes CUDA refuse the whole list.
        }
        visible.devices.push_back(*device);
    }
    return visible;
}

bool needs_cuda_order(const std::optional<std::string>& value) {
    return value && leading_number(*value);
}

} // namespace gpuscope
