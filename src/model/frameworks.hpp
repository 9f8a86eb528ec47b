#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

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
};

/// Their names in JSON and in recordings.
inline constexpr auto framework_ids = std::to_array<std::string_view>(
    {"pytorch", "pytorch-cuda", "jax", "tensorflow", "cupy", "rapids", "matlab", "r", "nccl", "cuda"});

class Frameworks {
public:
    constexpr Frameworks() = default;
    constexpr Frameworks(Framework one) : bits_(1U << static_cast<unsigned>(one)) {}

    /// From ids with spaces between them. Those of a later gpuscope are passed over.
    static Frameworks parse(std::string_view ids);
    /// The ids, with spaces between them.
    [[nodiscard]] std::string text() const;

    [[nodiscard]] constexpr bool has(Framework one) const { return (bits_ & Frameworks(one).bits_) != 0; }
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
