#include <algorithm>

#include "inputs/logs/names.hpp"
#include "inputs/logs/stamp.hpp"

namespace gpuscope::logs {
namespace {

/// The fields with one unit, in the order in which people tend to ask for them.
constexpr auto families = std::to_array<std::pair<std::string_view, std::array<std::string_view, 3>>>({
    {"%", {"utilization.gpu", "utilization.memory", "fan.speed"}},
    {"MiB", {"memory.used", "memory.total", "memory.free"}},
    {"W", {"power.draw", "power.limit", "-"}},
    {"MHz", {"clocks.sm", "clocks.mem", "clocks.gr"}},
});

/// The field that a cell's form gives away, if it does.
std::string_view name_by_form(const std::string& cell) {
    static const Pattern forms(
        R"(^(?:(GPU-)|(0000\w*:\w+:)|(P\d+$)|(\d{3}\.\d+\.\d+$)|(NVIDIA |Tesla |GeForce |Quadro |TITAN |GRID |A100)))");
    constexpr std::array names{"", "uuid", "pci.bus_id", "pstate", "driver_version", "name"};
    const Cells groups = forms.find(cell);
    for (std::size_t i = 1; i < groups.size(); ++i) {
        if (!groups[i].empty()) {
            return names.at(i);
        }
    }
    return (contains(cell, ":") || cell.size() >= 10) && parse_stamp(cell) ? "timestamp" : "";
}

/// dmon writes no units in its rows, so its width is only a hint. Its default columns have grown twice.
Guess guess_dmon(const std::vector<Values>& values) {
    Guess guess{.doubt = "no column has a unit"};
    std::string times = contains(values[0].first, ":") ? "time," : "";
    times = values.size() > 1 && contains(values[1].first, ":") ? "date,time," : times;
    for (const char* const names :
         {"gpu,pwr,temp,sm,mem,enc,dec,mclk,pclk", "gpu,pwr,gtemp,mtemp,sm,mem,enc,dec,mclk,pclk",
          "gpu,pwr,gtemp,mtemp,sm,mem,enc,dec,jpg,ofa,mclk,pclk"}) {
        const std::string all = times + names;
        if (const Cells cells = split(all, ','); cells.size() == values.size()) {
            guess = {{cells.begin(), cells.end()}, guess.doubt, {}, true};
        }
    }
    guess.names.resize(values.size(), "-");
    return guess;
}

/// The family that a column without a unit most likely belongs to, or else its name.
std::string_view unit_by_values(const Values& values, bool may_be_index, bool has_units) {
    if (values.numbers == 0 || (may_be_index && values.whole && values.most < 16)) {
        return values.numbers == 0 ? "-" : "index";
    }
    if (values.least >= 16 && values.most <= 110 && values.whole && has_units) {
        return "temperature.gpu";
    }
    return !values.whole ? "W" : values.most <= 100 ? "%" : "MiB";
}

} // namespace

Guess guess_columns(const std::vector<Values>& values, char separator) {
    if (separator == ' ') {
        return guess_dmon(values);
    }
    Guess guess;
    const auto has = [&](std::string_view name) { return std::ranges::count(guess.names, name) > 0; };
    const bool idle = std::ranges::count(values, "0 %", &Values::first) > 0;
    std::array<std::size_t, families.size()> counts{};
    std::array<std::size_t, families.size()> with_unit{};
    std::size_t open_columns = 0;
    for (const Values& column : values) {
        const auto [number, unit] = number_and_unit(column.first);
        std::string_view name = name_by_form(column.first);
        const bool has_unit =
            column.unit && std::ranges::count(families, unit, [](const auto& each) { return each.first; }) > 0;
        guess.looks_like_log = guess.looks_like_log || has_unit || !name.empty();
        if (name.empty()) {
            const bool has_readings = std::ranges::max(counts) > 0;
            name = has_unit ? unit
                            : unit_by_values(column, !has_readings && !has("index") && &column != &values.back(),
                                             has_readings);
            // No GPU is at 0 degrees, and every other reading of 0 would have its unit.
            open_columns += has_unit || (name == "index" && column.first == "0") ? 0U : 1U;
        }
        for (std::size_t i = 0; i < families.size(); ++i) {
            if (name == families[i].first) {
                name = counts[i] < 3 ? families[i].second[counts[i]] : "-";
                ++counts[i];
                with_unit[i] += has_unit ? 1 : 0;
            }
        }
        // A total does not change. Only an idle card with next to nothing in use shows that a lone figure is of that.
        name = name == "memory.total" && column.least < column.most ? "memory.free" : name;
        if (name == "memory.used" && !(idle && number.size() == 1)) {
            guess.unsure.emplace_back(guess.names.size(), "memory.used, memory.free or memory.total");
        } else if (name == "clocks.sm" || (name == "power.draw" && number.ends_with(".00"))) { // as a limit always does
            guess.unsure.emplace_back(guess.names.size(),
                                      unit == "W" ? "power.draw or power.limit" : "clocks.sm or clocks.mem");
        }
        guess.names.emplace_back(has(name) ? "-" : name);
    }
    std::vector<std::string> doubts;
    for (std::size_t i = 0; i < families.size(); ++i) {
        if (with_unit[i] > 1) {
            doubts.push_back(formatted("{} columns are in {}", with_unit[i], families[i].first));
        }
    }
    if (open_columns > 0 || std::ranges::max(with_unit) == 0) {
        doubts.push_back(open_columns > 0 ? counted(open_columns, "column has no unit", "columns have no unit")
                                          : "no column has a unit");
    }
    guess.doubt = join(doubts, ", ");
    return guess;
}

} // namespace gpuscope::logs
