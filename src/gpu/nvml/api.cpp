#include "gpu/nvml/api.hpp"

#include "base/lists.hpp"
#include "base/text.hpp"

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
    constexpr auto texts = std::to_array<std::pair<nvmlReturn_t, const char*>>({
        {NVML_ERROR_GPU_IS_LOST, "it has fallen off the bus or stopped responding"},
        {NVML_ERROR_RESET_REQUIRED, "it needs a reset"},
        {NVML_ERROR_NO_PERMISSION, "this user has no permission to use it"},
        {NVML_ERROR_OPERATING_SYSTEM, "the operating system blocks access to it, probably through a cgroup"},
        {NVML_ERROR_INSUFFICIENT_POWER, "its power cables are not connected properly"},
        {NVML_ERROR_IRQ_ISSUE, "the kernel found a problem with its interrupts"},
        {NVML_ERROR_DRIVER_NOT_LOADED, "the driver is not loaded"},
        {NVML_ERROR_FUNCTION_NOT_FOUND, "the driver's library is missing a basic function"},
        {NVML_ERROR_NOT_SUPPORTED, "the driver no longer gives readings that it gave before"},
        {NVML_ERROR_UNKNOWN, "the driver reports an unknown error"},
    });
    const auto text = look_up(texts, status);
    return text ? *text : formatted("the driver reports NVML error {}", static_cast<int>(status));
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

} // namespace gpuscope::nvml
