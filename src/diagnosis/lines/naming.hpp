#pragma once

// Which frames of a stack to tell the user about.

#include "diagnosis/lines/roles.hpp"

namespace gpuscope::lines {

/// A stack, cut at the innermost frame of the user's own code.
struct Site {
    const Frame* own = nullptr; ///< null if it has none
    std::vector<const Frame*> below;
    const Frame* awaited_at = nullptr; ///< where the feeder waited, if `own` is in a worker
};

Site site_of(const StackTable& table, StackId stack, StackId worker_stack = 0);
/// The own frame, or else the one that tells most. Null for an empty stack.
const Frame* place_of(const Site& site);

/// The library function that the user called: the first that is no wrapper. Null if there is none.
const Frame* called_function(Frames below);
/// Where a framework runs the whole loop, that says nothing. This is the function that the framework was in.
const Frame* telling_function(Frames below);
/// As users write it: "sklearn.metrics.roc_auc_score". Empty for null.
std::string public_name(const Frame* frame);

} // namespace gpuscope::lines
