#pragma once

// What compilers and the CUDA runtime do to the names and frames that people wrote, undone.

#include <string_view>
#include <vector>

#include "model/frame.hpp"

namespace gpuscope::stacks::native {

/// A symbol's function as its source has it, with its class or module, and without arguments.
std::string function_name(std::string_view symbol);

/// Removes the frames that tell a reader nothing, such as the stubs that nvcc makes of a launch. The outermost frame
/// comes first. `kernel` is the signature of the kernel that the stack launched, if that is known.
void remove_plumbing(std::vector<Frame>& frames, std::string_view kernel = {});

} // namespace gpuscope::stacks::native
