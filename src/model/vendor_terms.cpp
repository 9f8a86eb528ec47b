#include "model/vendor_terms.hpp"

#include <algorithm>

namespace gpuscope {
namespace {

/// One thing, as each vendor calls it, in the order of Vendor.
using Term = std::array<std::string_view, vendors.size()>;

constexpr Term column(std::string_view VendorInfo::* field) {
    Term term;
    std::ranges::transform(vendors, term.begin(), field);
    return term;
}

// The first row that fits counts. A cell is empty where the vendor has no such thing.
// clang-format off
constexpr auto terms = std::to_array<Term>({
    column(&VendorInfo::variable),
    {"CUDA_LAUNCH_BLOCKING=1", "HIP_LAUNCH_BLOCKING=1", "UR_L0_SERIALIZE=2"},
    {"CUDA_LAUNCH_BLOCKING", "HIP_LAUNCH_BLOCKING", ""},
    {"PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_HIP_ALLOC_CONF", "PYTORCH_ALLOC_CONF"},
    {"PYTORCH_NO_CUDA_MEMORY_CACHING", "PYTORCH_NO_HIP_MEMORY_CACHING", ""},
    {"JAX_PLATFORMS=cuda", "JAX_PLATFORMS=rocm", ""},
    {"NCCL, NCCL_DEBUG=INFO", "RCCL, NCCL_DEBUG=INFO", "oneCCL, CCL_LOG_LEVEL=info"},

    // PyTorch calls an AMD GPU "cuda" too, which would read like advice for another machine.
    {".to(\"cuda\")", ".to(torch.accelerator.current_accelerator())", ".to(\"xpu\")"},
    {"device=\"cuda\"", "device=device", "device=\"xpu\""},
    {"autocast(\"cuda\"", "autocast(device.type", "autocast(\"xpu\""},
    {"`torch.cuda.empty_cache()`", "PyTorch's `empty_cache()`", "`torch.xpu.empty_cache()`"},
    {"torch.version.cuda", "torch.version.hip", "torch.version.xpu"},

    {"cudaMallocHost", "hipHostMalloc", "sycl::malloc_host"},
    {"cudaFreeHost", "hipHostFree", "sycl::free"},
    {"cudaFree", "hipFree", "sycl::free"},
    {"cudaMemPrefetchAsync", "hipMemPrefetchAsync", "sycl::queue::prefetch"},
    {"cudaDeviceReset", "hipDeviceReset", "zeContextDestroy"},
    {"cudaStreamBeginCapture", "hipStreamBeginCapture", "command_graph::begin_recording"},
    {"cudaGraphLaunch", "hipGraphLaunch", "queue::ext_oneapi_graph"},
    {"cublasSgemm", "hipblasSgemm", "oneapi::mkl::blas::row_major::gemm"},
    {"cuBLAS", "hipBLAS", "oneMKL"},
    {"cuFFT", "rocFFT", "oneMKL"},

    {"nvidia-smi -q -d POWER", "amd-smi static --limit", "xpu-smi config -d INDEX"},
    {"nvidia-smi --reset-gpu-clocks", "amd-smi reset --clocks", "xpu-smi config --frequencyrange"},
    {"/dev/nvidia*", "/dev/kfd /dev/dri/*", "/dev/dri/*"},

    {" (SMs)", "", ""},
    {"SM", "compute unit", "compute unit"},
    {"tensor cores", "matrix cores", "matrix engines"},
    {"CUDA graph", "HIP graph", "SYCL graph"},
    {"CUDA out of memory", "HIP out of memory", "XPU out of memory"},
    {"CUDA support", "ROCm support", "XPU support"},
    column(&VendorInfo::runtime),
});
// clang-format on

} // namespace

std::string in_terms_of(Vendor vendor, std::string_view text) {
    if (vendor == Vendor::nvidia) {
        return std::string(text);
    }
    std::string result;
    while (!text.empty()) {
        const auto* const term =
            std::ranges::find_if(terms, [&](const Term& each) { return text.starts_with(each[0]); });
        result += term != terms.end() ? term->at(static_cast<std::size_t>(vendor)) : text.substr(0, 1);
        text.remove_prefix(term != terms.end() ? term->front().size() : 1);
    }
    return result;
}

} // namespace gpuscope
