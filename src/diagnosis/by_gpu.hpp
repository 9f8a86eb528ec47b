#pragma once

// What a live diagnosis says about one GPU.

#include <algorithm>

#include "diagnosis/diagnosis.hpp"

namespace gpuscope {

/// Null if the GPU has no readings in that time.
inline const Assessment* assessment_of(const Diagnosis& diagnosis, int gpu_index) {
    const auto found =
        std::ranges::find(diagnosis.gpus, gpu_index, [](const GpuDiagnosis& gpu) { return gpu.device.index; });
    return found != diagnosis.gpus.end() ? &found->assessment : nullptr;
}

/// Null unless a job is stalled now: on that GPU, or without one on any.
inline const Finding* stall_on(const Diagnosis& diagnosis, std::optional<int> gpu) {
    const auto found = std::ranges::find_if(diagnosis.findings, [&](const Finding& each) {
        return each.id == "stalled" && each.comes_first() &&
               (!gpu || std::ranges::count(each.gpus, *gpu, &Device::index) > 0);
    });
    return found != diagnosis.findings.end() ? &*found : nullptr;
}

} // namespace gpuscope
