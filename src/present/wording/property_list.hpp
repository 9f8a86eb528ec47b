#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "model/device_variables.hpp"
#include "model/sample.hpp"

namespace gpuscope {

/// One fact about a GPU, for people and for JSON.
struct Property {
    using Value = std::variant<std::nullptr_t, bool, double, std::string, std::array<double, 3>>;

    std::string_view key;
    std::string_view label; ///< empty if it does not apply to the GPU, and is not to be shown
    Value value;            ///< null where it is unknown
    std::string text;
};

struct PropertySection {
    std::string_view title;
    std::vector<Property> properties;
};

/// The index, by NVML and by CUDA, compute capability, driver model and total memory.
/// `variables` is that variable's value, which decides the CUDA index.
std::vector<Property> basic_properties(const GpuSample& gpu, const Sample& sample, const DeviceVariables& variables);

/// The basic properties that deserve a line in a monitor's small panel. Only Windows has a driver model.
std::vector<Property> panel_properties(const GpuSample& gpu, const Sample& sample, const DeviceVariables& variables);

/// The basic properties, and all others.
std::vector<PropertySection> all_properties(const GpuSample& gpu, const Sample& sample,
                                            const DeviceVariables& variables);

} // namespace gpuscope
