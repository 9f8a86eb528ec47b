#pragma once

// Causes for which the GPU's own work takes longer than it should. The more specific rows come first.

#include <array>

#include "knowledge/rule.hpp"

namespace gpuscope::knowledge {

// clang-format off
inline constexpr auto kernel_rules = std::to_array<Rule>({
    // ---- A slow way to a result

    {.id = "unfused-attention", .title = "Attention is computed step by step",
     .evidence = "The whole matrix of scores is written to memory, and read again for the softmax.",
     .fix = "Use [{!jax}`torch.nn.functional.scaled_dot_product_attention`][{?jax}`jax.nn.dot_product_attention`], which never stores the scores.",
     .costs = {.kernel = "*oft[mM]ax* elementwise/* matmul/*"},
     .sign = {.nearby = "*transpose(-[12],-[12])*softmax(* *softmax(*transpose(-[12],-[12])* *.mT*softmax(* *softmax(*.mT* *einsum(*softmax(*einsum(* *bmm(*softmax(*bmm(*", .kernel = "*oft[mM]ax*"},
     .least_sign_share = 0.04, .speedup = 2.5},
    {.id = "unfused-attention", .title = "Attention is computed step by step",
     .evidence = "The whole matrix of scores is written to memory, and read again for the softmax.",
     .fix = "Load the model with `attn_implementation=\"sdpa\"`, which never stores the scores.",
     .costs = {.kernel = "*oft[mM]ax* elementwise/*"},
     .sign = {.in = "transformers.*eager_attention_forward"}, .least_sign_share = 0.1, .line = "*[\"']eager[\"']*", .speedup = 3},
    {.id = "indexing-backward", .title = "The gradient of an indexing operation is slow",
     .evidence = "`indexing_backward_kernel` adds the gradients of repeated indices one after another.",
     .fix = "Take the rows with `torch.nn.functional.embedding(indices, table)`, and not by indexing the table.",
     .costs = {.kernel = "*indexing_backward_kernel*"}, .speedup = 10, .least_share = 0.2},
    {.id = "dense-embedding-gradients", .title = "Every row of an embedding is updated in every step",
     .evidence = "Its gradient is as large as the whole table, although a batch uses few rows.",
     .fix = "Make the embedding with `sparse=True`, and train it with `torch.optim.SparseAdam` or plain `SGD`.",
     .costs = {.kernel = "elementwise/* optimizer/*", .when = "matmul_percent<15 kernel_seconds>2e-4"},
     .sign = {.kernel = "*embedding_backward* *compute_grad_weight* *sum_and_scatter*"}, .least_sign_share = 0.001,
     .line = "*Embedding(* *EmbeddingBag(*", .speedup = 8, .least_share = 0.5},
    {.id = "growing-concatenation", .title = "An array is grown by concatenating to it",
     .evidence = "Each step copies all that has been gathered so far.",
     .fix = "Append the pieces to a list, and concatenate them once, after the loop.",
     .costs = {.kernel = "*CatArrayBatchedCopy* *concatenate* elementwise/*", .when = "grows_array"}, .speedup = 20, .least_share = 0.2},
    {.id = "full-sort", .title = "Whole rows are sorted to get their first few values",
     .evidence = "Sorting takes[ {share_percent} of the time, and] much longer than finding the largest values.",
     .fix = "Use [{?pytorch}`torch.topk`][{?cupy}`cupy.argpartition`][{?jax}`jax.lax.top_k`][{?cuda}a selection of the top k] in place of the sort.",
     .costs = {.code = "*sort(* *sort()*", .nearby = "*sort(*[[,]:[!],]*]* *sort(*[[,]-*:]*", .kernel = "sort/* !*opk* !*opK*"}, .speedup = 5, .least_share = 0.2},
    {.id = "awkward-fft-size", .title = "The FFT's length has a large prime factor",
     .evidence = "cuFFT then falls back on Bluestein's method, which does several longer transforms.",
     .fix = "If padding with zeros suits the result, pad to the length that `scipy.fft.next_fast_len` gives.",
     .costs = {.kernel = "*luestein*"}, .speedup = 4},
    {.id = "matrix-vector", .title = "A large matrix is multiplied with one vector at a time",
     .evidence = "The whole matrix is read from memory for each vector[, in the loop at line {loop_line}].",
     .fix = "Stack the vectors into a matrix, and do one matrix product.",
     .costs = {.kernel = "*gemv* nvjet_*x8_* nvjet_*_8x*"}, .loop = Loop::items, .speedup = 20, .least_share = 0.2},

    // ---- Precision and layout

    {.id = "unaligned-matmul", .title = "A matrix's size is not a multiple of 8",
     .evidence = "So its products, which take[ {share_percent} of the time, use] slow kernels that load few numbers at a time.",
     .fix = "Pad the odd size (a vocabulary, a number of classes or a width) up to a multiple of 64, and ignore the extra columns.",
     .costs = {.kernel = "matmul/*/unaligned"}, .speedup = 4, .least_share = 0.15},
    {.id = "tensor-cores-unused", .title = "Matrix products run in FP32, without the tensor cores",
     .evidence = "They take[ {share_percent} of the time, on] the ordinary FP32 units.",
     .fix = "[{?pytorch}Call `torch.set_float32_matmul_precision(\"high\")` at the start.][{?cupy}Set `CUPY_TF32=1`.][{?jax}Leave `jax_default_matmul_precision` and `precision=` at their defaults.]"
            "[{?cuda}Call `cublasSetMathMode` with `CUBLAS_TF32_TENSOR_OP_MATH`.] Products then keep about three digits.",
     .costs = {.kernel = "matmul/fp32/plain/* !*gemv*", .when = "capability>7 pytorch|cupy|jax|cuda kernel_seconds>3e-5"}, .speedup = 4, .least_share = 0.15},
    {.id = "tensor-cores-unused", .title = "The GPU computes in FP32, while its tensor cores are idle",
     .evidence = "Its FP32 units[ run at {fp32_percent} of their peak, as they do in] large matrix products.",
     .fix = "Call `torch.set_float32_matmul_precision(\"high\")` at the start. Products then keep about three digits.",
     .costs = {.when = "!traced pytorch capability>7 fp32_percent>40 tensor_percent<5"}, .speedup = 4, .least_share = 0.15},
    {.id = "double-precision", .title = "The GPU computes in double precision",
     .evidence = "Its kernels work on `float64`, which is NumPy's default type. That is at least twice as slow as `float32`.",
     .fix = "If seven digits are enough, make the arrays `float32`[{?pytorch}, with `.float()`][{?cupy}, with `dtype=cupy.float32`].",
     .costs = {.kernel = "*/fp64/*", .when = "pytorch|cupy|jax"},
     .source = "*float32* *.float()* *from_numpy(*", .speedup = 2.5, .least_share = 0.25},
    {.id = "no-mixed-precision", .title = "Convolutions run in 32-bit precision",
     .evidence = "With 16 bits, the tensor cores are twice as fast, and half as much memory is read.",
     .fix = "Run the forward pass under `torch.autocast(\"cuda\", dtype=torch.bfloat16)`.",
     .costs = {.kernel = "*/tf32/* */fp32/* !optimizer/*", .when = "pytorch capability>7"},
     .sign = {.kernel = "convolution/tf32/* convolution/fp32/*"}, .least_sign_share = 0.2, .speedup = 1.8, .least_share = 0.2},
    {.id = "layout-conversions", .title = "Images are converted between memory layouts around each convolution",
     .evidence = "The tensor cores need the channels last, and the tensors have them first.",
     .fix = "Convert the model and its inputs with `.to(memory_format=torch.channels_last)`.",
     .costs = {.kernel = "layout/* *bn_*1C11* *batch_norm_*_kernel<*", .when = "pytorch"},
     .sign = {.kernel = "*nchwToNhwc* *nhwcToNchw*"}, .least_sign_share = 0.06, .speedup = 3},
    {.id = "unfused-elementwise", .title = "Element-wise operations run one by one",
     .evidence = "Each reads and writes whole arrays, so[ {share_percent} of] the time goes to moving the same data again.",
     .fix = "Join them into one kernel: [{?pytorch}wrap the function in `torch.compile`][{?cupy}put the expression into a function with `@cupy.fuse()`][{?jax}put the expression into one `jax.jit`].",
     .costs = {.kernel = "elementwise/* !triton* !*fusion*", .when = "pytorch|cupy elementwise_percent>60 elementwise_count>2 working_percent>60"}, .speedup = 4, .least_share = 0.35},

    // ---- Kernels that leave the chip idle

    {.id = "loop-over-items", .title = "A loop gives the GPU one small problem at a time",
     .evidence = "Each fills only a small part of the chip[: {sm_percent} of its SMs][, in the loop at line {loop_line}].",
     .fix = "Replace the loop with one call on all the problems together.",
     .costs = {.when = "small-kernels !cuda working_percent>60"}, .loop = Loop::items, .speedup = 5, .least_share = 0.3},
    {.id = "small-grid", .title = "The kernels are too small to fill the GPU",
     .evidence = "While they run, most of the chip has nothing to do.[ They use {sm_percent} of its SMs.][ The longest has {block_count} blocks.]",
     .fix = "[{?cuda}Launch more blocks, several for each SM, and give each thread less of the work.][{!cuda}Give each call more to do: raise the batch size, or stack several problems into one array.]",
     .costs = {.when = "small-kernels working_percent>60 grid_percent<50|!traced"}, .speedup = 4, .least_share = 0.3},
    {.id = "small-blocks", .title = "The kernel's blocks have too few threads",
     .evidence = "The GPU spends its time on starting blocks[: {block_count} for each launch]. Its memory and its arithmetic units are nearly idle.",
     .fix = "Launch 256 threads in each block, and that many times fewer blocks.",
     .costs = {.kernel = "other/*", .when = "blocks_per_second>5e8 sm_percent>70 dram_percent<20 arithmetic_percent<10"}, .speedup = 8, .least_share = 0.3},
    {.id = "contended-atomics", .title = "The threads queue for atomic operations on the same addresses",
     .evidence = "The chip is full[ ({sm_percent} of its SMs)], but its memory and its arithmetic units are nearly idle.",
     .fix = "Add up within each block first, in shared memory, and let each block make one `atomicAdd` for each address.",
     .costs = {.kernel = "!elementwise/* !reduction/* !indexing/* !matmul/* !sort/*", .when = "sm_percent>70 dram_percent<15 arithmetic_percent<5 power_percent<50"},
     .source = "*atomicAdd(* *atomic.add(*", .speedup = 10, .least_share = 0.3},
    {.id = "scattered-access", .title = "The kernel is stalled on scattered memory accesses",
     .evidence = "The chip is full[ ({sm_percent} of its SMs)], but its arithmetic units are idle and its memory delivers little[: {dram_percent} of its peak].",
     .fix = "Make neighbouring threads use neighbouring addresses: let `threadIdx.x` run along the array's last index.",
     .costs = {.kernel = "!elementwise/* !reduction/* !indexing/* !matmul/* !sort/*",
               .when = "cuda|cupy sm_percent>70 occupancy_percent>55 dram_percent>2 dram_percent<30 arithmetic_percent<5"},
     .speedup = 5, .least_share = 0.3},
});
// clang-format on

} // namespace gpuscope::knowledge
