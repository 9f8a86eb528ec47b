#include "stacks/native/names.hpp"

#include <algorithm>
#include <ranges>

#include "base/demangle.hpp"
#include "base/text.hpp"

namespace gpuscope::stacks::native {
namespace {

/// What follows it in a stub's name is the mangled name of the kernel.
constexpr std::string_view stub_prefix = "__device_stub_";

std::string_view without_scope(std::string_view function) {
    return function.substr(function.rfind(':') + 1);
}

/// The static CUDA runtime hides the names of its inner functions behind numbers.
bool is_scrambled(std::string_view function) {
    return function.starts_with("libcudart_static_") || function.starts_with("__cudart");
}

/// nvcc turns `kernel<<<...>>>()` into a call of a host function that has the kernel's name and calls a stub. Any of
/// these may have been inlined.
void remove_launch_stubs(std::vector<Frame>& frames, std::string kernel) {
    const auto is_stub = [](const Frame& frame) { return contains(frame.function, stub_prefix); };
    for (const Frame& frame : frames) {
        if (frame.function.starts_with(stub_prefix)) {
            kernel = function_name(std::string_view(frame.function).substr(stub_prefix.size()));
        }
    }
    std::erase_if(frames, is_stub);
    const auto inwards = frames | std::views::reverse;
    const auto innermost = std::ranges::find_if(inwards, &Frame::is_own);
    if (innermost != inwards.end() && without_scope(innermost->function) == without_scope(kernel) &&
        std::any_of(std::next(innermost), inwards.end(), std::mem_fn(&Frame::is_own))) {
        frames.erase(std::next(innermost).base());
    }
}

} // namespace

std::string function_name(std::string_view symbol) {
    // Optimisers add endings such as .cold, and linkers such as @GLIBC_2.17.
    const std::string name(symbol.substr(0, symbol.find_first_of(".@")));
    if (const std::size_t at = name.find("_MOD_"); at != std::string::npos && at > 2 && name.starts_with("__")) {
        return name.substr(2, at - 2) + "::" + name.substr(at + std::string_view("_MOD_").size()); // gfortran's
    }
    const std::size_t api = name.starts_with("cuda") ? 4 : 2;
    const std::size_t ending = std::min({name.find("_v2"), name.find("_v3"), name.find("_ptsz"), name.find("_ptds")});
    if (name.starts_with("cu") && ending != std::string::npos && name[api] >= 'A' && name[api] <= 'Z') {
        return name.substr(0, ending);
    }
    return bare_function_name(demangled(name));
}

void remove_plumbing(std::vector<Frame>& frames, std::string_view kernel) {
    std::erase_if(frames, [](const Frame& frame) { return is_scrambled(frame.function); });
    remove_launch_stubs(frames, bare_function_name(kernel));
    // R's own `main` would pass for the user's.
    if (const auto r = std::ranges::find(frames, "libR.so", &Frame::library); r != frames.end()) {
        frames.erase(frames.begin(), r);
    }
    const auto are_alike = [](const Frame& outer, const Frame& inner) {
        return outer.function.empty() && outer == inner;
    };
    frames.erase(std::ranges::unique(frames, are_alike).begin(), frames.end());
}

} // namespace gpuscope::stacks::native
