#pragma once

#include "diagnosis/hangs/movements.hpp"

namespace gpuscope::hangs {

/// Groups the leading threads by where they were during a pause, and finds the odd one out. None if there were none.
Result<std::optional<Hang>> read_scene(Stacks& stacks, const Pause& pause);

} // namespace gpuscope::hangs
