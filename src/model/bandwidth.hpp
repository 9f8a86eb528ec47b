#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "base/failure.hpp"
#include "model/reading.hpp"

namespace gpuscope {

struct CopyKind {
    bool to_gpu = true;
    bool pinned = true; ///< or from the ordinary, pageable memory that `malloc` gives
};

inline constexpr auto copy_kinds =
    std::to_array<CopyKind>({{true, true}, {false, true}, {true, false}, {false, false}});

/// Bytes a second, for each of `copy_kinds`.
using CopyRates = std::array<Reading, copy_kinds.size()>;

/// What copying to and from one GPU showed.
struct CopyResult {
    CopyRates alone;
    CopyRates together;      ///< while the other GPUs made the same copies
    Reading pcie_generation; ///< during the copies
    Reading pcie_width_lanes;
    Reading allowed_cpus;
    Reading near_cpus;              ///< those of them on the GPU's side of the machine
    bool shared = false;            ///< another process was on the GPU
    std::optional<Failure> failure; ///< why it ended early; what was measured until then stands
};

} // namespace gpuscope
