#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "base/time.hpp"
#include "platform/file.hpp"

namespace gpuscope {

/// For as long as it lives, has the kernel note where a thread is in user space, at even steps of the thread's CPU
/// time. The thread is not stopped or signalled, and no hardware counter is taken.
class InstructionSampler {
public:
    struct Hit {
        std::uint64_t address = 0;
        std::uint64_t caller = 0; ///< if the address is in a system call's stub, and that can be told; else 0
    };

    /// So many fit between two calls of `take`. Later ones are lost.
    static constexpr int capacity = 290;

    /// Fails with the errno.
    static tl::expected<InstructionSampler, int> open(int tid, Duration period);

    /// Those since the last call.
    std::vector<Hit> take();

private:
    using Ring = std::unique_ptr<void, void (*)(void*)>;

    explicit InstructionSampler(Ring ring) : ring_(std::move(ring)) {}

    Ring ring_; ///< The mapping keeps the event alive.
};

} // namespace gpuscope
