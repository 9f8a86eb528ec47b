#pragma once

// What a stack means for the GPU. All that is known of libraries and their calls is in the tables of roles.cpp.

#include <span>

#include "model/stacks.hpp"

namespace gpuscope::lines {

/// The outermost first.
using Frames = std::span<const Frame* const>;

enum class Role : std::uint8_t {
    wait,     ///< It only waits for the GPU.
    download, ///< It waits for the GPU, and then copies from it.
    upload,
    launch,      ///< It is in a GPU library.
    native_call, ///< It is in compiled code that is not known. That may launch, wait or compute.
    interpreter, ///< It runs Python or R code. That may be the overhead of launches.
    host,        ///< It does something that does not involve the GPU.
    peer,        ///< It waits for other ranks.
};

constexpr bool touches_gpu(Role role) {
    return role <= Role::launch;
}

constexpr bool is_on_cpu(ThreadState state) {
    return state <= ThreadState::queued;
}

/// What the frame is calling. Where only its line is known, that may be any call on the line.
std::vector<std::string_view> callees(const Frame& frame);
Role role_of(Frames frames, ThreadState state, bool holds_gil);
/// Whether a function or a call of this name makes ranks wait for each other, as `all_reduce` does.
bool is_collective(std::string_view name);

/// Those below the innermost frame of the user's own code.
Frames below_own(Frames frames);
/// Whether the frame's module is one of `packages`, which have a space between them, or lies in one.
bool is_in(const Frame& frame, std::string_view packages);
bool passes_through(Frames frames, std::string_view packages);
bool is_in_gpu_library(const Frame& frame);
bool is_in_standard_library(const Frame& frame);
/// Python is still looking for the package, or compiling it.
inline constexpr std::string_view unknown_package = "?";
/// The package that the stack is importing for the user's code. Empty if it imports none.
std::string imported_package(Frames frames);

} // namespace gpuscope::lines
