#pragma once

// What the helper processes that load the CUDA driver have in common.

#include <cstdlib>
#include <string>

#include <cuda.h>

#include "base/failure.hpp"
#include "base/text.hpp"
#include "gpu/nvidia_library.hpp"

namespace gpuscope::cuda {

inline Result<SharedLibrary> open_driver() {
    // Stay out of the user's profiler, and away from an MPS daemon, which would start a server for us.
    unsetenv("CUDA_INJECTION64_PATH");
    setenv("CUDA_MPS_PIPE_DIRECTORY", "/nonexistent", 1);
    if (const auto library = open_nvidia_library("libcuda.so.1")) {
        return *library;
    }
    return fail("The CUDA driver's library, libcuda.so.1, was not found.",
                "Install the driver's compute package; for a container, add `compute` to NVIDIA_DRIVER_CAPABILITIES.");
}

inline Failure init_failure(CUresult status) {
    const std::string cause =
        formatted("The CUDA driver did not start (cuInit gave error {})", static_cast<int>(status));
    switch (status) {
    case CUDA_ERROR_STUB_LIBRARY:
        return {cause + ": libcuda.so.1 is the toolkit's stub.", "Take the stubs folder out of LD_LIBRARY_PATH."};
    case CUDA_ERROR_NO_DEVICE:
        return {cause + ": it found no GPU.", "Under MIG, create a slice; in a job or container, ask for a GPU."};
    case CUDA_ERROR_SYSTEM_NOT_READY:
        return {
            cause + ": the system is not ready.",
            "On a machine with NVSwitch, an administrator must start nvidia-fabricmanager. In confidential computing "
            "mode, the GPU must pass its attestation and then be set ready with `nvidia-smi conf-compute -srs 1`."};
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
    case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
        return {cause + ": libcuda.so.1 does not match the kernel driver.",
                "Reboot after a driver upgrade, and take any cuda/compat folder out of LD_LIBRARY_PATH."};
    default:
        return {cause + ".", "When no job is using a GPU, reload its kernel module: `sudo rmmod nvidia_uvm && sudo "
                             "modprobe nvidia_uvm`."};
    }
}

} // namespace gpuscope::cuda
