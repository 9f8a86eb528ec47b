#include "gpu/nvml/api.hpp"

#include "base/text.hpp"
#include "platform/clock.hpp"

namespace gpuscope::nvml {

Reason reason_of(nvmlReturn_t status) {
    switch (status) {
    case NVML_SUCCESS:
        return Reason::none;
    case NVML_ERROR_NOT_SUPPORTED:
    case NVML_ERROR_FUNCTION_NOT_FOUND:
    case NVML_ERROR_ARGUMENT_VERSION_MISMATCH:
    case NVML_ERROR_DEPRECATED:
        return Reason::unsupported;
    case NVML_ERROR_NO_PERMISSION:
    case NVML_ERROR_OPERATING_SYSTEM:
        return Reason::no_permission;
    case NVML_ERROR_GPU_IS_LOST:
    case NVML_ERROR_RESET_REQUIRED:
        return Reason::lost;
    default:
        return Reason::failed;
    }
}

std::string status_text(nvmlReturn_t status) {
    switch (status) {
    case NVML_ERROR_GPU_IS_LOST:
        return "it has fallen off the bus or stopped responding";
    case NVML_ERROR_RESET_REQUIRED:
        return "it needs a reset";
    case NVML_ERROR_NO_PERMISSION:
        return "this user has no permission to use it";
    case NVML_ERROR_OPERATING_SYSTEM:
        return "the operating system blocks access to it, probably through a cgroup";
    case NVML_ERROR_INSUFFICIENT_POWER:
        return "its power cables are not connected properly";
    case NVML_ERROR_IRQ_ISSUE:
        return "the kernel found a problem with its interrupts";
    case NVML_ERROR_DRIVER_NOT_LOADED:
        return "the driver is not loaded";
    case NVML_ERROR_FUNCTION_NOT_FOUND:
        return "the driver's library is missing a basic function";
    case NVML_ERROR_NOT_SUPPORTED:
        return "the driver no longer gives readings that it gave before";
    case NVML_ERROR_UNKNOWN:
        return "the driver reports an unknown error";
    default:
        return formatted("the driver reports NVML error {}", static_cast<int>(status));
    }
}

Failure gpu_problem(nvmlReturn_t status) {
    return {status_text(status), reason_of(status) == Reason::no_permission
                                     ? "A job or container may use only the GPUs that it was given. Otherwise check "
                                       "the mode and group of /dev/nvidia*."
                                     : ""};
}

std::string pci_address(const nvmlPciInfo_t& pci) {
    // Only the text has the function, which is not 0 for a virtual function. Every version of the struct has this one.
    const std::string_view id(pci.busIdLegacy, strnlen(pci.busIdLegacy, sizeof pci.busIdLegacy));
    const auto function = parse_number<unsigned>(id.substr(id.rfind('.') + 1));
    return formatted("{:04x}:{:02x}:{:02x}.{}", pci.domain, pci.bus, pci.device, function.value_or(0));
}

Reading typed_value(nvmlValueType_t type, const nvmlValue_t& value) {
    switch (type) {
    case NVML_VALUE_TYPE_DOUBLE:
        return value.dVal;
    case NVML_VALUE_TYPE_UNSIGNED_INT:
        return static_cast<double>(value.uiVal);
    case NVML_VALUE_TYPE_UNSIGNED_LONG:
    case NVML_VALUE_TYPE_UNSIGNED_LONG_LONG:
        return static_cast<double>(value.ullVal);
    case NVML_VALUE_TYPE_SIGNED_LONG_LONG:
        return static_cast<double>(value.sllVal);
    case NVML_VALUE_TYPE_SIGNED_INT:
        return value.siVal;
    case NVML_VALUE_TYPE_UNSIGNED_SHORT:
        return value.usVal;
    default:
        return Reason::unsupported;
    }
}

unsigned long long wall_clock_now() {
    return static_cast<unsigned long long>(anchor_now().unix_time.count());
}

} // namespace gpuscope::nvml
