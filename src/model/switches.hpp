#pragma once

#include <array>
#include <string_view>

namespace gpuscope {

/// Environment variables that change a job's speed or memory, and that scripts often set themselves. They hold no
/// secrets. docs/reference/privacy.md lists them.
inline constexpr auto switch_names = std::to_array<std::string_view>({
    "CUDA_LAUNCH_BLOCKING",
    "NVIDIA_TF32_OVERRIDE",
    "OMP_NUM_THREADS",
    "PYTORCH_NO_CUDA_MEMORY_CACHING",
    "TF_FORCE_GPU_ALLOW_GROWTH",
    "XLA_CLIENT_MEM_FRACTION",
    "XLA_PYTHON_CLIENT_MEM_FRACTION",
    "XLA_PYTHON_CLIENT_PREALLOCATE",
});

} // namespace gpuscope
