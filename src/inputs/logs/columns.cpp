#include "inputs/logs/columns.hpp"

#include <algorithm>

#include "base/units.hpp"

namespace gpuscope::logs {
namespace {

/// `names` has the spellings between spaces, in lower case and without punctuation, the best first.
struct MetricRow {
    std::string_view names;
    GpuMetric metric;
    double factor = 1;
};

/// In the order of Role.
constexpr auto role_names = std::to_array<std::string_view>(
    {"timestamp datetime time", "date", "index deviceindex gpuindex gpuid gpu", "uuid gpuuuid",
     "pcibusid gpubusid busid", "name gpuname", "host hostname node nodename", "driverversion", "migmodecurrent",
     "clocksmaxsm clocksmaxgraphics clocksmaxgr", "samplerpid rootpid", "pid", "trackedpid", "processname command",
     "type", "step"});

// nvidia-smi's query fields, and CudaMon's columns.
constexpr auto query_rows = std::to_array<MetricRow>({
    {"utilizationgpu gpuutilizationpct", "utilization_percent"},
    {"utilizationmemory memoryutilizationpct", "memory_utilization_percent"},
    {"utilizationencoder", "encoder_percent"},
    {"utilizationdecoder", "decoder_percent"},
    {"memoryused usedgpumemory usedmemory", "memory_used_bytes", mebibyte},
    {"memoryusedbytes usedgpumemorybytes", "memory_used_bytes"},
    {"memoryfree", "memory_free_bytes", mebibyte},
    {"memoryreserved", "memory_reserved_bytes", mebibyte},
    {"memorytotal", "memory_total_bytes", mebibyte},
    {"memorytotaldevicebytes memorytotalbytes", "memory_total_bytes"},
    {"temperaturegpu temperaturec", "temperature_celsius"},
    {"temperaturememory", "memory_temperature_celsius"},
    {"fanspeed", "fan_percent"},
    {"powerdraw powerdrawaverage powerdrawinstant", "power_watts"},
    {"powerusagemw", "power_watts", 1e-3},
    {"enforcedpowerlimit powerlimit", "power_limit_watts"},
    {"clockssm clockscurrentsm clocksgr clockscurrentgraphics", "sm_clock_mhz"},
    {"clocksmem clockscurrentmemory", "memory_clock_mhz"},
    {"clockseventreasonsactive clocksthrottlereasonsactive", "clock_reasons_mask"},
    {"pstate", "performance_state"},
    {"pcielinkgengpucurrent pcielinkgencurrent", "pcie_generation"},
    {"pcielinkwidthcurrent", "pcie_width_lanes"},
    {"eccerrorscorrectedvolatiletotal", "ecc_corrected_errors"},
    {"eccerrorsuncorrectedvolatiletotal", "ecc_uncorrected_errors"},
});

// The second half comes with --gpm-metrics.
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
    {"rxpci pcirx", "pcie_rx_bytes_per_second", mebibyte},
    {"txpci pcitx", "pcie_tx_bytes_per_second", mebibyte},
    {"smutil", "sm_active_percent"},
    {"smocc", "sm_occupancy_percent"},
    {"mmaact", "tensor_active_percent"},
    {"dram", "dram_active_percent"},
    {"fp64", "fp64_active_percent"},
    {"fp32", "fp32_active_percent"},
    {"fp16", "fp16_active_percent"},
    {"nvlrx", "nvlink_rx_bytes_per_second", mebibyte},
    {"nvltx", "nvlink_tx_bytes_per_second", mebibyte},
});

/// From the mask's lowest bit up.
constexpr std::array reason_names{
    "idle",      "applicationsclockssetting", "swpowercap",        "hwslowdown",
    "syncboost", "swthermalslowdown",         "hwthermalslowdown", "hwpowerbrakeslowdown"};

Column column_of(const std::string& key, bool dmon) {
    for (std::size_t i = 0; i < role_names.size(); ++i) {
        if (is_one_of(key, role_names[i])) {
            return {.role = static_cast<Role>(i), .rank = role_names[i].find(key)};
        }
    }
    for (std::size_t i = 0; i < query_rows.size() + (dmon ? dmon_rows.size() : 0); ++i) {
        const MetricRow& row = i < query_rows.size() ? query_rows[i] : dmon_rows[i - query_rows.size()];
        if (is_one_of(key, row.names)) {
            const std::size_t rank = row.names.find(key) + (i < query_rows.size() ? 0 : 50);
            return {{}, Role::metric, row.metric, {row.metric.info().unit, row.factor}, 0, rank};
        }
    }
    for (std::size_t i = 0; i < reason_names.size(); ++i) {
        if (key.ends_with(reason_names[i]) && (key.starts_with("clocksevent") || key.starts_with("clocksthrottle"))) {
            return {.role = Role::clock_reason, .bit = 1U << i};
        }
    }
    return {};
}

/// Parts "memory.used [MiB]", "Memory used MiB" or R's "memory.used..MiB." into the name and its unit.
std::pair<std::string_view, std::string_view> without_unit(std::string_view name) {
    static const Pattern parts(R"(^(.*?)(?:(?:[\[(]|\.\.)[\[(. ]*([^\]).]*).*| ([^ \[(]+))$)");
    const Cells found = parts.find(name.substr(0, 200));
    if (found.empty() || (!found[3].empty() && !parse_unit(found[3]))) {
        return {name, {}};
    }
    return {found[1], found[3].empty() ? trim(found[2]) : found[3]};
}

} // namespace

std::string key_of(std::string_view name) {
    std::string key = lower_case(name);
    std::erase_if(key, [](char c) { return !is_letter(c) && !is_digit(c); });
    return key;
}

Column find_column(std::string_view name, bool dmon) {
    const auto [bare_name, unit] = without_unit(name);
    Column column = column_of(key_of(bare_name), dmon);
    if (column.role == Role::ignored && !unit.empty()) { // CudaMon's names end in their unit.
        column = column_of(key_of(name), dmon);
    }
    column.name = name;
    if (column.role == Role::metric && !unit.empty()) {
        const auto scale = parse_unit(join(split(unit, ' '), ""));
        column.role = scale && scale->unit == column.scale.unit ? Role::metric : Role::ignored;
        column.scale = scale.value_or(column.scale);
    }
    return column;
}

bool is_dmon_name(std::string_view name) {
    return !is_one_of(name, "SMOCC NVLRX") && // as dcgmi writes them
           is_one_of(key_of(without_unit(name).first), "sm gtemp mtemp mclk pclk fb rxpci txpci smutil smocc nvlrx");
}

} // namespace gpuscope::logs
