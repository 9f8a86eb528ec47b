#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace gpuscope {

/// One bit of `clock_reasons_mask`.
struct ClockReason {
    std::uint64_t bit;
    std::string_view id;
    std::string_view text;
    bool alarming; ///< A healthy card never shows it. (It does sit at its power cap.)
};

inline constexpr std::uint64_t idle_bit = 0x01;
inline constexpr std::uint64_t power_cap_bit = 0x04;
inline constexpr std::uint64_t software_thermal_bit = 0x20;
inline constexpr std::uint64_t hardware_thermal_bit = 0x40;

/// The most serious first.
inline constexpr auto known_clock_reasons = std::to_array<ClockReason>({
    {hardware_thermal_bit, "hardware_thermal", "overheating", true},
    {0x80, "power_brake", "power brake", true},
    {0x08, "hardware_slowdown", "HW slowdown", true},
    {software_thermal_bit, "software_thermal", "heat", true},
    {power_cap_bit, "power_cap", "power cap", false},
    {0x02, "application_clocks", "clock setting", false},
    {0x10, "sync_boost", "sync boost", false},
    {0x100, "display_clocks", "display", false},
    {idle_bit, "idle", "idleness", false},
});

std::string clock_reasons_text(std::uint64_t mask);

} // namespace gpuscope
