#include "present/document/trace_section.hpp"

#include "base/lists.hpp"
#include "base/text.hpp"
#include "present/document/kernel_groups.hpp"
#include "present/document/line_section.hpp"
#include "present/document/step_section.hpp"
#include "present/wording/glyphs.hpp"
#include "present/wording/phrases.hpp"
#include "present/wording/trace_words.hpp"
#include "stats/trace_summary.hpp"

namespace gpuscope {
namespace {

/// Of a traced budget.
constexpr double least_traced_share = 0.001;
constexpr int widest_traced_name = 160;

} // namespace

std::vector<std::string> trace_caveats(const TraceSummary& trace) {
    const TraceFigures& figures = trace.figures;
    std::vector<std::string> caveats;
    if (const double scaled = figures.seconds(scaled_use); scaled > 0 && figures.seconds() > 0) {
        caveats.push_back(
            formatted("An older gpuscope traced this job in short windows, and could lose kernels without noticing. "
                      "Record it again for exact figures. {} of its time was not traced: figures with ~ are scaled up "
                      "from the rest, and those with ≥ may be larger.",
                      phrase::percent(std::min(scaled / figures.seconds(), 1.0))));
    } else if (figures.sum(TraceKind::kernel).basis == Precision::estimate ||
               figures.sum(TraceKind::budget).basis == Precision::estimate) {
        caveats.emplace_back("Figures with ~ are estimates, because the trace was summed over intervals that reach "
                             "beyond this part of the run.");
    }
    if (const double untraced = figures.seconds("untraced"); untraced > least_traced_share * figures.seconds()) {
        caveats.push_back(
            formatted("For {} nothing was traced, so figures with ≥ may be larger.", traced_time_text(untraced)));
    }
    if (figures.calls_unknown()) {
        caveats.emplace_back("CUPTI gave no synchronise or allocation calls for a process of this job, so the time "
                             "spent in them is unknown, not zero.");
    }
    if (const double waited = trace.unexplained_wait_seconds(); waited > 0) {
        caveats.push_back(formatted(
            "The job waited for the GPU {} longer than the traced work took. That time shows as gaps, but the GPU may "
            "have run another process, or kernels that it launched itself, which CUPTI does not report.",
            traced_time_text(waited)));
    }
    const std::vector<std::string> causes = transformed(figures.top(TraceKind::dropped), [](const TracedItem& item) {
        return formatted("{} ({})", traced_count_text(item.totals.count), shortened(item.name, widest_traced_name));
    });
    if (!causes.empty()) {
        caveats.push_back(formatted(
            "Records were dropped: {}. Figures with ≥ may be larger, and the time of lost work shows as gaps.",
            phrase::listed(causes)));
    }
    return caveats;
}

std::string traced_gpu_label(std::string_view uuid, const std::vector<ReportedGpu>& gpus) {
    constexpr int uuid_width = 13;
    const auto gpu = std::ranges::find(gpus, uuid, [](const ReportedGpu& each) { return each.device.uuid; });
    return gpu == gpus.end() ? shortened(uuid, uuid_width) : "GPU " + gpu->device.label();
}

namespace doc {
namespace {

constexpr std::size_t usual_items = 10;
constexpr std::size_t most_items = 100;
constexpr std::size_t usual_traced_processes = 16;
/// The page would grow too large with the tables of a thousand steps.
constexpr std::size_t most_steps_with_tables = 100;

constexpr auto item_kinds = std::to_array<std::pair<TraceKind, const char*>>({{TraceKind::kernel, "Kernel"},
                                                                              {TraceKind::collective, "Collective"},
                                                                              {TraceKind::copy, "Copies"},
                                                                              {TraceKind::migration, "Managed memory"},
                                                                              {TraceKind::setup, "Set-up"},
                                                                              {TraceKind::range, "NVTX range"}});

/// Rows that have only a name so far, and the figures that belong in them.
using TracedRows = std::vector<std::pair<Table::Row, const TraceFigures*>>;

Cell traced_time_cell(const TracedItem& item, double least = 0) {
    const double seconds = item.totals.seconds;
    return seconds > least ? Cell{.text = traced_time_text(seconds, item.basis), .value = seconds} : Cell();
}

Cell traced_bytes_cell(const TracedItem& item) {
    const double bytes = item.totals.amount;
    return bytes > 0 ? Cell{.text = traced_bytes_text(bytes, item.basis), .value = bytes} : Cell();
}

Shares traced_shares(std::string title, const TraceFigures& figures) {
    const double least = least_traced_share * figures.seconds();
    Shares shares{.title = std::move(title)};
    for (const TraceName& use : traced_uses) {
        if (const Cell time = traced_time_cell(figures.of(TraceKind::budget, use.name), least); time.value) {
            shares.parts.push_back({use.name, phrase::capitalised(std::string(use.label)), time.text, *time.value});
        }
    }
    if (const Cell blocked = traced_time_cell(figures.sum(TraceKind::blocked), least); blocked.value) {
        shares.footnote = formatted("During this time, the CPU was blocked for {}, waiting for the GPU.", blocked.text);
    }
    return shares;
}

Table budget_table(const std::string& of, TracedRows rows) {
    Table table{"Traced time by " + lower_case(of), {{of, Kind::name}}};
    for (const TraceName& use : traced_uses) {
        table.columns.push_back({phrase::capitalised(std::string(use.label))});
    }
    table.columns.push_back({"Blocked"});
    for (auto& [row, figures] : rows) {
        const double least = least_traced_share * figures->seconds();
        for (const TraceName& use : traced_uses) {
            row.cells.push_back(traced_time_cell(figures->of(TraceKind::budget, use.name), least));
        }
        row.cells.push_back(traced_time_cell(figures->sum(TraceKind::blocked), least));
        if (figures->seconds() > 0) {
            table.rows.push_back(std::move(row));
        }
    }
    return table;
}

Table peak_table(const std::string& of, TracedRows rows) {
    Table table{"Allocated memory by " + lower_case(of),
                {{of, Kind::name}, {"Device peak"}, {"Managed peak"}, {"Pinned peak"}}};
    for (auto& [row, figures] : rows) {
        for (const char* name : {"device", "managed", "pinned"}) {
            row.cells.push_back(traced_bytes_cell(figures->of(TraceKind::memory, name)));
        }
        if (figures->sum(TraceKind::memory).totals.amount > 0) {
            table.rows.push_back(std::move(row));
        }
    }
    return table;
}

/// The `most` longest items of a kind, and the sum of the others. The columns that the kind lacks stay empty.
Table item_table(TraceKind kind, const char* title, const TraceFigures& figures, std::size_t most) {
    Table table{title,
                {{title, Kind::long_name},
                 {"Time"},
                 {"Share"},
                 {"Count"},
                 {"Median"},
                 {.title = "Blocks", .help = "The mean number of blocks in its grid"},
                 {.title = "SMs", .help = "The share of the GPU's SMs that get a block"},
                 {"Moved"},
                 {"Speed"}}};
    const double all_seconds = figures.sum(kind).totals.seconds;
    const bool is_kernel = kind == TraceKind::kernel || kind == TraceKind::collective;
    const std::vector<TracedItem> items = figures.top(kind, most);
    const std::vector<std::string> labels = trace_labels(kind, items);
    const int widest_tooltip = most > usual_items ? 1000 : widest_traced_name; // A page has many short tables.
    for (const TracedItem& item : items) {
        const bool has_bytes = (kind == TraceKind::copy || kind == TraceKind::migration) && item.totals.amount > 0;
        const bool is_rest = item.name == TracedItem::others; // A mean over unlike things would say nothing.
        const auto cell = [&](bool wanted, Reading reading, const auto& format) {
            return wanted && reading.known() && !is_rest
                       ? Cell{.text = format(reading.value()), .value = reading.value()}
                       : Cell();
        };
        Cell time = traced_time_cell(item);
        if (all_seconds > 0) {
            time.share = item.totals.seconds / all_seconds;
        }
        table.rows.push_back(
            {.cells = {{.text = shortened(labels[table.rows.size()], widest_traced_name),
                        .tone = is_rest ? Tone::muted : Tone::plain,
                        .tooltip = is_kernel && !is_rest ? shortened(item.name, widest_tooltip) : ""},
                       time,
                       {is_kernel && time.share ? phrase::percent(*time.share) : ""},
                       {.text = traced_count_text(item.totals.count, item.basis), .value = item.totals.count},
                       cell(true, item.median_seconds(), [](double seconds) { return traced_time_text(seconds); }),
                       cell(is_kernel, item.mean_amount(), [](double blocks) { return traced_count_text(blocks); }),
                       cell(is_kernel, item.fill(), phrase::percent),
                       has_bytes ? traced_bytes_cell(item) : Cell(),
                       cell(has_bytes, item.bytes_per_second(), phrase::rate)},
             .extra = most > usual_items && table.rows.size() >= usual_items});
    }
    return table;
}

/// Of the whole run, with the lines that made the calls where those are known.
Table run_item_table(TraceKind kind, const char* title, const Report& report, const FileNames& names) {
    Table table = item_table(kind, title, report.trace->figures, most_items);
    if (report.profile) {
        table.columns.push_back({"Called from", Kind::text, "The line whose calls took longest"});
        for (std::size_t i = 0; const TracedItem& item : report.trace->figures.top(kind, most_items)) {
            table.rows[i++].cells.push_back(callers_cell(*report.profile, kind, item.name, names));
        }
    }
    return table;
}

void add_calls_by_line(Section& section, const Profile& profile, const FileNames& names) {
    const bool has_kernels = section.add(calls_by_line("Kernels by line", profile, TraceKind::kernel, names));
    const bool has_waits = section.add(calls_by_line("Waits for the GPU by line", profile, TraceKind::blocked, names));
    if ((has_kernels || has_waits) && !profile.has_all_calls) {
        section.add(Footnote{"The figures by line are estimates from a sample of the calls."});
    }
}

/// Only the name, time, share and count of the `most` longest.
Table brief_item_table(TraceKind kind, const char* title, const TraceFigures& figures, std::size_t most) {
    Table table = item_table(kind, title, figures, most);
    table.rows.resize(std::min(table.rows.size(), most));
    table.columns.resize(4);
    return table;
}

Table kernels_by_step(const TracedRows& steps) {
    Table table{"Kernels by step",
                {{"Step", Kind::name}, {"Longest kernels", Kind::long_name}, {"Time"}, {"Share"}, {"Count"}}};
    for (const auto& [step, figures] : steps) {
        for (const Table::Row& kernel : brief_item_table(TraceKind::kernel, "", *figures, 2).rows) {
            Table::Row& row = table.rows.emplace_back(step);
            row.cells.insert(row.cells.end(), kernel.cells.begin(), kernel.cells.begin() + 4);
        }
    }
    return table;
}

Section traced_part(std::string title, const TraceFigures& figures, Shares budget) {
    Section part{std::move(title)};
    part.add(std::move(budget));
    part.add(kernel_group_table(figures));
    for (const auto& [kind, name] : item_kinds) {
        part.add(item_table(kind, name, figures, usual_items));
    }
    return part;
}

Shares busiest_gpu_shares(const std::vector<TracedGpu>& gpus, const Report& report) {
    return gpus.empty() ? Shares()
                        : traced_shares(traced_gpu_label(gpus.front().uuid, report.gpus) +
                                            (gpus.size() > 1 ? ", the busiest" : ""),
                                        gpus.front().figures);
}

void add_traced_parts(Section& section, const Report& report) {
    const TraceSummary& trace = *report.trace;
    const std::vector<bool> is_short = beyond_the_top(report.steps, most_steps_with_tables, &StepReport::duration);
    for (std::size_t i = 0; const StepReport& step : report.steps) {
        if (!is_short[i++] && step.trace) {
            section.parts.push_back(
                traced_part("Step " + step.name, step.trace->figures, busiest_gpu_shares(step.trace->gpus, report)));
        }
    }
    for (const TracedGpu& gpu : std::span(trace.gpus).first(trace.gpus.size() > 1 ? trace.gpus.size() : 0)) {
        const std::string label = traced_gpu_label(gpu.uuid, report.gpus);
        section.parts.push_back(traced_part(label, gpu.figures, traced_shares(label, gpu.figures)));
    }
    for (const TracedProcess& process :
         std::span(trace.processes).first(trace.processes.size() > 1 ? trace.processes.size() : 0)) {
        section.parts.push_back(
            traced_part(process_label(process), process.figures, busiest_gpu_shares(process.gpus, report)));
    }
}

} // namespace

Section trace_section(const Report& report, const FileNames& names) {
    Section section{"Traced inside the job"};
    if (!report.trace) {
        return section;
    }
    const TraceSummary& trace = *report.trace;
    TracedRows processes;
    TracedRows processes_on_gpus;
    const auto add_process = [](TracedRows& rows, std::string label, const TraceFigures& figures) {
        rows.emplace_back(Table::Row{.cells = {{std::move(label)}}, .extra = rows.size() >= usual_traced_processes},
                          &figures);
    };
    for (const TracedProcess& process : trace.processes) {
        add_process(processes, process_label(process), process.figures);
        for (const TracedGpu& gpu : process.gpus) {
            add_process(processes_on_gpus, traced_gpu_label(gpu.uuid, report.gpus) + ", " + process_label(process),
                        gpu.figures);
        }
        if (process.gpus.empty()) {
            add_process(processes_on_gpus, process_label(process), process.figures);
        }
    }
    TracedRows steps;
    TracedRows steps_on_busiest_gpu;
    for (std::size_t i = 0; const Table::Row& row : step_rows(report)) {
        if (const TraceSummary* const own = report.steps[i++].trace.get()) {
            steps.emplace_back(row, &own->figures);
            steps_on_busiest_gpu.emplace_back(row, own->gpus.empty() ? &own->figures : &own->gpus.front().figures);
        }
    }

    for (std::string& caveat : trace_caveats(trace)) {
        section.add(Note{std::move(caveat)});
    }
    const bool says_it_all = section.add(busiest_gpu_shares(trace.gpus, report)) && processes_on_gpus.size() == 1;
    const bool has_processes = !says_it_all && section.add(budget_table("Process", processes_on_gpus));
    const bool has_steps = section.add(budget_table("Step", steps_on_busiest_gpu));
    if (has_steps && trace.gpus.size() > 1) {
        section.add(Footnote{"Each step's times are those of its busiest GPU."});
    }
    if ((has_processes || has_steps) && trace.figures.has(TraceKind::blocked)) {
        section.add(Footnote{"Blocked: time that the CPU spent waiting for the GPU. It overlaps the other columns."});
    }
    section.add(kernel_group_table(trace.figures));
    for (const auto& [kind, title] : item_kinds) {
        section.add(run_item_table(kind, title, report, names));
        if (kind == TraceKind::kernel && trace.figures.sum(kind).fill().known()) {
            section.add(Footnote{"Blocks: the mean number of blocks in a kernel's grid. SMs: the share of the GPU's "
                                 "multiprocessors that get a block."});
        }
    }
    if (report.profile) {
        add_calls_by_line(section, *report.profile, names);
    }
    section.add(kernels_by_step(steps));
    section.add(peak_table("Process", processes));
    section.add(peak_table("Step", steps));
    add_traced_parts(section, report);
    return section;
}

Section brief_trace_section(const TraceSummary& trace, int name_width) {
    Section section;
    for (const auto& [kind, title] : {item_kinds.front(), item_kinds.back()}) {
        Table table = brief_item_table(kind, title, trace.figures, 3);
        for (Table::Row& row : table.rows) {
            std::string& name = row.cells.front().text; // What tells two kernels apart is at its end, and must stay.
            const std::string end = shortened(name.substr(std::min(name.rfind(" ["), name.size())), name_width / 2);
            name = shortened(name.substr(0, name.rfind(" [")), name_width - text_width(end)).append(end);
        }
        section.add(std::move(table));
    }
    return section;
}

} // namespace doc
} // namespace gpuscope
