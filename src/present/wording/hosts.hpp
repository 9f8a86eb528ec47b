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
    // Mostly the index is the place, and a job may have thousands.
    if (const auto place = static_cast<std::size_t>(index); place < gpus.size() && gpus[place].device.index == index) {
        return gpus[place].device;
    }
    const auto found = std::ranges::find(gpus, index, [](const auto& gpu) { return gpu.device.index; });
    return found == gpus.end() ? Device{.index = index} : found->device;
}

} // namespace gpuscope
