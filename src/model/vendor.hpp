#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace gpuscope {

/// In the order in which a machine's GPUs are numbered.
enum class Vendor : std::uint8_t { nvidia, amd, intel };

struct VendorInfo {
    Vendor vendor;
    std::string_view id; ///< in JSON, recordings and options
    std::string_view name;
    std::string_view runtime;  ///< what programs use to compute on its GPUs
    std::string_view variable; ///< the one that chooses a program's GPUs
};

inline constexpr auto vendors = std::to_array<VendorInfo>({
    {Vendor::nvidia, "nvidia", "NVIDIA", "CUDA", "CUDA_VISIBLE_DEVICES"},
    {Vendor::amd, "amd", "AMD", "ROCm", "ROCR_VISIBLE_DEVICES"},
    {Vendor::intel, "intel", "Intel", "Level Zero", "ZE_AFFINITY_MASK"},
});

constexpr const VendorInfo& about(Vendor vendor) {
    return vendors.at(static_cast<std::size_t>(vendor));
}

class Vendors {
public:
    constexpr Vendors() = default;
    constexpr Vendors(Vendor one) : bits_(1U << static_cast<unsigned>(one)) {}
    static constexpr Vendors all() { return Vendors(~0U); }
    /// From ids with commas between them. Empty text means all.
    static Vendors parse(std::string_view ids);

    [[nodiscard]] constexpr bool has(Vendor one) const { return (bits_ & Vendors(one).bits_) != 0; }
    constexpr Vendors& operator|=(Vendors other) {
        bits_ |= other.bits_;
        return *this;
    }

private:
    constexpr explicit Vendors(unsigned bits) : bits_(bits) {}

    unsigned bits_ = 0;
};

std::optional<Vendor> parse_vendor(std::string_view id);
/// For a log or a profile, which gives only the GPU's name.
Vendor vendor_by_name(std::string_view gpu_name);

} // namespace gpuscope
