#include "present/document/step_section.hpp"

#include <cmath>

#include "base/text.hpp"
#include "base/units.hpp"
#include "present/document/diagnosis_blocks.hpp"
#include "present/document/figures.hpp"
#include "present/document/line_section.hpp"
#include "present/wording/trace_words.hpp"

namespace gpuscope::doc {
namespace {

/// Of a step's time. The table leaves smaller parts to the step's own budget.
constexpr double least_share_in_row = 0.02;

Table::Column utilization_column() {
    return {.title = "GPU", .help = "Mean utilisation of the job's GPUs"};
}

Table::Column sm_column() {
    return {.title = "SM", .help = "Mean SM activity of the job's GPUs"};
}

Table::Column peak_column() {
    return {.title = "GPU peak", .help = "The most memory in use on any one GPU"};
}

void add_figures(Table::Row& row, std::int64_t count, Duration duration, const Usage& usage, const Report& report) {
    const GpuFigures gpus = gpu_figures(usage, report);
    row.cells.insert(row.cells.end(), {{count > 1 ? formatted("{}×", count) : ""},
                                       time_cell(to_seconds(duration)),
                                       reading_cell(gpus.utilization_percent, Unit::percent),
                                       reading_cell(gpus.sm_active_percent, Unit::percent),
                                       reading_cell(gpus.peak_memory_bytes, Unit::bytes),
                                       reading_cell(gpus.power_watts, Unit::watts),
                                       energy_cell(usage, report),
                                       reading_cell(usage.job["cpu_percent"].mean, Unit::percent),
                                       reading_cell(usage.job["host_memory_bytes"].max, Unit::bytes)});
}

void add_verdict(Table::Row& row, const Assessment& assessment, Duration duration, const Report& report,
                 const FileNames& names = {}) {
    row.detail = answer_of(assessment, names);
    Shares budget = row.detail->budget;
    const double seconds = to_seconds(duration);
    std::erase_if(budget.parts, [&](const Shares::Part& part) { return part.value < least_share_in_row * seconds; });
    Cell time = time_cell(seconds);
    time.share = seconds / std::max(to_seconds(report.to - report.from), 1e-6);
    row.cells.insert(row.cells.end(), {time, verdict_cell(assessment), {budget.text(), Tone::muted}});
}

void add_verdicts(Section& section, const char* of, std::vector<Table::Row> rows) {
    const bool any_doubt =
        std::ranges::any_of(rows, [](const Table::Row& row) { return row.cells.at(2).text.ends_with('?'); });
    section.add(Table{section.title,
                      {{of, Kind::name}, {"Time"}, {"Verdict", Kind::text}, {"Where the time went", Kind::long_name}},
                      std::move(rows)});
    if (any_doubt) {
        section.add(Footnote{"A question mark means that the verdict is possible, but the evidence is weak."});
    }
}

Section phase_section(const Report& report) {
    const std::vector<Phase>& phases = report.diagnosis.phases;
    Section section{"Phases"};
    if (std::ranges::none_of(phases, [](const Phase& phase) { return phase.name.starts_with("phase"); })) {
        return section; // It would only repeat the run's verdict.
    }
    std::vector<Table::Row> verdicts;
    Table figures{"Figures by phase",
                  {{"Phase", Kind::name}, {"From"}, utilization_column(), sm_column(), peak_column()}};
    for (const Phase& phase : phases) {
        const Place place{report.info.seconds_at(phase.from), report.info.seconds_at(phase.to)};
        add_verdict(verdicts.emplace_back(Table::Row{{{phase.name}}}), phase.assessment, phase.to - phase.from, report);
        verdicts.back().detail->place = place;
        figures.rows.push_back({{{phase.name},
                                 {.text = elapsed_text(place.from_seconds), .value = place.from_seconds},
                                 reading_cell(phase.utilization_percent, Unit::percent),
                                 reading_cell(phase.sm_active_percent, Unit::percent),
                                 reading_cell(phase.peak_memory_bytes, Unit::bytes)}});
    }
    add_verdicts(section, "Phase", std::move(verdicts));
    section.add(std::move(figures));
    section.add(Footnote{"The run marks no steps, so gpuscope split it where its readings change."});
    return section;
}

} // namespace

std::vector<Table::Row> step_rows(const Report& report, std::size_t most) {
    const std::vector<bool> extra = beyond_the_top(report.steps, most, &StepReport::duration);
    std::vector<Table::Row> rows(report.steps.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
        rows[i] = {{{report.steps[i].name}}, report.steps[i].depth, extra[i]};
    }
    return rows;
}

Table step_figures(const Report& report, std::size_t most) {
    Table table{"Figures by step",
                {{"Step", Kind::name},
                 {"Runs"},
                 {"Time"},
                 utilization_column(),
                 sm_column(),
                 peak_column(),
                 {"Power"},
                 {"Energy"},
                 {.title = "CPU", .help = "100% is one core"},
                 {"RAM peak"}},
                step_rows(report, most)};
    for (std::size_t i = 0; const StepReport& step : report.steps) {
        add_figures(table.rows[i++], step.count, step.duration, step.usage, report);
    }
    // Mostly start-up, before the first mark. Without it the times would not add up.
    if (!report.steps.empty() && report.unmarked > (report.to - report.from) / 50) {
        table.rows.push_back({{{"no step", Tone::muted}, {}, {duration_text(report.unmarked), Tone::muted}}});
    }
    Table::Row& all = table.rows.emplace_back(Table::Row{{{"all", Tone::strong}}});
    add_figures(all, 1, report.to - report.from, report.usage, report);
    for (Cell& cell : all.cells) {
        cell.value.reset(); // So that it stays last when the table is sorted.
    }
    return table;
}

Section iteration_section(const Report& report, const FileNames& names) {
    Table table{"Iterations",
                {{"In", Kind::name},
                 {"Count"},
                 {.title = "Each", .help = "The mean time of an iteration, without a warm-up"},
                 {.title = "Spread", .help = "The standard deviation"},
                 {"Per second"},
                 {"Found from", Kind::long_name}}};
    const auto add = [&](Table::Row row, const Iteration& found) {
        Cell source{found.source == Iteration::Source::marks     ? formatted("the marks '{}'", found.name)
                    : found.source == Iteration::Source::kernels ? "kernels that run once in each"
                                                                 : "the stacks"};
        if (found.loop) {
            source = place_cell(*found.loop, names);
            source.text = (found.source == Iteration::Source::counter ? "the counter of the loop at "
                                                                      : "the stacks, in the loop at ") +
                          source.text;
        }
        const double rate = 1 / found.seconds;
        row.cells.insert(
            row.cells.end(),
            {{formatted("{}{:.0f}", found.has_estimated_count() ? "~" : "", found.count)},
             {.text = traced_time_text(found.seconds), .value = found.seconds},
             {found.spread_seconds.known()
                  ? formatted("{:.0f}%", std::max(100 * found.spread_seconds.value() * rate, 1.0))
                  : ""},
             {found.seconds <= 0 ? "" : (rate < 100 ? formatted("{:.3g}", rate) : formatted("{:.0f}", rate))},
             source});
        table.rows.push_back(std::move(row));
    };
    const std::optional<Iteration>& whole = report.diagnosis.assessment.iteration;
    if (whole) {
        add({{{"the run"}}}, *whole);
    }
    const std::vector<Table::Row> rows = step_rows(report);
    for (std::size_t i = 0; i < rows.size(); ++i) {
        const std::optional<Iteration>& own = report.steps[i].diagnosis.assessment.iteration;
        if (own && !(whole && own->loop == whole->loop && own->name == whole->name &&
                     std::abs(own->count - whole->count) <= 0.1 * whole->count)) {
            add(rows[i], *own);
        }
    }
    return section_of(std::move(table));
}

Section step_section(const Report& report, const FileNames& names) {
    if (report.steps.empty()) {
        return phase_section(report);
    }
    std::vector<Table::Row> rows = step_rows(report);
    for (std::size_t i = 0; const StepReport& step : report.steps) {
        Table::Row& row = rows[i++];
        add_verdict(row, step.diagnosis.assessment, step.duration, report, names);
        row.detail->lines.resize(std::min<std::size_t>(row.detail->lines.size(), row.extra ? 1 : lines_in_answer));
        if (step.count == 1) {
            row.detail->place = {report.info.seconds_at(step.start),
                                 report.info.seconds_at(step.start + step.duration)};
        }
    }
    Section section{"Steps"};
    add_verdicts(section, "Step", std::move(rows));
    section.add(step_figures(report));
    return section;
}

} // namespace gpuscope::doc
