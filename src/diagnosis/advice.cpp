#include "diagnosis/advice.hpp"

#include <algorithm>
#include <array>
#include <cassert>

#include "base/text.hpp"
#include "diagnosis/phrases.hpp"

namespace gpuscope {
namespace {

struct Advice {
    Topic topic;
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
constexpr auto table = std::to_array<Advice>({
    {.topic = Topic::compute,
     .general = "The GPU is well used. Only less arithmetic, lower precision or a faster card will help.",
     .pytorch = "if it is in FP32, use `torch.autocast('cuda', torch.bfloat16)` or `torch.set_float32_matmul_precision('high')`.",
     .jax = "keep arrays in `jnp.bfloat16` where accuracy allows.",
     .tensorflow = "try `keras.mixed_precision.set_global_policy(\"mixed_bfloat16\")`.",
     .cupy = "use `float32` in place of `float64`; in `float32`, `CUPY_TF32=1` speeds up matrix products.",
     .matlab = "use `single` in place of `double`.",
     .r = "ask the package for 32-bit floats; R's own numbers are doubles.",
     .cuda = "Nsight Compute shows which instructions the top kernel spends its time on."},
    {.topic = Topic::tensor_cores,
     .general = "The GPU is as well used as it can be. Only less arithmetic, a narrower type such as FP8, or a faster card will help."},
    {.topic = Topic::bandwidth,
     .general = "Move fewer bytes: fuse element-wise operations, so that each array is read once, and use narrower types.",
     .pytorch = "`torch.compile` fuses them, and `torch.bfloat16` halves them.",
     .jax = "put the whole expression in one `jax.jit`.",
     .tensorflow = "use `tf.function(jit_compile=True)`.",
     .cupy = "use `@cupy.fuse()` or one `ElementwiseKernel`.",
     .matlab = "put the expression in one `arrayfun`, and use `single`.",
     .r = "use 32-bit floats, and with torch `jit_trace()`.",
     .cuda = "merge the kernels, and keep reused data in shared memory."},
    {.topic = Topic::busy,
     .general = "Most is to be gained in the kernels that take longest.",
     .pytorch = "`torch.profiler` lists them; try `torch.compile` and `torch.autocast('cuda', torch.bfloat16)`.",
     .jax = "`jax.profiler.trace` lists them.",
     .tensorflow = "`tf.profiler` lists them.",
     .cupy = "`gpuscope run --trace` lists them.",
     .matlab = "`gputimeit` times each function.",
     .r = "`gpuscope run --trace -- Rscript …` lists them.",
     .cuda = "`gpuscope run --trace` lists them."},
    {.topic = Topic::underfilled,
     .general = "Give each kernel more to do, or run several problems at once.",
     .pytorch = "raise the batch size, and batch small problems with `torch.bmm` or `torch.vmap`.",
     .jax = "batch with `jax.vmap` in place of a loop or `lax.scan`.",
     .tensorflow = "raise the batch size, or use `tf.vectorized_map`.",
     .cupy = "stack small arrays into one, and work on that in one call.",
     .matlab = "batch with `pagefun` or `pagemtimes`.",
     .r = "pass whole matrices or batches in place of `for` or `apply`.",
     .cuda = "launch several blocks of 128 threads or more for each SM, or give problems that share no data a stream each.",
     .slurm = "a part of a card may do: a MIG slice, or `--gres=shard:N` where the cluster has it."},
    {.topic = Topic::launch,
     .general = "Launch fewer and larger kernels. A faster GPU will not help.",
     .pytorch = "raise the batch size, or use `torch.compile(mode=\"reduce-overhead\")`; keep `.item()` out of the loop.",
     .jax = "put the loop's body in `jax.jit`, or the loop in `lax.fori_loop`.",
     .tensorflow = "put the step in `tf.function`, and raise `steps_per_execution`.",
     .cupy = "work on whole arrays, use `@cupy.fuse()`, or record an element-wise loop as a graph with `Stream.begin_capture()`.",
     .matlab = "vectorise the loop, or use `arrayfun` or `pagefun` on the gpuArray.",
     .r = "vectorise the loop, so that each call handles a whole matrix.",
     .cuda = "merge the kernels, or replay them as a graph (`cudaStreamBeginCapture`, `cudaGraphLaunch`)."},
    {.topic = Topic::transfer,
     .general = "Keep data on the GPU between operations, copy narrower types, and let copies overlap kernels.",
     .pytorch = "move data once, and copy batches with `DataLoader(pin_memory=True)` and `.to(\"cuda\", non_blocking=True)`.",
     .jax = "`jax.device_put` inputs once, and keep `np.asarray` out of the loop.",
     .tensorflow = "end the dataset with `tf.data.experimental.prefetch_to_device`.",
     .cupy = "keep `cupy.asarray`, `.get()` and `.to_pandas()` out of the loop.",
     .matlab = "make arrays on the GPU, as in `zeros(n, \"gpuArray\")`, and `gather` once at the end.",
     .r = "keep intermediate results as GPU objects, and convert to an R matrix once at the end.",
     .cuda = "use `cudaMemcpyAsync` on a second stream, into a second buffer; make the kernel wait for it with `cudaStreamWaitEvent`, and the next copy into that buffer wait for the kernel."},
    {.topic = Topic::full_link,
     .general = "The link is full, so only fewer bytes will help: keep data on the GPU between operations, or copy narrower types."},
    {.topic = Topic::pageable,
     .general = "Copy from and to pinned memory. Reuse that buffer, but only once its last copy has finished.",
     .pytorch = "`DataLoader(pin_memory=True)` or `tensor.pin_memory()`, with `.to(\"cuda\", non_blocking=True)`; for results, `copy_` into a pinned tensor in place of `.cpu()`, without `non_blocking`.",
     .jax = "NumPy arrays are pageable: `jax.device_put` them once, ahead of the loop.",
     .tensorflow = "feed through `tf.data` with `prefetch_to_device`.",
     .cupy = "make host arrays with `cupyx.empty_pinned`, and copy with `.set()` and `.get(out=…)`.",
     .matlab = "host arrays cannot be pinned, so call `gpuArray` and `gather` less often.",
     .r = "R's vectors are pageable, so copy less often; torch has `dataloader(pin_memory = TRUE)`.",
     .cuda = "allocate with `cudaMallocHost`, or pin with `cudaHostRegister`."},
    {.topic = Topic::communication,
     .general = "Do more work between exchanges, or exchange less. `gpuscope info` shows whether the GPUs are linked by NVLink.",
     .pytorch = "raise the batch per GPU, run all but the last backward pass of each step under `no_sync()`, or register `bf16_compress_hook`.",
     .jax = "raise the batch per device, and shard so that less is gathered.",
     .tensorflow = "raise the batch per replica.",
     .matlab = "send fewer and larger messages between workers.",
     .cuda = "merge small collectives between `ncclGroupStart` and `ncclGroupEnd`."},
    {.topic = Topic::cpu_work,
     .general = "Speed up that CPU work, move it to the GPU, or do it in other processes while the GPU works.",
     .pytorch = "`py-spy top` shows where it is; if it prepares batches, use `DataLoader(num_workers=8, pin_memory=True)`.",
     .jax = "`JAX_LOG_COMPILES=1` shows whether it recompiles, as it does for each new shape; otherwise prepare batches in worker processes.",
     .tensorflow = "use `.map(f, num_parallel_calls=tf.data.AUTOTUNE).prefetch(tf.data.AUTOTUNE)`.",
     .cupy = "look for NumPy or pandas code that CuPy or cuDF could run; `py-spy top` shows where it is.",
     .matlab = "`profile on` shows where it is; prepare data with `parfeval` on `backgroundPool`.",
     .r = "`Rprof()` or profvis shows where it is; prepare data with `parallel::mclapply`.",
     .cuda = "`perf top -p PID` shows where it is; launch the next kernel before that work, and synchronise after it."},
    {.topic = Topic::cpu_workers,
     .general = "The workers cannot keep up: start more of them, or give each less to do, as by preparing the data once.",
     .pytorch = "raise the DataLoader's `num_workers`, set `persistent_workers=True`, or decode and augment on the GPU.",
     .tensorflow = "raise `num_parallel_calls`, or `.cache()` the prepared data.",
     .matlab = "open a larger `parpool`.",
     .r = "raise `mc.cores`, or the dataloader's `num_workers`.",
     .slurm = "ask for a core for each with `--cpus-per-task`."},
    {.topic = Topic::cpu_bound_workers,
     .general = "The workers use every core that the job has, so more workers will not help. It needs more cores, or less work for each item: prepare the data once, or on the GPU."},
    {.topic = Topic::use_a_gpu,
     .general = "Get the work onto a GPU first."},
    {.topic = Topic::storage,
     .general = "Put the data on a local SSD (or in /dev/shm, if the job's memory limit has room for it), pack small files into large ones, and read ahead or write behind while the GPU works.",
     .pytorch = "raise the DataLoader's `num_workers` and `prefetch_factor`; save checkpoints less often, or with `async_save`, waiting for its result before the next one and before the exit.",
     .jax = "read in a background thread, and checkpoint with Orbax's `AsyncCheckpointer`, calling its `wait_until_finished()` before the exit.",
     .tensorflow = "use `.interleave(…, num_parallel_calls=tf.data.AUTOTUNE)`, `.cache()` and `.prefetch()`.",
     .cupy = "KvikIO reads in parallel, straight into GPU arrays.",
     .matlab = "read with `parfeval` on `backgroundPool`.",
     .r = "read each file once, and keep it in memory.",
     .slurm = "copy the data to the node's own disk at the start, as with `sbcast`."},
    {.topic = Topic::sleep,
     .general = "Find what it waits for: a timer, a lock, a server or a network file system. Then overlap that wait with the GPU's work.",
     .pytorch = "`py-spy dump --pid PID` shows the line; loggers and remote datasets are the usual ones.",
     .jax = "`py-spy dump --pid PID` shows the line.",
     .tensorflow = "`py-spy dump --pid PID` shows the line.",
     .cupy = "`py-spy dump --pid PID` shows the line.",
     .matlab = "`profile -timer real on` counts waits too.",
     .r = "`Rprof(event = \"elapsed\")` counts waits too.",
     .cuda = "`strace -f -T -p PID` shows the call."},
    {.topic = Topic::spin,
     .general = "It does not slow the GPU, but costs a core. `gpuscope run --blocking-sync` cures it with no change to the program. Or use blocking waits, or query and sleep, which adds the sleep to each wait. Yielding does not help.",
     .pytorch = "wait on `e = torch.cuda.Event(blocking=True)`, with `e.record(); e.synchronize()`, before `.item()`, `.cpu()` or `synchronize()`.",
     .jax = "set `TF_CUDA_PLATFORM_GPU_DEVICE_SCHEDULE=blocking_sync`.",
     .tensorflow = "set `TF_CUDA_PLATFORM_GPU_DEVICE_SCHEDULE=blocking_sync`.",
     .cupy = "wait on `e = cupy.cuda.Event(block=True)`, with `e.record(); e.synchronize()`, before `.get()`.",
     .matlab = "there is no setting for it, so allow a core for each GPU.",
     .r = "the package's CUDA code must call `cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync)`; until it does, allow a core for each GPU.",
     .cuda = "call `cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync)` first, and make events with `cudaEventBlockingSync`."},
    {.topic = Topic::more_cpus,
     .general = "Allow it more cores (`taskset`, `docker run --cpus`, a pod's CPU limit), and have threads or workers to use them.",
     .pytorch = "set the DataLoader's `num_workers` to one less than the cores.",
     .matlab = "see `maxNumCompThreads`.",
     .r = "size `mc.cores` by `parallelly::availableCores()`.",
     .slurm = "raise `--cpus-per-task`, and give it to `srun` too, or use `--cpus-per-gpu`."},
    {.topic = Topic::reach_gpu,
     .general = "If it was meant to, `gpuscope doctor` checks the driver and CUDA_VISIBLE_DEVICES.",
     .pytorch = "check `torch.cuda.is_available()`, and move the model and its inputs with `.to(\"cuda\")`.",
     .jax = "check `jax.devices()`; `JAX_PLATFORMS=cuda` turns the silent fallback to the CPU into an error.",
     .tensorflow = "check `tf.config.list_physical_devices(\"GPU\")`.",
     .cupy = "arrays must be CuPy's (`cupy.asarray`); pandas code needs `python -m cudf.pandas`.",
     .matlab = "check `canUseGPU`; functions run on the GPU only when given a `gpuArray`.",
     .r = "base R never uses a GPU; with torch, check `cuda_is_available()` and pass `device = \"cuda\"`.",
     .slurm = "ask for one with `--gpus=1`, or else leave the GPU to others."},
    {.topic = Topic::use_all_gpus,
     .general = "Spread the work over them, or take fewer. A program uses only the first unless it is told otherwise.",
     .pytorch = "use `DistributedDataParallel` under `torchrun --nproc-per-node=gpu`, with `torch.cuda.set_device(LOCAL_RANK)`.",
     .jax = "shard the arrays with `jax.sharding.NamedSharding`.",
     .tensorflow = "use `tf.distribute.MirroredStrategy`.",
     .cupy = "use `dask_cuda.LocalCUDACluster`, or `cupy.cuda.Device(i)`.",
     .matlab = "open `parpool(gpuDeviceCount)`, or set `ExecutionEnvironment=\"multi-gpu\"`.",
     .r = "start a process for each GPU, each with its own CUDA_VISIBLE_DEVICES.",
     .cuda = "call `cudaSetDevice` for each.",
     .slurm = "lower `--gpus`, or start a task for each with `--gpus-per-task=1`."},
    {.topic = Topic::growth,
     .general = "Unless a cache is meant to fill, something is kept from each iteration.",
     .pytorch = "keep `loss.item()` or `.detach()` in lists and sums, not the tensor, and evaluate under `torch.no_grad()`.",
     .jax = "`jax.live_arrays()` lists what is kept; new shapes also pile up compiled code.",
     .tensorflow = "build models outside the loop, or call `keras.backend.clear_session()`.",
     .cupy = "drop old arrays, and if their sizes vary, call `cupy.get_default_memory_pool().free_all_blocks()`.",
     .matlab = "`clear` old gpuArrays, or `gather` what you keep.",
     .r = "`rm()` old GPU objects and call `gc()`: R's collector does not see GPU memory.",
     .cuda = "`compute-sanitizer --leak-check full` finds a missing `cudaFree`."},
    {.topic = Topic::less_memory,
     .general = "Work in smaller batches or pieces, in a narrower type, or on a larger card.",
     .pytorch = "try `torch.autocast('cuda', torch.bfloat16)`, `torch.utils.checkpoint`, and `PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True`.",
     .jax = "try `jax.checkpoint` and `donate_argnums`.",
     .tensorflow = "try mixed precision and `tf.recompute_grad`.",
     .cupy = "work in place with `out=`; cuDF can spill with `CUDF_SPILL=on`.",
     .matlab = "use `single`, and `clear` what is no longer needed.",
     .r = "`rm()` what is no longer needed, and call `gc()`.",
     .cuda = "free scratch buffers early, or share them through `cudaMallocAsync`."},
    {.topic = Topic::pool,
     .general = "That is a pool, so the figures do not show what the job needs.",
     .jax = "`XLA_PYTHON_CLIENT_PREALLOCATE=false` shows it, and `XLA_CLIENT_MEM_FRACTION=0.5` sizes the pool. Unset any older variable that ends in MEM_FRACTION: JAX refuses both at once.",
     .tensorflow = "`TF_FORCE_GPU_ALLOW_GROWTH=true` shows it.",
     .cupy = "`rmm.reinitialize(pool_allocator=True, initial_pool_size=…)` sizes it. Call that before anything is allocated."},
    {.topic = Topic::host_memory,
     .general = "It is the host's memory that ran out, not the GPU's. Raise the limit, or load less at once.",
     .pytorch = "each DataLoader worker can come to hold its own copy: lower `num_workers` and `prefetch_factor`.",
     .r = "each `mclapply` worker can come to hold its own copy: lower `mc.cores`.",
     .slurm = "raise `--mem` or `--mem-per-gpu`."},
    {.topic = Topic::time_limit,
     .general = "Allow more time, or save checkpoints and resume from them.",
     .slurm = "raise `--time`, and save a checkpoint at regular times. `sacct -j ID` tells a TIMEOUT from a cancellation."},
    {.topic = Topic::own_gpu,
     .general = "Wait for the other program, or take a free GPU: `gpuscope pick` names one for CUDA_VISIBLE_DEVICES.",
     .slurm = "ask for the GPU with `--gpus`; if you did, tell the admins that it is not yours alone."},
    {.topic = Topic::split,
     .pytorch = "give each rank its own batch size, and sort samples of unequal length into buckets.",
     .jax = "shards are equal, so use cards that are.",
     .matlab = "`parfeval` hands out work as workers come free.",
     .cuda = "let each GPU take small pieces from one queue."},
    {.topic = Topic::stall,
     .general = "Take a stack trace of each process before you end it (`gdb -p PID -batch -ex bt`). Between GPUs, one rank has usually skipped or left a collective; `NCCL_DEBUG=INFO` tells more.",
     .pytorch = "use `py-spy dump`, `TORCH_DISTRIBUTED_DEBUG=DETAIL`, and a short `timeout` in `init_process_group`.",
     .jax = "use `py-spy dump`.",
     .slurm = "`srun --kill-on-bad-exit` ends the job when one task dies."},
    {.topic = Topic::single_precision,
     .general = "Use single precision where accuracy allows, or a card built for FP64 (A100, H100).",
     .pytorch = "`torch.from_numpy` keeps NumPy's float64: add `.float()`.",
     .jax = "leave `jax_enable_x64` off.",
     .cupy = "the default is float64: pass `dtype=cupy.float32`.",
     .matlab = "the default is double: use `gpuArray(single(x))`.",
     .r = "numbers are doubles: ask the package for floats, as with `dtype = torch_float32()`.",
     .cuda = "write `1.0f` and `sqrtf`: one double constant widens the whole expression."},
    {.topic = Topic::one_process,
     .general = "Do the whole loop in one process, so that CUDA starts once.",
     .pytorch = "loop over the inputs inside the script, or keep a pool of workers alive.",
     .jax = "that also saves compiling each time, as does `JAX_COMPILATION_CACHE_DIR`.",
     .r = "`mclapply` forks anew each time: use one `makeCluster()`."},
});
// clang-format on

struct Column {
    Framework framework;
    std::string_view name;
    std::string_view Advice::* text;
};

/// The language comes before a library that it may have loaded: R's torch is no PyTorch.
constexpr auto columns = std::to_array<Column>({
    {Framework::matlab, "MATLAB", &Advice::matlab},
    {Framework::r, "R", &Advice::r},
    {Framework::jax, "JAX", &Advice::jax},
    {Framework::pytorch, "PyTorch", &Advice::pytorch},
    {Framework::tensorflow, "TensorFlow", &Advice::tensorflow},
    {Framework::rapids, "RAPIDS", &Advice::cupy},
    {Framework::cupy, "CuPy", &Advice::cupy},
    {Framework::cuda, "CUDA", &Advice::cuda},
});

const Column* column_for(Frameworks loaded) {
    const auto* const found =
        std::ranges::find_if(columns, [&](const Column& each) { return loaded.has(each.framework); });
    return found == columns.end() ? nullptr : found;
}

} // namespace

std::string_view framework_name(Frameworks loaded) {
    const Column* const column = column_for(loaded);
    return column == nullptr ? "" : column->name;
}

std::string advice_on(Topic topic, Frameworks loaded, bool under_slurm) {
    const auto* const advice = std::ranges::find(table, topic, &Advice::topic);
    assert(advice != table.end());
    const Column* const known = column_for(loaded);
    const Column& column = known != nullptr ? *known : columns.back();
    const std::string_view own = advice->*column.text;
    return phrase::sentences(
        {std::string(advice->general), own.empty() ? "" : formatted("With {}: {}", column.name, own),
         under_slurm && !advice->slurm.empty() ? formatted("Under Slurm: {}", advice->slurm) : ""});
}

} // namespace gpuscope
