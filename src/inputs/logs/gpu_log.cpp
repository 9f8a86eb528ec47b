#include "inputs/logs/gpu_log.hpp"

#include "base/text.hpp"

namespace gpuscope::logs {
namespace {

constexpr std::size_t most_rows_ahead = 512;
constexpr std::size_t longest_name = 128;

constexpr NoteKind unreadable_cells{"cell that is not a number was left out",
                                    "cells that are not numbers were left out"};
constexpr NoteKind implausible_cells{"reading outside its metric's range was left out",
                                     "readings outside their metrics' ranges were left out"};

/// Empty for [N/A] and its like.
std::string_view known_text(std::string_view cell) {
    const bool unknown = cell.empty() || cell.starts_with('[') || cell == "N/A" || cell == "NA" || cell == "-";
    return unknown ? "" : cell.substr(0, longest_name);
}

} // namespace

Result<bool> GpuLog::next() {
    if (served_ < ahead_.size()) {
        row_ = ahead_[served_++];
    } else if (auto more = read_row(row_); !more || !*more) {
        return more && !has_rows_ ? table_.without_rows() : more;
    }
    has_rows_ = true;
    if (!row_.names_gpu()) {
        RETURN_IF_FAILED(learn_positions());
        row_.index = positions_->next(row_, *notes_);
    }
    return true;
}

Result<void> GpuLog::learn_positions() {
    if (positions_) {
        return {};
    }
    ahead_ = {row_};
    served_ = 1;
    for (GpuRow row; ahead_.size() < most_rows_ahead;) {
        const auto more = read_row(row);
        RETURN_IF_FAILED(more);
        if (!*more) {
            break;
        }
        ahead_.push_back(row);
    }
    return Positions::learn(ahead_, options_->gpu_count, *notes_).map([&](Positions found) { positions_ = found; });
}

Result<bool> GpuLog::read_row(GpuRow& row) {
    while (true) {
        if (auto more = table_.next(); !more || !*more) {
            return more;
        }
        auto valid = read_identity(row);
        if (valid && *valid) {
            valid = read_state(row.state);
        }
        RETURN_IF_FAILED(valid);
        if (*valid) {
            row.place = table_.place();
            row.moment = table_.moment();
            row.follows_header = table_.follows_header();
            row.from_dmon = table_.layout().is_dmon();
            read_facts();
            return true;
        }
        table_.skip_row();
    }
}

/// False if the row should name its GPU but does not.
Result<bool> GpuLog::read_identity(GpuRow& row) {
    const Layout& layout = table_.layout();
    const std::string_view index = table_.cell(Role::index);
    row.index = parse_whole(index, layout.separator());
    row.uuid = known_text(table_.cell(Role::uuid));
    row.bus = known_text(table_.cell(Role::bus));
    row.name = known_text(table_.cell(Role::name));
    if (row.index >= most_gpus) {
        return fail(formatted("The GPU's index on {} is {}, and the limit is {}.", table_.place().text(), *row.index,
                              most_gpus - 1),
                    "If that column holds something else, name the columns with --columns, and write - for that one.");
    }
    return row.names_gpu() || !(layout.position(Role::index) || layout.position(Role::uuid));
}

/// False if the row is none after all.
Result<bool> GpuLog::read_state(LoggedState& state) {
    const Layout& layout = table_.layout();
    state.readings.fill(Reason::not_recorded);
    state.mig = table_.cell(Role::mig) == "Enabled";
    state.lost = false;
    state.highest_clock_mhz =
        parse_quantity(table_.cell(Role::highest_clock), {Unit::megahertz, 1}, layout.separator()).reading;
    for (const std::size_t position : layout.measures()) {
        const Column& column = layout.columns()[position];
        Reading& reading = state.readings[column.metric];
        if (column.role != Role::metric || reading.known()) {
            continue;
        }
        const std::string_view cell = table_.cell(position);
        const Quantity quantity = parse_quantity(cell, column.scale, layout.separator());
        if (quantity.form == Form::wrong_unit && table_.follows_header()) {
            return fail(formatted("{} on {} is in the wrong unit for the column {}.", excerpt(cell),
                                  table_.place().text(), excerpt(column.name)),
                        "Name the columns in their actual order with --columns.");
        }
        // With no time to vouch for it, a line that starts with a word for a number is a title or a total.
        if (quantity.form == Form::wrong_unit || (position == 0 && !quantity.readable() && !table_.moment())) {
            return false;
        }
        reading = column.metric.checked(quantity.reading);
        if (contains(cell, "requires reset")) {
            state.readings["recovery_action"] = 1;
        }
        if (!quantity.readable()) {
            notes_->count(unreadable_cells, table_.place(), cell);
        } else if (reading.reason() == Reason::implausible) {
            notes_->count(implausible_cells, table_.place(), cell);
            ++info_->health.dropped_readings;
        } else if (state.mig && column.scale.unit == Unit::percent && reading.reason() == Reason::unsupported &&
                   column.metric != GpuMetric("fan_percent")) {
            reading = Reason::mig;
        }
        state.lost = state.lost || reading.reason() == Reason::lost;
    }
    const double limit = state.readings["power_limit_watts"].value_or(0);
    if (limit > 0 && state.readings["power_watts"].value_or(0) > most_power_over_limit * limit) {
        notes_->count(implausible_cells, table_.place(), formatted("{} W", state.readings["power_watts"].value()));
        ++info_->health.dropped_readings;
        state.readings["power_watts"] = Reason::implausible;
    }
    if (!state.readings["clock_reasons_mask"].known()) {
        read_clock_reasons(state.readings);
    }
    return true;
}

void GpuLog::read_clock_reasons(GpuReadings& readings) {
    std::optional<std::uint64_t> mask;
    for (const std::size_t position : table_.layout().measures()) {
        const Column& column = table_.layout().columns()[position];
        if (column.role == Role::clock_reason && table_.cell(position).ends_with("Active")) {
            mask = mask.value_or(0) | (table_.cell(position) == "Active" ? column.bit : 0);
        }
    }
    if (mask) {
        readings["clock_reasons_mask"] = static_cast<double>(*mask);
        notes_->add(
            "The log has columns for only some of the reasons that lower the clocks. The other reasons are unknown.");
    }
}

void GpuLog::read_facts() {
    if (info_->driver.version.empty()) {
        info_->driver.version = known_text(table_.cell(Role::driver));
    }
    if (!info_->pid && table_.layout().position(Role::root_pid)) {
        info_->pid = parse_whole(table_.cell(Role::root_pid), table_.layout().separator());
    }
}

} // namespace gpuscope::logs
