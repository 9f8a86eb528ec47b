#pragma once

// All that is known of kernels' names. To teach gpuscope another, add a row here and a real name to
// tests/data/kernels.tsv.
//
// In every table the first row that matches wins. A row has one or more patterns, with spaces between them. A pattern
// must match the whole name, and `*` stands for any text. `%` does too, and its text replaces `%` in the row's words.

#include "knowledge/kernels.hpp"

namespace gpuscope::knowledge::kernel_tables {

using enum KernelGroup;
using enum Numbers;

struct Family {
    std::string_view patterns;
    KernelGroup group;
    std::string_view words; ///< `@` is replaced by its entry in `operations`, and `$` by its own short name
    TensorCores tensor_cores = TensorCores::unknown;
};

template <class Value> struct Code {
    std::string_view patterns;
    Value value;
};

/// C++ templates that only run the kernel which their first argument names.
inline constexpr std::string_view wrappers = "cutlass*::Kernel* cutlass*::device_kernel *xmma*::kernel";

/// Kernels whose name is one word, without parameters. The two tables of codes tell the rest.
inline constexpr auto symbols = std::to_array<Family>({
    // torch.compile
    {"triton_tem_fused*attention* triton_flex_*", attention, "attention (Triton)"},
    {"triton_tem_fused*convolution* triton_convolution*", convolution, "convolution (Triton)"},
    {"triton_tem_* triton_mm* triton_bmm*", matmul, "matrix product (Triton)"},
    {"triton_poi_fused_%", elementwise, "fused element-wise %"},
    {"triton_red_fused_% triton_per_fused_% triton_spl_fused_%", reduction, "fused reduction %"},
    {"triton_for_fused_%", optimizer, "fused multi-tensor update %"},
    // CuPy
    {"cupy_scatter_%__* cupy_scatter_%", indexing, "scatter %"},
    {"cupy_take* cupy_getitem* cupy_choose* cupy_prepare_array_indexing*", indexing, "gather"},
    {"cupy_%__*", elementwise, "element-wise %"},
    {"cupy_fill cupy_fill_*", elementwise, "fill"},
    {"cupy_concatenate*", elementwise, "concatenation"},
    {"cupy_sum* cupy_cub_sum*", reduction, "sum"},
    {"cupy_mean* cupy_var_* cupy_prod* cupy_max cupy_min cupy_arg* cupy_any cupy_all cupy_nan* cupy_cub_* "
     "cupy_count_nonzero",
     reduction, "reduction"},
    {"cupy_*scan*", reduction, "scan"},
    // XLA, for JAX and TensorFlow
    {"gemm_fusion_* gemm_fusion triton_gemm_dot*", matmul, "matrix product (XLA)"},
    {"input_scatter*fusion* wrapped_scatter*", indexing, "fused scatter"},
    {"loop_gather*fusion* wrapped_gather*", indexing, "fused gather"},
    {"input_reduce*fusion* loop_reduce*fusion* input_*_reduce_fusion* wrapped_reduce* triton_softmax*", reduction,
     "fused reduction"},
    {"input_transpose_fusion* wrapped_transpose*", layout, "transpose"},
    {"loop_%_fusion loop_%_fusion_* input_%_fusion input_%_fusion_*", elementwise, "fused element-wise %"},
    {"wrapped_%", elementwise, "element-wise %"},
    // cuDNN
    {"cudnn_generated*sdpa*bprop*", attention, "attention backward"},
    {"cudnn_generated*sdpa*", attention, "attention"},
    {"*xmma_dgrad* cutlass*dgrad*", convolution, "convolution backward, for inputs"},
    {"*xmma_wgrad* cutlass*wgrad*", convolution, "convolution backward, for weights"},
    {"*xmma_fprop* *xmma_conv* cutlass*fprop* *_scudnn_* *_dcudnn_* *_hcudnn_* *884cudnn_* *1688cudnn_* *16816cudnn_* "
     "*_icudnn_* *8816cudnn_* *_gcgemm_*",
     convolution, "convolution"},
    // cuBLAS
    {"nvjet_* sm*_xmma_gemm_* cutlass_*gemm* cutlass3x_*gemm* ampere_*gemm* turing_*gemm* volta_*gemm* maxwell_*gemm*",
     matmul, "matrix product"},
    // What a wrapper runs
    {"cutlass*::gemm::kernel::* xmma*::gemm::*", matmul, "matrix product"},
    {"flash::*", attention, "flash attention"},
    {"cutlass*::conv::* cutlass*_cudnn::* xmma*::implicit_gemm::*", convolution, "convolution"},
});

/// C++ functions, by their name with its namespaces. Their template arguments tell their precision.
inline constexpr auto functions = std::to_array<Family>({
    // Attention
    {"pytorch_flash::flash_fwd_kernel pytorch_flash::flash_fwd_splitkv_kernel flash::flash_fwd_kernel "
     "flash::flash_fwd_splitkv_kernel",
     attention, "flash attention", TensorCores::used},
    {"pytorch_flash::flash_bwd_dq_dk_dv* flash::flash_bwd_dq_dk_dv*", attention, "flash attention backward",
     TensorCores::used},
    {"*flash::flash_fwd_* flash_fwd_kernel flash_fwd_splitkv_*", attention, "flash attention"},
    {"*flash::flash_bwd_* flash_bwd_dq_dk_dv* flash_bwd_dot_do_o_kernel flash_bwd_convert_dq_kernel", attention,
     "flash attention backward"},
    {"fmha_cutlassF_*f16_*", attention, "memory-efficient attention", TensorCores::used},
    {"fmha_cutlassB_*f16_*", attention, "memory-efficient attention backward", TensorCores::used},
    {"fmha_cutlassF_*", attention, "memory-efficient attention"},
    {"fmha_cutlassB_*", attention, "memory-efficient attention backward"},
    {"cudnn::fusion::compute_dot_do_o* cudnn::fusion::convert_dq* cudnn::fusion::fmha_*", attention,
     "attention backward, helper"},
    {"vllm::paged_attention* flashinfer::*KVCache*", attention, "paged attention"},
    // PyTorch
    {"at::native::multi_tensor_apply_kernel multi_tensor_apply_kernel", optimizer, "multi-tensor @"},
    {"at::native::distribution_* at::native::*randperm*", elementwise, "random numbers"},
    {"at::native::index_elementwise_kernel", indexing, "indexing: @"},
    {"at::native::*scatter_gather*", indexing, "scatter or gather"},
    {"at::native::elementwise_kernel", elementwise, "strided element-wise @"},
    {"at::native::*elementwise_kernel* elementwise_kernel_with_index", elementwise, "element-wise @"},
    {"at::native::CatArrayBatchedCopy*", elementwise, "concatenation"},
    {"at::native::fused_dropout*", elementwise, "dropout"},
    {"at::native::*lstm_cell* at::native::*gru_cell*", elementwise, "recurrent cell"},
    {"at::native::upsample_*backward*", elementwise, "upsampling backward"},
    {"at::native::upsample_*", elementwise, "upsampling"},
    {"at::native::*_pad*d_*", elementwise, "padding"},
    {"at::native::triu_tril_kernel", elementwise, "triangle of a matrix"},
    {"at::native::roll_cuda_kernel", elementwise, "roll"},
    {"at::native::reduce_kernel", reduction, "reduction: @"},
    {"softmax_warp_backward at::native::cunn_*SoftMaxBackward*", reduction, "softmax backward"},
    {"softmax_warp_forward at::native::cunn_*SoftMaxForward*", reduction, "softmax"},
    {"at::native::layer_norm_grad* at::native::cuComputeGradInput", reduction, "layer norm backward"},
    {"at::native::GammaBeta* at::native::cuCompute*GammaBeta", reduction, "norm backward, for weights"},
    {"at::native::*layer_norm* at::native::LayerNorm*", reduction, "layer norm"},
    {"at::native::RowwiseMoments* at::native::Compute*FusedParams* at::native::Compute*InternalGradients* "
     "at::native::GroupNorm*",
     reduction, "group or layer norm"},
    {"at::native::batch_norm_backward* cudnn::bn_bw_* cudnn::batchnorm_bw*", reduction, "batch norm backward"},
    {"at::native::batch_norm_* cudnn::bn_fw_* cudnn::batchnorm_fw*", reduction, "batch norm"},
    {"at::native::*pool*backward* at::native::*adaptive*gradinput* cudnn::*pooling_bw*", reduction, "pooling backward"},
    {"at::native::*pool* cudnn::*pooling_fw*", reduction, "pooling"},
    {"at::native::nll_loss*backward*", reduction, "NLL loss backward"},
    {"at::native::nll_loss*", reduction, "NLL loss"},
    {"at::native::ctc_loss*", reduction, "CTC loss"},
    {"at::native::tensor_kernel_scan*", reduction, "scan"},
    {"at::cuda::kernelHistogram1D", reduction, "histogram"},
    {"at::native::lpnorm_cleanup", optimizer, "multi-tensor norm"},
    {"*indexing_backward_kernel*", indexing, "indexing backward"},
    {"at::native::embedding_backward* at::native::compute_grad_weight* at::native::sum_and_scatter "
     "at::native::krn_partial* at::native::compute_num_of_partial_segments",
     indexing, "embedding backward"},
    {"at::native::EmbeddingBag*", indexing, "embedding bag"},
    {"at::native::indexSelect* at::native::vectorized_gather_kernel", indexing, "gather rows"},
    {"at::native::indexFunc*", indexing, "index_add"},
    {"at::native::grid_sampler*", indexing, "grid sampling"},
    {"at::native::write_indices", indexing, "nonzero"},
    {"at::native::mbtopk::* at::native::sbtopk::* at::native::*gatherTopK*", sort, "top-k"},
    {"at::native::*Sort* at::native::sort_* at::native::fill_reverse_indices_kernel", sort, "sort"},
    {"at::native::*gatherKthValue at::native::*gatherMedian", sort, "median or k-th value"},
    {"at::native::conv_depthwise*backward* at::native::conv_depthwise*grad*", convolution,
     "depthwise convolution backward", TensorCores::unused},
    {"at::native::conv_depthwise*", convolution, "depthwise convolution", TensorCores::unused},
    {"at::native::im2col* at::native::col2im* at::native::vol2col* at::native::vol2im* cudnn::*im2col*", convolution,
     "im2col or col2im"},
    // cuDNN
    {"*nchwToNhwcKernel", layout, "NCHW to NHWC"},
    {"*nhwcToNchwKernel", layout, "NHWC to NCHW"},
    {"*nhwcAddPaddingKernel *nchwAddPaddingKernel", layout, "padding of channels"},
    {"cudnn::*convertTensor_kernel *tensorTransformGeneric cudnn::*ToFolded* cudnn::*folded*", layout,
     "conversion for cuDNN"},
    {"*dgrad_engine *dgrad2d_* *dgrad_alg*", convolution, "convolution backward, for inputs", TensorCores::unused},
    {"*wgrad_alg*_engine* *wgrad2d_*", convolution, "convolution backward, for weights", TensorCores::unused},
    {"*implicit_convolve*_sgemm *precomputed_convolve_sgemm *explicit_convolve_sgemm *implicit_convolve*_dgemm "
     "*conv2d_grouped_direct_kernel *convolve_common_engine*",
     convolution, "convolution", TensorCores::unused},
    {"conv2d_c1_k1_* cudnn::*conv2d_c1_k1_*", convolution, "depthwise convolution"},
    {"cudnn::winograd*", convolution, "Winograd convolution"},
    {"fft2d_r2c_* fft2d_c2r_* DSE::* pointwise_mult_and_sum_complex", convolution, "FFT convolution"},
    {"cask*cudnn* cudnn::*computeOffsetsKernel cudnn::*scalePackedTensor_kernel", convolution, "convolution, helper"},
    {"elemWiseRNNcell LSTM_elementWise_* GRU_elementWise_*", elementwise, "recurrent cell"},
    {"RNN_blockPersist_* RNN_persist_*", matmul, "recurrent layer"},
    // cuBLAS, cuSPARSE and cuSOLVER
    {"internal::gemvx::kernel gemv2T_kernel* gemv2N_kernel* gemvNSP_kernel", matmul, "matrix times vector",
     TensorCores::unused},
    {"gemmSN_*_kernel* gemmk1_kernel sgemm_largek_lds64 dgemm_largek* magma_*gemmEx_kernel", matmul, "matrix product",
     TensorCores::unused},
    {"*splitKreduce_kernel cublasLt::epilogue::*", matmul, "matrix product, last part"},
    {"cusparse::*mv_* cusparse::*mm_* cusparse::csr_partition_kernel", matmul, "sparse matrix product"},
    {"getrf_* *::getrf_* potrf_* *::potrf_* geqr2_* *::geqr2_* sytrd* *::sytrd* gesvd* *::gesvd* syevj_* "
     "batch_trsm_* trsm_*_kernel kernel_trsm_*",
     other, "linear solver: $"},
    {"reduce_1Block_kernel nrm2_kernel", reduction, "dot product or norm"},
    {"dot_kernel", reduction, "$"},
    {"axpy_kernel_val scal_kernel_val", elementwise, "element-wise $"},
    // cuFFT and cuRAND
    {"vector_fft* regular_fft* composite_2way_fft* prime_fft* multi_bluestein_fft* *pRadix*::kernel* "
     "*pVector*::kernel*",
     fft, "FFT"},
    {"execute_dist gen_sequenced generate_seed_pseudo init_curand", elementwise, "random numbers"},
    // CUB and Thrust
    {"*cub::*Sort*", sort, "sort"},
    {"*cub::*Scan*", reduction, "scan"},
    {"*cub::*Reduce*", reduction, "reduction"},
    {"*cub::*Histogram*", reduction, "histogram"},
    {"*cub::*Select* *cub::*Compact* *cub::*Unique* *cub::*Partition*", indexing, "selection"},
    {"*cub::*for_each* *cub::*transform*", elementwise, "element-wise (Thrust)"},
    {"thrust::*_kernel_agent", other, "Thrust @"},
    // NCCL
    {"ncclDevKernel_%_* ncclKernel_%_* ncclDevKernel_% ncclKernel_%", collective, "NCCL %"},
});

/// What a generic kernel does, by the first of its template arguments that has a row. Empty words say nothing.
inline constexpr auto operations = std::to_array<Code<std::string_view>>({
    {"gpu_* launch_kernel *aryFunctor BinaryOp* UnaryOp* TernaryOp*", ""},
    {"CUDAFunctor*_add plus", "add"},
    {"MulFunctor multiplies", "multiply"},
    {"DivFunctor divides", "divide"},
    {"FillFunctor", "fill"},
    {"AbsFunctor", "abs"},
    {"Compare*Functor compare_scalar_kernel", "comparison"},
    {"Bitwise*Functor", "logic"},
    {"direct_copy_kernel_cuda CopyFunctor", "copy or cast"},
    {"*float16*_copy_kernel_cuda", "cast"},
    {"GeluBackward*", "gelu_backward"},
    {"GeluCUDA*", "gelu"},
    {"launch_clamp*", "clamp or relu"},
    {"threshold_kernel_impl", "threshold or relu_backward"},
    {"pow_tensor_*", "pow"},
    {"batch_norm_*", "batch norm"},
    {"GroupNorm*", "group norm"},
    {"index_kernel_impl", "read"},
    {"index_put_kernel_impl", "write"},
    {"sum_functor", "sum"},
    {"MeanOps", "mean"},
    {"WelfordOps", "variance"},
    {"Norm*Ops LpNorm* L2NormFunctor", "norm"},
    {"ArgMaxOps", "argmax"},
    {"ArgMinOps", "argmin"},
    {"MaxNanFunctor MaxOps", "max"},
    {"MinNanFunctor MinOps", "min"},
    {"Fused%MathFunctor", "%"},
    {"AdamFunctor*", "Adam"},
    {"PointwiseOp*", "addcmul or addcdiv"},
    {"LerpFunctor", "lerp"},
    {"Sqrt", "sqrt"},
    {"%Agent", "%"},
    {"launch_%_kernel %_kernel_cuda %_cuda_kernel %_kernel_impl %_kernel %_cuda_out %_functor", "%"},
});

/// By a function's name or template argument. A kernel that adds up half-precision numbers also names float, so the
/// narrowest is first.
inline constexpr auto argument_precisions = std::to_array<Code<Numbers>>({
    {"Float8_e* __nv_fp8_e* float_e4m3_t float_e5m2_t", fp8},
    {"BFloat16 __nv_bfloat16 bfloat16_t bfloat16_copy_kernel_cuda", bf16},
    {"Half __half half_t float16_copy_kernel_cuda", fp16},
    {"tfloat32_t", tf32},
    {"float float2 sgemm_*", fp32},
    {"double double2 dgemm_*", fp64},
});

/// Of a symbol. In BLAS, h is half, s single, d double, and c and z their complex forms. nvjet adds t for bf16, and q
/// and r for fp8.
inline constexpr auto precision_codes = std::to_array<Code<Numbers>>({
    {"triton_* loop_* input_* wrapped_*", unknown}, // Their names have the user's words.
    {"cudnn_generated*", unknown},                  // It says f16 for bf16 too.
    {"cupy_*float64* cupy_*complex128*", fp64},
    {"cupy_*float32* cupy_*complex64*", fp32},
    {"*e2m1*", unknown},
    {"*e4m3* *e5m2* nvjet*_qq* nvjet*_qr* nvjet*_rq*", fp8},
    {"*tf32*", tf32},
    {"*s1688bf16gemm* *s1688f16gemm*", fp32}, // These round fp32 as they load it.
    {"*bf16* *bfloat16* nvjet*_tst_* nvjet*_tss_*", bf16},
    {"*f16* *fp16* *float16* *_hgemm* *_hcudnn* *_h884* *_h1688* *_h16816* *_h161616* nvjet*_hsh_* nvjet*_hss_* "
     "nvjet*_hhh_*",
     fp16},
    {"*i8i8* *int8* *_s8_* *_igemm* *_i8816* *_i16832* cupy_*_int* cupy_*_uint*", integer},
    {"*f64* *_dgemm* *_zgemm* *_dcudnn* *_d884* *_d1688* *z884*", fp64},
    {"*tensorop_s1688* *tensorop_c1688*", tf32},
    {"*f32f32_f32f32* *_sgemm* *_cgemm* *_gcgemm* *_scudnn*", fp32},
});

/// Of a symbol that multiplies matrices. 884, 1688 and 16816 are the shapes of tensor cores' instructions.
inline constexpr auto tensor_core_codes = std::to_array<Code<TensorCores>>({
    {"triton_*", TensorCores::unknown},
    {"nvjet_* *tensorop* *wmma* *gmma* *hmma* *_tensor1* *_tensor8* *warpgroupsize* *884gemm* *884cudnn* *1688gemm* "
     "*1688cudnn* *16816gemm* *16816cudnn* *8816gemm* *8816cudnn* *16832gemm*",
     TensorCores::used},
    {"*_simt_* *_ffma* *_sgemm* *_dgemm* *_hgemm* *_cgemm* *_gcgemm* *_zgemm* *_scudnn* *_dcudnn* *_hcudnn*",
     TensorCores::unused},
});

} // namespace gpuscope::knowledge::kernel_tables
