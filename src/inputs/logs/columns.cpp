#include "inputs/logs/columns.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "base/text.hpp"
#include "base/units.hpp"
#include "inputs/logs/cells.hpp"

namespace gpuscope::logs {
namespace {

// Each row has its spellings between spaces, in lower case and without punctuation.

struct RoleRow {
    std::string_view names;
    Role role;
};

struct MetricRow {
    std::string_view names;
    GpuMetric metric;
    double factor = 1;
};

constexpr auto role_rows = std::to_array<RoleRow>({
    {"timestamp datetime", Role::time},
    {"time", Role::time},
    {"date", Role::date},
    {"index deviceindex gpuindex", Role::index},
    {"gpu gpuid", Role::index},
    {"uuid gpuuuid", Role::uuid},
    {"pcibusid gpubusid", Role::bus},
    {"name gpuname", Role::name},
    {"driverversion", Role::driver},
    {"migmodecurrent", Role::mig},
    {"clocksmaxsm clocksmaxgraphics clocksmaxgr", Role::highest_clock},
    {"samplerpid rootpid", Role::root_pid},
    {"pid", Role::pid},
    {"trackedpid", Role::tracked_pid},
    {"usedgpumemorybytes", Role::process_memory},
    {"step", Role::step},
});

// nvidia-smi's query fields, and CudaMon's columns.
constexpr auto query_rows = std::to_array<MetricRow>({
    {"utilizationgpu gpuutilizationpct", "utilization_percent"},
    {"utilizationmemory memoryutilizationpct", "memory_utilization_percent"},
    {"utilizationencoder", "encoder_percent"},
    {"utilizationdecoder", "decoder_percent"},
    {"memoryused", "memory_used_bytes", mebibyte},
    {"memoryusedbytes", "memory_used_bytes"},
    {"memoryfree", "memory_free_bytes", mebibyte},
    {"memoryreserved", "memory_reserved_bytes", mebibyte},
    {"memorytotal", "memory_total_bytes", mebibyte},
    {"memorytotaldevicebytes memorytotalbytes", "memory_total_bytes"},
    {"temperaturegpu temperaturec", "temperature_celsius"},
    {"temperaturememory", "memory_temperature_celsius"},
    {"fanspeed", "fan_percent"},
    {"powerdraw", "power_watts"},
    {"powerdrawaverage", "power_watts"},
    {"powerdrawinstant", "power_watts"},
    {"powerusagemw", "power_watts", 1e-3},
    {"enforcedpowerlimit", "power_limit_watts"},
    {"powerlimit", "power_limit_watts"},
    {"clockssm clockscurrentsm", "sm_clock_mhz"},
    {"clocksgr clockscurrentgraphics", "sm_clock_mhz"},
    {"clocksmem clockscurrentmemory", "memory_clock_mhz"},
    {"clockseventreasonsactive clocksthrottlereasonsactive", "clock_reasons_mask"},
    {"pstate", "performance_state"},
    {"pcielinkgengpucurrent pcielinkgencurrent", "pcie_generation"},
    {"pcielinkwidthcurrent", "pcie_width_lanes"},
    {"eccerrorscorrectedvolatiletotal", "ecc_corrected_errors"},
    {"eccerrorsuncorrectedvolatiletotal", "ecc_uncorrected_errors"},
});

constexpr auto dmon_rows = std::to_array<MetricRow>({
    {"sm", "utilization_percent"},
    {"mem", "memory_utilization_percent"},
    {"enc", "encoder_percent"},
    {"dec", "decoder_percent"},
    {"pwr", "power_watts"},
    {"gtemp temp", "temperature_celsius"},
    {"mtemp", "memory_temperature_celsius"},
    {"pclk", "sm_clock_mhz"},
    {"mclk", "memory_clock_mhz"},
    {"fb", "memory_used_bytes", mebibyte},
    {"rxpci", "pcie_rx_bytes_per_second", mebibyte},
    {"txpci", "pcie_tx_bytes_per_second", mebibyte},
    // From --gpm-metrics.
    {"smutil", "sm_active_percent"},
    {"smocc", "sm_occupancy_percent"},
    {"mmaact", "tensor_active_percent"},
    {"dram", "dram_active_percent"},
    {"fp64", "fp64_active_percent"},
    {"fp32", "fp32_active_percent"},
    {"fp16", "fp16_active_percent"},
    {"pcirx", "pcie_rx_bytes_per_second", mebibyte},
    {"pcitx", "pcie_tx_bytes_per_second", mebibyte},
    {"nvlrx", "nvlink_rx_bytes_per_second", mebibyte},
    {"nvltx", "nvlink_tx_bytes_per_second", mebibyte},
});

constexpr auto reason_bits = std::to_array<std::pair<std::string_view, std::uint64_t>>({
    {"gpuidle", 0x01},
    {"applicationsclockssetting", 0x02},
    {"swpowercap", 0x04},
    {"hwslowdown", 0x08},
    {"syncboost", 0x10},
    {"swthermalslowdown", 0x20},
    {"hwthermalslowdown", 0x40},
    {"hwpowerbrakeslowdown", 0x80},
});

std::string key_of(std::string_view name) {
    std::string key = lower_case(name);
    std::erase_if(key, [](char c) { return !is_letter(c) && !is_digit(c); });
    return key;
}

template <class Rows> std::optional<std::size_t> find_row(const Rows& rows, std::string_view key) {
    const auto row = std::ranges::find_if(rows, [&](const auto& each) { return is_one_of(key, each.names); });
    return row == rows.end() ? std::nullopt : std::optional(static_cast<std::size_t>(row - rows.begin()));
}

Column metric_column(const MetricRow& row, std::size_t rank) {
    return {.role = Role::metric, .metric = row.metric, .scale = {row.metric.info().unit, row.factor}, .rank = rank};
}

Column column_of(const std::string& key, bool dmon) {
    if (const auto row = find_row(role_rows, key)) {
        return {.role = role_rows[*row].role, .rank = *row};
    }
    if (const auto row = find_row(query_rows, key)) {
        return metric_column(query_rows[*row], *row);
    }
    if (const auto row = find_row(dmon_rows, key); row && dmon) {
        return metric_column(dmon_rows[*row], query_rows.size() + *row);
    }
    for (const auto& [reason, bit] : reason_bits) {
        if (key.ends_with(reason) &&
            is_one_of(key.substr(0, key.size() - reason.size()), "clockseventreasons clocksthrottlereasons")) {
            return {.role = Role::clock_reason, .bit = bit};
        }
    }
    return {};
}

/// Parts "memory.used [MiB]", "Memory used MiB" or R's "memory.used..MiB." into the name and its unit.
std::pair<std::string_view, std::string_view> without_unit(std::string_view name) {
    const std::size_t bracket = name.find_first_of("[(");
    const std::size_t end = bracket != std::string_view::npos ? bracket : name.find("..");
    if (end == std::string_view::npos) {
        const std::size_t space = name.rfind(' ');
        if (space != std::string_view::npos && parse_unit(name.substr(space + 1))) {
            return {name.substr(0, space), name.substr(space + 1)};
        }
        return {name, {}};
    }
    const std::string_view unit = name.substr(std::min(name.find_first_not_of("[(. ", end), name.size()));
    return {name.substr(0, end), trim(unit.substr(0, unit.find_first_of("]).")))};
}

} // namespace

Column find_column(std::string_view name, bool dmon) {
    const auto [bare_name, unit] = without_unit(name);
    Column column = column_of(key_of(bare_name), dmon);
    if (column.role == Role::ignored && !unit.empty()) {
        // CudaMon's names end in their unit.
        column = column_of(key_of(name), dmon);
    }
    column.name = name;
    if (column.role == Role::metric && !unit.empty()) {
        std::string unspaced(unit);
        std::erase(unspaced, ' ');
        const auto scale = parse_unit(unspaced);
        if (scale && scale->unit == column.scale.unit) {
            column.scale = *scale;
        } else {
            column.role = Role::ignored;
        }
    }
    return column;
}

bool is_dmon_name(std::string_view name) {
    return is_one_of(key_of(without_unit(name).first), "sm gtemp mtemp mclk pclk fb rxpci txpci smutil smocc nvlrx");
}

} // namespace gpuscope::logs
