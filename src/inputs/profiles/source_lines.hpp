#pragma once

// PyTorch's profiler names each function that was called, with the line at which it is defined. It does not name the
// line that made the call. Where the user's source is at hand, that line can mostly be found by what it calls.

#include <set>

#include "model/stacks.hpp"

namespace gpuscope::profiles {

/// The same stacks, with lines and code from the source files that were found.
struct PlacedStacks {
    StackTable table;
    std::vector<StackId> places; ///< in `table`, for each stack of the old one
};

/// A frame with a negative line was already running, at that line, when the profiler started. The source files are
/// looked for in these folders, and used only if their functions are where the frames say. `looping` has the functions
/// that are known to make most of their calls in a loop.
PlacedStacks with_source_lines(const StackTable& table, const std::vector<std::string>& folders,
                               const std::set<Frame>& looping);

} // namespace gpuscope::profiles
