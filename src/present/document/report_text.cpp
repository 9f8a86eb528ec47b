#include "present/document/report_text.hpp"

#include "base/text.hpp"
#include "model/team.hpp"
#include "present/document/blocks_text.hpp"
#include "present/document/rank_section.hpp"
#include "present/document/report_document.hpp"
#include "present/document/run_summary.hpp"

namespace gpuscope {
namespace {

constexpr std::size_t most_lines_of_notes = 6;

/// The first that fit, without those that the summary gives.
void write_first_notes(TextLines& out, const Report& report) {
    const std::vector<doc::Note> given = doc::gpu_warnings(report);
    TextLines shown(out.width());
    std::size_t more = 0;
    for (const doc::Block& block : doc::notes_section(report, "").blocks) {
        if (std::ranges::count(given, std::get<doc::Note>(block).text, &doc::Note::text) > 0) {
            continue;
        }
        TextLines longer = shown;
        write_blocks(longer, {&block, 1});
        if (longer.lines().size() <= most_lines_of_notes) {
            shown = std::move(longer);
        } else {
            ++more;
        }
    }
    if (more > 0) {
        write_labelled(shown, "",
                       {formatted("The full report has {}.", counted(more, "more note", "more notes")), Tone::muted});
    }
    if (!shown.lines().empty()) {
        out.add();
    }
    std::ranges::for_each(shown.lines(), [&](const Line& line) { out.add(line); });
}

} // namespace

void write_report(TextLines& out, const Report& report, std::string_view name, bool all) {
    if (all || !doc::has_many_ranks(report)) {
        write_document(out, doc::report_document(report, name), {.all = all});
        return;
    }
    const int width = std::min(out.width(), TextLines::widest_paragraph);
    TextLines below(width);
    write_first_notes(below, report);
    below.add();
    write_blocks(below, doc::rank_section(report).blocks);
    below.add();
    const Team& team = *report.info.team;
    below.paragraph(
        {formatted("This is a summary of {} on {}. `gpuscope report --all` gives the full report.",
                   counted(team.tasks.size(), "task", "tasks"), counted(team.hosts.size(), "host", "hosts")),
         Tone::muted});
    TextLines summary(width);
    // In a narrow terminal the table is split, and the answer still gets half of the screen.
    write_summary(
        summary, report,
        std::max(most_lines_for_many_ranks - static_cast<int>(below.lines().size()), most_lines_for_many_ranks / 2));
    for (const TextLines* const part : {&summary, &below}) {
        for (const Line& line : part->lines()) {
            if (!line.empty() || !out.lines().empty()) {
                out.add(line);
            }
        }
    }
}

} // namespace gpuscope
