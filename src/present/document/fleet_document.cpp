#include "present/document/fleet_document.hpp"

#include "base/text.hpp"
#include "base/units.hpp"
#include "model/reading_text.hpp"
#include "platform/clock.hpp"
#include "present/document/figures.hpp"
#include "present/wording/phrases.hpp"

namespace gpuscope::doc {
namespace {

using waste::Account;
using waste::State;
using waste::Subtotal;

constexpr std::size_t usual_rows = 12;

Cell state_cell(State state) {
    const bool is_bad = state == State::lost || state == State::stalled;
    return {.text = std::string(waste::info(state).label),
            .tone = is_bad ? Tone::bad : (state == State::silent ? Tone::muted : Tone::warning),
            .look = Cell::Look::badge,
            .tooltip = std::string(waste::info(state).help)};
}

/// With as many decimals as it takes to show that there were any.
std::string hours_text(double seconds) {
    const double hours = seconds / 3600;
    if (hours < 0.0005) {
        return "0";
    }
    return formatted("{:.{}f}", hours, hours < 0.095 ? 3 : hours < 99.95 ? 1 : 0);
}

Cell hours_cell(double seconds, Tone tone = Tone::plain) {
    return {.text = hours_text(seconds), .tone = tone, .value = seconds};
}

/// `kind` is "user", "namespace" or "job".
Cell holder_cell(const char* kind, const std::string& name) {
    return {.text = name, .link = {{kind, name}}};
}

/// It is empty for a container outside a pod, which is in the job's cell.
Cell container_cell(const Holder& holder) {
    return {.text = holder.pod.empty() ? "" : holder.container, .link = {{"job", holder.job}}};
}

/// Pods have long names that differ only at the end, so those are not cut.
Table::Column job_column(const waste::Summary& summary) {
    return summary.namespaces.empty() ? Table::Column{"Job", Kind::owner} : Table::Column{"Job or pod", Kind::text};
}

/// It names the first `most` hosts. The tooltip has all, and the page's filter searches that too.
Cell places_cell(const Fleet& fleet, const std::vector<std::size_t>& gpus, std::size_t most) {
    return {.text = waste::places_text(fleet, gpus, most),
            .tooltip = waste::places_text(fleet, gpus, gpus.size()),
            .link = {{"host", gpus.empty() ? "" : fleet.gpus[gpus.front()].device.host}}};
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

Section trouble_section(const Fleet& fleet, const waste::Summary& summary) {
    Table table{
        "What costs most now",
        {{.title = "GPU-hours", .help = "Wasted since it began. Of a host that does not report, the time not seen"},
         {"State", Kind::text},
         {.title = "GPUs", .is_minor = true},
         {.title = "For", .is_minor = true},
         {"User", Kind::owner},
         {"Namespace", Kind::owner},
         job_column(summary),
         {.title = "Container", .kind = Kind::owner, .is_minor = true},
         {.title = "Where", .kind = Kind::text, .is_key = true},
         {"Cause", Kind::text}}};
    for (const waste::Trouble& each : summary.troubles) {
        table.rows.push_back(
            {.cells = {hours_cell(each.wasted_seconds, each.state == State::silent ? Tone::muted : Tone::strong),
                       state_cell(each.state),
                       {std::to_string(each.gpus.size())},
                       {(each.since <= fleet.axis.from ? "≥ " : "") +
                        phrase::seconds(to_seconds(fleet.present - each.since))},
                       holder_cell("user", each.holder.user),
                       holder_cell("namespace", each.holder.pod_namespace),
                       holder_cell("job", each.holder.job),
                       container_cell(each.holder),
                       places_cell(fleet, each.gpus, 3),
                       {each.cause, Tone::muted}},
             .extra = table.rows.size() >= usual_rows});
    }
    return section_of(std::move(table));
}

/// `names` gives a row's cells for the `columns`, which come before the figures. More than three of them would push the
/// waste out of a terminal's first lines, so the main figures then follow the first.
Section subtotal_section(std::vector<Table::Column> columns, std::span<const Subtotal> subtotals, const auto& names) {
    Table table{"GPU-hours by " + lower_case(columns.front().title), std::move(columns)};
    const auto name_count = std::ssize(table.columns);
    table.columns.insert(table.columns.end(), {{"Wasted"}, {"Held"}});
    for (const char* title : {"Idle", "Stalled", "Throttled", "Lost"}) {
        table.columns.push_back({.title = title, .is_minor = true});
    }
    table.columns.insert(table.columns.end(),
                         {{.title = "Util", .help = "Mean utilisation of the GPUs while they were held"},
                          {.title = "SM", .help = "Mean SM activity meanwhile", .is_minor = true},
                          {.title = "GPUs now", .kind = Kind::text, .is_minor = true}});
    double most_held = 1e-6; // The bars have one scale, so they show who held most, and what came of it.
    for (const Subtotal& subtotal : subtotals) {
        most_held = std::max(most_held, subtotal.account.held_seconds);
    }
    for (const Subtotal& subtotal : subtotals) {
        const Account& account = subtotal.account;
        std::vector<Cell> cells = names(subtotal);
        cells.push_back(hours_cell(account.wasted_seconds, account.wasted_seconds > 0 ? Tone::strong : Tone::muted));
        cells.push_back(hours_cell(account.held_seconds));
        for (const State state : {State::idle, State::stalled, State::throttled, State::working, State::unknown}) {
            cells.back().bar.emplace_back(waste::info(state).id, account.seconds[state] / most_held);
        }
        for (const State state : {State::idle, State::stalled, State::throttled, State::lost}) {
            cells.push_back(account.seconds[state] > 0 ? hours_cell(account.seconds[state]) : Cell());
        }
        cells.push_back(reading_cell(account.utilization_percent.get(), Unit::percent));
        cells.push_back(reading_cell(account.sm_active_percent.get(), Unit::percent));
        cells.push_back({states_text(account.now), Tone::muted});
        table.rows.push_back({.cells = std::move(cells), .extra = table.rows.size() >= usual_rows});
    }
    if (name_count > 3) {
        const auto move_figures = [&](auto& list) {
            std::rotate(list.begin() + 1, list.begin() + name_count, list.begin() + name_count + 2);
        };
        move_figures(table.columns);
        std::ranges::for_each(table.rows, move_figures, &Table::Row::cells);
    }
    return section_of(std::move(table));
}

Section fleet_events(const Fleet& fleet) {
    Table table{"Events", {{"When", Kind::text}, {"GPU", Kind::text}, {"What happened", Kind::long_name}}};
    for (const Event& event : fleet.events) {
        table.rows.push_back(
            {.cells = {{utc_text(event.time.time_since_epoch())},
                       {fleet.gpus.at(static_cast<std::size_t>(event.gpu_index)).device.label()},
                       {event_text(event), event.kind == EventKind::recovered ? Tone::plain : Tone::bad}},
             .extra = table.rows.size() + usual_rows < fleet.events.size()});
    }
    return section_of(std::move(table));
}

} // namespace

std::vector<Section> waste_sections(const Fleet& fleet, const waste::Summary& summary, std::size_t most_jobs) {
    const auto user_names = [](const Subtotal& each) {
        const Cell unknown{
            .text = "unknown", .tone = Tone::muted, .tooltip = "The exporter did not say whose these were"};
        return std::vector{each.holder.user.empty() ? unknown : holder_cell("user", each.holder.user)};
    };
    const auto namespace_names = [](const Subtotal& each) {
        const Cell none{.text = "(none)",
                        .tone = Tone::muted,
                        .tooltip = "Work outside Kubernetes, pods whose names are unknown, and lost GPUs"};
        const std::string& name = each.holder.pod_namespace;
        return std::vector{name.empty() ? none : holder_cell("namespace", name)};
    };
    const bool has_pods = !summary.namespaces.empty();
    std::vector<Table::Column> job_columns{
        job_column(summary), {"User", Kind::owner}, {.title = "Where", .kind = Kind::text, .is_minor = true}};
    if (has_pods) {
        job_columns.insert(job_columns.begin() + 1,
                           {{"Namespace", Kind::owner}, {.title = "Container", .kind = Kind::owner, .is_minor = true}});
    }
    const auto job_names = [&](const Subtotal& each) {
        std::vector cells{holder_cell("job", each.holder.job), holder_cell("user", each.holder.user),
                          places_cell(fleet, each.gpus, 2)};
        if (has_pods) {
            cells.insert(cells.begin() + 1,
                         {holder_cell("namespace", each.holder.pod_namespace), container_cell(each.holder)});
        }
        return cells;
    };
    // dcgm-exporter names pods, but no users.
    const bool has_only_namespaces = has_pods && summary.users.size() == 1 && summary.users.front().holder.user.empty();
    const auto users =
        std::span(summary.users).first(fleet.job.empty() && !has_only_namespaces ? summary.users.size() : 0);
    const auto namespaces = std::span(summary.namespaces).first(fleet.job.empty() ? summary.namespaces.size() : 0);
    const auto jobs = std::span(summary.jobs).first(std::min(summary.jobs.size(), most_jobs));
    std::vector sections{
        trouble_section(fleet, summary), subtotal_section({{"Namespace", Kind::owner}}, namespaces, namespace_names),
        subtotal_section({{"User", Kind::owner}}, users, user_names), subtotal_section(job_columns, jobs, job_names)};
    if (summary.troubles.empty() && fleet.is_whole()) {
        sections.front().add(Footnote{"No GPU is held but idle, stalled, throttled or lost."});
    }
    if (const std::size_t left_out = summary.jobs.size() - jobs.size(); left_out > 0) {
        sections.back().add(Footnote{formatted("The {} jobs that wasted least are left out.", left_out)});
    }
    std::erase_if(sections, [](const Section& section) { return section.blocks.empty(); });
    return sections;
}

Document fleet_document(const Fleet& fleet, const waste::Summary& summary) {
    Facts facts;
    facts.add("Fleet", {formatted("{} on {} · {}", counted(fleet.gpus.size(), "GPU", "GPUs"),
                                  counted(summary.hosts.size(), "host", "hosts"), fleet.source),
                        Tone::strong});
    facts.add("Time", {formatted("{} · {}, in steps of {}", utc_text(fleet.axis.from.time_since_epoch()),
                                 duration_text(fleet.axis.to - fleet.axis.from), duration_text(fleet.axis.step))});
    facts.add("Now", {states_text(summary.total.now)});
    facts.add("Wasted", {waste_text(summary.total)});
    for (const std::string& note : fleet.notes) {
        facts.add("Note", {note, Tone::warning});
    }
    std::vector<Subtotal> hosts = summary.hosts;
    std::ranges::stable_sort(hosts, std::greater(), [](const Subtotal& host) { return host.account.wasted_seconds; });
    Document document{.sections = waste_sections(fleet, summary)};
    document.sections.insert(document.sections.begin(), {"Totals", Section::Style::answer, {facts}});
    document.add(subtotal_section({{"Host", Kind::owner}}, hosts,
                                  [](const Subtotal& each) { return std::vector{Cell{each.host}}; }));
    document.add(fleet_events(fleet));
    document.add(
        {"Next", Section::Style::notes, {Footnote{"Next: add --job ID or --host NAME for the cause and the fix."}}});
    return document;
}

} // namespace gpuscope::doc
