#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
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
        Instant time;                           ///< only with Detail::stack
        std::map<int, std::uint64_t> registers; ///< by DWARF's numbers
        std::string stack;                      ///< a copy of the memory from the stack pointer on

        /// If the address is in a system call's stub, and that can be told; else 0.
        [[nodiscard]] std::uint64_t caller_of_stub() const;
    };

    /// How much is noted of each hit.
    enum class Detail : std::uint8_t { address, stack };

    /// So many hits fit between two calls of `take`, without their stacks and with them. Later ones are lost.
    static constexpr int capacity = 290;
    static constexpr int capacity_with_stacks = 8;
    static constexpr std::size_t copied_stack_bytes = std::size_t{31} << 10U;
#ifdef __x86_64__
    static constexpr int stack_pointer = 7; ///< DWARF's number for it
#else
    static constexpr int stack_pointer = 31;
#endif

    /// By GPUSCOPE_NO_PERF.
    static bool is_switched_off();
    /// Fails with the errno.
    static tl::expected<InstructionSampler, int> open(int tid, Duration period, Detail detail = Detail::address);

    /// Those since the last call.
    std::vector<Hit> take();

private:
    using Ring = std::shared_ptr<void>;

    InstructionSampler(Ring ring, Detail detail) : ring_(std::move(ring)), detail_(detail) {}

    Ring ring_; ///< The mapping keeps the event alive.
    Detail detail_;
};

} // namespace gpuscope
