#pragma once

namespace gpuscope::cuda {

inline constexpr const char* helper_role = "gpuscope-cuda";

/// The whole life of the process that asks the CUDA driver for the GPUs' order and limits. It calls
/// cuInit and creates no context, so it takes no GPU memory and appears in no process list.
/// It sends one CudaInventory and exits.
[[noreturn]] void helper_main();

} // namespace gpuscope::cuda
