#include "base/lists.hpp"
#include "inputs/logs/layout.hpp"

namespace gpuscope::logs {
namespace {

/// The fields with one unit, in the order in which people tend to ask for them.
constexpr auto families = std::to_array<std::pair<std::string_view, std::array<std::string_view, 3>>>({
    {"%", {"utilization.gpu", "utilization.memory", "fan.speed"}},
    {"MiB", {"memory.used", "memory.total", "memory.free"}},
    {"W", {"power.draw", "power.limit", "-"}},
    {"MHz", {"clocks.sm", "clocks.mem", "clocks.gr"}},
});

struct Guess {
    Cells names;
    std::vector<std::string> doubts; ///< clauses on why they cannot be trusted
    std::vector<std::size_t> unsure; ///< the columns that another name would fit as well
    bool looks_like_log = false;     ///< Some cell has a form that only such a log would have.
};

/// The field that a cell's form gives away, if it does.
std::string_view name_by_form(const std::string& cell) {
    static const Pattern forms(
        R"(^(?:(GPU-)|(0000\w*:\w+:)|(P\d+$)|(\d{3}\.\d+\.\d+$)|(NVIDIA |Tesla |GeForce |Quadro |TITAN |GRID |A100)))");
    constexpr std::array names{"", "uuid", "pci.bus_id", "pstate", "driver_version", "name"};
    if (const Cells groups = forms.find(cell); !groups.empty()) {
        return *(names.begin() + (std::find(groups.begin() + 1, groups.end(), groups[0]) - groups.begin()));
    }
    return (contains(cell, ":") || cell.size() >= 10) && parse_stamp(cell) ? "timestamp" : "";
}

/// dmon writes no units in its rows, so its width is only a hint. Its default columns have grown twice.
Guess guess_dmon(const std::vector<Values>& values) {
    const char* const time = contains(values[0].first, ":") ? "time" : "";
    Guess guess{split(contains(values[1].first, ":") ? "date,time" : time, ','), {"no column has a unit"}};
    constexpr auto layouts = "gpu,pwr,temp,sm,mem,enc,dec,mclk,pclk gpu,pwr,gtemp,mtemp,sm,mem,enc,dec,mclk,pclk "
                             "gpu,pwr,gtemp,mtemp,sm,mem,enc,dec,jpg,ofa,mclk,pclk";
    for (const std::string_view names : split(layouts, ' ')) {
        if (const Cells rest = split(names, ','); guess.names.size() + rest.size() == values.size()) {
            guess.names.insert(guess.names.end(), rest.begin(), rest.end());
            guess.looks_like_log = true;
        }
    }
    guess.names.resize(values.size(), "-");
    return guess;
}

/// The unit that a column without one most likely has, or else its name.
std::string_view unit_by_values(const Values& values, bool may_be_index, bool after_units) {
    const bool rises = !values.whole && values.numbers > 1 && values.falls == 0 && !values.repeats;
    if (values.numbers == 0 || (may_be_index && (rises || (values.whole && values.most < 16)))) {
        return values.numbers == 0 ? "-" : rises ? "elapsed_s" : "index";
    }
    const bool is_warm = after_units && values.whole && values.least >= 16 && values.most <= 110;
    const char* const memory = values.most > 3e8 ? "memory_used_bytes" : "MiB";
    return is_warm ? "temperature.gpu" : !values.whole && values.most < 2000 ? "W" : values.most <= 100 ? "%" : memory;
}

/// --query-compute-apps has the program after its PID. No index or temperature is high, and no memory is millions.
bool is_pid(const Values& column, const std::vector<Values>& all) {
    const Values& next = &column == &all.back() ? column : *(&column + 1);
    const bool is_likely = all.back().first.ends_with("MiB") || (next.is_text() && name_by_form(next.first).empty());
    return column.most < 5e6 && column.most > (contains(next.first, "python") ? 0 : is_likely ? 110 : 3e5);
}

Guess guess_query(const std::vector<Values>& values) {
    Guess guess;
    const auto has = [&](std::string_view name) { return std::ranges::count(guess.names, name) > 0; };
    std::map<std::string_view, std::size_t> counts;    // by unit
    std::map<std::string_view, std::size_t> with_unit; // of those, the ones whose cells have it
    std::size_t bare = 0;
    const bool has_units = std::ranges::any_of(values, [](const Values& each) { return each.unit.has_value(); });
    for (const Values& column : values) {
        const auto [number, unit] = number_and_unit(column.first);
        std::string_view name = column.unit && look_up(families, unit) ? unit : name_by_form(column.first);
        guess.looks_like_log = guess.looks_like_log || !name.empty();
        if (name.empty()) {
            const bool may_be_index = counts.empty() && !has("index") && &column != &values.back();
            name = unit_by_values(column, may_be_index, has_units || has("memory.used"));
            if (!counts.contains("%") && !column.unit && column.whole && (has("pid") || is_pid(column, values))) {
                name = !has("pid") ? "pid" : column.is_text() ? "process_name" : "MiB";
            }
            // No GPU is at 0 degrees, and every other reading of 0 would have its unit.
            bare += (name == "index" && column.first == "0") || (name == "temperature.gpu" && has_units) ? 0U : 1U;
        } else if (name == unit) {
            ++with_unit[unit];
        }
        if (const auto family = look_up(families, name)) {
            name = family->at(std::min<std::size_t>(counts[name]++, 2));
        }
        // A total does not change. Only an idle card with next to nothing in use shows that a lone figure is of that.
        // A power limit is always whole, and what a card draws hardly ever.
        const bool varies = column.least < column.most;
        name = varies && name == "memory.total" ? "memory.free" : varies && name == "power.limit" ? "-" : name;
        const bool is_empty = number.size() == 1 && std::ranges::count(values, "0 %", &Values::first) > 0;
        if ((name == "memory.used" && !is_empty) || is_one_of(name, "clocks.sm temperature.gpu") ||
            (unit == "W" && number.ends_with(".00"))) {
            guess.unsure.push_back(guess.names.size());
        }
        guess.names.emplace_back(has(name) ? "-" : name);
    }
    for (const auto& [unit, count] : with_unit) {
        guess.doubts.insert(guess.doubts.end(), count > 1 ? 1 : 0, formatted("{} columns are in {}", count, unit));
    }
    if (bare > 0 || with_unit.empty()) {
        guess.doubts.push_back(counted(bare > 0 ? bare : values.size(), "column has", "columns have") + " no unit");
    }
    return guess;
}

} // namespace

Result<Layout> guess_layout(Layout layout, Place place, Output& out) {
    Guess guess = layout.separator == ' ' ? guess_dmon(layout.values) : guess_query(layout.values);
    if (layout.name(guess.names, out.ahead); layout.content == Content::other) {
        guess.names.back() = "utilization.gpu";
        layout.name(guess.names, out.ahead);
    }
    const std::string option = layout.suggestion();
    if (!guess.looks_like_log || contains(lower_case(out.ahead[0].text), "cpu")) {
        return no_log(place.path, "it has no header that names a GPU metric",
                      formatted("If it is a log, name its columns, for example with {}.", option));
    }
    for (const std::size_t column : guess.unsure) {
        out.notes.add(formatted("Column {} is ambiguous, and was left out. If it is {}, pass {}.", column + 1,
                                std::exchange(guess.names[column], "-"), option));
    }
    if (layout.name(guess.names, out.ahead); !guess.doubts.empty() || layout.content != Content::gpus) {
        const std::string doubt = guess.doubts.empty() ? "several fields have its units" : join(guess.doubts, ", ");
        return fail(formatted("{} has no known header, and line {} is ambiguous: {}.", place.path, place.line, doubt),
                    formatted("Name the columns as they were given to nvidia-smi, perhaps {}.", option));
    }
    out.notes.add(formatted("The log has no header, so {} was guessed from its units.", layout.suggestion()));
    return layout;
}

} // namespace gpuscope::logs
