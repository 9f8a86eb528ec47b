#pragma once

#include <array>

#include "injected/basics.hpp"
#include "injected/native_stack.hpp"

namespace gpuscope::injected {

/// Counts one thread's calls by where they come from, in far less time than unwinding takes. Calls are told apart by
/// the depth of the stack, and by the return addresses that it holds where an earlier stack of that depth had its own.
/// Sites that are confused or forgotten only make the sample less even. It needs no destructor, so it outlasts `exit`.
class CallSites {
public:
    /// Counts a call. Returns how many calls its site makes in a second, which is at least 1.
    std::uint32_t count(const std::uintptr_t* stack_pointer, Nanos time);
    /// Takes note of where this stack holds its return addresses.
    void learn(const std::uintptr_t* stack_pointer, std::span<const ReturnAddress> stack);

private:
    /// The inner part of a stack.
    struct Site {
        std::uint64_t hash = 0;
        std::uint32_t next_slot = 0; ///< the next return address, in words above the stack pointer; 0 if unknown
        std::uint32_t second = 0;
        std::uint32_t calls = 0;
        std::uint32_t calls_before = 0; ///< in the second before
    };

    Site& site(std::uint64_t inner_hash, std::uintptr_t word);

    std::array<Site, 2048> sites_{};
    std::size_t evictions_ = 0;
};

} // namespace gpuscope::injected
