#include "present/document/diagnosis_blocks.hpp"

#include <ranges>

#include "base/text.hpp"
#include "present/document/line_section.hpp"
#include "present/wording/conclusions.hpp"
#include "present/wording/glyphs.hpp"
#include "present/wording/phrases.hpp"

namespace gpuscope {
namespace {

/// Of the time. Less is the noise of the readings.
constexpr double least_share_in_budget = 0.005;
constexpr double named_share = 0.8;
constexpr double least_cost_seconds = 0.05;
constexpr std::size_t most_gpus_in_tag = 8;
constexpr int widest_inside = 200;

/// Each part is named after its largest category, if that has nearly all of it.
doc::Shares budget_shares(const Assessment& assessment) {
    const Ledger& ledger = assessment.ledger;
    doc::Shares shares{.title = "Time"};
    for (const UseInfo& each : uses) {
        if (const double seconds = ledger[each.use]; seconds > least_share_in_budget * ledger.total()) {
            const Category largest = ledger.largest(each.use);
            const std::string_view label = each.use == Use::cpu_wait && assessment.facts.has("no_gpu") ? "CPU work"
                                           : ledger[largest] >= named_share * seconds ? wording::label(largest)
                                                                                      : wording::label(each.use);
            shares.parts.push_back(
                {each.key, phrase::capitalised(std::string(label)), phrase::seconds(seconds), seconds});
        }
    }
    return ledger[Category::gap] + ledger[Category::unreadable] < (1 - least_share_in_budget) * ledger.total()
               ? shares
               : doc::Shares();
}

std::string gpus_tag(const std::vector<Device>& gpus) {
    if (gpus.size() > most_gpus_in_tag) {
        return formatted("{} GPUs", gpus.size());
    }
    return gpus.empty() ? "" : (gpus.size() > 1 ? "GPUs " : "GPU ") + join(gpus, ", ", &Device::label);
}

std::string main_cause_text(const Assessment& assessment) {
    return assessment.main_cause && !assessment.main_cause->comes_first()
               ? formatted("Main cause: {}.", wording::title(*assessment.main_cause))
               : "";
}

} // namespace

Tone severity_tone(Severity severity) {
    constexpr std::array tones{Tone::accent, Tone::warning, Tone::bad};
    return tones.at(static_cast<std::size_t>(severity));
}

namespace doc {

Cell verdict_cell(const Assessment& assessment) {
    const Verdict verdict = assessment.verdict;
    const bool doubtful = assessment.confidence == Confidence::possible && verdict != Verdict::unknown;
    return {.text = std::string(verdict_id(verdict)) + (doubtful ? "?" : ""),
            .tone = verdict == Verdict::unknown || verdict == Verdict::idle ? Tone::muted
                    : is_healthy(verdict) && !assessment.main_cause         ? Tone::good
                                                                            : Tone::warning,
            .look = Cell::Look::badge,
            .tooltip = phrase::capitalised(std::string(wording::meaning(verdict)))};
}

Answer answer_of(const Assessment& assessment, const FileNames& names) {
    const bool known = assessment.verdict != Verdict::unknown;
    Answer answer{
        .badge = {std::string(verdict_id(assessment.verdict)), verdict_cell(assessment).tone, Cell::Look::badge},
        .confidence = std::string(known ? confidence_id(assessment.confidence) : ""),
        .headline = wording::headline(assessment),
        .evidence = phrase::sentences({wording::evidence(assessment), main_cause_text(assessment)}),
        .budget = budget_shares(assessment),
        .advice = wording::advice(assessment),
        .pace = wording::pace(assessment)};
    const bool is_a_change = known && answer.advice != wording::how_to_see_more(assessment);
    answer.advice_label = assessment.main_cause ? "Fix" : is_a_change ? "Try" : "Next";
    answer.budget.footnote = wording::gain(assessment);
    for (const Hotspot& hotspot : assessment.hotspots | std::views::take(lines_in_answer)) {
        answer.lines.push_back(entry_of(hotspot, names, assessment.facts.has("without_gpu")));
    }
    return answer;
}

Answer answer_of(const Diagnosis& diagnosis, const FileNames& names) {
    Answer answer = answer_of(diagnosis.assessment, names);
    answer.headline = wording::headline(diagnosis);
    answer.evidence = phrase::sentences({wording::evidence(diagnosis), main_cause_text(diagnosis.assessment)});
    answer.budget.footnote = phrase::sentences({answer.budget.footnote, wording::aside(diagnosis)});
    return answer;
}

Answer answer_with_causes(const Diagnosis& diagnosis, std::size_t most_causes, Instant start, const FileNames& names) {
    const Assessment& assessment = diagnosis.assessment;
    Answer answer = answer_of(diagnosis, names);
    for (const Finding& finding : diagnosis.findings) {
        if (finding.is_cause() && !finding.comes_first() && answer.causes.size() < most_causes) {
            answer.causes.push_back(entry_of(finding, start, names, &assessment.ledger));
            answer.causes.back().label = formatted("Cause {}", answer.causes.size());
        }
    }
    if (!answer.causes.empty()) {
        answer.evidence = wording::evidence(diagnosis);
        answer.advice_label = "Next";
        answer.advice = assessment.verdict <= Verdict::underfilled ? wording::how_to_see_more(assessment) : "";
    }
    answer.lines.clear();
    for (const Hotspot* const hotspot : lines_of_answer(diagnosis)) {
        answer.lines.push_back(entry_of(*hotspot, names, assessment.facts.has("without_gpu")));
    }
    return answer;
}

std::string cost_text(const Finding& finding, const Ledger& ledger) {
    // The times can differ by a reading. A cost that is well above the working time is of a step in the start-up.
    constexpr double slack = 1.1;
    const double cost = finding.cost_seconds.value_or(0);
    const double whole = cost <= slack * ledger.judged() ? ledger.judged() : ledger.total();
    return cost > 0 ? formatted("costs {} of {}", phrase::seconds(cost), phrase::seconds(std::max(whole, cost))) : "";
}

FindingEntry entry_of(const Finding& finding, Instant start, const FileNames& names, const Ledger* run) {
    const double seconds = finding.cost_seconds.value_or(0);
    const std::string cost = run != nullptr ? cost_text(finding, *run) : "costs about " + phrase::seconds(seconds);
    FindingEntry entry{
        .severity = finding.severity,
        .title = wording::title(finding),
        .tags = {std::string(finding.id), std::string(confidence_id(finding.confidence)), gpus_tag(finding.gpus),
                 finding.step.empty() ? "" : "step " + finding.step, seconds >= least_cost_seconds ? cost : ""},
        .gpus = gpus_tag(finding.gpus),
        .evidence = wording::evidence(finding),
        .advice = wording::advice(finding),
        .place = {std::max(to_seconds(finding.from - start), 0.0), std::max(to_seconds(finding.to - start), 0.0),
                  finding.gpus.size() == 1 ? std::optional(finding.gpus.front().index) : std::nullopt},
        .location = finding.location ? quote_of(*finding.location, names) : Quote(),
        .inside = shortened(finding.inside, widest_inside),
        .label = phrase::capitalised(std::string(severity_id(finding.severity)))};
    std::erase(entry.tags, "");
    return entry;
}

} // namespace doc
} // namespace gpuscope
