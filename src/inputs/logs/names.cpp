// What the columns of a table hold, by the words and units of their names and by their values.

#include <cmath>

#include <boost/algorithm/string/replace.hpp>

#include "base/lists.hpp"
#include "base/units.hpp"
#include "inputs/logs/layout.hpp"

namespace gpuscope::logs {
namespace {

constexpr double most_watts = 2000;

/// The first word of each group stands for the others. "and" adds nothing to a name.
constexpr std::string_view synonyms =
    "gpu nvidia nvml smi device card board dedicated,cpu ram swap host system sys disk rss proc process,"
    "util utilization utilisation utl load busy,used usage use draw drawn consumption consumed,mem memory,vram fb gmem,"
    "total tot capacity,free available avail,temp temperature,power pwr,limit cap,clock clocks clk freq frequency,"
    "core sm graphics gr gfx compute,enc encoder,dec decoder,fan,controller ctrl,chip only,name model,epoch,"
    "id index idx num number no rank,"
    "time timestamp ts t datetime date stamp unix utc iso wall elapsed rel relative offset monotonic uptime,"
    "and current cur speed rate avg average mean instant sample local since start deg";

/// Phrases of wandb, MLflow, DCGM and HWiNFO, and Chinese words. # is the end of wandb's names, and $ that of others.
constexpr std::string_view phrases =
    "system.gpu=gpu,system/gpu=gpu,.gpu#=_util,.memory#=_mem_util,.memoryallocatedbytes=_mem_bytes,dcgm_fi_dev=gpu,"
    "d3d memory=mem,_min$=_mins,℃=_c,利用率=_util_,使用率=_util_,使用=_used_,已用=_used_,显存=_vram_,功耗=_power_,"
    "温度=_temp_,时间=_time_";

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
    {"power+used power chip+power+used chip+power", "power_watts", "+ used"},
    {"limit+power", "power_limit_watts"},
    {"clock+core clock", "sm_clock_mhz", "core +"},
    {"clock+mem", "memory_clock_mhz", "mem"},
    {"fan", "fan_percent"},
    {"enc+util enc", "encoder_percent"},
    {"dec+util dec", "decoder_percent"},
});

/// A column, with all that is known of it. `words` is as in Meaning, with ? for any word that is unknown.
struct Clues {
    Column column;
    const Values* values = nullptr;
    std::string words;
    std::optional<Scale> unit; ///< in its name, or else in its cells
    int number = -1;
    bool of_gpu = false;
    bool of_host = false;
    bool of_memory = false;
    bool sure = false; ///< It is spelled as nvidia-smi spells it, and needs no proof.

    [[nodiscard]] bool is(GpuMetric metric) const { return column.role == Role::metric && column.metric == metric; }
};

/// Removes the longest word or unit that the text starts with, since names such as gpuutil have nothing between them.
std::string_view take_known_word(std::string_view& text, Clues& clues) {
    static const Cells groups = split(synonyms, ',');
    for (std::string_view word = text.substr(0, 12); !word.empty(); word.remove_suffix(1)) {
        const auto holds = [&](std::string_view group) { return contains(group, word) && is_one_of(word, group); };
        const auto row = std::ranges::find_if(groups, holds);
        if (const auto unit = parse_unit(word); unit || row != groups.end()) {
            text.remove_prefix(word.size());
            clues.of_memory = clues.of_memory || is_one_of(word, "ram rss mem memory vram");
            const bool contradicts = unit && std::exchange(clues.unit, unit).value_or(*unit) != *unit;
            return contradicts ? "?" : unit ? "and" : row->substr(0, row->find(' '));
        }
    }
    text = {};
    return "?";
}

Clues clues_of(std::string_view name, const Values& values, bool dmon) {
    // Letters outside ASCII are an unknown word, but for a degree sign in any encoding.
    static const Pattern next_run(R"(([a-z]+|%|\d+|[^\x00-\x7F]++(?!c))(.*))");
    Clues clues{find_column(name, dmon), &values};
    std::string lower = lower_case(name.substr(0, 60)) + (name.starts_with("system") ? "#" : "$");
    for (std::string_view phrase : split(phrases, ',')) {
        const std::string_view written = take_until(phrase, '=');
        boost::replace_all(lower, written, phrase);
    }
    std::set<std::string_view> words;
    for (Cells run = next_run.find(lower); !run.empty(); run = next_run.find(run[2])) {
        if (const auto number = parse_number<std::uint8_t>(run[1]); number && clues.number < 0) {
            clues.number = *number;
            continue;
        }
        while (!run[1].empty()) {
            const std::string_view word = take_known_word(run[1], clues);
            clues.of_gpu = clues.of_gpu || word == "gpu" || word == "vram";
            words.insert(word == "vram" ? "mem" : word);
        }
    }
    std::erase_if(words, [&](auto word) { return is_one_of(word, clues.number < 0 ? "gpu and" : "gpu and id"); });
    Column& column = clues.column;
    clues.words = words.empty() ? "+" : join(words, "+");
    clues.of_host = words.contains("cpu") && !clues.of_gpu && column.role == Role::ignored;
    clues.unit = clues.unit ? clues.unit : values.unit;
    const bool is_no_index = column.role == Role::index && (clues.unit || !is_one_of(clues.words, "+ id")); // GPU (%)
    column.role = is_no_index ? Role::ignored : column.role;
    clues.of_memory = clues.of_memory || (clues.unit && clues.unit->unit == Unit::bytes && !clues.of_host);
    const bool is_measure = column.role == Role::metric || column.role == Role::clock_reason;
    clues.sure = is_measure && (dmon || contains(name, ".") || column.scale.unit >= Unit::count);
    return clues;
}

/// A stamp, a date or a count of seconds. One that stands still from row to row is the last choice.
Column time_column(const Clues& clues) {
    const Values& values = *clues.values;
    const auto stamp = parse_stamp(values.first);
    const std::size_t rank = (clues.column.role == Role::ignored ? 30 : clues.column.rank) + (values.repeats ? 100 : 0);
    // A spreadsheet's count of days hardly moves from row to row, unlike the seconds since a machine started.
    const bool is_days = !clues.unit && values.most - values.least < 0.05 * values.numbers;
    if (stamp && (values.is_text() || values.most >= 1e9 || is_days || clues.column.role == Role::date)) {
        return {.role = stamp->resolution == 24h ? Role::date : Role::time, .rank = rank};
    }
    const bool rises = values.falls * 5 <= values.numbers && (values.numbers == 1 || values.most > values.least);
    if (values.numbers <= values.texts || !rises || clues.of_gpu || contains(clues.words, "epoch")) {
        return values.numbers <= values.texts ? clues.column : Column();
    }
    // Without a unit, whole numbers and long steps may be milliseconds, and whole numbers may only count the rows.
    const bool is_long = values.most - values.least > 90.0 * values.numbers - 90;
    const Column elapsed{.role = Role::time, .scale = clues.unit.value_or(Scale{Unit::seconds}), .rank = rank + 50};
    const char* const likeliest = values.most >= 1e9 ? "" : is_long ? "elapsed_ms" : "elapsed_s";
    return clues.unit || (!values.whole && !is_long) ? elapsed : Column{.clearer_name = likeliest};
}

/// `index` may count the rows, and `gpu` may hold the GPU's name or its load.
Role identity_role(const Clues& clues, const std::vector<Clues>& all) {
    const Values& values = *clues.values;
    if (values.is_text() && !parse_index(values.first, ',')) {
        return values.first.starts_with("GPU-") ? Role::uuid : clues.of_gpu ? Role::name : Role::ignored;
    }
    const bool repeats = values.numbers <= 1 || values.numbers > values.most - values.least + 1;
    // GPUs take turns, so their index does not rest at one value and then at another, unless the rows are of processes.
    const auto explains = [](const Clues& each) { return each.words == "util" || each.column.role == Role::pid; };
    const bool rests = values.repeats && values.most > (std::ranges::any_of(all, &Clues::of_host) ? 0 : values.least);
    const bool is_sparse = values.most - values.least >= values.numbers;
    const bool may_be_load = values.most >= 16 || ((rests || is_sparse) && std::ranges::none_of(all, explains));
    const bool counts_ticks = values.repeats && values.falls == 0 && values.most > values.least;
    const bool fits = clues.words == "id" ? clues.of_gpu || (repeats && !counts_ticks) : clues.of_gpu && !may_be_load;
    return fits && values.whole ? Role::index : Role::ignored;
}

Column column_by_words(const Clues& clues, const std::vector<Clues>& all) {
    const auto& [exact, values, words, unit, number, of_gpu, of_host, of_memory, sure] = clues;
    const bool is_time = is_one_of(words, "time clock+time epoch epoch+time") || (unit && words == "+");
    const bool has_dates = values->is_text() && parse_stamp(values->first).value_or(Stamp()).day;
    if (has_dates || (is_time && (!unit || unit->unit == Unit::seconds))) {
        return time_column(clues);
    }
    if (!unit && number < 0 && is_one_of(words, of_gpu ? "id name +" : "id")) {
        const Role role = words == "name" ? Role::name : identity_role(clues, all);
        return {.role = role, .rank = of_gpu ? 0U : 1U, .clearer_name = words == "+" ? "utilization.gpu" : ""};
    }
    const bool may_be_metric = exact.role == Role::ignored && !values->is_text() && (number < 0 || of_gpu);
    const std::size_t first_rank = (of_gpu && !contains(words, "chip") ? 1 : 2) * first_rank_by_words;
    for (const auto& [plain, metric, with_unit] : meanings) {
        const Scale scale = unit.value_or(Scale{metric.info().unit});
        const bool fits = is_one_of(words, plain) || (unit && exact.name.size() > 1 && is_one_of(words, with_unit));
        if (may_be_metric && fits && scale.unit == metric.info().unit) {
            const std::size_t rank = first_rank + std::min(plain.find(words), plain.size());
            return {.role = Role::metric, .metric = metric, .scale = scale, .rank = rank, .gpu = number};
        }
    }
    const bool is_only_gpu = may_be_metric && of_gpu && words == "+" && !unit && !contains(key_of(exact.name), "id");
    return is_only_gpu ? Column{.clearer_name = exact.name + (values->most > 100 ? "_mib" : "_util")} : exact;
}

/// The factor that a column without a unit must have, or zero if its values prove none.
double proven_factor(const Clues& clues, const std::vector<Clues>& all) {
    const Values& values = *clues.values;
    const Unit unit = clues.column.scale.unit;
    if (unit == Unit::percent) { // GPUtil's load is a fraction, even if it is always 0.0 or 1.0.
        const bool is_gputils = contains(values.first, ".") && key_of(clues.column.name).ends_with("load");
        return values.most > 100 ? 0 : values.most <= 1 && (!values.whole || is_gputils) ? 100 : 1;
    }
    if (unit != Unit::bytes) {
        const double of_power = values.least > most_watts ? 1e-3 : values.most <= most_watts ? 1 : 0;
        return unit == Unit::watts ? of_power : unit != Unit::megahertz || values.most > 100 ? 1 : 0;
    }
    // No GPU has more than 300 GiB, or less than 300 MiB. `gpu_mem` alone may be a percentage.
    const auto total = std::ranges::find_if(all, [&](const Clues& each) {
        return each.is("memory_total_bytes") && !each.unit && each.values->most > 1 && clues.words != "mem";
    });
    const double most = std::max(values.most, total == all.end() ? 0 : total->values->most);
    if (most > 300) {
        return most > 3e8 ? 1 : most < 3e5 ? mebibyte : 0;
    }
    return total != all.end() ? gibibyte : clues.column.rank < first_rank_by_words && values.whole ? mebibyte : 0;
}

/// Leaves a metric out if its unit is unknown, or if it may be the host's or another GPU's.
Column without_doubt(const Clues& clues, const std::vector<Clues>& all, bool follows_gpu) {
    const auto any = [&](const auto& holds) { return std::ranges::any_of(all, holds); };
    Column column = clues.column;
    const Values& values = *clues.values;
    const bool in_bytes = column.scale.unit == Unit::bytes;
    const double factor = column.scale.factor = clues.unit ? column.scale.factor : proven_factor(clues, all);
    const auto is_twin = [&](const Clues& each) { return &each != &clues && each.column.name == column.name; };
    // The driver gives whole numbers for how busy the memory is. Others tell how full it is.
    const bool is_misnamed = (clues.is("memory_utilization_percent") && !values.whole) ||
                             (clues.is("power_watts") && values.numbers > 0 && values.least * factor > most_watts);
    // Beside the GPU's column for a metric, another is the host's. So is the total beside the host's used memory.
    const auto is_gpus = [](const Clues& each) { return (each.of_gpu || each.sure) && !contains(each.words, "chip"); };
    const auto has_both = [&](GpuMetric metric) {
        return any([&](const Clues& each) { return each.is(metric) && is_gpus(each); }) &&
               any([&](const Clues& each) { return each.is(metric) && !each.of_gpu && !each.sure; });
    };
    const bool is_second = !clues.of_gpu && (has_both(column.metric) || (in_bytes && has_both("memory_used_bytes")));
    const auto is_clearer = [&](const Clues& each) { return each.is(column.metric) && is_gpus(each) && each.unit; };
    if (is_misnamed || any(is_twin) || is_second || (factor == 0 && any(is_clearer)) ||
        (column.gpu < 0 && any([](const Clues& each) { return each.column.gpu >= 0; }))) {
        return {.name = column.name};
    }
    // Beside the host's columns, one that does not say whose it is must follow the GPU's. Memory must also be followed
    // by the GPU's, unless the host's memory has a column of its own.
    const auto next = std::find_if(all.begin() + (&clues - all.data()), all.end(), [](const Clues& each) {
        return each.of_host || (each.column.role == Role::metric && !each.of_memory);
    });
    const bool has_ram = any([](const Clues& each) { return each.of_host && each.of_memory; });
    const bool is_hosts = any(&Clues::of_host) && !(follows_gpu && (has_ram || (next < all.end() && !next->of_host)));
    // `time,temperature,humidity` is not about a GPU.
    const auto vouches = [&](auto& one) { return one.of_gpu || (one.column.role == Role::metric && &one != &clues); };
    const bool alone = !any(vouches) && column.rank >= first_rank_by_words && clues.words != "util" && all.size() > 2;
    if (factor == 0 || (!clues.of_gpu && (is_hosts || alone || clues.words == "+"))) {
        const char* const unit = factor != 0 ? "" : values.most > 3e5 ? "_kib" : values.whole ? "_mib" : "_gib";
        const auto clearer = formatted("{}{}{}", clues.of_gpu ? "" : "gpu_", column.name, unit);
        return {.name = column.name, .clearer_name = factor != 0 || in_bytes ? clearer : ""};
    }
    return column;
}

} // namespace

void Values::add(std::string_view cell, char separator) {
    cell = trim(cell.substr(0, cell.find('\n')));
    const auto [digits, rest] = number_and_unit(cell);
    const auto written = digits.empty() || rest.empty() ? std::nullopt : parse_unit(rest);
    const Quantity quantity = parse_quantity(written ? digits : cell, {}, separator);
    if (quantity.form == Form::unknown) {
        return;
    }
    first = first.empty() ? cell : first;
    repeats = std::exchange(last, cell) == cell || repeats;
    ++(quantity.reading.known() ? numbers : texts);
    if (const double number = quantity.reading.value_or(-1); number >= 0) {
        unit = unit ? unit : written;
        falls += number < std::exchange(last_number, number) ? 1 : 0;
        least = std::min(least, number);
        most = std::max(most, number);
        whole = whole && number == std::floor(number);
    }
}

std::vector<Column> name_columns(const Cells& names, const std::vector<Values>& values, bool dmon) {
    std::vector<Clues> all;
    std::ranges::transform(names, values, std::back_inserter(all),
                           [&](auto name, const Values& each) { return clues_of(name, each, dmon); });
    const bool is_tools = std::ranges::any_of(all, &Clues::sure);
    for (Clues& clues : all) {
        const bool is_index = is_tools && clues.column.role == Role::index && !clues.values->is_text();
        if (const std::string name = clues.column.name; !clues.sure && !is_index && name != "-") {
            (clues.column = column_by_words(clues, all)).name = name;
        }
    }
    bool follows_gpu = false;
    return transformed(all, [&](const Clues& clues) {
        follows_gpu = clues.of_gpu || clues.sure || (follows_gpu && !clues.of_host);
        return clues.column.role != Role::metric || clues.sure ? clues.column : without_doubt(clues, all, follows_gpu);
    });
}

} // namespace gpuscope::logs
