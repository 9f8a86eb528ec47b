#include "present/wording/remedies.hpp"

#include <algorithm>
#include <array>
#include <cassert>

#include "base/text.hpp"
#include "present/wording/phrases.hpp"

namespace gpuscope::wording {
namespace {

struct Advice {
    Remedy remedy;
    std::string_view general;
    std::string_view pytorch;
    std::string_view jax;
    std::string_view tensorflow;
    std::string_view cupy; ///< and RAPIDS
    std::string_view matlab;
    std::string_view r;
    std::string_view cuda;
    std::string_view slurm;
};

// clang-format off
constexpr auto remedy_table = std::to_array<Advice>({
    {.remedy = Remedy::less_arithmetic,
     .general = "The GPU is well used. Only less arithmetic, lower precision or a faster card will help.",
     .pytorch = "if it is in FP32, use `torch.autocast('cuda', torch.bfloat16)` or `torch.set_float32_matmul_precision('high')`.",
     .jax = "keep arrays in `jnp.bfloat16` where accuracy allows.",
     .tensorflow = "try `keras.mixed_precision.set_global_policy(\"mixed_bfloat16\")`.",
     .cupy = "use `float32` in place of `float64`; in `float32`, `CUPY_TF32=1` speeds up matrix products.",
     .matlab = "use `single` in place of `double`.",
     .r = "ask the package for 32-bit floats; R's own numbers are doubles.",
     .cuda = "Nsight Compute shows which instructions the top kernel spends its time on."},
    {.remedy = Remedy::faster_card,
     .general = "The GPU is as well used as it can be. Only less arithmetic, a narrower type such as FP8, or a faster card will help."},
    {.remedy = Remedy::fuse_kernels,
     .general = "Move fewer bytes: fuse element-wise operations, so that each array is read once, and use narrower types.",
     .pytorch = "`torch.compile` fuses them, and `torch.bfloat16` halves them.",
     .jax = "put the whole expression in one `jax.jit`.",
     .tensorflow = "use `tf.function(jit_compile=True)`.",
     .cupy = "use `@cupy.fuse()` or one `ElementwiseKernel`.",
     .matlab = "put the expression in one `arrayfun`, and use `single`.",
     .r = "use 32-bit floats, and with torch `jit_trace()`.",
     .cuda = "merge the kernels, and keep reused data in shared memory."},
    {.remedy = Remedy::tune_kernels,
     .pytorch = "try `torch.compile` and `torch.autocast('cuda', torch.bfloat16)`."},
    {.remedy = Remedy::larger_kernels,
     .general = "Give each kernel more to do, or run several problems at once.",
     .pytorch = "raise the batch size, and batch small problems with `torch.bmm` or `torch.vmap`.",
     .jax = "batch with `jax.vmap` in place of a loop or `lax.scan`.",
     .tensorflow = "raise the batch size, or use `tf.vectorized_map`.",
     .cupy = "stack small arrays into one, and work on that in one call.",
     .matlab = "batch with `pagefun` or `pagemtimes`.",
     .r = "pass whole matrices or batches in place of `for` or `apply`.",
     .cuda = "launch several blocks of 128 threads or more for each SM, or give problems that share no data a stream each.",
     .slurm = "a part of a card may do: a MIG slice, or `--gres=shard:N` where the cluster has it."},
    {.remedy = Remedy::fewer_launches,
     .general = "Launch fewer and larger kernels. A faster GPU will not help.",
     .pytorch = "raise the batch size, or use `torch.compile(mode=\"reduce-overhead\")`; keep `.item()` out of the loop.",
     .jax = "put the loop's body in `jax.jit`, or the loop in `lax.fori_loop`.",
     .tensorflow = "put the step in `tf.function`, and raise `steps_per_execution`.",
     .cupy = "work on whole arrays, use `@cupy.fuse()`, or record an element-wise loop as a graph with `Stream.begin_capture()`.",
     .matlab = "vectorise the loop, or use `arrayfun` or `pagefun` on the gpuArray.",
     .r = "vectorise the loop, so that each call handles a whole matrix.",
     .cuda = "merge the kernels, or replay them as a graph (`cudaStreamBeginCapture`, `cudaGraphLaunch`)."},
    {.remedy = Remedy::fewer_uploads,
     .general = "Copy the data to the GPU once and keep it there, copy narrower types, and let copies overlap kernels.",
     .pytorch = "move data once, and copy batches with `DataLoader(pin_memory=True)` and `.to(\"cuda\", non_blocking=True)`.",
     .jax = "call `jax.device_put` on the inputs once, before the loop.",
     .tensorflow = "end the dataset with `tf.data.experimental.prefetch_to_device`.",
     .cupy = "keep `cupy.asarray` out of the loop.",
     .matlab = "make arrays on the GPU, as in `zeros(n, \"gpuArray\")`.",
     .r = "keep the inputs as GPU objects between calls.",
     .cuda = "use `cudaMemcpyAsync` on a second stream, into a second buffer. Make the kernel wait for it with `cudaStreamWaitEvent`, and make the next copy into that buffer wait for the kernel."},
    {.remedy = Remedy::fewer_downloads,
     .general = "Leave results on the GPU, reduce them there, and fetch only what you need, at the end.",
     .pytorch = "keep `.cpu()`, `.numpy()` and `.tolist()` of large tensors out of the loop.",
     .jax = "keep `np.asarray` and `jax.device_get` out of the loop.",
     .tensorflow = "keep `.numpy()` out of the loop.",
     .cupy = "keep `.get()` and `.to_pandas()` out of the loop.",
     .matlab = "call `gather` once, at the end.",
     .r = "convert to an R matrix once, at the end."},
    {.remedy = Remedy::fewer_bytes,
     .general = "The link is full, so only fewer bytes will help: keep data on the GPU between operations, or copy narrower types."},
    {.remedy = Remedy::pin_uploads,
     .general = "Copy from pinned memory. Reuse that buffer, but only once its last copy has finished.",
     .pytorch = "use `DataLoader(pin_memory=True)` or `tensor.pin_memory()`, with `.to(\"cuda\", non_blocking=True)`.",
     .jax = "NumPy arrays are pageable, so call `jax.device_put` on them once, before the loop.",
     .tensorflow = "feed through `tf.data` with `prefetch_to_device`.",
     .cupy = "make host arrays with `cupyx.empty_pinned`, and copy with `.set()`.",
     .matlab = "host arrays cannot be pinned, so call `gpuArray` less often.",
     .r = "R's vectors are pageable, so copy less often. The torch package has `dataloader(pin_memory = TRUE)`.",
     .cuda = "allocate with `cudaMallocHost`, or pin with `cudaHostRegister`."},
    {.remedy = Remedy::pin_downloads,
     .general = "If you need all those results on the host, copy them into a pinned buffer that you reuse.",
     .pytorch = "make `out = torch.empty(shape, dtype=x.dtype, pin_memory=True)` once, and call `out.copy_(x)` in place of `x.cpu()`. The next copy overwrites it.",
     .jax = "results arrive in pageable memory, so fetch them less often.",
     .tensorflow = "results arrive in pageable memory, so fetch them less often.",
     .cupy = "make the host array with `cupyx.empty_pinned`, and copy with `.get(out=…)`.",
     .matlab = "host arrays cannot be pinned, so call `gather` less often.",
     .r = "R's vectors are pageable, so copy less often.",
     .cuda = "allocate with `cudaMallocHost`, or pin with `cudaHostRegister`."},
    {.remedy = Remedy::fewer_exchanges,
     .general = "Do more work between exchanges, or exchange less. `gpuscope info` shows whether the GPUs are linked by NVLink.",
     .pytorch = "raise the batch per GPU, run all but the last backward pass of each step under `no_sync()`, or register `bf16_compress_hook`.",
     .jax = "raise the batch per device, and shard so that less is gathered.",
     .tensorflow = "raise the batch per replica.",
     .matlab = "send fewer and larger messages between workers.",
     .cuda = "merge small collectives between `ncclGroupStart` and `ncclGroupEnd`."},
    {.remedy = Remedy::faster_host_code,
     .general = "Speed up that CPU work, do it less often, or move it to the GPU.",
     .jax = "`JAX_LOG_COMPILES=1` shows whether it recompiles, as it does for each new shape.",
     .cupy = "CuPy and cuDF can run much NumPy and pandas code.",
     .matlab = "`profile on` shows where it is.",
     .cuda = "launch the next kernel before that work, and synchronise after it."},
    {.remedy = Remedy::load_in_workers,
     .general = "Speed up that CPU work, move it to the GPU, or do it in other processes while the GPU works.",
     .pytorch = "if it prepares batches, let a `DataLoader` with worker processes (`num_workers`) do that.",
     .jax = "`JAX_LOG_COMPILES=1` shows whether it recompiles, as it does for each new shape; otherwise prepare batches in worker processes.",
     .tensorflow = "use `.map(f, num_parallel_calls=tf.data.AUTOTUNE).prefetch(tf.data.AUTOTUNE)`.",
     .cupy = "CuPy and cuDF can run much NumPy and pandas code.",
     .matlab = "`profile on` shows where it is; prepare data with `parfeval` on `backgroundPool`.",
     .r = "prepare data with `parallel::mclapply`.",
     .cuda = "launch the next kernel before that work, and synchronise after it."},
    {.remedy = Remedy::more_workers,
     .general = "The workers cannot keep up. Start more of them, or give each less to do, for example by preparing the data once.",
     .pytorch = "raise the DataLoader's `num_workers`, set `persistent_workers=True`, or decode and augment on the GPU.",
     .tensorflow = "raise `num_parallel_calls`, or `.cache()` the prepared data.",
     .matlab = "open a larger `parpool`.",
     .r = "raise `mc.cores`, or the dataloader's `num_workers`.",
     .slurm = "ask for a core for each with `--cpus-per-task`."},
    {.remedy = Remedy::lighter_workers,
     .general = "The workers use every core that the job has, so more workers will not help. It needs more cores, or less work for each item: prepare the data once, or on the GPU."},
    {.remedy = Remedy::faster_storage,
     .general = "Put the data on a local SSD (or in /dev/shm, if the job's memory limit has room for it), pack small files into large ones, and read ahead or write behind while the GPU works.",
     .pytorch = "raise the DataLoader's `num_workers` and `prefetch_factor`; save checkpoints less often, or with `async_save`, waiting for its result before the next one and before the exit.",
     .jax = "read in a background thread, and checkpoint with Orbax's `AsyncCheckpointer`, calling its `wait_until_finished()` before the exit.",
     .tensorflow = "use `.interleave(…, num_parallel_calls=tf.data.AUTOTUNE)`, `.cache()` and `.prefetch()`.",
     .cupy = "KvikIO reads in parallel, straight into GPU arrays.",
     .matlab = "read with `parfeval` on `backgroundPool`.",
     .r = "read each file once, and keep it in memory.",
     .slurm = "copy the data to the node's own disk at the start, as with `sbcast`."},
    {.remedy = Remedy::overlap_waits,
     .general = "Wait less often, or wait in another thread while the GPU works. Timers, locks, loggers, servers and network file systems are the usual causes.",
     .matlab = "`profile -timer real on` counts waits too."},
    {.remedy = Remedy::blocking_waits,
     .general = "The spinning does not slow the GPU, but it takes up a core. `gpuscope run --blocking-sync` stops it, with no change to the program. You can also use blocking waits in the program. Yielding does not help.",
     .pytorch = "wait on `e = torch.cuda.Event(blocking=True)`, with `e.record(); e.synchronize()`, before `.item()`, `.cpu()` or `synchronize()`.",
     .jax = "set `TF_CUDA_PLATFORM_GPU_DEVICE_SCHEDULE=blocking_sync`.",
     .tensorflow = "set `TF_CUDA_PLATFORM_GPU_DEVICE_SCHEDULE=blocking_sync`.",
     .cupy = "wait on `e = cupy.cuda.Event(block=True)`, with `e.record(); e.synchronize()`, before `.get()`.",
     .matlab = "there is no setting for it, so allow a core for each GPU.",
     .r = "the package's CUDA code must call `cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync)`; until it does, allow a core for each GPU.",
     .cuda = "call `cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync)` first, and make events with `cudaEventBlockingSync`."},
    {.remedy = Remedy::more_cores,
     .general = "Allow it more cores (`taskset`, `docker run --cpus`, a pod's CPU limit), and have threads or workers to use them.",
     .pytorch = "set the DataLoader's `num_workers` to one less than the cores.",
     .matlab = "see `maxNumCompThreads`.",
     .r = "size `mc.cores` by `parallelly::availableCores()`.",
     .slurm = "raise `--cpus-per-task`, and give it to `srun` too, or use `--cpus-per-gpu`."},
    {.remedy = Remedy::reach_gpu,
     .general = "If it should use a GPU, `gpuscope doctor` checks the driver and CUDA_VISIBLE_DEVICES.",
     .pytorch = "check `torch.cuda.is_available()`, and move the model and its inputs with `.to(\"cuda\")`.",
     .jax = "check `jax.devices()`; `JAX_PLATFORMS=cuda` turns the silent fallback to the CPU into an error.",
     .tensorflow = "check `tf.config.list_physical_devices(\"GPU\")`.",
     .cupy = "arrays must be CuPy's (`cupy.asarray`); pandas code needs `python -m cudf.pandas`.",
     .matlab = "check `canUseGPU`; functions run on the GPU only when given a `gpuArray`.",
     .r = "base R never uses a GPU; with torch, check `cuda_is_available()` and pass `device = \"cuda\"`.",
     .slurm = "ask for one with `--gpus=1`, or else leave the GPU to others."},
    {.remedy = Remedy::use_all_gpus,
     .general = "Spread the work over all the GPUs, or ask for fewer. A program uses only the first GPU unless it is told otherwise.",
     .pytorch = "use `DistributedDataParallel` under `torchrun --nproc-per-node=gpu`, with `torch.cuda.set_device(LOCAL_RANK)`.",
     .jax = "shard the arrays with `jax.sharding.NamedSharding`.",
     .tensorflow = "use `tf.distribute.MirroredStrategy`.",
     .cupy = "use `dask_cuda.LocalCUDACluster`, or `cupy.cuda.Device(i)`.",
     .matlab = "open `parpool(gpuDeviceCount)`, or set `ExecutionEnvironment=\"multi-gpu\"`.",
     .r = "start a process for each GPU, each with its own CUDA_VISIBLE_DEVICES.",
     .cuda = "call `cudaSetDevice` for each.",
     .slurm = "lower `--gpus`, or start a task for each with `--gpus-per-task=1`."},
    {.remedy = Remedy::release_memory,
     .general = "Unless this is a cache that is meant to fill, the job keeps something from each iteration.",
     .pytorch = "keep `loss.item()` or `.detach()` in lists and sums, not the tensor, and evaluate under `torch.no_grad()`.",
     .jax = "`jax.live_arrays()` lists what is kept; new shapes also pile up compiled code.",
     .tensorflow = "build models outside the loop, or call `keras.backend.clear_session()`.",
     .cupy = "drop old arrays, and if their sizes vary, call `cupy.get_default_memory_pool().free_all_blocks()`.",
     .matlab = "`clear` old gpuArrays, or `gather` what you keep.",
     .r = "`rm()` old GPU objects and call `gc()`: R's collector does not see GPU memory.",
     .cuda = "`compute-sanitizer --leak-check full` finds a missing `cudaFree`."},
    {.remedy = Remedy::less_memory,
     .general = "Work in smaller batches or pieces, in a narrower type, or on a larger card.",
     .pytorch = "try `torch.autocast('cuda', torch.bfloat16)`, `torch.utils.checkpoint`, and `PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True`.",
     .jax = "try `jax.checkpoint` and `donate_argnums`.",
     .tensorflow = "try mixed precision and `tf.recompute_grad`.",
     .cupy = "work in place with `out=`; cuDF can spill with `CUDF_SPILL=on`.",
     .matlab = "use `single`, and `clear` what is no longer needed.",
     .r = "`rm()` what is no longer needed, and call `gc()`.",
     .cuda = "free scratch buffers early, or share them through `cudaMallocAsync`."},
    {.remedy = Remedy::size_pool,
     .general = "That is a memory pool, so the figures do not show how much the job needs.",
     .jax = "`XLA_PYTHON_CLIENT_PREALLOCATE=false` shows it, and `XLA_CLIENT_MEM_FRACTION=0.5` sizes the pool. Unset any older variable that ends in MEM_FRACTION: JAX refuses both at once.",
     .tensorflow = "`TF_FORCE_GPU_ALLOW_GROWTH=true` shows it.",
     .cupy = "`rmm.reinitialize(pool_allocator=True, initial_pool_size=…)` sizes it. Call that before anything is allocated."},
    {.remedy = Remedy::less_host_memory,
     .general = "It is the host's memory that ran out, not the GPU's. Raise the limit, or load less at once.",
     .pytorch = "each DataLoader worker can come to hold its own copy: lower `num_workers` and `prefetch_factor`.",
     .r = "each `mclapply` worker can come to hold its own copy: lower `mc.cores`.",
     .slurm = "raise `--mem` or `--mem-per-gpu`."},
    {.remedy = Remedy::more_time,
     .general = "Allow more time, or save checkpoints and resume from them.",
     .slurm = "raise `--time`, and save a checkpoint at regular times. `sacct -j ID` tells a TIMEOUT from a cancellation."},
    {.remedy = Remedy::own_gpu,
     .general = "Wait for the other program, or take a free GPU: `gpuscope pick` names one for CUDA_VISIBLE_DEVICES.",
     .slurm = "ask for the GPU with `--gpus`; if you did, tell the admins that it is not yours alone."},
    {.remedy = Remedy::split_work,
     .pytorch = "give each rank its own batch size, and sort samples of unequal length into buckets.",
     .jax = "shards are equal, so use cards that are.",
     .matlab = "`parfeval` hands out work as workers come free.",
     .cuda = "let each GPU take small pieces from one queue."},
    {.remedy = Remedy::take_stacks,
     .general = "Before you end it, see where each process is with `gpuscope why PID`. Between GPUs, one rank has usually skipped or left a collective; `NCCL_DEBUG=INFO` tells more.",
     .pytorch = "use `TORCH_DISTRIBUTED_DEBUG=DETAIL`, and a short `timeout` in `init_process_group`.",
     .cuda = "`gdb -p PID -batch -ex bt` shows the stack of a thread that sleeps.",
     .slurm = "`srun --kill-on-bad-exit` ends the job when one task dies."},
    {.remedy = Remedy::single_precision,
     .general = "Use single precision where accuracy allows, or a card built for FP64 (A100, H100).",
     .pytorch = "`torch.from_numpy` keeps NumPy's float64: add `.float()`.",
     .jax = "leave `jax_enable_x64` off.",
     .cupy = "the default is float64: pass `dtype=cupy.float32`.",
     .matlab = "the default is double: use `gpuArray(single(x))`.",
     .r = "numbers are doubles: ask the package for floats, as with `dtype = torch_float32()`.",
     .cuda = "write `1.0f` and `sqrtf`: one double constant widens the whole expression."},
    {.remedy = Remedy::one_process,
     .general = "Do the whole loop in one process, so that CUDA starts once.",
     .pytorch = "loop over the inputs inside the script, or keep a pool of workers alive.",
     .jax = "that also saves compiling each time, as does `JAX_COMPILATION_CACHE_DIR`.",
     .r = "`mclapply` forks anew each time: use one `makeCluster()`."},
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

std::string remedy_text(Remedy remedy, Frameworks loaded, bool under_slurm) {
    const auto* const advice = std::ranges::find(remedy_table, remedy, &Advice::remedy);
    assert(advice != remedy_table.end());
    const FrameworkColumn* const known = column_for(loaded);
    const FrameworkColumn& column = known != nullptr ? *known : framework_columns.back();
    const std::string_view own = advice->*column.text;
    return phrase::sentences(
        {std::string(advice->general), own.empty() ? "" : formatted("With {}: {}", column.name, own),
         under_slurm && !advice->slurm.empty() ? formatted("Under Slurm: {}", advice->slurm) : ""});
}

std::string advice_text(const Conclusion& conclusion, const Wording& wording, std::string own) {
    return phrase::sentences(
        {std::move(own),
         conclusion.remedy ? remedy_text(*conclusion.remedy, conclusion.frameworks, conclusion.under_slurm) : "",
         wording.trace_helps && conclusion.facts.has("trace_would_tell")
             ? "To be sure, record it with `gpuscope run --trace`."
             : ""});
}

} // namespace gpuscope::wording
