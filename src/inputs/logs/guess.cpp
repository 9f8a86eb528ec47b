#include "inputs/logs/guess.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "inputs/logs/numbers.hpp"
#include "inputs/logs/stamp.hpp"

namespace gpuscope::logs {
namespace {

/// The fields with one unit, in the order in which people tend to ask for them.
struct UnitGroup {
    std::string_view unit;
    std::array<std::string_view, 3> names;
};

constexpr auto families = std::to_array<UnitGroup>({
    {"%", {"utilization.gpu", "utilization.memory", "fan.speed"}},
    {"MiB", {"memory.used", "memory.total", "memory.free"}},
    {"W", {"power.draw", "power.limit", "-"}},
    {"MHz", {"clocks.sm", "clocks.mem", "clocks.gr"}},
});

/// dmon's default columns, as they have grown.
constexpr auto dmon_defaults = std::to_array<std::string_view>({
    "gpu,pwr,temp,sm,mem,enc,dec,mclk,pclk",
    "gpu,pwr,gtemp,mtemp,sm,mem,enc,dec,mclk,pclk",
    "gpu,pwr,gtemp,mtemp,sm,mem,enc,dec,jpg,ofa,mclk,pclk",
});

/// The field that a cell's form gives away, if it does.
std::string_view name_by_form(std::string_view cell) {
    if (cell.starts_with("GPU-")) {
        return "uuid";
    }
    if (cell.starts_with("0000") && std::ranges::count(cell, ':') == 2) {
        return "pci.bus_id";
    }
    if (contains(cell, ":") && parse_stamp(cell)) {
        return "timestamp";
    }
    if (cell.starts_with('P') && parse_number<unsigned>(cell.substr(1))) {
        return "pstate";
    }
    if (std::ranges::count(cell, '.') == 2 && cell.find('.') == 3 && is_digit(cell.front())) {
        return "driver_version";
    }
    constexpr std::array brands{"NVIDIA ", "Tesla ", "GeForce ", "Quadro ", "TITAN ", "GRID ", "A100"};
    return std::ranges::any_of(brands, [&](const char* brand) { return cell.starts_with(brand); }) ? "name" : "";
}

class Guesser {
public:
    explicit Guesser(char separator) : separator_(separator) {}

    void add(std::string_view cell) {
        const std::string_view name = name_of(cell);
        guess_.names.emplace_back(name.empty() || has(name) ? "-" : name);
    }

    Guess finish() {
        std::vector<std::string> doubts;
        for (std::size_t i = 0; i < families.size(); ++i) {
            if (counts_[i] > 1) {
                doubts.push_back(formatted("{} columns are in {}", counts_[i], families[i].unit));
            }
        }
        if (open_cells_ > 0) {
            doubts.push_back(counted(open_cells_, "column has no unit", "columns have no unit"));
        }
        if (doubts.empty() && std::ranges::max(counts_) == 0) {
            doubts.emplace_back("no column has a unit");
        }
        guess_.doubt = join(doubts, ", ");
        // Used, free and total memory look alike, and so do the clocks. Only an empty, idle card shows which it is.
        for (const std::string_view name : {"memory.used", "clocks.sm"}) {
            if (has(name) && (name != "memory.used" || !idle_ || !empty_)) {
                guess_.unsure.emplace_back(name);
            }
        }
        if (has("power.draw") && whole_watts_) { // A limit is always that, and what a card draws hardly ever.
            guess_.unsure.emplace_back("power.draw");
        }
        return guess_;
    }

private:
    [[nodiscard]] bool has(std::string_view name) const {
        return std::ranges::find(guess_.names, name) != guess_.names.end();
    }

    std::string_view name_of(std::string_view cell) {
        if (const std::string_view name = name_by_form(cell); !name.empty()) {
            guess_.looks_like_log = true;
            return name;
        }
        const auto* const family = std::ranges::find(families, after_number(cell).value_or(""), &UnitGroup::unit);
        if (family != families.end()) {
            guess_.looks_like_log = true;
            has_reading_ = true;
            idle_ = idle_ || cell == "0 %";
            whole_watts_ = whole_watts_ || cell.ends_with(".00 W");
            empty_ = empty_ || (family->unit == "MiB" && cell.find_first_not_of("0123456789") <= 1);
            const std::size_t earlier = counts_[static_cast<std::size_t>(family - families.begin())]++;
            return earlier < family->names.size() ? family->names[earlier] : "-";
        }
        const int number = parse_whole(cell, separator_).value_or(-1);
        const bool may_be_index = number >= 0 && number < 16 && !has_reading_ && !has("index");
        // No GPU is at 0 degrees, and every other reading of 0 would have its unit.
        open_cells_ += may_be_index && number == 0 ? 0 : 1;
        if (may_be_index) {
            return "index";
        }
        has_reading_ = true;
        return number >= 16 && number <= 110 && std::ranges::max(counts_) > 0 ? "temperature.gpu" : "-";
    }

    char separator_;
    Guess guess_;
    std::array<std::size_t, families.size()> counts_{};
    std::size_t open_cells_ = 0;
    bool has_reading_ = false;
    bool idle_ = false;
    bool whole_watts_ = false;
    bool empty_ = false; ///< A cell has less than 10 MiB. A full card seldom has so little free.
};

/// dmon writes no units in its rows, so its width is only a hint.
Guess guess_dmon(const Cells& row) {
    Guess guess{.doubt = "no column has a unit"};
    if (row.size() > 1 && contains(row[1], ":")) {
        guess.names = {"date", "time"};
    } else if (contains(row[0], ":")) {
        guess.names = {"time"};
    }
    for (const std::string_view names : dmon_defaults) {
        const auto columns = split(names, ',');
        if (guess.names.size() + columns.size() == row.size()) {
            guess.names.insert(guess.names.end(), columns.begin(), columns.end());
            guess.looks_like_log = true;
        }
    }
    guess.names.resize(row.size(), "-");
    return guess;
}

} // namespace

Guess guess_columns(const Cells& row, char separator) {
    if (separator == ' ') {
        return guess_dmon(row);
    }
    Guesser guesser(separator);
    for (std::size_t i = 0; i < row.filled(); ++i) {
        guesser.add(row[i]);
    }
    return guesser.finish();
}

} // namespace gpuscope::logs
