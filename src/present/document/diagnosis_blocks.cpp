#include "present/document/diagnosis_blocks.hpp"

#include "base/text.hpp"
#include "diagnosis/phrases.hpp"

namespace gpuscope {
namespace {

/// Of the time. Less is the noise of the readings.
constexpr double least_share_in_budget = 0.005;
constexpr double least_gain = 0.05;
constexpr double least_cost_seconds = 0.05;
constexpr std::size_t most_gpus_in_tag = 8;

std::string headline(const Assessment& assessment) {
    return phrase::capitalised(std::string(verdict_meaning(assessment.verdict)));
}

doc::Shares budget_shares(const TimeBudget& budget) {
    doc::Shares shares{.title = "Time"};
    bool any_known = false;
    for (const UseInfo& each : uses) {
        if (const double seconds = budget[each.use]; seconds > least_share_in_budget * budget.total()) {
            shares.parts.push_back(
                {each.key, phrase::capitalised(std::string(each.label)), phrase::seconds(seconds), seconds});
            any_known = any_known || each.key != "unknown_seconds";
        }
    }
    return any_known ? shares : doc::Shares();
}

std::string gpus_tag(const std::vector<Device>& gpus) {
    if (gpus.size() > most_gpus_in_tag) {
        return formatted("{} GPUs", gpus.size());
    }
    std::vector<std::string> labels(gpus.size());
    std::ranges::transform(gpus, labels.begin(), &Device::label);
    return gpus.empty() ? "" : (gpus.size() > 1 ? "GPUs " : "GPU ") + join(labels, ", ");
}

} // namespace

Tone severity_tone(Severity severity) {
    constexpr std::array tones{Tone::accent, Tone::warning, Tone::bad};
    return tones.at(static_cast<std::size_t>(severity));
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

namespace doc {

std::string severity_label(Severity severity) {
    return phrase::capitalised(std::string(severity_id(severity)));
}

Cell verdict_cell(const Assessment& assessment) {
    const Verdict verdict = assessment.verdict;
    const bool doubtful = assessment.confidence == Confidence::possible && verdict != Verdict::unknown;
    return {.text = std::string(verdict_id(verdict)) + (doubtful ? "?" : ""),
            .tone = verdict == Verdict::unknown || verdict == Verdict::idle ? Tone::muted
                    : is_healthy(verdict)                                   ? Tone::good
                                                                            : Tone::warning,
            .look = Cell::Look::badge,
            .tooltip = phrase::capitalised(std::string(verdict_meaning(verdict)))};
}

Answer answer_of(const Assessment& assessment) {
    const bool known = assessment.verdict != Verdict::unknown;
    Answer answer{
        .badge = {std::string(verdict_id(assessment.verdict)), verdict_cell(assessment).tone, Cell::Look::badge},
        .confidence = std::string(known ? confidence_id(assessment.confidence) : ""),
        .headline = headline(assessment),
        .evidence = assessment.evidence,
        .budget = budget_shares(assessment.budget),
        .advice_label = known ? "Try" : "Next",
        .advice = assessment.advice};
    answer.budget.footnote = gain_text(assessment);
    return answer;
}

Answer answer_of(const Diagnosis& diagnosis) {
    Answer answer = answer_of(diagnosis.assessment);
    answer.budget.footnote = phrase::sentences({answer.budget.footnote, diagnosis.beside});
    return answer;
}

FindingEntry entry_of(const Finding& finding, Instant start) {
    const double cost = finding.cost_seconds.value_or(0);
    FindingEntry entry{.severity = finding.severity,
                       .title = finding.title,
                       .tags = {std::string(finding.id), std::string(confidence_id(finding.confidence)),
                                gpus_tag(finding.gpus), finding.step.empty() ? "" : "step " + finding.step,
                                cost >= least_cost_seconds ? "costs about " + phrase::seconds(cost) : ""},
                       .gpus = gpus_tag(finding.gpus),
                       .evidence = finding.evidence,
                       .advice = finding.advice,
                       .place = {std::max(to_seconds(finding.from - start), 0.0),
                                 std::max(to_seconds(finding.to - start), 0.0),
                                 finding.gpus.size() == 1 ? std::optional(finding.gpus.front().index) : std::nullopt}};
    std::erase(entry.tags, "");
    return entry;
}

} // namespace doc
} // namespace gpuscope
