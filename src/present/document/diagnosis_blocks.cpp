#include "present/document/diagnosis_blocks.hpp"

#include <ranges>

#include "base/text.hpp"
#include "present/document/line_section.hpp"
#include "present/wording/conclusions.hpp"
#include "present/wording/phrases.hpp"

namespace gpuscope {
namespace {

/// Of the time. Less is the noise of the readings.
constexpr double least_share_in_budget = 0.005;
constexpr double named_share = 0.8;
constexpr double least_cost_seconds = 0.05;
constexpr std::size_t most_gpus_in_tag = 8;

/// Each part is named after its largest category, if that has nearly all of it.
doc::Shares budget_shares(const Ledger& ledger) {
    doc::Shares shares{.title = "Time"};
    for (const UseInfo& each : uses) {
        if (const double seconds = ledger[each.use]; seconds > least_share_in_budget * ledger.total()) {
            const Category largest = ledger.largest(each.use);
            const std::string_view label =
                ledger[largest] >= named_share * seconds ? wording::label(largest) : wording::label(each.use);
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
                    : is_healthy(verdict)                                   ? Tone::good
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
        .evidence = wording::evidence(assessment),
        .budget = budget_shares(assessment.ledger),
        .advice_label = known ? "Try" : "Next",
        .advice = wording::advice(assessment)};
    answer.budget.footnote = wording::gain(assessment);
    for (const Hotspot& hotspot : assessment.hotspots | std::views::take(lines_in_answer)) {
        answer.lines.push_back(entry_of(hotspot, names));
    }
    return answer;
}

Answer answer_of(const Diagnosis& diagnosis, const FileNames& names) {
    Answer answer = answer_of(diagnosis.assessment, names);
    answer.budget.footnote = phrase::sentences({answer.budget.footnote, wording::aside(diagnosis)});
    return answer;
}

FindingEntry entry_of(const Finding& finding, Instant start, const FileNames& names) {
    const double cost = finding.cost_seconds.value_or(0);
    FindingEntry entry{.severity = finding.severity,
                       .title = wording::title(finding),
                       .tags = {std::string(finding.id), std::string(confidence_id(finding.confidence)),
                                gpus_tag(finding.gpus), finding.step.empty() ? "" : "step " + finding.step,
                                cost >= least_cost_seconds ? "costs about " + phrase::seconds(cost) : ""},
                       .gpus = gpus_tag(finding.gpus),
                       .evidence = wording::evidence(finding),
                       .advice = wording::advice(finding),
                       .place = {std::max(to_seconds(finding.from - start), 0.0),
                                 std::max(to_seconds(finding.to - start), 0.0),
                                 finding.gpus.size() == 1 ? std::optional(finding.gpus.front().index) : std::nullopt},
                       .location = finding.location ? quote_of(*finding.location, names) : Quote()};
    std::erase(entry.tags, "");
    return entry;
}

} // namespace doc
} // namespace gpuscope
