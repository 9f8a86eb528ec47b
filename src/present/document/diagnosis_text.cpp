#include "present/document/diagnosis_text.hpp"

#include "base/text.hpp"
#include "diagnosis/phrases.hpp"

namespace gpuscope {
namespace {

constexpr int margin = 10;
/// Of the time. Less is the noise of the readings.
constexpr double least_share_in_text = 0.005;
constexpr double least_gain = 0.05;

Tone verdict_tone(Verdict verdict) {
    if (verdict == Verdict::unknown || verdict == Verdict::idle) {
        return Tone::muted;
    }
    return is_healthy(verdict) ? Tone::good : Tone::warning;
}

std::string budget_text(const TimeBudget& budget) {
    std::vector<std::string> parts;
    for (const UseInfo& each : uses) {
        if (const double seconds = budget[each.use]; seconds >= least_share_in_text * budget.total() && seconds > 0) {
            parts.push_back(formatted("{} {}", each.label, phrase::seconds(seconds)));
        }
    }
    return join(parts, " · ");
}

} // namespace

Tone severity_tone(Severity severity) {
    constexpr std::array tones{Tone::accent, Tone::warning, Tone::bad};
    return tones.at(static_cast<std::size_t>(severity));
}

Span verdict_span(const Assessment& assessment) {
    const bool doubtful = assessment.confidence == Confidence::possible && assessment.verdict != Verdict::unknown;
    return {std::string(verdict_id(assessment.verdict)) + (doubtful ? "?" : ""), verdict_tone(assessment.verdict)};
}

std::string gain_text(const Assessment& assessment) {
    const TimeBudget& budget = assessment.budget;
    const Use wait = budget.largest_wait();
    const Reading speedup = budget.greatest_speedup();
    if (budget.share(wait) < least_gain || !speedup.known() || assessment.verdict == Verdict::unknown ||
        assessment.verdict == Verdict::idle) {
        return "";
    }
    const std::string_view name = wait == Use::copying        ? "the copies"
                                  : wait == Use::cpu_wait     ? "the wait for the CPU"
                                  : wait == Use::storage_wait ? "the wait for storage"
                                                              : "the pauses";
    return formatted("Removing {} could save up to {}, and make the work {:.{}f} times as fast.", name,
                     phrase::seconds(budget[wait]), speedup.value(), speedup.value() < 2 ? 2 : 1);
}

void write_labelled(Document& document, std::string_view label, const Span& text) {
    if (!text.text.empty()) {
        document.paragraph(text, {{padded(label, margin), Tone::muted}});
    }
}

void write_assessment(Document& document, const Assessment& assessment, const std::string& beside) {
    const Verdict verdict = assessment.verdict;
    const bool known = verdict != Verdict::unknown;
    write_labelled(document, "Verdict",
                   {formatted("{}: {}{}", verdict_id(verdict), verdict_meaning(verdict),
                              known ? formatted(" ({})", confidence_id(assessment.confidence)) : ""),
                    verdict_tone(verdict) == Tone::muted ? Tone::strong : verdict_tone(verdict)});
    write_labelled(document, "Why", {assessment.evidence});
    if (assessment.budget[Use::unknown] < (1 - least_share_in_text) * assessment.budget.total()) {
        write_labelled(document, "Budget", {budget_text(assessment.budget)});
        write_labelled(document, "", {phrase::sentences({gain_text(assessment), beside})});
    }
    write_labelled(document, known ? "Try" : "To tell", {assessment.advice});
}

void write_findings(Document& document, std::span<const Finding> findings) {
    for (const Finding& finding : findings) {
        std::vector<std::string> tags{std::string(finding.id), std::string(confidence_id(finding.confidence))};
        if (!finding.step.empty()) {
            tags.push_back("step " + finding.step);
        }
        if (finding.cost_seconds.value_or(0) >= least_gain) {
            tags.push_back("costs about " + phrase::seconds(finding.cost_seconds.value()));
        }
        if (!document.lines().empty()) {
            document.add();
        }
        document.paragraph({formatted("{} ({})", finding.title, join(tags, ", ")), Tone::strong},
                           {{padded(phrase::capitalised(std::string(severity_id(finding.severity))), margin),
                             severity_tone(finding.severity)}});
        write_labelled(document, "Why", {finding.evidence});
        write_labelled(document, "Try", {finding.advice});
    }
}

} // namespace gpuscope
