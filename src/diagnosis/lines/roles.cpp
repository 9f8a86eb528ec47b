#include "diagnosis/lines/roles.hpp"

#include <algorithm>
#include <cctype>
#include <ranges>

#include "base/text.hpp"

namespace gpuscope::lines {
namespace {

struct Names {
    Role role;
    std::string_view names; ///< with a space between them
};

// In each table, the first row that fits counts.
// clang-format off

/// Python's calls, by the last part of their name. They count only while the thread has released the GIL.
constexpr auto python_calls = std::to_array<Names>({
    {Role::wait, "item synchronize _cuda_synchronize _xpu_synchronize _accelerator_synchronizeDevice deviceSynchronize cuCtxSynchronize cuStreamSynchronize "
                 "cuEventSynchronize block_until_ready batched_block_until_ready float int bool "
                 "nonzero is_nonzero masked_select equal allclose"},
    {Role::download, "cpu tolist numpy asnumpy device_get copy_to_host to_pandas _single_device_array_to_np_array_did_copy"},
    {Role::upload, "to cuda xpu copy_ tensor as_tensor to_device copy_to_device device_put batched_device_put"},
});

/// The same, by their whole name or its first part.
constexpr auto python_callers = std::to_array<Names>({
    {Role::upload, "cp.asarray cp.array cupy.asarray cupy.array"},
    {Role::download, "np.asarray np.array numpy.asarray numpy.array"},
    {Role::host, "np numpy scipy pd cv2 time os json pickle zlib gzip hashlib re gc open print"},
});

/// Collectives, in lower case and without underscores. They are known as calls, and as functions of any library.
constexpr std::string_view collectives =
    "allreduce allgather allgatherv allgatherobject allgatherintotensor reducescatter reducescattertensor alltoall "
    "alltoallv alltoallsingle bcast broadcastobjectlist barrier monitoredbarrier waitforeveryone sendrecv waitall";
/// Those of mpi4py that other libraries have in lower case.
constexpr std::string_view mpi_calls = "Reduce Gather Gatherv Scatter Scatterv Send Recv Wait";

/// The module of the innermost frame. One that is not listed counts like the user's own code.
constexpr auto python_modules = std::to_array<Names>({
    {Role::peer, "torch.distributed.distributed_c10d mpi4py horovod"},
    {Role::wait, "torch._tensor_str torch.cuda.streams torch.xpu.streams"},
    {Role::host, "torch.cuda.memory torch.xpu.memory torch.serialization torch.storage torch.utils.data torch.utils.tensorboard torch.multiprocessing torch.fx "
                 "torch._dynamo.symbolic_convert torch._dynamo.variables torch._dynamo.guards triton.compiler "
                 "jax._src.compiler jax._src.interpreters.mlir jax._src.interpreters.partial_eval jax._src.core jaxlib.mlir "
                 "cupy.cuda.compiler numba.core llvmlite torchvision.transforms torchvision.datasets torchvision.io "
                 "numpy scipy pandas sklearn skimage PIL cv2 imageio tifffile librosa soundfile h5py pyarrow zarr "
                 "matplotlib tokenizers datasets safetensors tensorboard wandb mlflow tqdm requests urllib3 joblib"},
    {Role::launch, "torch cupy cupyx jax tensorflow triton numba.cuda numba_cuda cuda cudf cuml warp intel_extension_for_pytorch dpnp dpctl"},
});

/// Functions of C, C++, Fortran and R, by the start of their name, in any frame below the user's own.
constexpr auto compiled_functions = std::to_array<Names>({
    {Role::peer, "MPI_ PMPI_"},
    {Role::upload, "HostToDevice"}, // A profile puts these two below a call that copies.
    {Role::launch, "DeviceToDevice"},
    {Role::wait, "hipDeviceSynchronize hipStreamSynchronize hipEventSynchronize cudaDeviceSynchronize cudaStreamSynchronize cudaEventSynchronize cuCtxSynchronize cuStreamSynchronize "
                 "cuEventSynchronize cuda_synchronize cpp_cuda_synchronize hsa_signal_wait "
                 "zeEventHostSynchronize zeCommandListHostSynchronize zeCommandQueueSynchronize zeFenceHostSynchronize urQueueFinish urEventWait"},
    {Role::download, "hipMemcpy urEnqueueUSMMemcpy cudaMemcpy cuMemcpy as_array as.array.torch_tensor cpp_as_array"},
    {Role::host, "cudaMalloc cudaFree cudaHostAlloc cuMemAlloc cuMemFree hipMalloc hipFree hipHostMalloc hipHostFree zeMemAlloc zeMemFree zeModuleCreate"},
    {Role::launch, "hipLaunch hipExt hipModuleLaunch cuda cuLaunch cuMem cuGraph cublas cudnn cufft cusolver cusparse curand nccl torch_ cpp_torch nnf_ "
                   "hipGraph hipblas hipfft rocblas rocfft miopen hsa_ zeCommand urEnqueue"},
});
// clang-format on

template <class Fits> std::optional<Role> listed_role(std::span<const Names> table, Fits fits) {
    const auto row = std::ranges::find_if(
        table, [&](const Names& each) { return std::ranges::any_of(split(each.names, ' '), fits); });
    return row == table.end() ? std::nullopt : std::optional(row->role);
}

bool is_or_lies_in(std::string_view name, std::string_view whole) {
    return name.starts_with(whole) && (name.size() == whole.size() || name[whole.size()] == '.');
}

/// The dotted name before the bracket at `open`.
std::string_view name_before(std::string_view text, std::size_t open) {
    std::size_t start = open;
    while (start > 0 && (std::isalnum(static_cast<unsigned char>(text[start - 1])) != 0 || text[start - 1] == '_' ||
                         text[start - 1] == '.')) {
        --start;
    }
    return text.substr(start, open - start);
}

std::optional<Role> role_of_call(const Frame& frame, ThreadState state) {
    const std::vector<std::string_view> names = callees(frame);
    const auto calls = [&](std::string_view method) {
        return std::ranges::any_of(names, [&](auto name) { return name.substr(name.rfind('.') + 1) == method; });
    };
    // CuPy's `get` has the name of a queue's, which sleeps.
    if ((calls("get") && is_on_cpu(state)) || (calls("to") && contains(frame.expression, "cpu"))) {
        return Role::download;
    }
    const auto begins = [&](std::string_view start) {
        return std::ranges::any_of(names, [&](auto name) { return is_or_lies_in(name, start); });
    };
    std::optional<Role> role = listed_role(python_calls, calls);
    role = role ? role : listed_role(python_callers, begins);
    // A condition on a tensor fetches its value.
    std::string_view code = frame.code;
    const bool tests = is_one_of(take_word(code), "if elif while assert") && is_on_cpu(state);
    return !role && tests ? Role::wait : role;
}

Role python_role(const Frame& frame, ThreadState state, bool holds_gil) {
    const std::string module = frame.module();
    const std::optional<Role> of_module =
        is_in_standard_library(frame)
            ? Role::host
            : listed_role(python_modules, [&](std::string_view package) { return is_or_lies_in(module, package); });
    if (holds_gil || state == ThreadState::gil) {
        return of_module == Role::wait ? Role::launch : of_module.value_or(Role::interpreter);
    }
    const std::optional<Role> of_call = role_of_call(frame, state);
    if (of_module == Role::host) { // A loader or a checkpoint may still wait for the GPU.
        return module.starts_with("torch") && of_call ? *of_call : Role::host;
    }
    return of_module == Role::peer ? Role::peer : of_call.value_or(of_module.value_or(Role::native_call));
}

/// A library that is written in Python, as Numba is, reaches the driver through helpers that say nothing.
std::optional<Role> role_of_copy(Frames frames) {
    const auto role = listed_role(python_calls, [&](std::string_view method) {
        return std::ranges::any_of(below_own(frames), [&](const Frame* each) {
            return std::string_view(each->function).substr(each->function.rfind('.') + 1) == method;
        });
    });
    return role == Role::wait ? std::nullopt : role;
}

/// It is in a collective, or in `wait` on the handle that an asynchronous one has returned.
bool waits_for_peers(Frames frames, ThreadState state, bool holds_gil) {
    const Frame& innermost = *frames.back();
    const auto is_call = [&](std::string_view name) {
        return is_collective(name) || (innermost.is_own() && name.ends_with(".wait") && state == ThreadState::lock);
    };
    const auto is_function = [&](const Frame* each) {
        return is_collective(each->function) || (each->function == "Barrier.wait" && state == ThreadState::pipe);
    };
    return innermost.language == Language::python && !holds_gil &&
           (std::ranges::any_of(callees(innermost), is_call) || std::ranges::any_of(frames, is_function));
}

Role compiled_role(Frames frames) {
    const Frames below = below_own(frames);
    const auto role = listed_role(compiled_functions, [&](std::string_view start) {
        return std::ranges::any_of(below, [&](const Frame* each) { return each->function.starts_with(start); });
    });
    const bool in_driver = std::ranges::any_of(below, [](auto* each) {
        return std::ranges::any_of(std::array{"libcuda", "libamdhip64", "libhsa-runtime64", "libze_"},
                                   [&](const char* name) { return each->library.starts_with(name); });
    });
    return role.value_or(in_driver                                ? Role::launch
                         : frames.back()->language == Language::r ? Role::interpreter
                                                                  : Role::host);
}

} // namespace

std::vector<std::string_view> callees(const Frame& frame) {
    std::vector<std::string_view> names;
    const std::string_view text = frame.expression.empty() ? frame.code : frame.expression;
    int depth = 0;
    for (std::size_t at = text.size(); at-- > 0;) {
        depth += text[at] == ')' ? 1 : text[at] == '(' ? -1 : 0;
        if (text[at] == '(' && (depth == 0 || frame.expression.empty())) {
            names.push_back(name_before(text, at));
        }
        if (depth == 0 && !frame.expression.empty()) {
            break;
        }
    }
    return names;
}

Role role_of(Frames frames, ThreadState state, bool holds_gil) {
    using enum ThreadState;
    if (frames.empty()) {
        return state == sleeping || state == storage || state == network ? Role::host : Role::native_call;
    }
    if (waits_for_peers(frames, state, holds_gil)) {
        return Role::peer;
    }
    const Frame& innermost = *frames.back();
    Role role =
        innermost.language == Language::python ? python_role(innermost, state, holds_gil) : compiled_role(frames);
    if (role == Role::launch && innermost.language == Language::python && !holds_gil) {
        role = role_of_copy(frames).value_or(role);
    }
    const bool is_off_gpu = state == storage || state == network || (state == sleeping && role > Role::launch);
    return is_off_gpu && role != Role::peer ? Role::host : role;
}

bool is_collective(std::string_view name) {
    name.remove_prefix(name.rfind('.') + 1);
    std::string plain = lower_case(name);
    std::erase(plain, '_');
    return is_one_of(plain, collectives) || is_one_of(name, mpi_calls);
}

Frames below_own(Frames frames) {
    return {std::ranges::find_if(frames | std::views::reverse, &Frame::is_own).base(), frames.end()};
}

bool is_in(const Frame& frame, std::string_view packages) {
    const std::string module = frame.module();
    return std::ranges::any_of(split(packages, ' '), [&](auto package) { return is_or_lies_in(module, package); });
}

bool passes_through(Frames frames, std::string_view packages) {
    return std::ranges::any_of(frames, [&](const Frame* frame) { return is_in(*frame, packages); });
}

bool is_in_gpu_library(const Frame& frame) {
    return frame.language != Language::python || is_in(frame, python_modules.back().names);
}

bool is_in_standard_library(const Frame& frame) {
    return !frame.module().empty() && !contains(frame.file, "-packages/");
}

std::string imported_package(Frames frames) {
    frames = below_own(frames);
    const auto importer =
        std::ranges::find_if(frames, [](const Frame* each) { return each->file.starts_with("<frozen importlib"); });
    const auto imported = std::find_if(importer, frames.end(), [](auto* each) { return each->function == "<module>"; });
    if (imported == frames.end()) {
        return importer == frames.end() ? "" : std::string(unknown_package);
    }
    const std::string module = (*imported)->module();
    return module.substr(0, module.find('.'));
}

} // namespace gpuscope::lines
