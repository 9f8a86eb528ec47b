#include "inputs/logs/names.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/lists.hpp"
#include "base/units.hpp"
#include "inputs/logs/stamp.hpp"

namespace gpuscope::logs {
namespace {

/// The first word of each row stands for the others. "and" adds nothing to a name.
constexpr auto synonyms = std::to_array<std::string_view>({
    "gpu nvidia nvml smi device card board dedicated",
    "cpu ram swap host system sys disk rss proc process",
    "util utilization utilisation utl load busy",
    "used usage use draw drawn consumption consumed",
    "mem memory",
    "vram fb gmem",
    "total tot capacity",
    "free available avail",
    "temp temperature",
    "power pwr",
    "limit cap",
    "clock clocks clk freq frequency",
    "core sm graphics gr gfx compute",
    "enc encoder",
    "dec decoder",
    "fan",
    "controller ctrl",
    "id index idx",
    "name model",
    "time timestamp ts t datetime date stamp unix utc iso wall elapsed rel relative offset monotonic uptime",
    "epoch",
    "and current cur speed rate avg average mean instant sample local since start deg",
});

struct Meaning {
    std::string_view words; ///< Each choice has its words in the order of the alphabet, joined by +.
    GpuMetric metric;
    std::string_view with_unit; ///< further choices, which need the unit to be given; "+" has no word at all
};

constexpr auto meanings = std::to_array<Meaning>({
    {"util core+util used core+used", "utilization_percent", "+"},
    {"mem+util controller+mem+util", "memory_utilization_percent"},
    {"mem+used mem", "memory_used_bytes", "+ used mem+util"},
    {"mem+total", "memory_total_bytes", "total"},
    {"free+mem", "memory_free_bytes", "free"},
    {"temp core+temp", "temperature_celsius", "+"},
    {"mem+temp", "memory_temperature_celsius"},
    {"power+used power", "power_watts", "+"},
    {"limit+power", "power_limit_watts"},
    {"clock+core clock", "sm_clock_mhz", "core +"},
    {"clock+mem", "memory_clock_mhz", "mem"},
    {"fan", "fan_percent"},
    {"enc+util enc", "encoder_percent"},
    {"dec+util dec", "decoder_percent"},
});

/// A name taken apart.
struct NameParts {
    std::string words; ///< as in Meaning, with ? for any that is unknown
    std::optional<Scale> unit;
    int number = -1;
    bool of_gpu = false;
    bool of_host = false;
    bool of_memory = false;
};

/// Removes the longest word or unit that the text starts with, since names such as gpuutil have nothing between them.
std::string_view take_known_word(std::string_view& text, NameParts& parts) {
    for (std::size_t length = std::min<std::size_t>(text.size(), 12); length > 0; --length) {
        const std::string_view word = text.substr(0, length);
        const auto* const row = std::ranges::find_if(synonyms, [&](auto each) { return is_one_of(word, each); });
        if (const auto unit = parse_unit(word); unit || row != synonyms.end()) {
            const bool contradicts =
                unit && parts.unit && (unit->unit != parts.unit->unit || unit->factor != parts.unit->factor);
            parts.unit = unit ? unit : parts.unit;
            parts.of_memory = parts.of_memory || is_one_of(word, "ram rss");
            text.remove_prefix(length);
            return contradicts ? "?" : unit ? "and" : row->substr(0, row->find(' '));
        }
    }
    text = {};
    return "?";
}

NameParts parts_of(std::string_view name) {
    static const Pattern next_run(R"(([a-z]+|%|\d+)(.*))");
    const std::string lower = lower_case(name.substr(0, 100));
    NameParts parts;
    std::set<std::string_view> words;
    for (Cells run = next_run.find(lower); !run.empty(); run = next_run.find(run[2])) {
        if (const auto number = parse_number<std::uint8_t>(run[1]); number && parts.number < 0) {
            parts.number = *number;
            continue;
        }
        while (!run[1].empty()) {
            const std::string_view word = take_known_word(run[1], parts);
            parts.of_gpu = parts.of_gpu || word == "gpu" || word == "vram";
            words.insert(word == "vram" ? "mem" : word);
        }
    }
    words.erase("gpu");
    words.erase("and");
    parts.of_host = words.contains("cpu") && !parts.of_gpu && !words.contains("name") && lower != "host";
    parts.of_memory = parts.of_memory || words.contains("mem");
    parts.words = words.empty() ? "+" : join(words, "+");
    return parts;
}

/// A stamp, a date or a count of seconds. One that stands still from row to row is the last choice.
Column time_column(const NameParts& parts, const Values& values, const Column& exact) {
    const auto stamp = parse_stamp(values.first);
    const std::size_t rank = exact.rank + (exact.role == Role::ignored ? 30 : 0) + (values.repeats > 0 ? 100 : 0);
    const auto unit = values.unit ? values.unit : parts.unit;
    // A spreadsheet's count of days hardly moves from row to row, unlike the seconds since a machine started.
    const bool is_days = !unit && values.most - values.least < 0.05 * static_cast<double>(values.numbers);
    if (stamp && (values.texts > 0 || values.most >= 1e9 || is_days || exact.role == Role::date)) {
        return {.role = stamp->resolution == 24h ? Role::date : Role::time, .rank = rank};
    }
    if (values.numbers <= values.texts) {
        return exact;
    }
    if (contains(parts.words, "epoch") || values.falls * 5 > values.numbers ||
        (values.numbers > 1 && values.most == values.least)) {
        return {};
    }
    // Whole numbers may be milliseconds, or only count the rows.
    return unit || !values.whole
               ? Column{.role = Role::time, .scale = unit.value_or(Scale{Unit::seconds}), .rank = rank + 50}
               : Column{.clearer_name = "elapsed_s"};
}

/// `index` may count the rows, and `gpu` may hold the GPU's name or its load.
Role identity_role(const NameParts& parts, const Values& values, bool has_host) {
    static const Pattern numbered(R"(^(?i)(gpu|cuda)\W?\d+$)");
    if (values.texts > values.numbers) {
        if (values.first.starts_with("GPU-") && values.first.size() > 8) {
            return Role::uuid;
        }
        return numbered.is_in(values.first) ? Role::index : parts.of_gpu ? Role::name : Role::ignored;
    }
    const bool repeats = values.numbers <= 1 || static_cast<double>(values.numbers) > values.most - values.least + 1;
    const bool fits = parts.words == "id" ? parts.of_gpu || repeats : parts.of_gpu && !has_host && values.most < 16;
    return fits && values.whole ? Role::index : Role::ignored;
}

/// The factor that a column without a unit must have, if its values prove one. `memory` is of all such columns in
/// bytes.
std::optional<double> proven_factor(const Column& column, const NameParts& parts, const Values& values,
                                    const Values& memory) {
    const auto only_if = [](bool proven, double factor) { return proven ? std::optional(factor) : std::nullopt; };
    // No GPU has more than 300 GiB or less than 300 MiB. `gpu_mem` alone may be a percentage.
    const double most = parts.words == "mem" ? values.most : memory.most;
    switch (column.scale.unit) {
    case Unit::percent:
        return only_if(values.most <= 100, values.most <= 1 && !values.whole ? 100 : 1);
    case Unit::watts:
        return values.least > 2000 ? 1e-3 : only_if(values.most <= 2000, 1);
    case Unit::megahertz:
        return only_if(values.most > 100, 1);
    case Unit::bytes:
        if (most > 300) {
            return most > 3e8 ? 1 : only_if(most < 3e5, mebibyte);
        }
        return memory.numbers > 0 && parts.words != "mem" ? gibibyte
                                                          : only_if(column.rank < 100 && values.whole, mebibyte);
    default:
        return 1;
    }
}

Column column_by_words(const NameParts& parts, const Values& values, const Column& exact, bool has_host) {
    const auto unit = parts.unit ? parts.unit : values.unit;
    const bool in_seconds = unit && unit->unit == Unit::seconds;
    if (is_one_of(parts.words, "time clock+time epoch epoch+time")
            ? !unit || in_seconds
            : parts.words == "+" && in_seconds && !parts.of_gpu) {
        return time_column(parts, values, exact);
    }
    if (!unit && parts.number < 0 && is_one_of(parts.words, "id name +")) {
        return {.role = parts.words == "name" ? (parts.of_gpu ? Role::name : exact.role)
                                              : identity_role(parts, values, has_host),
                .rank = parts.of_gpu ? 0U : 1U,
                .clearer_name = parts.words == "+" && parts.of_gpu ? "utilization.gpu" : ""};
    }
    if (exact.role != Role::ignored || values.texts > values.numbers || (parts.number >= 0 && !parts.of_gpu)) {
        return exact;
    }
    for (const Meaning& meaning : meanings) {
        const Unit wanted = meaning.metric.info().unit;
        const bool by_unit = unit && is_one_of(parts.words, meaning.with_unit) &&
                             (parts.of_gpu || parts.words != "+" || wanted == Unit::watts);
        if ((by_unit || is_one_of(parts.words, meaning.words)) && (!unit || unit->unit == wanted)) {
            return {.role = Role::metric,
                    .metric = meaning.metric,
                    .scale = unit.value_or(Scale{wanted}),
                    .rank = 100 + (parts.of_gpu ? 0 : 100) + std::min(meaning.words.find(parts.words), std::size_t{50}),
                    .gpu = parts.number};
        }
    }
    return {};
}

/// Leaves out the metrics whose unit is unknown, or that may be the host's.
void drop_doubtful(std::vector<Column>& columns, const std::vector<NameParts>& parts, const std::vector<Values>& values,
                   const std::vector<bool>& sure) {
    const bool has_host = std::ranges::any_of(parts, &NameParts::of_host);
    const bool has_ram =
        std::ranges::any_of(parts, [](const NameParts& each) { return each.of_host && each.of_memory; });
    const bool is_wide = std::ranges::any_of(columns, [](const Column& column) { return column.gpu >= 0; });
    const auto lacks_unit = [&](std::size_t i) { return !sure[i] && !parts[i].unit && !values[i].unit; };
    Values memory; // `numbers` counts the totals.
    bool has_vram = false;
    for (std::size_t i = 0; i < columns.size(); ++i) {
        const bool in_bytes = columns[i].role == Role::metric && columns[i].scale.unit == Unit::bytes;
        has_vram = has_vram || (in_bytes && parts[i].of_gpu && columns[i].metric == GpuMetric("memory_used_bytes"));
        if (in_bytes && lacks_unit(i) && (parts[i].of_gpu || !has_host)) {
            memory.most = std::max(memory.most, values[i].most);
            memory.numbers += columns[i].metric == GpuMetric("memory_total_bytes") && values[i].most > 1 ? 1U : 0U;
        }
    }
    bool follows_gpu = false;
    for (std::size_t i = 0; i < columns.size(); ++i) {
        Column& column = columns[i];
        follows_gpu = parts[i].of_gpu || sure[i] ? column.role >= Role::index : follows_gpu && !parts[i].of_host;
        if (column.role != Role::metric || sure[i]) {
            continue;
        }
        const Unit unit = column.scale.unit;
        const bool of_memory = parts[i].of_memory || unit == Unit::bytes;
        const bool may_be_hosts = is_wide
                                      ? column.gpu < 0
                                      : !parts[i].of_gpu && ((has_vram && unit == Unit::bytes) ||
                                                             (has_host && (!follows_gpu || (of_memory && !has_ram))));
        const auto factor = lacks_unit(i) ? proven_factor(column, parts[i], values[i], memory) : column.scale.factor;
        // The driver gives whole numbers for how busy the memory is. Others tell how full it is.
        const bool misnamed =
            (column.metric == GpuMetric("memory_utilization_percent") && !values[i].whole) ||
            (unit == Unit::watts && values[i].numbers > 0 && values[i].least * factor.value_or(0) > 2000);
        const bool has_twin = column.rank >= 100 && std::ranges::count(columns, column.name, &Column::name) > 1;
        column.scale.factor = factor.value_or(1);
        column.role = may_be_hosts || !factor || misnamed || has_twin ? Role::ignored : Role::metric;
        if (column.role == Role::ignored && !misnamed && !has_twin &&
            (may_be_hosts ? !is_wide && !(has_vram && of_memory) : unit == Unit::bytes)) {
            column.clearer_name = formatted("{}{}{}", parts[i].of_gpu ? "" : "gpu_", column.name,
                                            !factor && unit == Unit::bytes ? "_mib" : "");
        }
    }
}

} // namespace

void Values::add(std::string_view cell, char separator) {
    cell = trim(cell.substr(0, cell.find('\n')));
    const auto [digits, rest] = number_and_unit(cell);
    const auto written = digits.empty() || rest.empty() ? std::nullopt : parse_unit(rest);
    const Quantity quantity = parse_quantity(written ? digits : cell, {Unit::seconds}, separator);
    if (quantity.form == Form::unknown) {
        return;
    }
    first = first.empty() ? cell : first;
    repeats += cell == last ? 1U : 0U;
    last = cell;
    ++(quantity.reading.known() ? numbers : texts);
    if (const double number = quantity.reading.value_or(-1); number >= 0) {
        unit = unit ? unit : written;
        falls += number < std::exchange(last_number, number) ? 1U : 0U;
        least = std::min(least, number);
        most = std::max(most, number);
        whole = whole && number == std::floor(number);
    }
}

std::vector<Column> name_columns(const Cells& names, const std::vector<Values>& values, bool dmon) {
    std::vector<Column> columns = transformed(names, [&](std::string_view name) { return find_column(name, dmon); });
    const std::vector<NameParts> parts = transformed(names, parts_of);
    const bool has_host = std::ranges::any_of(parts, &NameParts::of_host);
    // A name that is spelled as nvidia-smi spells it needs no proof.
    std::vector<bool> sure = transformed(columns, [&](const Column& column) {
        return column.role >= Role::metric && column.role != Role::ignored &&
               (dmon || contains(column.name, ".") || column.scale.unit == Unit::count ||
                column.scale.unit == Unit::clock_reasons);
    });
    const bool is_tools = std::ranges::count(sure, true) > 0;
    for (std::size_t i = 0; i < columns.size(); ++i) {
        if (!sure[i] && !(is_tools && columns[i].role == Role::index && values[i].texts <= values[i].numbers)) {
            columns[i] = column_by_words(parts[i], values[i], columns[i], has_host);
            columns[i].name = names[i];
        }
    }
    drop_doubtful(columns, parts, values, sure);
    // `time,temperature,humidity` is not about a GPU.
    const auto count = [&](Role role) { return std::ranges::count(columns, role, &Column::role); };
    if (!is_tools && std::ranges::none_of(parts, &NameParts::of_gpu) && count(Role::metric) == 1 &&
        count(Role::ignored) > 0) {
        if (Column& lone = *std::ranges::find(columns, Role::metric, &Column::role);
            lone.rank >= 100 && !contains(key_of(lone.name), "util")) {
            lone = {.name = lone.name, .clearer_name = "gpu_" + lone.name};
        }
    }
    return columns;
}

} // namespace gpuscope::logs
