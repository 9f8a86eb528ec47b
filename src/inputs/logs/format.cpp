#include "inputs/logs/format.hpp"

#include "base/units.hpp"
#include "model/secrets.hpp"

namespace gpuscope::logs {
namespace {

constexpr std::size_t longest_name = 128;

constexpr NoteKind unreadable_cells{"cell without a number was left out", "cells without a number were left out"};
constexpr NoteKind implausible_cells{"reading outside its metric's range was left out",
                                     "readings outside their metrics' ranges were left out"};

void set_text(std::string& text, std::string_view cell) {
    const bool unknown = cell.starts_with('[') || cell == "N/A" || cell == "NA" || cell == "-" || cell == "ERR!";
    text = unknown ? "" : cell.substr(0, longest_name);
}

Form set_metric(Output& out, Row& row, const Column& column, std::string_view cell, char separator) {
    Reading& reading = row.readings[column.metric];
    const Quantity quantity = parse_quantity(cell, column.scale, separator);
    if (reading.known() || quantity.form == Form::wrong_unit) {
        return quantity.form;
    }
    reading = column.metric.checked(quantity.reading);
    if (!quantity.readable()) {
        out.notes.count(unreadable_cells, out.place, cell);
    } else if (quantity.form == Form::unknown && contains(cell, "requires reset")) {
        row.readings["recovery_action"] = 1;
    }
    const double limit = row.readings["power_limit_watts"].value_or(0);
    Reading& power = row.readings["power_watts"];
    const bool is_too_much = limit > 0 && power.value_or(0) > most_power_over_limit * limit;
    if (is_too_much || reading.reason() == Reason::implausible) {
        out.notes.count(implausible_cells, out.place, is_too_much ? formatted("{} W", power.value()) : cell);
        power = is_too_much ? Reason::implausible : power;
        ++out.info.health.dropped_readings;
    }
    return quantity.form;
}

} // namespace

bool Output::take_time(std::string_view line) {
    const auto stamp = find_stamp(line);
    if (stamp) {
        block_stamp = stamp;
        block_is_new = true;
        stamp_is_old = false;
    }
    return stamp.has_value();
}

Row Output::new_row() {
    Row row{.place = place, .stamp = block_stamp, .starts_block = std::exchange(block_is_new, false)};
    row.has_old_stamp = std::exchange(stamp_is_old, true) && block_stamp;
    row.readings.fill(Reason::not_recorded);
    return row;
}

Form Output::set(Row& row, const Column& column, std::string_view cell, char separator) {
    Reading& mask = row.readings["clock_reasons_mask"];
    const auto bits = static_cast<std::uint64_t>(mask.value_or(0)) | (cell == "Active" ? column.bit : 0);
    // clang-format off
    switch (column.role) {
    case Role::metric: return set_metric(*this, row, column, cell, separator);
    case Role::index: row.index = parse_index(cell, separator); break;
    case Role::uuid: set_text(row.uuid, cell); break;
    case Role::bus: set_text(row.bus, cell); break;
    case Role::name: set_text(row.name, cell); break;
    case Role::host: set_text(row.host, cell); break;
    case Role::driver: set_text(info.driver.version, info.driver.version.empty() ? cell : info.driver.version); break;
    case Role::mig: row.mig = cell == "Enabled"; break;
    case Role::root_pid: info.pid = info.pid ? info.pid : parse_whole(cell, separator); break;
    case Role::highest_clock: row.highest_clock_mhz = parse_quantity(cell, {Unit::megahertz}, separator).reading; break;
    case Role::clock_reason: mask = cell.ends_with("Active") ? static_cast<double>(bits) : mask; break;
    default: break;
    }
    // clang-format on
    return Form::bare;
}

void Output::set(Row& row, std::string_view names, std::span<const std::string_view> cells) {
    static thread_local std::map<std::string_view, Column> columns;
    for (const std::string_view cell : cells) {
        const auto [known, is_new] = columns.try_emplace(take_word(names));
        set(row, is_new ? known->second = find_column(known->first, true) : known->second, cell);
    }
}

void add_process(Row& row, std::string_view pid, std::string_view program, std::string_view type, Reading bytes) {
    std::vector<Process>& all = row.processes ? *row.processes : row.processes.emplace();
    const auto number = parse_whole(pid);
    if (!number || all.size() == most_processes || std::ranges::count(all, *number, &Process::pid) > 0) {
        return;
    }
    Process& process = all.emplace_back(Process{*number, type != "G", type.ends_with('G')});
    process.readings.fill(Reason::not_recorded);
    process.readings["memory_bytes"] = ProcessMetric("memory_bytes").checked(bytes);
    // Only the program's own name is kept. Its arguments may hold secrets.
    program = program.substr(0, program.find(" -"));
    if (program = program.substr(program.find_last_of("/\\") + 1, longest_name); !program.empty()) {
        process.identity = std::make_shared<const ProcessIdentity>(ProcessIdentity{{*number}, masked(program)});
    }
}

Reading bytes_in(std::string_view cell) {
    return parse_quantity(cell, {Unit::bytes, mebibyte}, ',').reading;
}

} // namespace gpuscope::logs
