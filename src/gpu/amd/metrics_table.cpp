#include "gpu/amd/metrics_table.hpp"

#include <algorithm>
#include <cstring>
#include <optional>

#include "model/clock_reasons.hpp"

namespace gpuscope::amd {
namespace {

/// Where each field begins, in bytes. 0 means that the layout does not have it.
struct TableLayout {
    unsigned char format = 0;
    unsigned char content = 0;
    std::size_t size = 0;
    std::size_t energy = 0;
    std::size_t link = 0;     ///< the width, followed by the speed
    std::size_t throttle = 0; ///< indep_throttle_status. The older throttle_status has other bits on each chip.
    std::size_t prochot = 0;  ///< followed by the counters of the power limits, and then of the temperatures
    std::size_t power_counters = 0;
    std::size_t memory_clock = 0;
};

constexpr auto table_layouts = std::to_array<TableLayout>({
    {.format = 1, .content = 1, .size = 96, .link = 74},
    {.format = 1, .content = 2, .size = 104, .link = 74},
    {.format = 1, .content = 3, .size = 120, .link = 74, .throttle = 112},
    {.format = 1, .content = 4, .size = 288, .energy = 24, .link = 48},
    {.format = 1, .content = 5, .size = 360, .energy = 88, .link = 112},
    {.format = 1, .content = 6, .size = 1664, .energy = 16, .link = 60, .prochot = 36, .power_counters = 1},
    {.format = 1, .content = 7, .size = 2208, .energy = 24, .link = 68, .prochot = 44, .power_counters = 1},
    {.format = 1, .content = 8, .size = 3872, .energy = 24, .link = 68, .prochot = 44, .power_counters = 1},
    {.format = 2, .content = 2, .size = 128, .throttle = 120},
    {.format = 2, .content = 3, .size = 152, .throttle = 120},
    {.format = 2, .content = 4, .size = 168, .throttle = 120},
    {.format = 3, .content = 0, .size = 264, .prochot = 228, .power_counters = 3, .memory_clock = 186},
});

constexpr std::size_t temperature_counters = 3;
constexpr double joules_per_count = 0x1p-16;
/// In the order of MetricsTable::times_held.
constexpr std::array held_bits{hardware_thermal_bit, power_cap_bit, software_thermal_bit};
// The SMU_THROTTLER bits of the kernel's amdgpu_smu.h, in the same order: PROCHOT and VRHOT, power and current, heat.
constexpr std::array<std::uint64_t, 3> throttler_bits{0xf000'0000'0000, 0xff'00ff, 0x0fff'0000'0000};

/// None if the layout lacks it, or if the firmware has left all its bits set to say that it has no value.
template <class T> std::optional<T> field(std::string_view bytes, std::size_t offset, std::size_t place = 0) {
    T value = 0;
    std::memcpy(&value, &bytes[offset + (place * sizeof value)], sizeof value);
    return offset == 0 || value == std::numeric_limits<T>::max() ? std::nullopt : std::optional(value);
}

template <class T> Reading field_reading(std::string_view bytes, std::size_t offset, std::size_t place = 0) {
    const auto value = field<T>(bytes, offset, place);
    return value ? Reading(static_cast<double>(*value)) : Reason::unsupported;
}

} // namespace

MetricsTable parse_metrics_table(std::string_view bytes) {
    constexpr std::size_t header_size = 4;
    if (bytes.size() < header_size) {
        return {};
    }
    const auto byte = [&](std::size_t place) { return static_cast<unsigned char>(bytes[place]); };
    MetricsTable table{.is_of_apu = byte(2) == 2 || byte(2) == 3};
    const auto* const layout = std::ranges::find_if(table_layouts, [&](const TableLayout& each) {
        return each.format == byte(2) && each.content == byte(3) && each.size == byte(0) + (256U * byte(1));
    });
    if (layout == table_layouts.end() || bytes.size() < layout->size) {
        return table;
    }
    table.energy_joules = field_reading<std::uint64_t>(bytes, layout->energy).scaled(joules_per_count);
    table.memory_clock_mhz = field_reading<std::uint16_t>(bytes, layout->memory_clock);
    table.link_width_lanes = field_reading<std::uint16_t>(bytes, layout->link);
    table.link_gigatransfers = field_reading<std::uint16_t>(bytes, layout->link, 1).scaled(0.1);
    if (const auto throttlers = field<std::uint64_t>(bytes, layout->throttle)) {
        std::uint64_t mask = 0;
        for (std::size_t i = 0; i < held_bits.size(); ++i) {
            mask |= (*throttlers & throttler_bits.at(i)) != 0 ? held_bits.at(i) : 0;
        }
        table.clock_reasons = static_cast<double>(mask);
    }
    for (std::size_t place = 0; place <= layout->power_counters + temperature_counters; ++place) {
        const std::size_t limit = place == 0 ? 0 : place <= layout->power_counters ? 1 : 2;
        add_known(table.times_held.at(limit), field_reading<std::uint32_t>(bytes, layout->prochot, place));
    }
    return table;
}

Reading clock_reasons_between(const MetricsTable& earlier, const MetricsTable& later) {
    if (std::ranges::none_of(later.times_held, &Reading::known)) {
        return later.clock_reasons;
    }
    std::uint64_t mask = 0;
    for (std::size_t i = 0; i < held_bits.size(); ++i) {
        mask |= later.times_held.at(i).value_or(0) > earlier.times_held.at(i).value_or(0) ? held_bits.at(i) : 0;
    }
    return std::ranges::any_of(earlier.times_held, &Reading::known) ? Reading(static_cast<double>(mask))
                                                                    : Reason::not_read;
}

} // namespace gpuscope::amd
