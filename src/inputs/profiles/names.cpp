#include "inputs/profiles/names.hpp"

#include <algorithm>
#include <ranges>

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "model/secrets.hpp"
#include "model/stacks.hpp"

namespace gpuscope::profiles {
namespace {

// PyTorch writes a file's path without the folder that it was imported from, so a library is known only by its name.
// clang-format off
constexpr std::string_view packages =
    "torch/ torchvision/ torchaudio/ torchmetrics/ torchrec/ torchao/ functorch/ triton/ numpy/ scipy/ pandas/ sklearn/ "
    "skimage/ PIL/ cv2/ imageio/ tifffile/ librosa/ soundfile.py h5py/ pyarrow/ zarr/ matplotlib/ seaborn/ plotly/ "
    "transformers/ tokenizers/ tiktoken/ sentencepiece/ diffusers/ accelerate/ peft/ trl/ timm/ einops/ safetensors/ "
    "datasets/arrow_ datasets/formatting/ datasets/features/ datasets/iterable_dataset.py datasets/table.py "
    "huggingface_hub/ lightning/ lightning_fabric/ lightning_utilities/ pytorch_lightning/ deepspeed/ apex/ flash_attn/ "
    "xformers/ bitsandbytes/ transformer_engine/ vllm/ sglang/ ray/ hydra/ omegaconf/ click/ fire/ absl/ albumentations/ "
    "tensorboard/ tensorboardX/ wandb/ mlflow/ comet_ml/ tqdm/ requests/ urllib3/ httpx/ botocore/ grpc/ joblib/ cupy/ "
    "numba/ sympy/ networkx/ google/ yaml/ IPython/ ipykernel/ traitlets/ tornado/ zmq/ ipykernel_launcher.py "
    "typing_extensions.py";
constexpr std::string_view standard_library =
    "asyncio/ collections/ concurrent/ ctypes/ email/ encodings/ http/ importlib/ json/ logging/ multiprocessing/ re/ "
    "urllib/ unittest/ _collections_abc.py _compression.py _weakrefset.py abc.py ast.py bz2.py codecs.py contextlib.py "
    "copy.py copyreg.py csv.py dataclasses.py dis.py enum.py fnmatch.py functools.py genericpath.py glob.py gzip.py "
    "hmac.py inspect.py linecache.py lzma.py os.py pathlib.py pathlib/ pickle.py posixpath.py queue.py random.py re.py "
    "runpy.py selectors.py shutil.py signal.py socket.py ssl.py subprocess.py tarfile.py tempfile.py textwrap.py "
    "threading.py tokenize.py traceback.py types.py typing.py warnings.py weakref.py zipfile.py zipfile/";
/// The profiler gives a built-in function without its module. These are the ones that the diagnosis looks for.
constexpr std::string_view builtins =
    "time.sleep gc.collect os.system os.fsync os.fork os.waitpid pickle.dump pickle.load zlib.compress cv2.imread "
    "cv2.imdecode cv2.resize np.array np.asarray F.linear";
/// Ranges that PyTorch opens itself.
constexpr std::string_view operation_starts =
    "aten:: autograd:: torch:: c10d:: enumerate(DataLoader) Optimizer. nccl: gloo: DistributedDataParallel. "
    "FullyShardedDataParallel. FSDP:: DataParallel. Torch-Compiled CompiledFunction";
// clang-format on

bool starts_with_one_of(std::string_view text, std::string_view starts) {
    while (!starts.empty()) {
        if (text.starts_with(take_word(starts))) {
            return true;
        }
    }
    return false;
}

/// Without a number at its end: "ProfilerStep#12" becomes "ProfilerStep". So does "step12" become "step", but "conv1"
/// stays.
std::string_view without_counter(std::string_view text) {
    const std::size_t before = text.find_last_not_of("0123456789");
    const std::size_t last = text.find_last_not_of(" #_:=", before);
    return last != std::string_view::npos && before + 1 < text.size() &&
                   (last < before || is_one_of(lower_case(text.substr(0, last + 1)), "step iter iteration batch epoch"))
               ? text.substr(0, last + 1)
               : text;
}

std::string_view plain_name(Kind kind, std::string_view text) {
    switch (kind) {
    case Kind::python:
        return text.starts_with("nn.Module: ") ? without_counter(text) : text.substr(0, text.find(" at 0x"));
    case Kind::range:
    case Kind::operation:
        return without_counter(text.substr(0, std::min(text.find(", seq = "), text.find(", op_id = "))));
    case Kind::cuda_call:
        return text.substr(0, text.find('_')); // "cudaMalloc_v3020"
    default:
        return text;
    }
}

Call call_of(std::string_view name) {
    if (name.starts_with("ur")) { // Intel's Unified Runtime
        return contains(name, "Launch")                       ? Call::launch
               : contains(name, "Memcpy")                     ? Call::copy
               : is_one_of(name, "urEventWait urQueueFinish") ? Call::wait
                                                              : Call::other;
    }
    // After "cuda", "cu" or "hip", the runtime, the driver and ROCm have much the same names.
    name.remove_prefix(std::min(name.find_first_not_of("acdhipu"), name.size()));
    if (contains(name, "Launch")) {
        return Call::launch;
    }
    if (starts_with_one_of(name, "Memcpy Memset")) {
        return Call::copy;
    }
    return name.ends_with("Synchronize")                                                   ? Call::wait
           : name.ends_with("Async")                                                       ? Call::other
           : starts_with_one_of(name, "Malloc MemAlloc HostAlloc HostMalloc HostRegister") ? Call::allocation
           : starts_with_one_of(name, "Free MemFree HostFree HostUnregister")              ? Call::free
           : starts_with_one_of(name, "ModuleLoad LibraryLoad")                            ? Call::module
                                                                                           : Call::other;
}

Frame library_frame(std::string_view file, std::string_view function) {
    return {.function = std::string(function), .file = formatted(".../site-packages/{}", file)};
}

/// Of "train.py(12): step".
Frame python_frame(std::string_view text) {
    const std::size_t close = text.find("): ");
    const std::size_t open = text.rfind('(', close);
    if (close == std::string_view::npos || open == std::string_view::npos) {
        return {.function = std::string(text)};
    }
    const std::string_view file = text.substr(0, open);
    const char* const folder = starts_with_one_of(file, packages)           ? ".../site-packages/"
                               : starts_with_one_of(file, standard_library) ? ".../lib/python3/"
                                                                            : "";
    return {.function = std::string(text.substr(close + 3)),
            .file = formatted("{}{}", folder, file),
            .line = std::max(parse_number<int>(text.substr(open + 1, close - open - 1)).value_or(0), 0)};
}

/// "<built-in method cpu of Tensor object" is "Tensor.cpu", and "<built-in function sleep>" is "time.sleep".
Frame builtin_frame(std::string_view text) {
    std::vector<std::string_view> words = split(text.substr(0, text.rfind('>')), ' ');
    words.resize(5);
    const std::string_view name = words[2];
    const std::string_view type = words[4];
    for (const std::string_view known : split(builtins, ' ')) {
        if (type.empty() && known.substr(known.find('.') + 1) == name) {
            return {.function = std::string(known)};
        }
    }
    // PyTorch's functions are methods of a class that users never see.
    const std::string_view owner = type == "type"                                        ? "torch"
                                   : type.starts_with("pybind11") || type == "PyCapsule" ? ""
                                                                                         : type;
    return {.function = owner.empty() ? std::string(name) : formatted("{}.{}", owner, name)};
}

Frame operation_frame(std::string_view text) {
    const std::string_view label = text.substr(text.find('#') + 1);
    if (text.starts_with("enumerate(DataLoader)#")) {
        return library_frame("torch/utils/data/dataloader.py", label);
    }
    if (text.starts_with("Optimizer.")) {
        return library_frame("torch/optim/__init__.py", label);
    }
    constexpr std::string_view backward = "autograd::engine::evaluate_function: ";
    if (text.starts_with(backward)) {
        return library_frame("torch/autograd/graph.py", text.substr(backward.size()));
    }
    return {.language = Language::native, .function = std::string(text), .library = std::string(operation_library)};
}

} // namespace

std::uint32_t Names::number_of(Kind kind, std::string_view text) {
    text = plain_name(kind, text.substr(0, longest));
    auto& numbers = numbers_.at(static_cast<std::size_t>(kind));
    if (const auto known = numbers.find(text); known != numbers.end()) {
        return known->second;
    }
    Name& name = names_.emplace_back(kind, std::string(text));
    if (kind == Kind::range || kind == Kind::operation) {
        name.kind = text == profiled_iteration                   ? Kind::range
                    : starts_with_one_of(text, operation_starts) ? Kind::operation
                                                                 : kind;
    }
    name.call = kind == Kind::cuda_call ? call_of(text) : Call::other;
    name.is_collective = kind == Kind::kernel && is_collective_kernel(text);
    bytes_ += text.size() + (2 * sizeof(Name));
    return numbers[name.text] = static_cast<std::uint32_t>(names_.size() - 1);
}

std::set<Frame> Names::looping_functions() const {
    constexpr std::int64_t most_calls_without_loop = 30;
    std::set<Frame> found;
    for (const Name& name : names_) {
        if (name.kind == Kind::python && name.calls > most_calls_without_loop * name.count) {
            found.insert(python_frame(masked_step(valid_utf8(name.text))));
        }
    }
    return found;
}

void Names::choose_steps(double seconds) {
    constexpr std::size_t most_names = 12;
    constexpr double least_share = 0.02;
    constexpr double least_mean_seconds = 0.002; // The GPU runs a shorter range's kernels mostly after its end.
    constexpr std::int64_t most_steps = 100'000;
    std::vector<Name*> ranges;
    for (Name& name : names_) {
        if (name.kind == Kind::range && (name.seconds >= least_share * seconds || name.text == profiled_iteration) &&
            (name.seconds >= least_mean_seconds * static_cast<double>(name.count) || name.text == profiled_iteration)) {
            ranges.push_back(&name);
        }
    }
    std::ranges::stable_sort(ranges, std::greater(), [](const Name* name) {
        return std::pair(name->text == profiled_iteration, name->seconds);
    });
    std::int64_t steps = 0;
    for (Name* const name : ranges | std::views::take(most_names)) {
        name->is_step = steps + name->count <= most_steps;
        steps += name->is_step ? name->count : 0;
    }
}

std::vector<Frame> frames_of(const Name& name) {
    constexpr std::string_view module = "nn.Module: ";
    const std::string text = masked_step(valid_utf8(name.text));
    std::vector<Frame> frames;
    switch (name.kind) {
    case Kind::python:
    case Kind::callers: // The innermost comes first in this list.
        for (const std::string_view each : split(text, name.kind == Kind::callers ? ';' : '\0')) {
            frames.push_back(each.starts_with("<built-in ") ? builtin_frame(each)
                             : each.starts_with(module)
                                 ? library_frame("torch/nn/__init__.py", each.substr(module.size()))
                                 : python_frame(each));
        }
        std::ranges::reverse(frames);
        return frames;
    case Kind::operation:
        return {operation_frame(text)};
    case Kind::range: // Without a library, it counts as the user's own code.
        return {{.language = Language::native, .function = text}};
    case Kind::copy:
        return {{.language = Language::native,
                 .function = text.starts_with("in_")    ? "HostToDevice"
                             : text.starts_with("out_") ? "DeviceToHost"
                                                        : "DeviceToDevice",
                 .library = std::string(cuda_call_library)}};
    default:
        return {{.language = Language::native,
                 .function = text,
                 .library = std::string(name.kind == Kind::system_call ? "libc" : cuda_call_library)}};
    }
}

} // namespace gpuscope::profiles
