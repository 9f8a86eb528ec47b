#include "present/wording/property_list.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/reading_text.hpp"

namespace gpuscope {
namespace {

Property unknown(std::string_view key, std::string_view label, std::string why = "N/A") {
    return {key, label, {}, std::move(why)};
}

Property text_property(std::string_view key, std::string_view label, const std::string& value) {
    return value.empty() ? unknown(key, label) : Property{key, label, value, value};
}

Property number_property(std::string_view key, std::string_view label, Reading value, Unit unit = Unit::count) {
    return value.known() ? Property{key, label, value.value(), reading_text(value, unit)} : unknown(key, label);
}

Property flag(std::string_view key, std::string_view label, Reading value) {
    return value.known() ? Property{key, label, value.value() > 0, value.value() > 0 ? "yes" : "no"}
                         : unknown(key, label);
}

Property triple(std::string_view key, std::string_view label, const std::array<Reading, 3>& values) {
    if (!std::ranges::all_of(values, &Reading::known)) {
        return unknown(key, label);
    }
    const std::array numbers{values[0].value(), values[1].value(), values[2].value()};
    return {key, label, numbers, formatted("{:.0f} × {:.0f} × {:.0f}", numbers[0], numbers[1], numbers[2])};
}

const Properties& properties_of(const GpuSample& gpu) {
    static const Properties none;
    return gpu.properties ? *gpu.properties : none;
}

Property cuda_index(const GpuSample& gpu, const Sample& sample, const DeviceVariables& variables) {
    constexpr std::string_view key = "cuda_index";
    constexpr std::array labels{"Index (CUDA)", "Index (ROCm)", "Index (Level Zero)"};
    const Vendor vendor = gpu.device.vendor;
    const std::string_view label = labels.at(static_cast<std::size_t>(vendor));
    if (vendor == Vendor::nvidia && (!sample.cuda || sample.cuda->failure)) {
        return unknown(key, label);
    }
    const auto index = runtime_devices(vendor, variables, sample).cuda_index(gpu.device.index);
    return index ? number_property(key, label, *index)
                 : unknown(key, label, formatted("hidden from {}", about(vendor).runtime));
}

std::string compute_mode_text(ComputeMode mode) {
    constexpr std::array names{"", "Default", "Exclusive thread", "Prohibited", "Exclusive process"};
    return names.at(static_cast<std::size_t>(mode));
}

std::vector<Property> compute_properties(const CudaDevice& cuda, const Properties& nvml) {
    const Reading clock_mhz = cuda.clock_khz.known() ? cuda.clock_khz.scaled(1e-3) : nvml.max_sm_clock_mhz;
    return {
        number_property("sm_count", "Multiprocessors (SMs)", cuda.sm_count),
        number_property("clock_rate_mhz", "Clock rate", clock_mhz, Unit::megahertz),
        text_property("compute_mode", "Compute mode", compute_mode_text(nvml.compute_mode)),
        number_property("warp_size", "Warp size", cuda.warp_size),
        number_property("max_threads_per_block", "Threads per block", cuda.max_threads_per_block),
        number_property("max_threads_per_sm", "Threads per SM", cuda.max_threads_per_sm),
        triple("max_block_size", "Largest block", cuda.max_block_size),
        triple("max_grid_size", "Largest grid", cuda.max_grid_size),
        number_property("shared_memory_per_block_bytes", "Shared memory per block", cuda.shared_memory_per_block_bytes,
                        Unit::bytes),
        number_property("shared_memory_per_block_optin_bytes", "  on request", cuda.shared_memory_per_block_optin_bytes,
                        Unit::bytes),
        number_property("single_to_double_ratio", "FP32 to FP64 speed", cuda.single_to_double_ratio),
        flag("overlaps_copies", "Copies overlap kernels", cuda.copy_engines),
        number_property("copy_engines", "Copy engines", cuda.copy_engines),
        flag("kernel_timeout", "Kernel time-out", cuda.kernel_timeout),
        flag("can_map_host_memory", "Can map host memory", cuda.can_map_host_memory),
    };
}

std::vector<Property> memory_properties(const GpuSample& gpu, const CudaDevice& cuda, const Properties& nvml) {
    return {
        number_property("memory_free_bytes", "Free memory", gpu.readings["memory_free_bytes"], Unit::bytes),
        number_property("memory_reserved_bytes", "Reserved memory", gpu.readings["memory_reserved_bytes"], Unit::bytes),
        number_property("memory_bus_bits", "Bus width in bits", cuda.memory_bus_bits),
        number_property("max_memory_clock_mhz", "Memory clock", nvml.max_memory_clock_mhz, Unit::megahertz),
        number_property("l2_cache_bytes", "L2 cache", cuda.l2_cache_bytes, Unit::bytes),
        flag("ecc_enabled", "ECC", nvml.ecc_enabled),
        number_property("rows_remapped", "Remapped rows", nvml.rows_remapped),
    };
}

std::vector<Property> board_properties(const GpuSample& gpu, const Properties& nvml) {
    const auto if_described = [&](double value) { return gpu.properties ? Reading(value) : Reading(); };
    return {
        text_property("pci_address", "PCI address", gpu.device.pci_address),
        number_property("minor_number", "Minor (/dev/nvidiaN)", nvml.minor_number),
        number_property("max_pcie_generation", "Best PCIe generation", nvml.max_pcie_generation),
        number_property("max_pcie_width_lanes", "Most PCIe lanes", nvml.max_pcie_width_lanes),
        number_property("nvlink_count", "Active NVLinks", if_described(static_cast<double>(nvml.nvlinks.size()))),
        text_property("local_cpus", "Nearest CPUs", nvml.local_cpus),
        number_property("numa_node", "NUMA node", nvml.numa_node),
        number_property("power_limit_watts", "Power limit", gpu.readings["power_limit_watts"], Unit::watts),
        number_property("slowdown_celsius", "Slows down at", nvml.slowdown_celsius, Unit::celsius),
        flag("persistence_mode", "Persistence mode", nvml.persistence),
        flag("mig", "MIG", if_described(gpu.mig ? 1 : 0)),
        text_property("vbios", "VBIOS", nvml.vbios),
    };
}

/// Most properties are known only of NVIDIA's GPUs. Another's has no line for those, and null in JSON.
std::vector<Property> as_they_apply(const GpuSample& gpu, std::vector<Property> properties) {
    for (Property& property : properties) {
        const bool is_nvidias = is_one_of(property.key, "nvlink_count mig driver_version cuda_version");
        const bool is_unknown = std::holds_alternative<std::nullptr_t>(property.value) &&
                                !is_one_of(property.key, "cuda_index memory_total_bytes");
        if (gpu.device.vendor != Vendor::nvidia && (is_nvidias || is_unknown)) {
            property = unknown(property.key, "");
        }
    }
    return properties;
}

} // namespace

std::vector<Property> basic_properties(const GpuSample& gpu, const Sample& sample, const DeviceVariables& variables) {
    const Properties& nvml = properties_of(gpu);
    const std::string capability =
        nvml.capability_major.known() && nvml.capability_minor.known()
            ? reading_text(nvml.capability_major, Unit::count) + "." + reading_text(nvml.capability_minor, Unit::count)
            : "";
    Property model = text_property("driver_model", "Driver model", nvml.driver_model);
    if (nvml.driver_model.empty() && gpu.properties) {
        model.text = "N/A (Linux)";
    }
    Property memory =
        number_property("memory_total_bytes", "Total memory", gpu.readings["memory_total_bytes"], Unit::bytes);
    if (gpu.memory_shared_with_host) {
        memory.text += " (host's)";
    }
    return as_they_apply(gpu, {number_property("index", gpu.device.vendor == Vendor::nvidia ? "Index (NVML)" : "Index",
                                               gpu.device.index_on_host()),
                               cuda_index(gpu, sample, variables),
                               text_property("compute_capability", "Compute capability", capability), std::move(model),
                               std::move(memory)});
}

std::vector<Property> panel_properties(const GpuSample& gpu, const Sample& sample, const DeviceVariables& variables) {
    std::vector<Property> properties = basic_properties(gpu, sample, variables);
    std::erase_if(properties, [&](const Property& property) {
        return property.label.empty() || (property.key == "driver_model" && properties_of(gpu).driver_model.empty());
    });
    return properties;
}

std::vector<PropertySection> all_properties(const GpuSample& gpu, const Sample& sample,
                                            const DeviceVariables& variables) {
    static const CudaDevice unasked;
    const CudaDevice* const found = find_cuda_device(sample, gpu.device);
    const CudaDevice& cuda = found != nullptr ? *found : unasked;
    const Properties& nvml = properties_of(gpu);

    std::vector<Property> identity{text_property("name", "Name", gpu.device.name),
                                   text_property("uuid", "UUID", gpu.device.uuid)};
    std::ranges::move(basic_properties(gpu, sample, variables), std::back_inserter(identity));
    identity.push_back(text_property("driver_version", "Driver version", sample.driver.version));
    identity.push_back(text_property("cuda_version", "CUDA version", sample.driver.cuda_version));
    return {{"Identity", as_they_apply(gpu, std::move(identity))},
            {"Compute", as_they_apply(gpu, compute_properties(cuda, nvml))},
            {"Memory", as_they_apply(gpu, memory_properties(gpu, cuda, nvml))},
            {"Board", as_they_apply(gpu, board_properties(gpu, nvml))}};
}

} // namespace gpuscope
