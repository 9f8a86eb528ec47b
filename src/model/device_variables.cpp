#include "model/device_variables.hpp"

#include <algorithm>

#include "base/lists.hpp"
#include "base/text.hpp"

namespace gpuscope {
namespace {

/// A GPU that is divided into partitions comes once for each.
std::vector<DeviceRef> in_runtime_order(Vendor vendor, const Sample& sample) {
    std::vector<std::pair<int, int>> numbered;
    for (const GpuSample& gpu : sample.gpus) {
        for (const int number : gpu.device.vendor == vendor ? gpu.device.runtime_indices : std::vector<int>()) {
            numbered.emplace_back(number, gpu.device.index);
        }
    }
    std::ranges::sort(numbered);
    return transformed(numbered, [](const auto& each) { return DeviceRef{.gpu_index = each.second}; });
}

/// ROCm takes numbers and UUIDs, and stops at the first entry that it cannot use.
VisibleDevices chosen_by_rocm(const std::optional<std::string>& value, VisibleDevices all, const Sample& sample) {
    if (!value) {
        return all;
    }
    VisibleDevices chosen{.bad_entry = all.bad_entry};
    for (const std::string_view entry : split(*value, ',')) {
        const auto number = parse_number<std::size_t>(trim(entry));
        const auto device =
            number && *number < all.devices.size() ? all.devices[*number] : find_by_uuid(trim(entry), sample);
        if (!device || !all.includes(*device)) {
            chosen.bad_entry = trim(entry);
            break;
        }
        chosen.devices.push_back(*device);
    }
    return chosen;
}

/// Level Zero keeps its own order, and skips what it cannot use. "1.0" is a part of GPU 1.
VisibleDevices chosen_by_level_zero(std::string_view value, const std::vector<DeviceRef>& all) {
    VisibleDevices chosen;
    for (std::size_t i = 0; i < all.size(); ++i) {
        const auto names_it = [&](std::string_view entry) {
            return parse_number<std::size_t>(trim(take_until(entry, '.'))) == i;
        };
        if (value.empty() || value == "default" || std::ranges::any_of(split(value, ','), names_it)) {
            chosen.devices.push_back(all[i]);
        }
    }
    return chosen;
}

} // namespace

std::string DeviceVariables::text(Vendor vendor) const {
    std::vector<std::string> parts;
    const auto add = [&](bool applies, std::string_view name, const std::optional<std::string>& value) {
        if (applies && value) {
            parts.push_back(formatted("{} is '{}'", name, *value));
        }
    };
    add(vendor == Vendor::amd, about(Vendor::amd).variable, rocr);
    add(vendor == Vendor::amd, "HIP_VISIBLE_DEVICES", hip);
    add(vendor == Vendor::nvidia || (vendor == Vendor::amd && !hip), about(Vendor::nvidia).variable, cuda);
    add(vendor == Vendor::intel, about(Vendor::intel).variable, level_zero);
    return join(parts, " and ");
}

VisibleDevices runtime_devices(Vendor vendor, const DeviceVariables& variables, const Sample& sample) {
    if (vendor == Vendor::nvidia) {
        return resolve_visible_devices(variables.cuda, sample);
    }
    const std::vector<DeviceRef> order = in_runtime_order(vendor, sample);
    if (vendor == Vendor::intel) {
        return chosen_by_level_zero(variables.level_zero.value_or(""), order);
    }
    // HIP chooses among those that the runtime below it has left. Without its own variable it obeys CUDA's.
    return chosen_by_rocm(variables.hip ? variables.hip : variables.cuda,
                          chosen_by_rocm(variables.rocr, {.devices = order}, sample), sample);
}

VisibleDevices unhidden_devices(const DeviceVariables& variables, const Sample& sample) {
    VisibleDevices unhidden;
    for (const VendorInfo& each : vendors) {
        if (!variables.text(each.vendor).empty()) {
            std::ranges::copy(runtime_devices(each.vendor, variables, sample).devices,
                              std::back_inserter(unhidden.devices));
            continue;
        }
        for (const GpuSample& gpu : sample.gpus) {
            if (gpu.device.vendor == each.vendor) {
                unhidden.devices.push_back({.gpu_index = gpu.device.index});
            }
        }
    }
    // Choosing among one vendor's GPUs also leaves out another's integrated graphics.
    if (const Vendor main = main_vendor(sample); !variables.text(main).empty()) {
        std::erase_if(unhidden.devices, [&](DeviceRef each) {
            const Device& device = find_gpu(sample, each.gpu_index)->device;
            return device.integrated && device.vendor != main;
        });
    }
    return unhidden;
}

VisibleDevices given_devices(const DeviceVariables& variables, const Sample& sample) {
    // Slurm may set every vendor's variable to the same numbers, so only the main vendor's is believed.
    const Vendor vendor = main_vendor(sample);
    VisibleDevices given =
        variables.text(vendor).empty() ? VisibleDevices() : runtime_devices(vendor, variables, sample);
    std::erase_if(given.devices, [&](DeviceRef each) { return find_gpu(sample, each.gpu_index)->device.integrated; });
    return given;
}

} // namespace gpuscope
