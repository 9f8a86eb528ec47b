#pragma once

#include "platform/host_root.hpp"

namespace gpuscope::marks {

/// The script that has run this `gpuscope mark`, so that all its calls count as one writer. That is mostly our
/// parent, but not a subshell of it, nor the `sh -c` by which R's, Python's or MATLAB's system() runs us.
int calling_script(const HostRoot& root, int pid);

} // namespace gpuscope::marks
