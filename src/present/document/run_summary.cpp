#include "present/document/run_summary.hpp"

#include <list>

#include "base/text.hpp"
#include "present/document/blocks_text.hpp"
#include "present/document/diagnosis_blocks.hpp"
#include "present/document/line_section.hpp"
#include "present/document/report_document.hpp"
#include "present/document/step_section.hpp"
#include "present/document/trace_section.hpp"
#include "present/wording/conclusions.hpp"
#include "present/wording/glyphs.hpp"
#include "present/wording/phrases.hpp"

namespace gpuscope {
namespace {

constexpr std::size_t most_summary_alarms = 2;
/// A cause with its line and its fix takes about this many lines, so `run` shows three.
constexpr int lines_for_a_cause = 7;
constexpr std::size_t least_summary_causes = 3;
constexpr std::size_t most_summary_warnings = 2;
constexpr std::size_t most_summary_infos = 2;
constexpr std::size_t most_summary_steps = 12;
constexpr std::size_t most_summary_imports = 3;
/// Of the costliest line's time. A line with less is left to the full report.
constexpr double least_share_of_top_line = 0.1;
constexpr double least_summary_import_seconds = 0.5;

/// When there is not room for everything, the earlier ones get it.
enum class Priority : std::uint8_t {
    headline,
    top_line, ///< if it costs more than any cause
    title,
    fix,
    alarm_detail,
    inside,
    spacing,
    next_line,
    warning,
    evidence,
    verdict_detail,
    more_lines,
    budget,
    figures
};

/// Lines that are shown whole or not at all, because half a piece of advice can do harm.
struct Passage {
    Priority priority;
    TextLines text;
    bool shown = false;
};

class Summary {
public:
    explicit Summary(int width) : width_(width) {}

    doc::AdviceOnce advice;

    /// A new passage, below the others.
    TextLines& add(Priority priority, bool after_blank_line = false) {
        TextLines& text = passages_.emplace_back(priority, TextLines(width_)).text;
        if (after_blank_line) {
            text.add();
        }
        return text;
    }

    void add_detail(Priority priority, std::string_view indent, std::string_view label, const std::string& text) {
        if (!text.empty()) {
            add(priority).paragraph({label.empty() ? text : formatted("{}: {}", label, text)}, {{std::string(indent)}});
        }
    }

    /// Writes the passages that fit. Gives the number of lines that are left.
    int write_to(TextLines& out, int room) {
        for (int priority = 0; priority <= static_cast<int>(Priority::figures); ++priority) {
            for (Passage& passage : passages_) {
                const int lines = static_cast<int>(passage.text.lines().size());
                if (passage.priority == static_cast<Priority>(priority) && lines <= room) {
                    passage.shown = true;
                    room -= lines;
                }
            }
        }
        for (const Passage& passage : passages_) {
            for (const Line& line : passage.shown ? passage.text.lines() : std::vector<Line>()) {
                out.add(line);
            }
        }
        return room;
    }

private:
    int width_;
    std::list<Passage> passages_;
};

/// "Title (GPU 5)", in at most `width` columns. Ids would mean nothing to a newcomer, and are left to the full report.
std::string title_text(const Finding& finding, const Report& report, int width) {
    const bool names_gpu = finding.gpus.size() == 1 && report.gpus.size() > 1;
    std::vector<std::string> parts{finding.is_cause() && finding.confidence == Confidence::possible ? "uncertain" : "",
                                   names_gpu ? "GPU " + finding.gpus.front().label() : ""};
    std::erase(parts, "");
    const std::string tags = parts.empty() ? "" : formatted(" ({})", join(parts, ", "));
    return shortened(shortened(wording::title(finding), std::max(width - text_width(tags), width / 2)) + tags, width);
}

/// With its cost at the right, on its last line if there is room.
void write_title(TextLines& out, const Span& title, const std::string& lead, const std::string& cost) {
    TextLines wrapped(out.width());
    wrapped.paragraph(title, {{lead}});
    std::vector<Line> lines = wrapped.lines();
    if (!cost.empty() && line_width(lines.back()) + 2 + text_width(cost) > out.width()) {
        lines.emplace_back();
    }
    lines.back().push_back({padded(cost, out.width() - line_width(lines.back()), Align::right)});
    std::ranges::for_each(lines, [&](const Line& line) { out.add(line); });
}

/// `number` is 0 for an alarm, which has none.
void add_finding(Summary& summary, const Finding& finding, const Report& report, std::size_t number,
                 const FileNames& names) {
    constexpr int widest_title = 100;
    doc::FindingEntry entry = doc::entry_of(finding, {}, names);
    summary.advice.drop_repeats(entry);
    const bool is_alarm = number == 0;
    const std::string lead = is_alarm ? "" : formatted("{}. ", number);
    const std::string indent(lead.size(), ' ');
    summary.add(is_alarm ? Priority::headline : Priority::spacing, true);
    TextLines& title = summary.add(is_alarm ? Priority::headline : Priority::title);
    write_title(title, {title_text(finding, report, widest_title), severity_tone(finding.severity)}, lead,
                doc::cost_text(finding, report.diagnosis.assessment.ledger));
    write_quote(title, entry.location, {{indent}});
    if (!entry.inside.empty()) {
        summary.add(Priority::inside).add({{shortened(indent + "inside " + entry.inside, title.width())}});
    }
    summary.add_detail(is_alarm ? Priority::alarm_detail : Priority::evidence, indent, "", entry.evidence);
    summary.add_detail(is_alarm || finding.is_cause() ? Priority::fix : Priority::warning, indent, "Fix", entry.advice);
}

/// The costly lines that no cause explains. Gives whether there are any.
bool add_lines(Summary& summary, const Diagnosis& diagnosis, std::vector<doc::LineEntry> lines) {
    const std::vector<const Hotspot*> hotspots = doc::lines_of_answer(diagnosis);
    const Finding* const cause = diagnosis.assessment.main_cause.get();
    std::string last_remark;
    std::size_t i = 0;
    for (;
         i < lines.size() && hotspots[i]->seconds >= least_share_of_top_line * diagnosis.assessment.hotspots[0].seconds;
         ++i) {
        doc::LineEntry& line = lines[i];
        line.awaited_at = {};
        if (std::exchange(last_remark, line.remark) == line.remark && hotspots[i]->awaited_at) {
            line.remark = "This ran in a worker too.";
        }
        const bool leads = cause == nullptr || hotspots[i]->seconds > cause->cost_seconds.value_or(0);
        const Priority priority = i > 0 ? Priority::more_lines : leads ? Priority::top_line : Priority::next_line;
        write_blocks(summary.add(priority, i == 0), {{std::move(line)}});
    }
    return i > 0;
}

/// "torch 3.2 s · sklearn 1.1 s". Empty if none took long.
std::string slow_imports_text(const Report& report) {
    std::vector<std::string> parts;
    for (const ImportCost& each : report.profile ? std::span(report.profile->imports) : std::span<const ImportCost>()) {
        if (parts.size() < most_summary_imports && each.seconds >= least_summary_import_seconds) {
            parts.push_back(each.module + " " + phrase::seconds(each.seconds));
        }
    }
    return phrase::dotted(parts);
}

void add_budget(Summary& summary, const doc::Answer& answer, const Report& report, bool after_blank_line) {
    if (answer.budget.parts.empty()) {
        return;
    }
    TextLines& text = summary.add(Priority::budget, after_blank_line);
    text.paragraph({"Where the time went: " + answer.budget.text()});
    if (const std::string imports = slow_imports_text(report); !imports.empty()) {
        text.paragraph({"Slowest imports: " + imports});
    }
}

/// The longest steps that fit into `room` lines, or else the totals.
void write_figures(TextLines& out, const Report& report, int room) {
    for (std::size_t steps = std::min(report.steps.size(), most_summary_steps) + 1; steps-- > 0;) {
        TextLines text(out.width());
        text.add();
        write_blocks(text, {{steps > 0 ? doc::Block(doc::step_figures(report, steps)) : doc::totals_of(report, false)}},
                     {.lists_all = "The full report"});
        if (std::ssize(text.lines()) <= room) {
            std::ranges::for_each(text.lines(), [&](const Line& line) { out.add(line); });
            return;
        }
    }
}

} // namespace

void write_summary(TextLines& out, const Report& report, int most_lines) {
    const Diagnosis& diagnosis = report.diagnosis;
    std::vector<const Finding*> alarms;
    std::vector<const Finding*> causes;
    std::vector<const Finding*> others;
    std::vector<const Finding*> infos;
    for (const Finding& finding : diagnosis.findings) {
        (finding.comes_first()               ? alarms
         : finding.is_cause()                ? causes
         : finding.severity > Severity::info ? others
                                             : infos)
            .push_back(&finding);
    }
    const std::size_t all_causes = causes.size();
    const auto most_causes = std::max(least_summary_causes, static_cast<std::size_t>(most_lines / lines_for_a_cause));
    alarms.resize(std::min(alarms.size(), most_summary_alarms));
    causes.resize(std::min(causes.size(), most_causes));
    others.resize(std::min({others.size(), most_summary_warnings, most_causes + 1 - causes.size()}));
    infos.resize(std::min(infos.size(), causes.size() > 1 ? 0 : most_summary_infos));
    const std::size_t more = diagnosis.findings.size() - alarms.size() - causes.size() - others.size() - infos.size();

    const FileNames names(report.info.directory, report.profile);
    Summary summary(out.width());
    for (const Finding* alarm : alarms) {
        add_finding(summary, *alarm, report, 0, names);
    }
    doc::Answer answer = doc::answer_with_causes(diagnosis, 1, {}, names);
    const std::string confidence = answer.confidence.empty() ? "" : formatted(" (confidence: {})", answer.confidence);
    summary.add(Priority::headline, true)
        .paragraph({phrase::sentences({answer.headline + confidence + ".", answer.pace}), Tone::strong});
    std::size_t number = 0;
    for (const Finding* cause : causes) {
        add_finding(summary, *cause, report, ++number, names);
    }
    // Details of a GPU that is simply busy would only distract from a warning.
    const bool wants_details = others.empty() || !is_healthy(diagnosis.assessment.verdict);
    const bool has_lines = wants_details && add_lines(summary, diagnosis, answer.lines);
    for (const Finding* other : others) {
        add_finding(summary, *other, report, ++number, names);
    }
    answer.causes.clear(); // They have been added.
    summary.advice.drop_repeats(answer);
    if (diagnosis.is_of_healthy_job()) {
        summary.add_detail(Priority::verdict_detail, "", "", wording::headline(diagnosis.assessment) + ".");
        add_budget(summary, answer, report, false);
        summary.add_detail(Priority::verdict_detail, "", "", answer.advice);
    } else {
        // Without a finding, the verdict's own evidence and advice are the answer.
        const Priority detail = number == 0 && alarms.empty() ? Priority::fix : Priority::verdict_detail;
        const bool has_evidence = !answer.evidence.empty() && causes.empty() && wants_details;
        if (has_evidence) {
            summary.add(detail, has_lines || number > 0).paragraph({answer.evidence});
        }
        add_budget(summary, answer, report, !has_evidence && (has_lines || number > 0));
        summary.add_detail(detail, "", answer.advice_label, answer.advice);
    }
    if (!infos.empty() || more > 0) {
        summary.add(Priority::spacing, true);
    }
    TextLines& brief = summary.add(causes.size() < all_causes ? Priority::title : Priority::inside);
    for (const Finding* info : infos) {
        brief.add({{"Note: " + title_text(*info, report, out.width() - 6), Tone::muted}});
    }
    if (more > 0) {
        brief.paragraph(
            {formatted("The full report has {}.", counted(more, "more finding", "more findings")), Tone::muted});
    }
    std::vector<std::string> warnings = report.trace ? trace_caveats(*report.trace) : std::vector<std::string>();
    std::ranges::transform(doc::gpu_warnings(report), std::back_inserter(warnings), &doc::Note::text);
    if (!warnings.empty()) {
        summary.add(Priority::warning, true).paragraph({join(warnings, " "), Tone::warning});
    }
    constexpr int figures_width = 32;
    for (const doc::Block& table : report.trace
                                       ? doc::brief_trace_section(*report.trace, out.width() - figures_width).blocks
                                       : std::vector<doc::Block>()) {
        write_blocks(summary.add(Priority::figures, true), {&table, 1});
    }
    write_figures(out, report, summary.write_to(out, most_lines));
}

} // namespace gpuscope
