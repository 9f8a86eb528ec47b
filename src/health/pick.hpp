#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/sample.hpp"

namespace gpuscope {

struct PickRequest {
    std::size_t count = 1;
    /// Free memory that each must have. If it is set, a GPU that holds only idle processes may be picked.
    std::optional<double> memory_bytes;
    /// A job computes on one vendor's GPUs. Without it, that is the machine's main vendor.
    std::optional<Vendor> vendor;
    bool takes_integrated = false;
};

struct Picked {
    int gpu_index = 0;
    std::string id; ///< for its vendor's variable: its UUID or its slice's, or else `number`
    int number = 0; ///< in that variable
    Vendor vendor = Vendor::nvidia;
    bool is_slice = false;
    bool shared = false; ///< other processes hold memory on it
    double free_bytes = 0;
};

/// The best free GPUs: unshared ones first, then by free memory. A failure says why each is not free.
Result<std::vector<Picked>> pick_gpus(const Sample& machine, const PickRequest& request);

/// The lower is the better.
std::pair<bool, long> picking_order(const Picked& gpu);
/// False if the machine's GPUs are too few or too small, so that waiting would not help.
bool could_ever_pick(const Sample& sample, const PickRequest& request);

/// Why a plain `pick` would take neither the GPU nor a slice of it, as in "has 2 processes". None if it would.
std::optional<std::string> why_not_free(const GpuSample& gpu, const Sample& sample);
/// Why no program can run on it, as in "prohibits compute". None if one can.
std::optional<std::string> why_no_compute(const GpuSample& gpu);

} // namespace gpuscope
