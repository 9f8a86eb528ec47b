#include "present/document/brief.hpp"

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "present/document/blocks_text.hpp"
#include "present/document/diagnosis_blocks.hpp"
#include "present/wording/conclusions.hpp"
#include "present/wording/glyphs.hpp"
#include "present/wording/phrases.hpp"

namespace gpuscope {
namespace {

constexpr std::size_t most_brief_bytes = 3999;
/// No more than this could fit.
constexpr std::size_t most_brief_entries = 12;
/// So many entries are kept even if their texts must lose most of their length.
constexpr std::size_t least_brief_entries = 3;
constexpr std::array<std::size_t, 4> brief_text_sizes{600, 240, 100, 40};
/// Every fix of our own is shorter. A longer one is full of the job's names.
constexpr std::size_t longest_brief_fix = 500;

bool continues_character(char byte) {
    return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U;
}

bool opens_brief(const Finding* finding) {
    return finding->comes_first() || finding->id == "stalled";
}

class BriefWriter {
public:
    BriefWriter(const Report& report, const FileNames& names, const Brief& brief)
        : diagnosis_(report.diagnosis), names_(names), brief_(brief) {}

    std::string write() {
        const auto first_cause = std::ranges::find_if_not(brief_.findings, opens_brief);
        std::for_each(brief_.findings.begin(), first_cause, [&](const Finding* each) { add_finding(*each, ""); });
        doc::Answer answer = doc::answer_of(diagnosis_, names_);
        answer.headline = brief_.cut(answer.headline);
        add("\n", headline_span(answer).text);
        std::for_each(first_cause, brief_.findings.end(), [&, number = 0](const Finding* each) mutable {
            add_finding(*each, formatted("{}. ", ++number));
        });
        for (const Hotspot* const line : brief_.lines) {
            add("\n", brief_.cut(wording::headline(*line, names_, diagnosis_.assessment.facts.has("without_gpu"))));
            add("   ", code_text(line->place));
            add("   ", brief_.cut(wording::circumstances(*line, names_)));
        }
        if (!diagnosis_.assessment.main_cause && !fixes_.has(answer.advice)) {
            add(diagnosis_.is_of_healthy_job() ? "" : formatted("\n{}: ", answer.advice_label),
                brief_.whole(answer.advice));
        }
        std::vector<std::string> left_out{
            brief_.findings_left_out > 0 ? counted(brief_.findings_left_out, "more finding", "more findings") : "",
            brief_.lines_left_out > 0 ? counted(brief_.lines_left_out, "more line", "more lines") : ""};
        std::erase(left_out, "");
        add("\n", left_out.empty() ? "" : formatted("The full report has {}.", phrase::listed(left_out)));
        return text_.substr(1);
    }

private:
    /// A line, unless `text` is empty.
    void add(const std::string& lead, const std::string& text) {
        text_ += text.empty() ? "" : lead + printable(text) + "\n";
    }

    /// Between backticks, so that a comment in Markdown shows it as it is.
    [[nodiscard]] std::string code_text(const Frame& frame) const {
        const std::string code = brief_.cut(frame.code);
        return code.empty() ? "" : contains(code, "`") ? formatted("`` {} ``", code) : formatted("`{}`", code);
    }

    void add_finding(const Finding& finding, const std::string& number) {
        const std::string indent(number.size(), ' ');
        const std::string cost = doc::cost_text(finding, diagnosis_.assessment.ledger);
        add("\n" + number, formatted("{} ({}, {}){}", brief_.cut(wording::title(finding)), finding.id,
                                     confidence_id(finding.confidence), cost.empty() ? "" : ", " + cost));
        if (finding.location) {
            add(indent,
                phrase::sentences({brief_.cut_path(names_.place(*finding.location)), code_text(*finding.location)}));
        }
        add(indent, finding.inside.empty() ? "" : formatted("inside `{}`", brief_.cut(finding.inside)));
        add(indent, brief_.cut(wording::evidence(finding)));
        add(indent + "Fix: ", brief_.whole(fixes_.once(wording::advice(finding), wording::title(finding))));
    }

    const Diagnosis& diagnosis_;
    const FileNames& names_;
    const Brief& brief_;
    doc::AdviceOnce fixes_;
    std::string text_;
};

} // namespace

std::string Brief::cut(std::string_view text) const {
    std::size_t end = std::min(text.size(), most_text_bytes);
    while (end > 0 && end < text.size() && continues_character(text[end])) {
        --end;
    }
    return valid_utf8(text.substr(0, end)) + (end < text.size() ? "…" : "");
}

std::string Brief::cut_path(std::string_view path) const {
    std::size_t start = path.size() - std::min(path.size(), most_text_bytes);
    while (start > 0 && start < path.size() && continues_character(path[start])) {
        ++start;
    }
    return (start > 0 ? "…" : "") + valid_utf8(path.substr(start));
}

std::string Brief::whole(const std::string& advice) const {
    const std::size_t most = most_text_bytes > brief_text_sizes.back() ? longest_brief_fix : 2 * most_text_bytes;
    return advice.size() <= std::max(most, most_text_bytes) ? valid_utf8(advice) : "See the full report.";
}

std::string fit_brief(const Diagnosis& diagnosis, const std::function<std::string(const Brief&)>& write) {
    Brief all;
    for (const Finding& finding : diagnosis.findings) {
        if (finding.severity > Severity::info || finding.comes_first()) {
            all.findings.push_back(&finding);
        }
    }
    std::ranges::stable_partition(all.findings, opens_brief);
    const Finding* const cause = diagnosis.assessment.main_cause.get();
    for (const Hotspot* const line : diagnosis.unexplained_lines()) {
        if (!diagnosis.is_of_healthy_job() && (cause == nullptr || line->seconds > cause->cost_seconds.value_or(0))) {
            all.lines.push_back(line);
        }
    }
    for (std::size_t entries = std::min(all.findings.size() + all.lines.size(), most_brief_entries);; --entries) {
        Brief brief = all;
        brief.findings.resize(std::min(all.findings.size(), entries));
        brief.lines.resize(std::min(entries - brief.findings.size(), least_brief_entries));
        brief.findings_left_out = all.findings.size() - brief.findings.size();
        brief.lines_left_out = all.lines.size() - brief.lines.size();
        for (const std::size_t bytes : std::span(brief_text_sizes).first(entries > least_brief_entries ? 2 : 4)) {
            brief.most_text_bytes = bytes;
            // The verdict alone, in the shortest of texts, is a few hundred bytes.
            if (std::string text = write(brief);
                text.size() <= most_brief_bytes || (entries == 0 && bytes == brief_text_sizes.back())) {
                return text;
            }
        }
    }
}

std::string brief_text(const Report& report) {
    const FileNames names(report.info.directory, report.profile);
    return fit_brief(report.diagnosis, [&](const Brief& brief) { return BriefWriter(report, names, brief).write(); });
}

} // namespace gpuscope
