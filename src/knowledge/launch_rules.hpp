#pragma once

// Causes for which the GPU waits between many small pieces of work. The more specific rows come first.

#include <array>

#include "knowledge/rule.hpp"

namespace gpuscope::knowledge {

// clang-format off
inline constexpr auto launch_rules = std::to_array<Rule>({
    {.id = "no-jit", .title = "JAX runs the operations one by one, without `jit`",
     .evidence = "Python launches each operation as a kernel of its own, while the GPU waits.",
     .fix = "Put the whole step into one function, and decorate it with `@jax.jit`.",
     .costs = {.when = "jax launching|host-code !in_worker !downloads"},
     .sign = {.stack = "jax._src.numpy.* jax._src.lax.* jax._src.interpreters.ad.* jax._src.dispatch.apply_primitive"}, .least_sign_share = 0.15,
     .least_share = 0.2},
    {.id = "unfused-optimizer", .title = "The optimiser updates one tensor at a time",
     .evidence = "It launches several small kernels for each parameter, while the GPU waits.",
     .fix = "Make the optimiser with `fused=True`, and without `foreach=False`.",
     .costs = {.in = "torch.optim.*._single_tensor_adam* torch.optim.*._single_tensor_sgd torch.optim.*._multi_tensor_adam* torch.optim.Adam*.step torch.optim.SGD.step !aten::_fused*"}, .line = "*optim.Adam* *optim.SGD*", .least_share = 0.15},
    {.id = "cell-loop", .title = "A recurrent cell is called once for each time step",
     .evidence = "Python launches several small kernels for each step of the sequence[, in the loop at line {loop_line}].",
     .fix = "Replace the cell and its loop with `nn.LSTM` or `nn.GRU`, which take the whole sequence.",
     .costs = {.when = "launching"}, .sign = {.in = "torch.nn.modules.rnn.*Cell.forward"}, .least_sign_share = 0.1, .loop = Loop::inner, .least_share = 0.2},
    {.id = "cell-loop", .title = "A recurrent cell is called once for each time step",
     .evidence = "Python launches several small kernels for each step of the sequence.",
     .fix = "Replace the cell and its loop with `nn.LSTM` or `nn.GRU`, which take the whole sequence.",
     .costs = {.when = "profile launching"}, .sign = {.in = "aten::lstm_cell aten::gru_cell aten::rnn_*_cell"}, .least_sign_share = 0.25, .least_share = 0.2},

    // ---- Waiting for the GPU too often

    {.id = "needless-sync", .title = "The job waits for the GPU after every small piece of work",
     .evidence = "The GPU runs out of work at each wait[, in the loop at line {loop_line}].",
     .fix = "Take this call out of the loop. The GPU runs its work in order anyway, so wait only where the CPU needs a result.",
     .costs = {.when = "launching"},
     .sign = {.in = "*synchronize *Synchronize *block_until_ready !aten::*"}, .least_sign_share = 0.1, .loop = Loop::inner, .least_share = 0.2},
    {.id = "scalar-reads", .title = "Single numbers are fetched from the GPU in a loop",
     .evidence = "Each one makes the CPU wait for the GPU, and then the GPU for the CPU[, in the loop at line {loop_line}].",
     .fix = "Keep the values in one array on the GPU, and fetch them once, after the loop.",
     .costs = {.when = "launching"},
     .sign = {.in = "!*synchronize !*Synchronize !*block_until_ready !aten::nonzero", .when = "waits out_bytes_per_second<2e8|!out_bytes_per_second"}, .least_sign_share = 0.08, .loop = Loop::inner},
    {.id = "masked-indexing", .title = "Indexing with a mask makes the CPU wait for the GPU",
     .evidence = "The size of the result is not known until the GPU has counted the mask, so the GPU runs out of work each time.",
     .fix = "Compute on the whole array, and choose with `[{?pytorch}torch.][{?cupy}cupy.]where(mask, new, old)`.",
     .costs = {.when = "launching !jax"},
     .sign = {.in = "*[[]*mask*] *[[]~*] *[[]*[<>]*] *[[]*[=!]=*] *[[]alive] *[[]active] *[[]valid] *[[]keep] *[[]done] *.nonzero *masked_select aten::nonzero", .when = "!interprets"},
     .least_sign_share = 0.2, .least_share = 0.2},
    {.id = "scalar-reads", .title = "Single numbers are fetched from the GPU in a loop",
     .evidence = "Each one makes the CPU wait for the GPU, and then the GPU for the CPU.[ There were {copy_rate_count} copies a second.]",
     .fix = "Keep the values in one array on the GPU, and fetch them once, after the loop.",
     .costs = {.when = "profile launching kernels_per_wait<5 copy_rate_count>2000"},
     .sign = {.in = "Tensor.item aten::item aten::is_nonzero"}, .least_sign_share = 0.15},
    {.id = "needless-sync", .title = "The job waits for the GPU after every small piece of work",
     .evidence = "The GPU runs out of work at each wait.[ It ran only {kernels_per_wait} kernels between two waits.]",
     .fix = "Take the synchronising call out of the loop. The GPU runs its work in order anyway, so wait only where the CPU needs a result.",
     .costs = {.when = "launching kernels_per_wait<3 launch_rate_count>2000 copy_rate_count<500"},
     .line = "*ynchronize(*", .least_share = 0.2},
    {.id = "scalar-reads", .title = "A number is fetched from the GPU in every iteration",
     .evidence = "The CPU waits for the GPU here, so it cannot launch the next iteration's kernels meanwhile.",
     .fix = "Keep the value on the GPU, and fetch it only every hundred iterations.",
     .costs = {.when = "launching working_percent>15"},
     .sign = {.in = "*.item aten::item aten::is_nonzero float bool int if* while* torch._tensor_str.* torch._tensor.Tensor.__format__", .when = "waits"}, .least_sign_share = 0.2, .least_share = 0.25},

    // ---- Python loops

    {.id = "loop-over-parameters", .title = "A Python loop goes over the model's parameters",
     .evidence = "It launches small kernels for each tensor[, in the loop at line {loop_line}].",
     .fix = "Work on the list of all tensors at once, with a `torch._foreach_` function such as `torch._foreach_lerp_` or `torch._foreach_norm`.",
     .costs = {.when = "pytorch launching"}, .loop = Loop::parameters, .least_share = 0.15},
    {.id = "python-on-cpu", .title = "A Python loop computes on the CPU while the GPU waits",
     .evidence = "The interpreter works through the items one by one[, in the loop at line {loop_line}].",
     .fix = "Replace the loop with operations on whole arrays.",
     .costs = {.when = "interprets|host-code !in_worker !launches python_percent>85"}, .loop = Loop::inner, .least_share = 0.2},
    {.id = "loop-over-items", .title = "A Python loop handles one item at a time",
     .evidence = "The GPU waits while Python goes through the items[, in the loop at line {loop_line}].",
     .fix = "Replace the loop with one call on all the items together[{?jax}, with `jax.vmap`].",
     .costs = {.when = "launching !cuda|python used_cores<2.5|profile"}, .loop = Loop::items, .least_share = 0.2},
    {.id = "loop-over-items", .title = "The model is run on one sample at a time",
     .evidence = "One sample is too small to keep the GPU busy.",
     .fix = "Run it on batches of a few hundred samples.",
     .costs = {.stack = "torch.nn.modules.*", .when = "launching used_cores<2.5|profile"},
     .sign = {.stack = "torch.nn.modules.*", .nearby = "*.unsqueeze(0)* *[[]None]* *:*+1]*"}, .least_sign_share = 0.2, .least_share = 0.35},

    // ---- Too many launches

    {.id = "unbatched-requests", .title = "The server gives the GPU too little at a time",
     .evidence = "In its bursts, the GPU waits for many small kernels to be launched, as it does when each request runs by itself.",
     .fix = "Batch the requests: queue them, and run all that are waiting through the model together.",
     .costs = {.when = "serves launching launches_percent>50"}, .least_share = 0.25},
    {.id = "small-launches", .title = "The kernels are too small: launching them takes longer than running them",
     .evidence = "The GPU finishes each kernel before the next one arrives.[ It ran {launch_rate_count} a second, typically of {typical_kernel_seconds}.]",
     .fix = "[{?pytorch}[{!intel}Replay the step as a CUDA graph, with `torch.compile(mode=\"reduce-overhead\")`.][{?intel}Join the step's operations into fewer kernels, with `torch.compile`.]]"
            "[{?jax}Move the loop into the jitted function, with `jax.lax.scan`.]"
            "[{?cupy}Join the step's operations into one kernel, with `@cupy.fuse()` or an `ElementwiseKernel`.]"
            "[{?tensorflow}Put the whole step into one `tf.function(jit_compile=True)`.]"
            "[{?matlab}Vectorise the loop, so that each call works on a whole gpuArray.]"
            "[{?r}Vectorise the loop, so that each call works on a whole matrix.]"
            "[{?unknown_framework}Do more in each launch: use larger batches or arrays.]"
            "[{?cuda}{?python}Do more in each launch: move the loop into the kernel.]"
            "[{?cuda}{!python}Capture the launches once with `cudaStreamBeginCapture`, and replay them with `cudaGraphLaunch`.]",
     .costs = {.when = "launching launches_percent>20|launch_rate_count>8000 working_percent<70 !replays_graphs"}, .least_share = 0.25},
    {.id = "small-launches", .title = "The kernels are too small: launching them takes longer than running them",
     .evidence = "The GPU waits while PyTorch goes through the model's layers.",
     .fix = "[{!intel}Replay the step as a CUDA graph, with `torch.compile(mode=\"reduce-overhead\")`.][{?intel}Join the step's operations into fewer kernels, with `torch.compile`.]",
     .costs = {.stack = "torch.nn.modules.* torch.autograd.*", .when = "launching !traced working_percent>8 used_cores<2 in_bytes_per_second>1.2e7 !uploads"}, .least_share = 0.35},
});
// clang-format on

} // namespace gpuscope::knowledge
