#include "gpu/nvml/xid_watch.hpp"

#include <climits>

namespace gpuscope::nvml {

XidWatch::XidWatch(const Api& api, nvmlDevice_t device) : api_(api), refusal_(reason_of(api.event_set_create(&set_))) {
    if (refusal_ == Reason::none) {
        refusal_ = reason_of(api.register_events(device, nvmlEventTypeXidCriticalError, set_));
    }
}

XidWatch::~XidWatch() {
    if (set_ != nullptr) {
        api_.event_set_free(set_);
    }
}

std::vector<gpu::DeviceError> XidWatch::take() const {
    constexpr std::size_t most_at_once = 64; // The rest of a storm waits for the next tick.
    std::vector<gpu::DeviceError> xids;
    for (std::size_t i = 0; i < most_at_once && refusal_ == Reason::none; ++i) {
        nvmlEventData_t event{.gpuInstanceId = UINT_MAX}; // Older drivers leave it so.
        if (api_.event_wait(set_, &event, 0) != NVML_SUCCESS) {
            break;
        }
        if (event.eventType == nvmlEventTypeXidCriticalError) {
            xids.push_back({event.eventData, event.gpuInstanceId <= INT_MAX
                                                 ? std::optional(static_cast<int>(event.gpuInstanceId))
                                                 : std::nullopt});
        }
    }
    return xids;
}

} // namespace gpuscope::nvml
