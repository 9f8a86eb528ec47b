#pragma once

// Each vendor's runtime has a variable that chooses a program's GPUs. visible_devices.hpp has the rules of CUDA's.

#include <optional>
#include <string>
#include <vector>

#include "model/visible_devices.hpp"

namespace gpuscope {

struct DeviceVariables {
    std::optional<std::string> cuda;
    std::optional<std::string> rocr;
    std::optional<std::string> hip;
    std::optional<std::string> level_zero;

    /// `value_of` gives a variable's value, or none if it is not set.
    static DeviceVariables read(const auto& value_of) {
        return {value_of("CUDA_VISIBLE_DEVICES"), value_of("ROCR_VISIBLE_DEVICES"), value_of("HIP_VISIBLE_DEVICES"),
                value_of("ZE_AFFINITY_MASK")};
    }

    /// Those that are set and that a vendor's runtime obeys, as in "ROCR_VISIBLE_DEVICES is '0,1'". Empty if none is.
    [[nodiscard]] std::string text(Vendor vendor) const;
    bool operator==(const DeviceVariables&) const = default;
};

/// What a program would see of one vendor's GPUs, in the order in which it numbers them.
VisibleDevices runtime_devices(Vendor vendor, const DeviceVariables& variables, const Sample& sample);

/// The GPUs of all vendors that the variables do not hide.
VisibleDevices unhidden_devices(const DeviceVariables& variables, const Sample& sample);

/// The GPUs that the variables were set to give to a job. It is empty if none is set.
VisibleDevices given_devices(const DeviceVariables& variables, const Sample& sample);

} // namespace gpuscope
