#include <atomic>

#include <sched.h>

/// Waits as the driver does for a kernel: by default, or under CU_CTX_SCHED_YIELD.
extern "C" [[gnu::visibility("default")]] void spin(const std::atomic<bool>& done, bool yield) {
    while (!done) {
        if (yield) {
            sched_yield();
        }
    }
}
