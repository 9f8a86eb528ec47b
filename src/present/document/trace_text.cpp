#include "present/document/trace_text.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "diagnosis/phrases.hpp"
#include "present/document/diagnosis_text.hpp"
#include "present/document/step_table.hpp"
#include "present/wording/glyphs.hpp"
#include "stats/trace_summary.hpp"

namespace gpuscope {
namespace {

/// Of a budget.
constexpr double least_shown = 0.001;
constexpr int widest_traced_name = 100;

/// Figures, and whose they are.
struct Group {
    std::string label;
    const TraceFigures* figures = nullptr;
};
using Groups = std::vector<Group>;

std::string time_of(const TracedItem& item) {
    return item.totals.seconds > 0 ? traced_time_text(item.totals.seconds, item.basis) : "";
}

std::string count_of(const TracedItem& item) {
    return traced_count_text(item.totals.count, item.basis);
}

int label_width(const Document& document, int figures_width) {
    return std::clamp(document.width() - figures_width, 14, 40);
}

/// The table of budgets has little room, and a job's ranks differ only at the end of their labels.
std::string lane_label(const TracedProcess& process) {
    return process.rank ? formatted("rank {}: {}", *process.rank, process.label()) : process.label();
}

Groups lanes_of(const Report& report) {
    Groups lanes;
    for (const TracedProcess& process : report.trace->processes) {
        for (const TracedGpu& gpu : process.gpus) {
            const std::string where = report.gpus.size() > 1 || report.trace->gpus.size() > 1
                                          ? traced_gpu_label(gpu.uuid, report.gpus) + ", "
                                          : "";
            lanes.push_back({where + lane_label(process), &gpu.figures});
        }
        if (process.gpus.empty()) {
            lanes.push_back({lane_label(process), &process.figures});
        }
    }
    return lanes;
}

/// With `busiest`, of each step only the GPU with most work.
Groups steps_of(const std::vector<const StepReport*>& steps, bool busiest) {
    Groups groups;
    for (const StepReport* step : steps) {
        if (const TraceSummary* const trace = step->trace.get()) {
            groups.push_back({indented_name(*step),
                              busiest && !trace->gpus.empty() ? &trace->gpus.front().figures : &trace->figures});
        }
    }
    return groups;
}

void write_budgets(Document& document, const std::string& title, const Groups& groups) {
    constexpr int figures_width = 56;
    std::vector<Table::Column> columns{{title, Align::left, label_width(document, figures_width)}};
    for (const TraceName& use : traced_uses) {
        columns.push_back({phrase::capitalised(std::string(use.label)), Align::right});
    }
    columns.push_back({"Blocked", Align::right});
    Table table(std::move(columns));
    bool any = false;
    for (const auto& [label, figures] : groups) {
        const auto shown = [least = least_shown * figures->seconds()](const TracedItem& item) {
            return item.totals.seconds >= least ? time_of(item) : "";
        };
        Line row{{label}};
        for (const TraceName& use : traced_uses) {
            row.push_back({shown(figures->of(TraceKind::budget, use.name))});
        }
        row.push_back({shown(figures->sum(TraceKind::blocked)), Tone::muted});
        if (figures->seconds() > 0) {
            table.add(std::move(row));
            any = true;
        }
    }
    if (any) {
        document.add();
        table.write_to(document);
    }
}

Line item_row(std::string label, TraceKind kind, const TracedItem& item, double all_seconds) {
    const bool is_kernel = kind == TraceKind::kernel || kind == TraceKind::collective;
    const bool has_bytes = (kind == TraceKind::copy || kind == TraceKind::migration) && item.totals.amount > 0;
    const bool is_rest = item.name == TracedItem::others;
    const auto text = [&](bool wanted, Reading reading, const auto& format) {
        return Span{wanted && reading.known() && !is_rest ? format(reading.value()) : ""};
    };
    return {{std::move(label)},
            {time_of(item)},
            {is_kernel && all_seconds > 0 ? phrase::percent(item.totals.seconds / all_seconds) : ""},
            {count_of(item)},
            text(true, item.median_seconds(), [](double seconds) { return traced_time_text(seconds); }),
            text(is_kernel, item.mean_amount(), [](double blocks) { return traced_count_text(blocks); }),
            text(is_kernel, item.fill(), phrase::percent),
            {has_bytes ? traced_bytes_text(item.totals.amount, item.basis) : ""},
            text(has_bytes, item.bytes_per_second(), phrase::rate),
            {trace_label(kind, item.name), is_rest ? Tone::muted : Tone::plain}};
}

/// Each group's `most` longest. Columns that the kind lacks stay empty, and so are left out.
void write_items(Document& document, TraceKind kind, const char* title, const char* of, const Groups& groups,
                 std::size_t most) {
    constexpr int figures_width = 80;
    Table table({{.title = of, .most_width = label_width(document, figures_width), .is_key = true},
                 {"Time", Align::right},
                 {"Share", Align::right},
                 {"Count", Align::right},
                 {"Median", Align::right},
                 {"Blocks", Align::right},
                 {"SMs", Align::right},
                 {"Moved", Align::right},
                 {"Speed", Align::right},
                 {.title = title, .most_width = widest_traced_name, .is_key = true}});
    bool any = false;
    for (auto [label, figures] : groups) {
        const double all_seconds = figures->sum(kind).totals.seconds;
        for (const TracedItem& item : figures->top(kind, most)) {
            table.add(item_row(std::exchange(label, ""), kind, item, all_seconds));
            any = true;
        }
    }
    if (any) {
        document.add();
        table.write_to(document);
    }
}

void write_peaks(Document& document, const char* title, const Groups& groups) {
    Table table(
        {{title, Align::left, 40}, {"Device", Align::right}, {"Managed", Align::right}, {"Pinned", Align::right}});
    bool any = false;
    for (const auto& [label, figures] : groups) {
        Line row{{label}};
        for (const char* name : {"device", "managed", "pinned"}) {
            const TracedItem peak = figures->of(TraceKind::memory, name);
            row.push_back({peak.totals.amount > 0 ? traced_bytes_text(peak.totals.amount, peak.basis) : ""});
        }
        if (figures->sum(TraceKind::memory).totals.amount > 0) {
            table.add(std::move(row));
            any = true;
        }
    }
    if (any) {
        document.add();
        table.write_to(document);
    }
}

std::string budget_text(const TraceFigures& figures) {
    std::vector<std::string> parts;
    for (const TraceName& use : traced_uses) {
        if (const TracedItem item = figures.of(TraceKind::budget, use.name);
            item.totals.seconds > least_shown * figures.seconds()) {
            parts.push_back(formatted("{} {}", use.label, time_of(item)));
        }
    }
    const TracedItem blocked = figures.sum(TraceKind::blocked);
    return join(parts, " · ") + (blocked.totals.seconds > least_shown * figures.seconds()
                                     ? formatted("; meanwhile blocked for {}", time_of(blocked))
                                     : "");
}

void write_caveats(Document& document, const TraceSummary& trace) {
    for (const std::string& caveat : trace_caveats(trace)) {
        write_labelled(document, "Note", {caveat, Tone::warning});
    }
}

Groups first_of(Groups groups, std::size_t most) {
    groups.resize(std::min(groups.size(), most));
    return groups;
}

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
    } else if (figures.sum(TraceKind::kernel).basis == Basis::estimate ||
               figures.sum(TraceKind::budget).basis == Basis::estimate) {
        caveats.emplace_back("Figures with ~ are estimates: some of the sums reach beyond this part of the run.");
    }
    if (const double untraced = figures.seconds("untraced"); untraced > least_shown * figures.seconds()) {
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
    std::vector<std::string> causes;
    for (const TracedItem& item : figures.top(TraceKind::dropped)) {
        causes.push_back(
            formatted("{} ({})", traced_count_text(item.totals.count), shortened(item.name, widest_traced_name)));
    }
    if (!causes.empty()) {
        caveats.push_back(formatted(
            "Records were dropped: {}. Figures with ≥ may be larger, and the time of lost work shows as gaps.",
            phrase::listed(causes)));
    }
    return caveats;
}

std::string traced_gpu_label(std::string_view uuid, const std::vector<ReportedGpu>& gpus) {
    constexpr int telling_width = 13;
    const auto gpu = std::ranges::find(gpus, uuid, [](const ReportedGpu& each) { return each.device.uuid; });
    return gpu == gpus.end() ? shortened(uuid, telling_width) : "GPU " + gpu->device.label();
}

void write_trace_summary(Document& document, const Report& report) {
    constexpr std::size_t most = 3;
    if (!report.trace) {
        return;
    }
    const TraceSummary& trace = *report.trace;
    const Groups whole{{"", &trace.figures}};
    write_items(document, TraceKind::kernel, "Kernel", "", whole, most);
    write_items(document, TraceKind::range, "NVTX range", "", whole, most);
    if (!trace.gpus.empty() || !trace_caveats(trace).empty()) {
        document.add();
    }
    if (!trace.gpus.empty()) {
        const TracedGpu& gpu = trace.gpus.front();
        write_labelled(
            document, "Traced",
            {(trace.gpus.size() > 1 ? formatted("on {}, the busiest: ", traced_gpu_label(gpu.uuid, report.gpus)) : "") +
             budget_text(gpu.figures)});
    }
    write_caveats(document, trace);
}

void write_trace(Document& document, const Report& report, const std::vector<const StepReport*>& steps, bool all) {
    constexpr std::size_t usual_rows = 10;
    constexpr std::size_t usual_lanes = 16;
    constexpr std::size_t most_rows = 100;
    if (!report.trace) {
        return;
    }
    const TraceSummary& trace = *report.trace;
    const Groups whole{{"", &trace.figures}};
    const Groups lanes = lanes_of(report);
    const Groups by_step = steps_of(steps, false);
    document.heading("Traced inside the job");
    write_caveats(document, trace);
    write_budgets(document, "Process", first_of(lanes, all ? SIZE_MAX : usual_lanes));
    write_budgets(document, trace.gpus.size() > 1 ? "Step, on its busiest GPU" : "Step", steps_of(steps, true));
    if (trace.figures.has(TraceKind::blocked)) {
        document.paragraph(
            {"Blocked is the time that the CPU spent waiting for the GPU. It overlaps the other columns.",
             Tone::muted});
    }
    for (const auto& [kind, title] :
         {std::pair(TraceKind::kernel, "Kernel"), std::pair(TraceKind::collective, "Collective"),
          std::pair(TraceKind::copy, "Copies"), std::pair(TraceKind::migration, "Managed memory"),
          std::pair(TraceKind::setup, "Set-up"), std::pair(TraceKind::range, "NVTX range")}) {
        write_items(document, kind, title, "", whole, all ? most_rows : usual_rows);
        if (kind == TraceKind::kernel && trace.figures.sum(kind).fill().known()) {
            document.paragraph(
                {"Blocks is the mean grid, and SMs the share of the chip that it has a block for.", Tone::muted});
        }
        if (all || kind == TraceKind::kernel) {
            write_items(document, kind, title, "Step", by_step, all ? usual_rows : 2);
        }
        if (all && lanes.size() > 1) {
            write_items(document, kind, title, "Process", lanes, usual_rows);
        }
    }
    Groups processes;
    for (const TracedProcess& process : trace.processes) {
        processes.push_back({process.label(), &process.figures});
    }
    write_peaks(document, "Most memory held", first_of(processes, all ? SIZE_MAX : usual_lanes));
    write_peaks(document, "In step", by_step);
    if (!all && lanes.size() > usual_lanes) {
        document.paragraph({"`report --all` lists more processes.", Tone::muted});
    }
}

} // namespace gpuscope
