#include "model/frame.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "base/text.hpp"

namespace gpuscope {
namespace {

/// The part of a Python file's path below the folder that libraries are installed in. None if it is in no such folder.
std::optional<std::string_view> installed_path(std::string_view file) {
    for (const std::string_view folder : {"/site-packages/", "/dist-packages/", "/lib/python3", "/lib64/python3"}) {
        if (const std::size_t at = file.rfind(folder); at != std::string_view::npos) {
            return file.substr(std::min(file.find('/', at + folder.size() - 1), file.size() - 1) + 1);
        }
    }
    return std::nullopt;
}

bool is_own_python(std::string_view file) {
    // Compilers such as PyTorch's write Python files of their own.
    constexpr auto generated = std::to_array<std::string_view>({"/torchinductor_", "/__autograph_generated_file"});
    if (file.starts_with('<')) {
        return file == "<string>" || file == "<stdin>" || file.starts_with("<python-input");
    }
    const bool is_ours = file.substr(0, file.rfind('/') + 2).ends_with("/gpuscope/_"); // also where it is not installed
    // A traceback has the frames of Cython's modules, by their paths in the library's source.
    const bool is_cython = file.ends_with(".pyx") || file.ends_with(".pxd") || file.ends_with(".pxi");
    return !file.empty() && !installed_path(file) && !is_ours && !is_cython &&
           std::ranges::none_of(generated, [&](std::string_view part) { return contains(file, part); });
}

bool is_own_native(const Frame& frame) {
    // The C library's start-up code, the Fortran runtime and templates from headers are linked into the executable.
    constexpr auto linked_in = std::to_array<std::string_view>(
        {"__", "_start", "_init", "_fini", "_gfortran", "std::", "thrust::", "cub::", "cuda::", "dim3::"});
    constexpr auto system_folders = std::to_array<std::string_view>(
        {"/usr/include/", "/include/c++/", "/lib/gcc/", "/usr/local/cuda", "-linux/include/", "-packages/nvidia/",
         "/include/cuda_runtime", "/sysdeps/", "/tmpxft_"});
    // So may the CUDA runtime and its libraries be. They have no lines, unlike a user's `cudaCheck` that was built with
    // -g.
    constexpr auto cuda_prefixes =
        std::to_array<std::string_view>({"cuda", "cublas", "cufft", "curand", "cusolver", "cusparse", "nccl"});
    const std::string_view name = frame.function;
    const auto is_cuda_call = [&](std::string_view prefix) {
        return name.starts_with(prefix) && name.size() > prefix.size() && name[prefix.size()] >= 'A' &&
               name[prefix.size()] <= 'Z';
    };
    if (name.empty() ||
        std::ranges::any_of(linked_in, [&](std::string_view start) { return name.starts_with(start); })) {
        return false;
    }
    return frame.file.empty() ? frame.library.empty() && std::ranges::none_of(cuda_prefixes, is_cuda_call)
                              : std::ranges::none_of(system_folders,
                                                     [&](std::string_view part) { return contains(frame.file, part); });
}

} // namespace

bool Frame::is_own() const {
    switch (language) {
    case Language::python:
        return is_own_python(file);
    case Language::native:
        return is_own_native(*this);
    case Language::r:
        // Most installed packages keep no lines. Those that do name the folder in which they were built.
        return library == ".GlobalEnv" || (line > 0 && !contains(file, "/R.INSTALL") && !contains(file, "/R.build"));
    }
    return false;
}

std::string Frame::module() const {
    constexpr std::string_view frozen = "<frozen ";
    if (language == Language::python && file.starts_with(frozen)) {
        return file.substr(frozen.size(), file.size() - frozen.size() - 1);
    }
    const std::string_view path = language == Language::python ? installed_path(file).value_or("") : "";
    std::string name(path.substr(0, std::min(path.rfind("/__init__.py"), path.rfind(".py"))));
    std::ranges::replace(name, '/', '.');
    return name;
}

} // namespace gpuscope
