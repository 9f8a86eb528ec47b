#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace gpuscope::injected {

/// The executable, or a shared library, as this process has loaded it.
struct LoadedObject {
    std::string name; ///< empty for the executable
    std::uintptr_t bias = 0;
    std::uintptr_t from = UINTPTR_MAX;
    std::uintptr_t to = 0;

    [[nodiscard]] bool holds(std::uintptr_t address) const { return address >= from && address < to; }
};

std::optional<LoadedObject> object_at(std::uintptr_t address);

struct ReturnAddress {
    std::uintptr_t value = 0;
    const std::uintptr_t* slot = nullptr; ///< where the stack holds it; null if that is unknown
};

/// The calling thread's stack, the innermost frame first, without the frames of the `hidden` objects.
std::vector<ReturnAddress> native_stack(std::span<const LoadedObject> hidden);

} // namespace gpuscope::injected
