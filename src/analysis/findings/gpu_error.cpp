#include <algorithm>

#include "analysis/findings/rule.hpp"

namespace gpuscope::findings {
namespace {

/// These follow from what a program did. The others mean that the card, its link or the driver is at fault.
bool is_programs_fault(const Event& event) {
    return event.kind == EventKind::xid && (event.xid == 13 || event.xid == 31 || event.xid == 43 || event.xid == 45);
}

} // namespace

void gpu_error(const Case& at, Findings& found) {
    constexpr std::size_t most_told = 3;
    for (std::size_t place = 0; place < at.setting.cards.size(); ++place) {
        const Card& card = at.setting.cards[place];
        std::vector<Event> events = at.setting.events;
        std::erase_if(events, [&](const Event& event) {
            return event.gpu_index != card.device.index ||
                   (event.kind != EventKind::xid && event.kind != EventKind::lost);
        });
        const double ecc_errors = at.evidence.trace(place).ecc_errors;
        if (!card.in_job || (events.empty() && ecc_errors == 0 && !card.lost)) {
            continue;
        }
        std::vector<std::string> told;
        for (const Event& event : std::span(events).first(std::min(events.size(), most_told))) {
            told.push_back(
                formatted("{}, {}: {}.", at.name(place), phrase::moment(at.setting, event.time), event_text(event)));
        }
        told.push_back(events.size() > most_told ? formatted("{} more followed.", events.size() - most_told) : "");
        told.push_back(
            ecc_errors > 0 ? formatted("Uncorrected memory errors on {}: {:.0f}.", at.name(place), ecc_errors) : "");
        told.push_back(card.lost && events.empty() ? formatted("{} is lost: the driver cannot read it.", at.name(place))
                                                   : "");
        const bool program = ecc_errors == 0 && !card.lost && std::ranges::all_of(events, is_programs_fault);
        Finding finding{
            .id = "gpu-error",
            .severity = Severity::critical,
            .confidence = Confidence::confirmed,
            .title = program ? "A program faulted on the GPU" : "The GPU had an error",
            .evidence = phrase::sentences(std::move(told)),
            .advice = program
                          ? "Run it under `compute-sanitizer`, or with CUDA_LAUNCH_BLOCKING=1, to find the kernel."
                          : "Do not trust results from after that. Run on another GPU, and give the admins these lines "
                            "and the output of `nvidia-bug-report.sh`.",
            .figures = {{"event_count", static_cast<double>(events.size())}, {"ecc_uncorrected_errors", ecc_errors}}};
        if (!events.empty()) {
            finding.step = at.setting.step_at(events.front().time);
            finding.from = events.front().time;
            finding.to = events.back().time;
        }
        found.push_back(at.complete(std::move(finding), {place}));
    }
}

} // namespace gpuscope::findings
