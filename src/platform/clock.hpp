#pragma once

#include <string>

#include "base/time.hpp"

namespace gpuscope {

Instant now();
Anchor anchor_now();
/// Of all a living process's threads; 0 is ourselves. Zero if it is gone.
Duration cpu_time(int pid);
/// The CPU time that the calling thread has used.
Duration thread_cpu_time();

/// 2026-01-31T09:30:00.250Z
std::string utc_text(Duration unix_time);
/// 09:30:00, in the user's time zone.
std::string local_time_text(Duration unix_time);

} // namespace gpuscope
