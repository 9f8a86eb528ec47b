#pragma once

#include <optional>
#include <string>
#include <vector>

#include "health/notices.hpp"
#include "model/bandwidth.hpp"

namespace gpuscope {

struct GpuBandwidth {
    GpuSample gpu; ///< before the copies
    CopyResult copies;
    Reading expected; ///< bytes a second, of pinned memory over the best link that card and slot allow
    std::vector<Notice> notices;

    [[nodiscard]] bool measured() const { return copies.alone.front().known(); }
};

/// What `gpuscope bandwidth` found.
struct Bandwidth {
    double copy_bytes = 0;
    std::vector<GpuBandwidth> gpus;
    CopyRates together;  ///< the sums over the GPUs
    std::string summary; ///< sentences
};

/// Why a GPU must not be measured. With `force`, a GPU that is in use is measured too.
std::optional<Notice> why_skipped(const GpuSample& gpu, bool force);

/// Adds what each link should give, and what the figures mean.
Bandwidth judge_bandwidth(std::vector<GpuBandwidth> gpus, double copy_bytes);

} // namespace gpuscope
