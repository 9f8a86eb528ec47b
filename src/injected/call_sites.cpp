#include "injected/call_sites.hpp"

#include <algorithm>

namespace gpuscope::injected {
namespace {

constexpr std::size_t most_compared_frames = 16;
constexpr std::size_t most_probes = 8;
/// A slot that is further away may be on another stack, such as that of a coroutine's scheduler.
constexpr std::ptrdiff_t furthest_slot = 8192;

} // namespace

CallSites::Site& CallSites::site(std::uint64_t inner_hash, std::uintptr_t word) {
    const std::uint64_t hash = ((inner_hash ^ (inner_hash >> 32U)) + word) * 0x9E3779B97F4A7C15U;
    const auto place = [&](std::size_t step) -> Site& { return sites_[((hash >> 53U) + step) % sites_.size()]; };
    for (std::size_t step = 0; step < most_probes; ++step) {
        if (Site& found = place(step); found.hash == hash || found.hash == 0) {
            found.hash = hash;
            return found;
        }
    }
    // Two busy sites must not evict each other for ever, since each would always look new.
    return place(++evictions_ % most_probes) = {.hash = hash};
}

std::uint32_t CallSites::count(const std::uintptr_t* stack_pointer, Nanos time) {
    Site* at = &site(0, reinterpret_cast<std::uintptr_t>(stack_pointer));
    while (at->next_slot != 0) {
        at = &site(at->hash, stack_pointer[at->next_slot]);
    }
    if (const auto present_second = static_cast<std::uint32_t>(time / second); at->second != present_second) {
        at->calls_before = at->second + 1 == present_second ? at->calls : 0;
        at->calls = 0;
        at->second = present_second;
    }
    return std::max(++at->calls, at->calls_before);
}

void CallSites::learn(const std::uintptr_t* stack_pointer, std::span<const ReturnAddress> stack) {
    Site* at = &site(0, reinterpret_cast<std::uintptr_t>(stack_pointer));
    for (const ReturnAddress& frame : stack.first(std::min(stack.size(), most_compared_frames))) {
        const std::ptrdiff_t distance = frame.slot == nullptr ? 0 : frame.slot - stack_pointer;
        if (distance <= 0 || distance > furthest_slot) {
            return;
        }
        at->next_slot = static_cast<std::uint32_t>(distance);
        at = &site(at->hash, *frame.slot);
    }
}

} // namespace gpuscope::injected
