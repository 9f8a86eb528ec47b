#include "present/wording/remedies.hpp"

#include <algorithm>
#include <array>
#include <cassert>

#include "present/wording/template.hpp"

namespace gpuscope::wording {
namespace {

/// One change. Slurm's replaces the framework's, and that replaces the general one, so each is a whole sentence.
/// They are templates without facts.
struct Advice {
    Remedy remedy;
    std::string_view general;
    std::string_view pytorch;
    std::string_view jax;
    std::string_view tensorflow;
    std::string_view cupy; ///< and RAPIDS
    std::string_view matlab;
    std::string_view r;
    std::string_view cuda; ///< and HIP and SYCL
    std::string_view slurm;
};

// clang-format off
constexpr auto remedy_table = std::to_array<Advice>({
    {.remedy = Remedy::pin_uploads,
     .general = "Copy the data to the GPU once, before the loop, and keep it there if it fits.",
     .pytorch = "Pin the source once, with `x = x.pin_memory()`, or with `pin_memory=True` if it comes from a DataLoader.",
     .jax = "Call `jax.device_put` on the NumPy arrays once, before the loop, if they fit on the GPU.",
     .tensorflow = "End the dataset with `.apply(tf.data.experimental.prefetch_to_device(\"/gpu:0\"))`.",
     .cupy = "Make the host array once, with `cupyx.empty_pinned`, and copy from it with `.set()`.",
     .matlab = "Call `gpuArray` on the data once, before the loop, if it fits on the GPU.",
     .cuda = "Allocate the host buffer once, with `cudaMallocHost`, and free it with `cudaFreeHost`."},
    {.remedy = Remedy::pin_downloads,
     .general = "Leave the results on the GPU, and fetch only what you need, after the loop.",
     .pytorch = "Make `out = torch.empty(x.shape, dtype=x.dtype, pin_memory=True)` once, and call `out.copy_(x)` in place of `x.cpu()`. The next copy overwrites it.",
     .cupy = "Make `out = cupyx.empty_pinned(x.shape, x.dtype)` once, and copy with `x.get(out=out)`. The next copy overwrites it.",
     .matlab = "Leave the results on the GPU, and call `gather` once, after the loop.",
     .cuda = "Allocate the host buffer once, with `cudaMallocHost`, and free it with `cudaFreeHost`."},
    {.remedy = Remedy::blocking_waits,
     .general = "[{?nvidia}Start the job with `gpuscope run --blocking-sync`. That frees the core, with no change to the program.]"
                "[{?amd}Have the program call `hipSetDeviceFlags(hipDeviceScheduleBlockingSync)` before its first work on the GPU. That frees the core.]"
                "[{?intel}Allow one core for this thread when you choose how many cores the job gets.]",
     .jax = "[{?nvidia}Set `TF_CUDA_PLATFORM_GPU_DEVICE_SCHEDULE=blocking_sync`, which frees the core.]",
     .tensorflow = "[{?nvidia}Set `TF_CUDA_PLATFORM_GPU_DEVICE_SCHEDULE=blocking_sync`, which frees the core.]"},
    {.remedy = Remedy::more_cores,
     .general = "Raise the job's CPU limit where it is set: in `taskset`, `docker run --cpus` or the pod's resources.",
     .slurm = "Raise `--cpus-per-task`, and give the same number to `srun`."},
    {.remedy = Remedy::reach_gpu,
     .general = "If it should use a GPU, run `gpuscope doctor` in the same shell. It checks the driver and CUDA_VISIBLE_DEVICES.",
     .pytorch = "Move the model and its inputs with `.to(\"cuda\")`. If PyTorch cannot reach a GPU, that call says why.",
     .jax = "[{!intel}Set `JAX_PLATFORMS=cuda`. JAX then uses the GPU or says why it cannot, and does not fall back to the CPU.]",
     .tensorflow = "Print `tf.config.list_physical_devices(\"GPU\")`. If that is empty, TensorFlow's log says why.",
     .cupy = "Move the arrays to the GPU with `cupy.asarray`. NumPy's arrays stay on the CPU.",
     .matlab = "[{?nvidia}Pass the inputs as `gpuArray(x)`. Functions run on the GPU only when they are given one.][{!nvidia}MATLAB cannot compute on this vendor's GPUs.]",
     .r = "Use a package that runs on the GPU[{?nvidia}, such as torch with `device = \"cuda\"`]. Base R never does."},
    {.remedy = Remedy::use_all_gpus,
     .general = "Leave the unused GPUs to others: name only those that the job uses in CUDA_VISIBLE_DEVICES.",
     .slurm = "Lower `--gpus` to the number that the job uses."},
    {.remedy = Remedy::less_memory,
     .general = "Work on less data at a time: halve the batch size, or the size of each piece."},
    {.remedy = Remedy::size_pool,
     .general = "That is a memory pool, so the figures do not show how much the job needs.",
     .jax = "That is JAX's memory pool. To see how much the job needs, set `XLA_PYTHON_CLIENT_PREALLOCATE=false`.",
     .tensorflow = "That is TensorFlow's memory pool. To see how much the job needs, set `TF_FORCE_GPU_ALLOW_GROWTH=true`."},
    {.remedy = Remedy::less_host_memory,
     .general = "Give the job more host memory (RAM). A GPU with more memory will not help.",
     .slurm = "Raise `--mem`. It is the host's memory that ran out, not the GPU's."},
    {.remedy = Remedy::more_time,
     .general = "Raise the time limit.",
     .slurm = "Raise `--time`, if `sacct -j ID` shows the job as TIMEOUT."},
    {.remedy = Remedy::own_gpu,
     .general = "Run the job on a free GPU. `gpuscope pick` names one for CUDA_VISIBLE_DEVICES.",
     .slurm = "Ask for a GPU of your own with `--gpus`. If you did, tell the admins that it is not yours alone."},
    {.remedy = Remedy::take_stacks,
     .general = "Before you end it, see which line each process waits at, with `gpuscope why PID`."},
    {.remedy = Remedy::single_precision,
     .general = "Use single precision where its accuracy is enough.",
     .pytorch = "Where single precision is accurate enough, convert the tensors with `.float()`. `torch.from_numpy` keeps NumPy's float64.",
     .jax = "Where single precision is accurate enough, leave `jax_enable_x64` off.",
     .cupy = "Where single precision is accurate enough, make the arrays with `dtype=cupy.float32`. The default is float64.",
     .matlab = "Where single precision is accurate enough, make the arrays with `gpuArray(single(x))`. The default is double.",
     .r = "Where single precision is accurate enough, ask the package for floats, as with `dtype = torch_float32()`.",
     .cuda = "Where single precision is accurate enough, use `float`, with constants such as `1.0f`. One double widens the whole expression."},
    {.remedy = Remedy::one_process,
     .general = "Move the loop over the inputs into one process, so that CUDA starts once.",
     .r = "Start the workers once, with `makeCluster()`. `mclapply` starts new ones for each call."},
});
// clang-format on

struct FrameworkColumn {
    Framework framework;
    std::string_view name;
    std::string_view Advice::* text;
};

/// The language comes before a library that it may have loaded: R's torch is no PyTorch.
constexpr auto framework_columns = std::to_array<FrameworkColumn>({
    {Framework::matlab, "MATLAB", &Advice::matlab},
    {Framework::r, "R", &Advice::r},
    {Framework::jax, "JAX", &Advice::jax},
    {Framework::pytorch, "PyTorch", &Advice::pytorch},
    {Framework::tensorflow, "TensorFlow", &Advice::tensorflow},
    {Framework::rapids, "RAPIDS", &Advice::cupy},
    {Framework::cupy, "CuPy", &Advice::cupy},
    {Framework::cuda, "CUDA", &Advice::cuda},
    {Framework::rocm, "ROCm", &Advice::cuda},
    {Framework::level_zero, "Level Zero", &Advice::cuda},
});

const FrameworkColumn* column_for(Frameworks loaded) {
    const auto* const found = std::ranges::find_if(
        framework_columns, [&](const FrameworkColumn& each) { return loaded.has(each.framework); });
    return found == framework_columns.end() ? nullptr : found;
}

} // namespace

std::string_view framework_name(Frameworks loaded) {
    const FrameworkColumn* const column = column_for(loaded);
    return column == nullptr ? "" : column->name;
}

std::string remedy_text(Remedy remedy, Frameworks loaded, bool under_slurm, Vendor vendor) {
    const auto* const advice = std::ranges::find(remedy_table, remedy, &Advice::remedy);
    assert(advice != remedy_table.end());
    const FrameworkColumn* const column = column_for(loaded);
    const std::string own = fill(under_slurm && !advice->slurm.empty() ? advice->slurm
                                 : column != nullptr                   ? advice->*column->text
                                                                       : "",
                                 {}, vendor);
    return own.empty() ? fill(advice->general, {}, vendor) : own;
}

} // namespace gpuscope::wording
