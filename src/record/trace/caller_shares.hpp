#pragma once

#include <map>
#include <vector>

#include "model/frame.hpp"
#include "model/trace.hpp"
#include "stacks/native/address.hpp"

namespace gpuscope::trace {

/// The outermost frame comes first. A stack has frames of only one language.
struct CallStack {
    std::vector<std::shared_ptr<const Frame>> python;
    std::vector<stacks::native::Address> native;
};

struct Caller {
    int tid = 0;
    std::shared_ptr<const CallStack> stack; ///< null if it is unknown

    auto operator<=>(const Caller&) const = default;
};

struct CallerShare {
    double count = 0;
    double seconds = 0;
};

/// Estimates of how much of a sum came from each caller.
using CallerShares = std::map<Caller, CallerShare>;

/// Whether it is a sum of calls, or of the work that calls gave the GPU.
bool has_callers(const TraceSum& sum);
/// Scales the estimates so that they add up to what was measured. If there are none, all goes to an unknown stack.
CallerShares scaled_to(const TraceSum& sum, CallerShares estimates);

} // namespace gpuscope::trace
