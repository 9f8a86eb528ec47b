#pragma once

// For the views of a recording that may have several hosts.

#include <algorithm>

#include "diagnosis/report.hpp"

namespace gpuscope {

/// `own` is a GPU's or a process's.
inline const std::string& host_name(const std::string& own, const RecordingInfo& info) {
    return own.empty() ? info.hostname : own;
}
const std::string& host_name(std::string&& own, const RecordingInfo& info) = delete;

/// By its Device::index. `gpus` are those of a report or of a sample.
Device device_of(int index, const auto& gpus) {
    const auto found = std::ranges::find(gpus, index, [](const auto& gpu) { return gpu.device.index; });
    return found == gpus.end() ? Device{.index = index} : found->device;
}

} // namespace gpuscope
