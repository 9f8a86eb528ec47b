#include "present/document/line_section.hpp"

#include <ranges>

#include "base/text.hpp"
#include "present/document/figures.hpp"
#include "present/document/step_section.hpp"
#include "present/wording/glyphs.hpp"
#include "present/wording/trace_words.hpp"

namespace gpuscope::doc {
namespace {

constexpr int widest_code = 200;
constexpr std::size_t usual_lines_of_step = 2;
constexpr std::size_t usual_imports = 8;
constexpr std::size_t usual_calling_lines = 10;
constexpr std::size_t most_listed_lines = 100;

Table lines_by_step(const Report& report, const FileNames& names) {
    Table table{"Lines by step",
                {{"Step", Kind::name},
                 {.title = report.diagnosis.assessment.facts.has("without_gpu") ? "Time" : "GPU idle",
                  .help = "With the time of copies"},
                 {"GPU busy"},
                 {"Line", Kind::text},
                 {"Code", Kind::long_name}}};
    for (std::size_t i = 0; const Table::Row& step : step_rows(report)) {
        const std::vector<Hotspot>& hotspots = report.steps[i++].diagnosis.assessment.hotspots;
        // A thousand steps with ten lines each would make the page too large.
        for (std::size_t place = 0; const Hotspot& hotspot : hotspots | std::views::take(step.extra ? 1 : 10)) {
            const bool is_busy = gpu_time_of(hotspot.category).is_busy();
            const Cell time = time_cell(hotspot.seconds);
            Table::Row& row = table.rows.emplace_back(step);
            row.extra = place++ >= usual_lines_of_step || step.extra;
            row.cells.insert(row.cells.end(), {is_busy ? Cell() : time, is_busy ? time : Cell(),
                                               place_cell(hotspot.place, names), code_cell(hotspot.place)});
        }
    }
    return table;
}

/// The longest first.
std::vector<CallSite> summed_by_line(const Profile& profile, const std::function<bool(const CallSite&)>& wanted) {
    std::map<std::tuple<std::string_view, int, std::string_view>, CallSite> sums;
    for (const CallSite& site : profile.call_sites | std::views::filter(wanted)) {
        const Frame& place = site.place;
        const auto [sum, is_new] = sums.try_emplace({place.file, place.line, place.function}, site);
        sum->second.count += is_new ? 0 : site.count;
        sum->second.seconds += is_new ? 0 : site.seconds;
    }
    std::vector<CallSite> sites;
    std::ranges::copy(sums | std::views::values, std::back_inserter(sites));
    std::ranges::stable_sort(sites, std::greater(), &CallSite::seconds);
    return sites;
}

} // namespace

Cell place_cell(const Frame& frame, const FileNames& names) {
    return {.text = names.place(frame),
            .tooltip = frame.file,
            .source = frame.line > 0 ? std::optional(SourcePlace{frame.file, frame.line}) : std::nullopt};
}

Cell code_cell(const Frame& frame) {
    return {.text = shortened(frame.code, widest_code), .look = Cell::Look::code};
}

Quote quote_of(const Frame& frame, const FileNames& names) {
    Cell place = place_cell(frame, names);
    if (frame.code.empty() && frame.is_own() && frame.language == Language::python &&
        !frame.function.starts_with('<')) {
        place.text += formatted(" (in {})", shortened(frame.function, widest_code));
    }
    return {std::move(place), code_cell(frame).text};
}

LineEntry entry_of(const Hotspot& hotspot, const FileNames& names, bool without_gpu) {
    return {.headline = wording::headline(hotspot, names, without_gpu),
            .line = quote_of(hotspot.place, names),
            .remark = wording::circumstances(hotspot, names),
            .awaited_at = hotspot.awaited_at ? quote_of(*hotspot.awaited_at, names) : Quote()};
}

std::vector<const Hotspot*> lines_of_answer(const Diagnosis& diagnosis) {
    std::vector<const Hotspot*> lines = diagnosis.unexplained_lines();
    lines.resize(diagnosis.is_of_healthy_job() ? 0 : std::min(lines.size(), lines_in_answer));
    return lines;
}

Section line_section(const Report& report, const FileNames& names) {
    const Diagnosis& diagnosis = report.diagnosis;
    const std::vector<const Hotspot*> in_answer = lines_of_answer(diagnosis);
    const std::vector<const Hotspot*> unexplained = diagnosis.unexplained_lines();
    Section section{"More lines of code"};
    for (const Hotspot& hotspot : diagnosis.assessment.hotspots) {
        const auto names_it = [&](const Finding& each) { return each.is_cause() && each.is_at(hotspot.place); };
        const bool is_under_cause =
            std::ranges::count(unexplained, &hotspot) == 0 && std::ranges::any_of(diagnosis.findings, names_it);
        if (!is_under_cause && std::ranges::count(in_answer, &hotspot) == 0) {
            section.add(entry_of(hotspot, names, diagnosis.assessment.facts.has("without_gpu")));
        }
    }
    section.add(lines_by_step(report, names));
    return section;
}

Section import_section(const Profile& profile) {
    Table table{"Start-up by import", {{"Module", Kind::name}, {"Time"}}};
    for (const ImportCost& each : profile.imports | std::views::take(most_listed_lines)) {
        Cell time = time_cell(each.seconds);
        time.share = each.seconds / std::max(profile.imports.front().seconds, 1e-6);
        table.rows.push_back({.cells = {{each.module}, time}, .extra = table.rows.size() >= usual_imports});
    }
    Section section = section_of(std::move(table));
    if (!section.blocks.empty()) {
        section.add(Footnote{"The time of an import includes all that it imports in turn."});
    }
    return section;
}

Cell callers_cell(const Profile& profile, TraceKind kind, std::string_view name, const FileNames& names) {
    const std::vector<CallSite> sites =
        summed_by_line(profile, [&](const CallSite& site) { return site.kind == kind && site.name == name; });
    Cell cell = sites.empty() ? Cell() : place_cell(sites.front().place, names);
    cell.text += sites.size() > 1 ? formatted(" and {} more", sites.size() - 1) : "";
    return cell;
}

Table calls_by_line(std::string title, const Profile& profile, TraceKind kind, const FileNames& names) {
    Table table{title, {{std::move(title), Kind::text}, {"Time"}, {"Count"}, {"Code", Kind::long_name}}};
    const Precision precision = profile.has_all_calls ? Precision::exact : Precision::estimate;
    const std::vector<CallSite> sites =
        summed_by_line(profile, [&](const CallSite& site) { return site.kind == kind; });
    for (const CallSite& site : sites | std::views::take(most_listed_lines)) {
        table.rows.push_back({.cells = {place_cell(site.place, names),
                                        {.text = traced_time_text(site.seconds, precision), .value = site.seconds},
                                        {.text = traced_count_text(site.count, precision), .value = site.count},
                                        code_cell(site.place)},
                              .extra = table.rows.size() >= usual_calling_lines});
    }
    return table;
}

} // namespace gpuscope::doc
