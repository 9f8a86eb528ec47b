#include "present/document/comparison_document.hpp"

#include <cmath>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "present/document/diagnosis_blocks.hpp"
#include "present/document/figures.hpp"
#include "present/document/line_section.hpp"
#include "present/document/report_document.hpp"
#include "present/document/step_section.hpp"
#include "present/wording/comparison_words.hpp"
#include "present/wording/glyphs.hpp"
#include "present/wording/labels.hpp"
#include "present/wording/trace_words.hpp"

namespace gpuscope::doc {
namespace {

constexpr std::size_t usual_traced_changes = 10;

Cell change_cell(Reading percent, bool less_is_better) {
    if (!percent.known()) {
        return {};
    }
    const bool judged = less_is_better && std::abs(percent.value()) >= Comparison::noise_percent;
    const Tone tone = percent.value() < 0 ? Tone::good : Tone::warning;
    return {change_text(percent.value()), judged ? tone : Tone::muted, Cell::Look::change, percent.value()};
}

Table change_table(std::string title, std::string first_column, Kind kind = Kind::name) {
    return {std::move(title), {{std::move(first_column), kind}, {"BEFORE"}, {"AFTER"}, {"Change"}}};
}

/// Adds the figure before and after, and its change. Does nothing, and gives false, if neither run has it.
bool add_change(Table& table, Table::Row row, const ComparedPart& part, CostFigure figure) {
    for (const std::optional<Cost>* cost : {&part.before, &part.after}) {
        const bool known = *cost && (**cost.*figure).known();
        row.cells.push_back(known ? Cell{.text = cost_text(**cost, figure), .value = (**cost.*figure).value()}
                                  : Cell());
    }
    const bool is_work = figure == &Cost::gpu_busy_seconds || figure == &Cost::sm_active_seconds;
    row.cells.push_back(change_cell(part.change_percent(figure), !is_work));
    const bool known = row.cells[1].value || row.cells[2].value;
    if (known) {
        table.rows.push_back(std::move(row));
    }
    return known;
}

Section whole_run_section(const Comparison& comparison) {
    Table table = change_table("Whole run", "Figure");
    const auto add = [&](const char* label, CostFigure figure) {
        add_change(table, {{{label}}}, comparison.whole, figure);
    };
    const auto& [before, after] =
        std::tie(comparison.whole.before->assessment.iteration, comparison.whole.after->assessment.iteration);
    if (comparison.by_iteration && before && after) {
        add("Time of an iteration", &Cost::iteration_seconds);
        table.rows.push_back({{{"Iterations"},
                               {formatted("{:.0f}", before->count)},
                               {formatted("{:.0f}", after->count)},
                               change_cell(percent_change(before->count, after->count), false)}});
    }
    add("Time", &Cost::seconds);
    if (comparison.startup_matters()) {
        add("Time of the work alone", &Cost::work_seconds);
    }
    add("GPU busy", &Cost::gpu_busy_seconds);
    add("SMs active", &Cost::sm_active_seconds);
    add("GPU energy", &Cost::energy_joules);
    add("GPU memory peak", &Cost::peak_gpu_memory_bytes);
    add("CPU core time", &Cost::cpu_seconds);
    return section_of(std::move(table));
}

Section runs_section(const Comparison& comparison, const ComparedFiles& files) {
    Table table{"Runs", {{"Side", Kind::text}, {"Time"}, {"Iterations"}, {"Each"}, {"File", Kind::long_name}}};
    for (const Side side : {Side::before, Side::after}) {
        for (std::size_t i = 0; const Timing& run : comparison.run(side).timings) {
            table.rows.push_back({{{formatted("{}{}", side_name(side), i == comparison.run(side).shown ? " *" : "")},
                                   time_cell(run.seconds),
                                   {run.iteration ? formatted("{:.0f}", run.iteration->count) : ""},
                                   {run.iteration ? traced_time_text(run.iteration->seconds) : ""},
                                   {files.of(comparison, side, i)}}});
            ++i;
        }
    }
    Section section = section_of(std::move(table));
    section.add(Footnote{"* All that follows is about these two runs: each side's median, or one that failed."});
    return comparison.has_several_runs() ? section : Section();
}

Section side_section(const Comparison& comparison, Side side, const std::string& file) {
    const ComparedRun& run = comparison.run(side);
    const ComparedPart& whole = comparison.whole;
    const Cost& cost = side == Side::before ? *whole.before : *whole.after;
    Facts facts;
    facts.add("File", {file + (demo_note(file).empty() ? "" : " (an example, recorded on another machine)")});
    facts.add("Command", {.text = run.info.has_job() && !run.info.is_imported() ? shortened(run.info.command, 400) : "",
                          .look = Cell::Look::code});
    facts.add("Ran on", {gpu_models_text(run.gpus) + (run.info.hostname.empty() ? "" : " · " + run.info.hostname)});
    facts.add("End", ending_cell(run.info));
    Answer answer = answer_of(cost.assessment);
    answer.budget.footnote.clear();
    answer.lines.clear();
    if (cost.assessment.main_cause) {
        answer.advice.clear(); // The fix stands with its finding, below.
    }
    answer.budget.scale =
        cost.seconds.value() / std::max({whole.before->seconds.value(), whole.after->seconds.value(), 1e-6});
    return {std::string(side_name(side)), Section::Style::side, {std::move(facts), std::move(answer)}};
}

FileNames file_names_of(const ComparedRun& run) {
    return {run.info.directory, run.profile};
}

Section compared_lines(const Comparison& comparison) {
    const auto time = [](const LineChange::Cost& cost) {
        return !cost.seconds.known()      ? Cell{"unknown", Tone::muted}
               : cost.seconds.value() > 0 ? time_cell(cost.seconds)
                                          : Cell{.text = "none", .tone = Tone::muted, .value = 0};
    };
    const FileNames before = file_names_of(comparison.before);
    const FileNames after = file_names_of(comparison.after);
    Section section{"Lines of code"};
    for (const GpuTime& each : gpu_times) {
        const std::string title = formatted("{} by line", wording::label(each));
        Table table = change_table(title, title, Kind::text);
        table.columns.push_back({"Code", Kind::long_name});
        for (const LineChange& line : comparison.lines) {
            if (line.time == &each) {
                Cell place = place_cell(line.place(), line.after.place ? after : before);
                place.text += line.after.seconds.known() && !line.after.place ? " in BEFORE" : "";
                const bool is_new = line.change_seconds().known() && !line.change_percent().known();
                table.rows.push_back({{place, time(line.before), time(line.after),
                                       is_new ? Cell{"new", Tone::warning, Cell::Look::change, 100}
                                              : change_cell(line.change_percent(), true),
                                       code_cell(line.place())}});
            }
        }
        section.add(std::move(table));
    }
    if (!section.blocks.empty()) {
        section.add(
            Footnote{"Lines are matched by file name, function and text. A line that was edited counts as two."});
    }
    for (const auto& [side, cost] : {std::pair(Side::before, &LineChange::before), {Side::after, &LineChange::after}}) {
        if (std::ranges::any_of(comparison.lines, [&, member = cost](const LineChange& line) {
                return !(line.*member).seconds.known();
            })) {
            section.add(Footnote{formatted("A cost is unknown because {} was recorded without {}.", side_name(side),
                                           comparison.run(side).profile ? "a trace" : "stacks")});
        }
    }
    return section;
}

/// Each run's findings are in its own words: two runs can die for different reasons.
Section compared_findings(const Comparison& comparison) {
    Section section{"Findings"};
    for (const FindingChange& change : comparison.whole.findings) {
        const bool in_both = !change.before.empty() && !change.after.empty();
        for (const Side side : {Side::before, Side::after}) {
            for (const Finding& finding : side == Side::before ? change.before : change.after) {
                FindingEntry entry =
                    entry_of(finding, comparison.run(side).info.start.instant, file_names_of(comparison.run(side)));
                entry.mark = {formatted("{} {}", in_both ? "In" : "Only in", side_name(side)),
                              in_both ? Tone::muted : (side == Side::before ? Tone::good : Tone::warning),
                              Cell::Look::badge};
                section.add(std::move(entry));
            }
        }
    }
    if (section.blocks.empty()) {
        section.add(Footnote{"Neither run has a finding."});
    }
    return section;
}

Cell verdict_change(const ComparedPart& step) {
    if (!step.before || !step.after) {
        return {formatted("{}, only in {}", verdict_cell((step.before ? step.before : step.after)->assessment).text,
                          side_name(step.before ? Side::before : Side::after)),
                Tone::warning};
    }
    Cell cell = verdict_cell(step.after->assessment);
    if (step.before->assessment.verdict != step.after->assessment.verdict) {
        cell.text = verdict_cell(step.before->assessment).text + " → " + cell.text;
    }
    return cell;
}

Section compared_steps(const Comparison& comparison) {
    Table times = change_table("Steps", "Time by step");
    times.columns.push_back({"Verdict", Kind::text});
    Table each = change_table("Time of one run of a step", "Time of one run");
    each.columns.push_back({"Runs", Kind::text});
    Table energy = change_table("GPU energy by step", "GPU energy by step");
    Table memory = change_table("GPU memory peak by step", "GPU memory peak by step");
    const std::vector<bool> extra = beyond_the_top(comparison.steps, usual_steps, [](const ComparedPart& step) {
        return std::max(step.before ? step.before->seconds.value() : 0, step.after ? step.after->seconds.value() : 0);
    });
    for (std::size_t i = 0; const ComparedPart& step : comparison.steps) {
        const Table::Row row{{{step.name}}, step.depth, extra[i++]};
        if (add_change(times, row, step, &Cost::seconds)) {
            times.rows.back().cells.push_back(verdict_change(step));
        }
        if (step.before && step.after && step.before->count != step.after->count &&
            add_change(each, row, step, &Cost::seconds_each)) {
            each.rows.back().cells.push_back({formatted("{}× → {}×", step.before->count, step.after->count)});
        }
        add_change(energy, row, step, &Cost::energy_joules);
        add_change(memory, row, step, &Cost::peak_gpu_memory_bytes);
    }
    Section section{"Steps"};
    for (Table* table : {&times, &each, &energy, &memory}) {
        section.add(std::move(*table));
    }
    return section;
}

Table traced_changes(const char* title, const std::vector<TracedChange>& changes) {
    const auto time = [](const std::optional<TracedItem>& item) {
        return item ? Cell{.text = traced_time_text(item->totals.seconds, item->basis), .value = item->totals.seconds}
                    : Cell{.text = "none", .tone = Tone::muted, .value = 0};
    };
    const auto count = [](const std::optional<TracedItem>& item) {
        return item ? traced_count_text(item->totals.count, item->basis) : "0";
    };
    Table table = change_table(title, title, Kind::long_name);
    table.columns.push_back({"Count"});
    const std::vector<std::string> labels = trace_labels(transformed(
        changes, [](const TracedChange& change) { return std::pair(change.kind, std::string_view(change.name)); }));
    for (const TracedChange& change : changes) {
        const std::string label = change.name.empty() ? traced_change_label(change) : labels[table.rows.size()];
        const std::string was = count(change.before);
        const std::string is = count(change.after);
        table.rows.push_back(
            {.cells = {{.text = shortened(label, 160), .tooltip = shortened(change.name, 1000)},
                       time(change.before),
                       time(change.after),
                       change_cell(change.change_percent(&TraceTotals::seconds), change.kind != TraceKind::blocked),
                       {was == is ? is : formatted("{} → {}", was, is)}},
             .extra = table.rows.size() >= usual_traced_changes});
    }
    return table;
}

} // namespace

Document comparison_document(const Comparison& comparison, const ComparedFiles& files) {
    const Pace pace = comparison.pace();
    const Answer answer{
        .badge = {std::string(pace_id(pace)),
                  pace == Pace::faster ? Tone::good : (pace == Pace::slower ? Tone::warning : Tone::muted),
                  Cell::Look::badge},
        .headline = comparison_headline(comparison),
        .evidence = comparison_figures(comparison)};
    Section notes{"Notes", Section::Style::notes};
    for (const Caveat& caveat : comparison.caveats) {
        notes.add(Note{caveat_text(caveat, comparison), caveat.severity});
    }
    Section traced{"Traced inside the job"};
    if (const std::optional<TraceComparison>& trace = comparison.whole.trace) {
        if (traced.add(traced_changes("In all", trace->totals))) {
            traced.add(Footnote{"These times are summed over GPUs and streams, even where they overlap."});
        }
        traced.add(traced_changes("Changed most", trace->items));
    }
    Document document{.title = {.text = files.before + " → " + files.after, .look = Cell::Look::code}};
    document.add({"Result", Section::Style::answer, {answer}});
    document.add(std::move(notes));
    document.add(runs_section(comparison, files));
    document.add(whole_run_section(comparison));
    document.add(compared_lines(comparison));
    document.add(side_section(comparison, Side::before, files.before));
    document.add(side_section(comparison, Side::after, files.after));
    document.add(compared_findings(comparison));
    document.add(compared_steps(comparison));
    document.add(std::move(traced));
    document.add({"Timeline", Section::Style::plots});
    return document;
}

} // namespace gpuscope::doc
