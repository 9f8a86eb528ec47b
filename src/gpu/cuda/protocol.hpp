#pragma once

// The CUDA helper sends one CudaInventory and exits.

#include "model/properties.hpp"
#include "platform/wire.hpp"

namespace gpuscope {

namespace cuda {
inline constexpr const char* helper_role = "gpuscope-cuda";
} // namespace cuda

void members(auto& archive, CudaDevice& m) {
    archive(m.uuid, m.sm_count, m.clock_khz, m.warp_size, m.max_threads_per_block, m.max_threads_per_sm,
            m.max_block_size, m.max_grid_size, m.shared_memory_per_block_bytes, m.shared_memory_per_block_optin_bytes,
            m.l2_cache_bytes, m.memory_bus_bits, m.single_to_double_ratio, m.copy_engines, m.kernel_timeout,
            m.can_map_host_memory);
}

void members(auto& archive, CudaInventory& m) {
    archive(m.devices, m.failure, m.refused, m.not_ready);
}

} // namespace gpuscope
