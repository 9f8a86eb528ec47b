#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "model/vendor.hpp"

namespace gpuscope {

/// Software in a process that decides which advice fits it.
enum class Framework : std::uint8_t {
    pytorch,
    pytorch_cuda, ///< PyTorch's CUDA half, which a CPU-only build lacks
    jax,
    tensorflow,
    cupy,
    rapids,
    matlab,
    r,
    nccl,
    cuda, ///< the driver's library
    pytorch_rocm,
    rccl,
    rocm, ///< HIP, or the HSA runtime below it
    pytorch_xpu,
    level_zero,
};

/// Their names in JSON and in recordings.
inline constexpr auto framework_ids =
    std::to_array<std::string_view>({"pytorch", "pytorch-cuda", "jax", "tensorflow", "cupy", "rapids", "matlab", "r",
                                     "nccl", "cuda", "pytorch-rocm", "rccl", "rocm", "pytorch-xpu", "level-zero"});

/// The library through which every program reaches that vendor's GPUs.
constexpr Framework runtime_of(Vendor vendor) {
    return std::array{Framework::cuda, Framework::rocm, Framework::level_zero}.at(static_cast<std::size_t>(vendor));
}

class Frameworks {
public:
    constexpr Frameworks() = default;
    constexpr Frameworks(Framework one) : bits_(1U << static_cast<unsigned>(one)) {}

    /// From ids with spaces between them. Those of a later gpuscope are passed over.
    static Frameworks parse(std::string_view ids);
    /// The ids, with spaces between them.
    [[nodiscard]] std::string text() const;

    [[nodiscard]] constexpr bool has(Framework one) const { return (bits_ & Frameworks(one).bits_) != 0; }
    /// It has the runtime of any vendor.
    [[nodiscard]] bool has_runtime() const;
    /// It has that vendor's runtime, or a PyTorch that was built for it.
    [[nodiscard]] bool is_built_for(Vendor vendor) const;
    [[nodiscard]] constexpr bool empty() const { return bits_ == 0; }
    constexpr Frameworks& operator|=(Frameworks other) {
        bits_ |= other.bits_;
        return *this;
    }
    constexpr bool operator==(const Frameworks&) const = default;

private:
    unsigned bits_ = 0;
};

} // namespace gpuscope
