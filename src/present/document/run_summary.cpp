#include "present/document/run_summary.hpp"

#include <list>

#include "base/text.hpp"
#include "present/document/blocks_text.hpp"
#include "present/document/diagnosis_blocks.hpp"
#include "present/document/report_document.hpp"
#include "present/document/step_section.hpp"
#include "present/document/trace_section.hpp"
#include "present/wording/conclusions.hpp"
#include "present/wording/glyphs.hpp"
#include "present/wording/phrases.hpp"

namespace gpuscope {
namespace {

constexpr std::size_t most_summary_alarms = 2;
constexpr std::size_t most_summary_findings = 3;
constexpr std::size_t most_summary_infos = 2;
constexpr std::size_t most_summary_steps = 12;
constexpr std::size_t most_summary_imports = 3;
/// Of the costliest line's time. A line with less is left to the full report.
constexpr double least_share_of_top_line = 0.1;
constexpr double least_summary_import_seconds = 0.5;

/// When there is not room for everything, the earlier ones get it.
enum class Priority : std::uint8_t {
    headline,
    top_line,
    title,
    alarm_detail,
    verdict_detail,
    more_lines,
    warning,
    finding_detail,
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

/// "Title (id, GPU 5)", in at most `width` columns.
std::string title_text(const Finding& finding, const Report& report, int width) {
    const bool names_gpu = finding.gpus.size() == 1 && report.gpus.size() > 1;
    const std::string tags = formatted(" ({}{})", finding.id, names_gpu ? ", GPU " + finding.gpus.front().label() : "");
    return shortened(shortened(wording::title(finding), std::max(width - text_width(tags), width / 2)) + tags, width);
}

void add_finding(Summary& summary, const Finding& finding, const Report& report, std::size_t number, int width,
                 const FileNames& names) {
    const doc::FindingEntry entry = doc::entry_of(finding, {}, names);
    const bool is_alarm = finding.comes_first();
    const std::string lead = is_alarm ? "" : formatted("{}. ", number);
    const double seconds = finding.cost_seconds.value_or(0);
    const std::string cost = seconds > 0 ? formatted("  costs {} of {}", phrase::seconds(seconds),
                                                     phrase::seconds(to_seconds(report.to - report.from)))
                                         : "";
    TextLines& title = summary.add(is_alarm ? Priority::headline : Priority::title, true);
    const Span text{title_text(finding, report, 100), severity_tone(finding.severity)};
    if (const int room = width - text_width(lead + cost); text_width(text.text) <= room) {
        title.add({{lead}, {padded(text.text, cost.empty() ? 0 : room), text.tone}, {cost}});
    } else {
        title.paragraph({text.text + (cost.empty() ? "" : "," + cost.substr(1)), text.tone}, {{lead}});
    }
    write_quote(title, entry.location, {{is_alarm ? "" : "   "}});
    if (finding.severity > Severity::info) {
        const Priority priority = is_alarm ? Priority::alarm_detail : Priority::finding_detail;
        summary.add_detail(priority, is_alarm ? "" : "   ", "", entry.evidence);
        summary.add_detail(priority, is_alarm ? "" : "   ", "Fix", entry.advice);
    }
}

void add_lines(Summary& summary, std::vector<doc::LineEntry> lines, const std::vector<Hotspot>& hotspots) {
    std::string last_remark;
    for (std::size_t i = 0; i < lines.size() && hotspots[i].seconds >= least_share_of_top_line * hotspots[0].seconds;
         ++i) {
        doc::LineEntry& line = lines[i];
        line.awaited_at = {};
        if (std::exchange(last_remark, line.remark) == line.remark && hotspots[i].awaited_at) {
            line.remark = "This ran in a worker too.";
        }
        write_blocks(summary.add(i == 0 ? Priority::top_line : Priority::more_lines, i == 0), {{std::move(line)}});
    }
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

/// The longest steps that fit into `room` lines, or else the totals.
void write_figures(TextLines& out, const Report& report, int room) {
    for (std::size_t steps = std::min(report.steps.size(), most_summary_steps) + 1; steps-- > 0;) {
        TextLines text(out.width());
        text.add();
        write_blocks(text, {{steps > 0 ? doc::Block(doc::step_figures(report, steps)) : doc::totals_of(report)}},
                     {.lists_all = "The full report"});
        if (std::ssize(text.lines()) <= room) {
            std::ranges::for_each(text.lines(), [&](const Line& line) { out.add(line); });
            return;
        }
    }
}

} // namespace

void write_summary(TextLines& out, const Report& report, int most_lines) {
    std::vector<const Finding*> alarms;
    std::vector<const Finding*> findings;
    std::vector<const Finding*> infos;
    for (const Finding& finding : report.diagnosis.findings) {
        (finding.comes_first() ? alarms : finding.severity > Severity::info ? findings : infos).push_back(&finding);
    }
    alarms.resize(std::min(alarms.size(), most_summary_alarms));
    findings.resize(std::min(findings.size(), most_summary_findings));
    infos.resize(std::min(infos.size(), most_summary_infos));
    const std::size_t more = report.diagnosis.findings.size() - alarms.size() - findings.size() - infos.size();

    const FileNames names(report.info.directory, report.profile);
    Summary summary(out.width());
    for (const Finding* alarm : alarms) {
        add_finding(summary, *alarm, report, 0, out.width(), names);
    }
    const doc::Answer answer = doc::answer_of(report.diagnosis, names);
    summary.add(Priority::headline, true).paragraph(headline_span(answer));
    add_lines(summary, answer.lines, report.diagnosis.assessment.hotspots);
    if (!answer.lines.empty()) {
        summary.add(Priority::verdict_detail, true);
    }
    summary.add_detail(Priority::verdict_detail, "", "", answer.evidence);
    summary.add_detail(Priority::budget, "", answer.budget.title, answer.budget.text());
    summary.add_detail(Priority::figures, "", "Slowest imports", slow_imports_text(report));
    summary.add_detail(Priority::verdict_detail, "", answer.advice_label, answer.advice);
    for (std::size_t i = 0; i < findings.size(); ++i) {
        add_finding(summary, *findings[i], report, i + 1, out.width(), names);
    }
    TextLines& brief = summary.add(Priority::title, !infos.empty() || more > 0);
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
