#include <numeric>

#include "base/text.hpp"
#include "base/units.hpp"
#include "model/reading_text.hpp"
#include "platform/clock.hpp"
#include "present/wording/fleet.hpp"

namespace gpuscope {
namespace {

using waste::Account;
using waste::State;
using waste::Subtotal;

constexpr std::size_t usual_rows = 12;
constexpr int widest_owner = 32;

Tone tone_of(State state) {
    if (state == State::lost || state == State::stalled) {
        return Tone::bad;
    }
    return state == State::silent ? Tone::muted : Tone::warning;
}

/// With as many decimals as it takes to show that there were any.
std::string hours_text(double seconds) {
    const double hours = seconds / 3600;
    if (hours < 0.0005) {
        return "0";
    }
    return formatted("{:.{}f}", hours, hours < 0.095 ? 3 : hours < 99.95 ? 1 : 0);
}

Span hours_cell(double seconds) {
    return {seconds > 0 ? hours_text(seconds) : ""};
}

Span percent_cell(Reading percent) {
    return {percent.known() ? reading_text(percent, Unit::percent) : ""};
}

std::string states_text(const waste::PerState<int>& counts) {
    std::vector<std::string> parts;
    for (std::size_t i = 0; i < waste::states.size(); ++i) {
        if (counts.items.at(i) > 0) {
            parts.push_back(formatted("{} {}", counts.items.at(i), lower_case(waste::states.at(i).label)));
        }
    }
    return join(parts, " · ");
}

std::string waste_text(const Account& total) {
    const double seen =
        std::reduce(total.seconds.items.begin(), total.seconds.items.end()) - total.seconds[State::silent];
    std::string text = formatted("{} of {} GPU-hours ({})", hours_text(total.wasted_seconds), hours_text(seen),
                                 reading_text(percent_of(total.wasted_seconds, seen), Unit::percent));
    if (total.wasted_joules.value_or(0) > 0) {
        text += formatted(", and {} drawn while idle or stalled", reading_text(total.wasted_joules, Unit::joules));
    }
    return text;
}

void write_table(TextLines& out, const TextTable& table, std::size_t rows, std::size_t shown) {
    table.write_to(out);
    if (rows > shown) {
        out.paragraph({formatted("`report --all` lists {} more.", rows - shown), Tone::muted});
    }
}

void write_troubles(TextLines& out, const Fleet& fleet, const waste::Summary& summary, std::size_t most) {
    out.heading("What costs most now");
    TextTable table({{"GPU-h", Align::right},
                     {"State"},
                     {"GPUs", Align::right},
                     {"For", Align::right},
                     {"User", Align::left, widest_owner},
                     {"Job", Align::left, widest_owner},
                     {.title = "Where", .is_key = true}});
    for (const waste::Trouble& each : std::span(summary.troubles).first(std::min(most, summary.troubles.size()))) {
        table.add({{hours_text(each.wasted_seconds)},
                   {lower_case(waste::info(each.state).label), tone_of(each.state)},
                   {std::to_string(each.gpus.size())},
                   {(each.since <= fleet.axis.from ? ">" : "") + duration_text(fleet.present - each.since)},
                   {each.holder.user},
                   {each.holder.job},
                   {waste::places_text(fleet, each.gpus) + (each.cause.empty() ? "" : " · " + each.cause)}});
    }
    write_table(out, table, summary.troubles.size(), most);
}

/// `name` gives a row's first cell, and `more` its last.
void write_subtotals(TextLines& out, const std::string& kind, std::span<const Subtotal> subtotals, std::size_t most,
                     const auto& name, const auto& more) {
    if (subtotals.empty()) {
        return;
    }
    out.heading("GPU-hours by " + lower_case(kind));
    TextTable table({{kind, Align::left, widest_owner},
                     {"Wasted", Align::right},
                     {"Held", Align::right},
                     {"Idle", Align::right},
                     {"Stalled", Align::right},
                     {"Throttled", Align::right},
                     {"Lost", Align::right},
                     {"Util", Align::right},
                     {"SM", Align::right},
                     {""}});
    for (const Subtotal& subtotal : subtotals.first(std::min(most, subtotals.size()))) {
        const Account& account = subtotal.account;
        table.add({name(subtotal),
                   {hours_text(account.wasted_seconds), account.wasted_seconds > 0 ? Tone::strong : Tone::muted},
                   {hours_text(account.held_seconds)},
                   hours_cell(account.seconds[State::idle]),
                   hours_cell(account.seconds[State::stalled]),
                   hours_cell(account.seconds[State::throttled]),
                   hours_cell(account.seconds[State::lost]),
                   percent_cell(account.utilization_percent.get()),
                   percent_cell(account.sm_active_percent.get()),
                   {more(subtotal), Tone::muted}});
    }
    write_table(out, table, subtotals.size(), most);
}

} // namespace

void write_waste(TextLines& out, const Fleet& fleet, const waste::Summary& summary, bool all) {
    const std::size_t most = all ? SIZE_MAX : usual_rows;
    if (!summary.troubles.empty()) {
        write_troubles(out, fleet, summary, most);
    }
    if (fleet.job.empty()) {
        write_subtotals(
            out, "User", summary.users, most,
            [](const Subtotal& user) {
                return user.holder.user.empty() ? Span{"unknown", Tone::muted} : Span{user.holder.user};
            },
            [](const Subtotal& user) { return states_text(user.account.now); });
    }
    write_subtotals(
        out, "Job", summary.jobs, most, [](const Subtotal& job) { return Span{job.holder.job}; },
        [&](const Subtotal& job) {
            return (job.holder.user.empty() ? "" : job.holder.user + " on ") + waste::places_text(fleet, job.gpus, 2);
        });
}

void write_fleet(TextLines& out, const Fleet& fleet, const waste::Summary& summary, bool all) {
    write_labelled(out, "Fleet",
                   {formatted("{} on {} · {}", counted(fleet.gpus.size(), "GPU", "GPUs"),
                              counted(summary.hosts.size(), "host", "hosts"), fleet.source),
                    Tone::strong});
    write_labelled(out, "Time",
                   {formatted("{} · {}, in steps of {}", utc_text(fleet.axis.from.time_since_epoch()),
                              duration_text(fleet.axis.to - fleet.axis.from), duration_text(fleet.axis.step))});
    write_labelled(out, "Now", {states_text(summary.total.now)});
    write_labelled(out, "Wasted", {waste_text(summary.total)});
    for (const std::string& note : fleet.notes) {
        write_labelled(out, "Note", {note, Tone::warning});
    }
    write_waste(out, fleet, summary, all);
    std::vector<Subtotal> hosts = summary.hosts;
    std::ranges::stable_sort(hosts, std::greater(), [](const Subtotal& host) { return host.account.wasted_seconds; });
    write_subtotals(
        out, "Host", hosts, all ? SIZE_MAX : usual_rows, [](const Subtotal& host) { return Span{host.host}; },
        [](const Subtotal& host) { return states_text(host.account.now); });
    const auto events = std::span(fleet.events).last(std::min(all ? SIZE_MAX : usual_rows, fleet.events.size()));
    if (!events.empty()) {
        out.heading(events.size() < fleet.events.size() ? "The last events" : "Events");
    }
    for (const Event& event : events) {
        out.paragraph({event_text(event), event.kind == EventKind::recovered ? Tone::plain : Tone::bad},
                      {{formatted("{}  {}  ", utc_text(event.time.time_since_epoch()),
                                  fleet.gpus.at(static_cast<std::size_t>(event.gpu_index)).device.label())}});
    }
    out.add();
    out.paragraph({"Next: add --job ID or --host NAME for the cause and the fix.", Tone::muted});
}

} // namespace gpuscope
