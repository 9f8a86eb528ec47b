#pragma once

#include <map>

#include "base/time.hpp"
#include "platform/host_root.hpp"

namespace gpuscope::stacks {

/// Tells when a sleeping thread last ran, also if that was long before we started.
///
/// The scheduler notes that time by a clock of the thread's CPU, which leaves out interrupts and stolen time. So the
/// clocks of two CPUs can be minutes apart, and each is compared with ours by moving the calling thread there.
class LastRunClock {
public:
    /// None if the kernel does not say, or if we may not run on that CPU.
    std::optional<Instant> last_run(const HostRoot& root, int pid, int tid, int cpu);

private:
    struct Offset {
        Instant measured_at;
        std::optional<Duration> behind;
    };
    std::map<int, Offset> offsets_; ///< by CPU
};

} // namespace gpuscope::stacks
