#pragma once

#include "base/failure.hpp"
#include "base/time.hpp"

namespace gpuscope::bench {

/// Makes the monitor's NVML calls on its schedule and does nothing else: no helper process, /proc, history, diagnosis
/// or screen. What that costs, no tuning outside the schedule can save. It returns only if the driver does not start.
Failure call_the_driver_for_ever(Duration interval);

} // namespace gpuscope::bench
