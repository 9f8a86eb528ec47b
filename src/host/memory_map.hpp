#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/frameworks.hpp"
#include "model/reading.hpp"

namespace gpuscope {

/// What we take from /proc/PID/maps.
struct MemoryMap {
    struct Range {
        std::uint64_t from = 0;
        std::uint64_t to = 0;
    };

    Frameworks frameworks;
    Reading managed_bytes;
    std::vector<Range> driver_code; ///< the runtime, and the vDSO whose clock it reads while it spins
    Frameworks devices;             ///< the runtimes whose device files it has mapped

    /// It uses a GPU, and has not merely loaded the driver.
    [[nodiscard]] bool has_context() const;
    [[nodiscard]] bool in_driver(std::uint64_t address) const;
};

/// It takes the process's memory lock, which a hung driver call may hold.
MemoryMap read_memory_map(const std::string& path);

} // namespace gpuscope
